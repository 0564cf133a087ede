// A promptfoo extension that selects a launch's tests. Its own filters cannot pick a test that has no
// description, one value of an array variable, or one cell of the prompt and provider matrix.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";

const plan = JSON.parse(readFileSync(new URL("casegate-plan.json", import.meta.url), "utf8"));

// The same digest as in _promptfoo_ids.py.
const digest = (value) => createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 8);

function varsDigest(vars, defaults) {
  const own = Object.keys(vars).filter((key) => JSON.stringify(vars[key]) !== JSON.stringify(defaults[key]));
  return digest(own.sort().map((key) => [key, vars[key]]));
}

// Every test, with the scenario settings that it runs under and the list that it belongs in once chosen.
function takeTests(suite) {
  const declared = suite.tests?.length ? suite.tests : suite.scenarios ? [] : [{}];
  const chosen = { ...suite, tests: [], scenarios: [] };
  const entries = declared.map((test) => ({ test, settings: {}, list: chosen.tests }));
  for (const scenario of suite.scenarios ?? []) {
    for (const settings of scenario.config) {
      const list = [];
      chosen.scenarios.push({ ...scenario, config: [settings], tests: list });
      entries.push(...(scenario.tests ?? [{}]).map((test) => ({ test, settings, list })));
    }
  }
  for (const entry of entries) entry.description = entry.test.description ?? entry.settings.description ?? "";
  return { chosen, entries };
}

// Tests that share a description stay together, since their ids depend on each other.
function chooseShard(entries, [index, count]) {
  const groups = new Map();
  for (const entry of entries) {
    const key = entry.description || entry;
    if (!groups.has(key)) groups.set(key, groups.size);
    if (groups.get(key) % count === index - 1) entry.list.push(entry.test);
  }
}

function expansions(vars, options) {
  let all = [vars];
  if (options.disableVarExpansion || process.env.PROMPTFOO_DISABLE_VAR_EXPANSION) return all;
  for (const [key, values] of Object.entries(vars)) {
    if (Array.isArray(values) && typeof values[0] === "string") {
      all = all.flatMap((each) => values.map((value) => ({ ...each, [key]: value })));
    }
  }
  return all;
}

function chooseWanted(entries, suite) {
  const defaults = suite.defaultTest ?? {};
  const variants = new Map();
  for (const entry of entries) {
    const vars = { ...defaults.vars, ...entry.settings.vars, ...entry.test.vars };
    if (!variants.has(entry.description)) variants.set(entry.description, []);
    for (const each of expansions(vars, { ...defaults.options, ...entry.test.options })) {
      variants.get(entry.description).push({ entry, vars: each, digest: varsDigest(each, defaults.vars ?? {}) });
    }
  }
  const picks = new Map();
  for (const want of plan.wanted) {
    const named = variants.get(want.description) ?? [];
    const exact = named.filter((variant) => variant.digest === want.vars);
    const prompts = suite.prompts.map((prompt) => prompt.label).filter((label) => digest(label) === want.prompt);
    // Variables that promptfoo transforms or loads have another digest by the time they are reported.
    for (const variant of exact.length ? exact : named) {
      const test = { ...variant.entry.test, vars: variant.vars };
      test.options = { ...test.options, repeat: want.times };
      if (want.provider) test.providers = [want.provider];
      if (prompts.length) test.prompts = prompts;
      if (!picks.has(variant)) picks.set(variant, new Map());
      picks.get(variant).set(JSON.stringify([test.providers, test.prompts]), test);
    }
  }
  for (const [variant, tests] of picks) variant.entry.list.push(...tests.values());
}

export function select(hook, { suite }) {
  if (hook !== "beforeAll") return undefined;
  const { chosen, entries } = takeTests(suite);
  if (plan.shard) chooseShard(entries, plan.shard);
  else chooseWanted(entries, suite);
  return { suite: chosen };
}
