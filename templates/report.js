"use strict";
const PAGE = 200;
const ORDER = ["regressed", "incomplete", "removed", "redefined", "flaky", "improved", "new", "unchanged"];
const byId = (id) => document.getElementById(id);
const { suites, cases } = JSON.parse(byId("data").textContent);
const rank = (item) => (item.blocking ? 0 : ORDER.length) + ORDER.indexOf(item.change);
const rise = (item) => (item.candidate ?? 0) - (item.base ?? 0);
cases.sort((a, b) => rank(a) - rank(b) || rise(a) - rise(b));
let filter = "all";
let matches = [];

function add(parent, tag, text = "", className = "") {
  const node = parent.appendChild(document.createElement(tag));
  node.textContent = text;
  node.className = className;
  return node;
}

const number = (score) => (typeof score === "number" ? String(+score.toFixed(4)) : "no score");

function addJudges(parent, judges) {
  const list = add(parent, "ul");
  for (const judge of judges) {
    const item = add(list, "li");
    const score = judge.status === "not_applicable" ? "not applicable" : number(judge.score);
    add(item, "strong", `${judge.step ? judge.step + "/" : ""}${judge.name ?? ""}: ${score}`);
    if (judge.reasoning) add(item, "p", judge.reasoning);
    if (judge.criteria?.length) addJudges(item, judge.criteria);
  }
}

function explain(body, item) {
  const tokens = Object.entries(item.usage ?? {})
    .filter(([, used]) => used?.input_tokens != null)
    .map(([who, used]) => ` · ${who} ${used.input_tokens} tokens in, ${used.output_tokens ?? "?"} out`);
  if (item.judges?.length) {
    add(body, "h3", "Judges");
    addJudges(body, item.judges);
  }
  for (const [title, tag, text] of [
    ["Accepted", "p", item.accepted],
    ["What broke", "pre", item.error],
    ["Output", "pre", item.output],
    ["Verifier's output", "pre", item.verifier],
    ["Trials", "p", item.trials?.map(number).join(", ")],
    ["History", "p", item.history?.map(number).join(", ")],
    ["p-value", "p", item.p?.toPrecision(2)],
    ["Cost", "p", (item.cost ?? "unknown") + tokens.join("")],
  ]) {
    if (!text) continue;
    add(body, "h3", title);
    add(body, tag, text);
  }
}

function showMore() {
  const list = byId("cases");
  const shown = list.childElementCount;
  for (const item of matches.slice(shown, shown + PAGE)) {
    const row = add(list, "details", "", item.change);
    const summary = add(row, "summary");
    add(summary, "span", item.change, "change");
    const name = add(summary, "span", item.id, "name");
    const notes = [suites.length > 1 && suites[item.suite], item.blocking && "blocks", item.note].filter(Boolean);
    add(name, "span", notes.map((note) => ` · ${note}`).join(""), "note");
    add(summary, "span", item.base === undefined ? item.after : `${item.before} → ${item.after}`, "scores");
    row.addEventListener("toggle", () => explain(add(row, "div", "", "body"), item), { once: true });
  }
  byId("count").textContent = `Showing ${list.childElementCount} of ${matches.length} cases`;
  byId("more").hidden = list.childElementCount === matches.length;
  return list.children[shown];
}

// Cases that land on one spot share a dot, so the plot stays small at any size.
function plot() {
  const spots = new Map();
  for (const item of matches) {
    if (item.base === undefined || item.candidate === undefined) continue;
    const [x, y] = [item.base, item.candidate].map((score) => Math.round(score * 50) / 50);
    const key = `${x} ${y} ${item.change}`;
    if (!spots.has(key)) spots.set(key, { x, y, item, count: 0 });
    spots.get(key).count += 1;
  }
  const space = byId("plot").namespaceURI;
  const dots = [...spots.values()].reverse().map(({ x, y, item, count }) => {
    const dot = document.createElementNS(space, "circle");
    const attributes = { cx: 50 + 230 * x, cy: 250 - 230 * y, r: Math.min(10, 3 + Math.log2(count)), class: item.change };
    for (const [name, value] of Object.entries(attributes)) dot.setAttribute(name, value);
    dot.appendChild(document.createElementNS(space, "title")).textContent = count > 1 ? `${count} ${item.change}` : item.id;
    return dot;
  });
  byId("dots").replaceChildren(...dots);
}

function refresh() {
  const sought = byId("search").value.toLowerCase();
  matches = cases.filter((item) => ["all", item.change].includes(filter) && item.id.toLowerCase().includes(sought));
  for (const button of byId("filters").children) button.setAttribute("aria-pressed", button.value === filter);
  byId("cases").replaceChildren();
  showMore();
  plot();
}

for (const change of ["all", ...ORDER]) {
  const count = cases.filter((item) => ["all", item.change].includes(change)).length;
  if (!count) continue;
  const button = add(byId("filters"), "button", `${change} ${count}`);
  button.value = change;
  button.addEventListener("click", () => {
    filter = change;
    refresh();
  });
}
byId("search").addEventListener("input", refresh);
byId("more").addEventListener("click", () => showMore().firstChild.focus());
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === byId("search")) return;
  event.preventDefault();
  byId("search").focus();
});
byId("figure").hidden = !cases.some((item) => item.base !== undefined);
refresh();
