// What a case did, before and after.

// A text is a string, or pieces that each say whether the other side lacks them.
const piecesOf = (text) => (typeof text === "string" ? [[text, false]] : text);

function addPieces(parent, pieces, mark) {
  for (const [piece, differs] of pieces) {
    if (differs) add(parent, mark, piece);
    else parent.append(piece);
  }
}

// For a closed row: a line of each answer, from a little before its first difference.
function addGlimpse(summary, { before, after }) {
  if (!before?.output || !after?.output || before.output === after.output) return;
  const glimpse = add(summary, "span", "", "glimpse");
  for (const [title, { output }, mark] of [["Before", before, "del"], ["After", after, "ins"]]) {
    const pieces = piecesOf(output).slice(0, 12);
    const [start, differs] = pieces[0];
    if (!differs && pieces.length > 1 && start.length > 30) pieces[0] = [`…${start.slice(-24).replace(/^\S+ /, " ")}`, false];
    const line = add(glimpse, "span");
    add(line, "span", title, "label");
    addPieces(add(line, "bdi"), pieces.map(([text, isMarked]) => [text.slice(0, 200), isMarked]), mark);
  }
}

function addText(parent, title, text, { mark = "mark", fromEnd = false } = {}) {
  if (!text) return;
  add(parent, "h5", title);
  const block = add(parent, "pre");
  addPieces(block, piecesOf(text), mark);
  if (fromEnd) block.scrollTop = block.scrollHeight;
  else block.scrollTop = (block.querySelector(mark)?.offsetTop ?? 0) - block.clientHeight / 2;
}

function addResult(parent, { result, passed }) {
  const verdict = { true: " · passed", false: " · failed" }[passed] ?? "";
  const tone = { true: "good", false: "bad" }[passed] ?? { 1: "good", 0: "bad" }[result] ?? "quiet";
  add(parent, "span", result + verdict, `result ${tone}`);
}

function addJudges(parent, judges) {
  const list = add(parent, "ul", "", "judges");
  for (const judge of judges) {
    const item = add(list, "li");
    add(item, "bdi", judge.name);
    addResult(item, judge);
    if (judge.reasoning) add(item, "p", judge.reasoning, "written");
    if (judge.criteria) addJudges(item, judge.criteria);
  }
}

// Each part has a cell even where it is empty, so that two trials side by side line up.
function addTrial(parent, title, trial, { mark, withInput }) {
  const column = add(parent, "section", "", "trial");
  const cell = () => add(column, "div");
  const heading = add(cell(), "h4", title);
  addResult(heading, trial);
  if (trial.spent) add(heading, "span", trial.spent, "spent");
  addText(cell(), "Input", withInput && trial.input, { mark });
  addText(cell(), "Tool calls", trial.tools, { mark });
  addText(cell(), "Answer", trial.output, { mark });
  const verdict = cell();
  addText(verdict, "Error", [trial.error, trial.message].filter(Boolean).join(": "), { fromEnd: true });
  if (trial.judges) {
    add(verdict, "h5", "Judges");
    addJudges(verdict, trial.judges);
  }
  addText(verdict, "Verifier's output", trial.verifier, { fromEnd: true });
}

function addSides(body, { before, after }, titles) {
  const withInput = Array.isArray(after?.input); // it differs, so each side shows its own
  if (!withInput) addText(body, "Input", after?.input ?? before?.input);
  const sides = add(body, "div", "", before && after ? "sides" : "");
  if (before) addTrial(sides, titles[0], before, { mark: "del", withInput });
  if (after) addTrial(sides, titles[1], after, { mark: "ins", withInput });
}

function addAttempts(body, attempts) {
  const list = add(body, "ol", "", "attempts");
  attempts.forEach((trial, index) => {
    const details = add(add(list, "li"), "details");
    const summary = add(details, "summary", `Trial ${index + 1}`);
    addResult(summary, trial);
    const gist = trial.error ? `${trial.error}: ${trial.message ?? ""}` : (trial.output ?? trial.tools ?? "");
    add(summary, "span", gist.slice(0, 300), "gist");
    details.addEventListener("toggle", () => addTrial(details, "Result", trial, {}), { once: true });
  });
}

function explain(body, item) {
  if (item.accepted) add(body, "p", `Accepted: ${item.accepted}`, "standing");
  addSides(body, item, ["Before", item.before ? "After" : "Result"]);
  if (item.evidence) {
    add(body, "h4", "Trials");
    if (item.history && item.trials) chartTrials(body, item.history, item.trials);
    for (const text of item.evidence) add(body, "p", text);
  }
  if (item.attempts) addAttempts(body, item.attempts);
  if (item.accept) addText(body, "If this is deliberate, accept it and commit the new file", item.accept);
  if (!body.textContent) add(body, "p", "The run holds nothing more about this case.", "note");
}
