// The list of cases: its filters, its rows, and the address that leads back to the same view.
const PAGE = 100;
const MOST_OPENED = 2; // with more that block, open rows would push the others off the screen
const { suites, groups, cases } = JSON.parse(byId("data").textContent);
let view = new URLSearchParams();
let matches = [];
let shown = 0;

const keyOf = (item) => `${suites[item.suite]}/${item.group === "edits" ? "baseline/" : ""}${item.id}`;
const isLinked = (item) => keyOf(item) === view.get("case");

function change(name, value) {
  if (value) view.set(name, value);
  else view.delete(name);
  history.replaceState(null, "", `#${view}`);
}

function narrow(name, value) {
  change("case", "");
  change(name, value);
  refresh();
}

function searched() {
  const words = (view.get("q") ?? "").normalize().toLowerCase().split(/\s+/).filter(Boolean);
  if (!words.length) return cases;
  return cases.filter((item) => {
    item.words ??= [item.id, suites[item.suite], ...(item.tags ?? [])].join(" ").normalize().toLowerCase();
    return words.every((word) => item.words.includes(word));
  });
}

function addRow(list, item) {
  const details = add(list, "details", "", `case ${groups[item.group].tone}`);
  const summary = add(details, "summary");
  const name = add(summary, "span", "", "name");
  add(name, "bdi", item.id);
  if (suites.length > 1) add(name, "bdi", suites[item.suite], "label");
  for (const tag of item.tags ?? []) add(name, "bdi", tag, "label tag");
  add(summary, "span", item.movement, "scores");
  if (item.accept) {
    const button = addCopyButton(summary, "Copy accept command", item.accept);
    button.setAttribute("aria-label", `Copy accept command for ${item.id}`);
  }
  if (item.note) add(summary, "span", item.note, "note");
  if (item.reason) add(summary, "span", item.reason, "reason");
  if (groups[item.group].blocking) addGlimpse(summary, item);
  details.draw = () => details.childElementCount === 1 && explain(add(details, "div", "", "body"), item);
  details.addEventListener("toggle", details.draw);
  summary.addEventListener("click", (event) => {
    if (event.target.matches("button")) return;
    if (!details.open || isLinked(item)) change("case", details.open ? "" : keyOf(item));
  });
  return details;
}

function showMore() {
  const list = byId("cases");
  const rows = matches.slice(shown, shown + PAGE).map((item, index) => {
    if (item.group !== matches[shown + index - 1]?.group) {
      add(list, "h3", groups[item.group].title, groups[item.group].tone);
    }
    return addRow(list, item);
  });
  shown += rows.length;
  byId("more").hidden = shown === matches.length;
  byId("more").textContent = `Show more (${count(matches.length - shown)} left)`;
  return rows;
}

function showFilters(inScope) {
  byId("search").value = view.get("q") ?? "";
  for (const name of ["suite", "tag"]) byId(name).value = view.get(name) ?? "";
  const counts = new Map([["", inScope.length]]);
  for (const { group } of inScope) counts.set(group, (counts.get(group) ?? 0) + 1);
  for (const button of byId("filters").children) {
    button.lastChild.textContent = count(counts.get(button.value) ?? 0);
    button.setAttribute("aria-pressed", button.value === (view.get("show") ?? ""));
  }
}

function showCount(hidden) {
  let said = `${count(matches.length)} of ${count(cases.length)} cases`;
  if (!matches.length) said = hidden ? "No match here" : "No case matches";
  if (view.has("q") && hidden) said += `. The filters hide ${count(hidden)} that ${hidden === 1 ? "matches" : "match"}.`;
  byId("count").textContent = said;
  byId("clear").hidden = !hidden;
}

// Returns the rows that it drew.
function refresh() {
  const [group, suite, tag] = ["show", "suite", "tag"].map((name) => view.get(name));
  const found = searched();
  const inScope = found.filter((item) => (!suite || suites[item.suite] === suite) && (!tag || item.tags?.includes(tag)));
  matches = inScope.filter((item) => !group || item.group === group);
  // A linked case far down the list is brought to the top, so that the rows before it need no drawing.
  const linked = view.has("case") ? matches.findIndex(isLinked) : -1;
  if (linked >= PAGE) matches.unshift(...matches.splice(linked, 1));
  showFilters(inScope);
  showCount(found.length - matches.length);
  plotCases(matches, groups, (item) => follow(new URLSearchParams({ case: keyOf(item) })));
  byId("cases").replaceChildren();
  shown = 0;
  return showMore();
}

function openRow(details) {
  details.open = true;
  details.draw();
}

function follow(query) {
  location.hash = `${query}`;
}

function readAddress() {
  view = new URLSearchParams(location.hash.slice(1));
  const rows = refresh();
  const linked = rows[matches.slice(0, PAGE).findIndex(isLinked)];
  const blocking = rows.filter((_, index) => groups[matches[index].group].blocking);
  if (linked) {
    openRow(linked);
    linked.firstChild.focus({ preventScroll: true });
    linked.scrollIntoView({ block: "nearest" });
  } else if (blocking.length && blocking.length <= MOST_OPENED) {
    openRow(blocking[0]);
  }
}

function addControls() {
  for (const [value, { title, tone }] of [["", { title: "All", tone: "quiet" }], ...Object.entries(groups)]) {
    const button = add(byId("filters"), "button", `${title.split(", so")[0]} `, tone);
    add(button, "b");
    button.value = value;
    button.addEventListener("click", () => narrow("show", value));
  }
  const tags = [...new Set(cases.flatMap((item) => item.tags ?? []))].sort();
  for (const [name, values] of [["suite", suites.length > 1 ? suites : []], ["tag", tags]]) {
    for (const value of values) byId(name).add(new Option(value, value));
    byId(name).hidden = !values.length;
    byId(name).addEventListener("change", () => narrow(name, byId(name).value));
  }
  byId("search").addEventListener("input", () => narrow("q", byId("search").value));
  byId("more").addEventListener("click", () => showMore()[0].firstChild.focus());
  byId("clear").addEventListener("click", () => {
    for (const name of ["show", "suite", "tag"]) change(name, "");
    refresh();
    byId("search").focus();
  });
}

function step(by) {
  const rows = [...byId("cases").querySelectorAll(".case > summary")];
  const here = rows.findIndex((summary) => summary.parentNode.contains(document.activeElement));
  rows[here + by]?.focus();
}

const KEYS = { "/": () => byId("search").focus(), j: () => step(1), k: () => step(-1) };
document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input, select");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(KEYS, event.key)) return;
  event.preventDefault();
  KEYS[event.key]();
});

for (const block of document.querySelectorAll(".command")) addCopyButton(block, "Copy", block.firstChild.textContent);
byId("to-summary").addEventListener("click", () => byId("summary").focus());
window.addEventListener("hashchange", () => {
  byId("list").scrollIntoView({ block: "start" });
  readAddress();
});
byId("list").hidden = !cases.length;
addControls();
readAddress();
