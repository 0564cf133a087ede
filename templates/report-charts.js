// Cases that land on one spot share a dot, so the plot stays small at any size.
function plotCases(items, groups, choose) {
  const spots = new Map();
  for (const item of items) {
    if (item.base === undefined || item.candidate === undefined) continue;
    const [x, y] = [Math.round(item.base * 50) / 50, Math.round(item.candidate * 50) / 50];
    const key = `${x} ${y} ${item.group}`;
    if (!spots.has(key)) spots.set(key, { x, y, item, cases: 0 });
    spots.get(key).cases += 1;
  }
  byId("figure").hidden = !spots.size;
  byId("dots").replaceChildren();
  for (const { x, y, item, cases } of [...spots.values()].reverse()) {
    const place = { cx: 50 + 230 * x, cy: 250 - 230 * y, r: Math.min(10, 4 + Math.log2(cases)) };
    const dot = draw(byId("dots"), "circle", { ...place, class: groups[item.group].tone });
    draw(dot, "title", {}, cases > 1 ? `${item.id} and ${count(cases - 1)} more` : item.id);
    dot.addEventListener("click", () => choose(item));
  }
}

// A dot for each score: the baseline's history on the left, and these trials on the right.
function chartTrials(parent, history, trials) {
  const [left, gap, width] = [24, 24, 400];
  const step = Math.min(18, (width - left - gap) / (history.length + trials.length));
  const sides = [
    { name: "before", scores: history, start: left, tone: "quiet" },
    { name: "after", scores: trials, start: left + history.length * step + gap, tone: "" },
  ];
  const height = (score) => 58 - 48 * score;
  const label = sides.map(({ name, scores }) => `${name}: ${scores.join(", ")}`).join("; ");
  const chart = draw(parent, "svg", { viewBox: `0 0 ${width + 30} 84`, class: "trials", role: "img", "aria-label": label });
  for (const score of [0, 1]) {
    draw(chart, "text", { x: 8, y: height(score) + 4 }, score);
    draw(chart, "path", { d: `M${left} ${height(score)}H${sides[1].start + trials.length * step}`, class: "grid" });
  }
  for (const { name, scores, start, tone } of sides) {
    draw(chart, "text", { x: start + (scores.length * step) / 2, y: 80 }, name);
    scores.forEach((score, index) => {
      const place = { cx: start + (index + 0.5) * step, cy: height(score), r: Math.max(2, Math.min(4.5, step / 2)) };
      draw(draw(chart, "circle", { ...place, class: tone }), "title", {}, score);
    });
  }
}
