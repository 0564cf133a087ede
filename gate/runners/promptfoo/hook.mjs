// A promptfoo extension that selects a launch's tests. Its own filters cannot pick a test that has
// no description, one value of an array variable, or one cell of the prompt and provider matrix.
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";

const plan = JSON.parse(readFileSync(new URL("casegate-plan.json", import.meta.url), "utf8"));
const COMPARISONS = ["select-best", "max-score"];

// Text as casegate reads it, where half an emoji becomes U+FFFD.
const wellFormed = (value) => (typeof value === "string" ? value.toWellFormed() : value);

// The same digest as in shared/node.py.
function digest(value) {
  const text = JSON.stringify(value, (key, part) => wellFormed(part));
  return createHash("sha256").update(text).digest("hex").slice(0, 8);
}

function varsDigest(vars, defaults = {}) {
  const differs = (key) => JSON.stringify(vars[key]) !== JSON.stringify(defaults[key]);
  const own = Object.keys(vars).filter(differs).sort();
  return digest(own.map((key) => [key, vars[key]]));
}

// Each combination of the values of array variables.
function expand(vars, options) {
  let all = [vars];
  if (options.disableVarExpansion || process.env.PROMPTFOO_DISABLE_VAR_EXPANSION) return all;
  for (const [key, values] of Object.entries(vars)) {
    if (Array.isArray(values) && typeof values[0] === "string") {
      all = all.flatMap((each) => values.map((value) => ({ ...each, [key]: value })));
    }
  }
  return all;
}

// A test as promptfoo will run it. If chosen, it goes into `list`.
function makeEntry(test, list, defaults = {}, settings = {}, scenario = "") {
  const merged = (key) => ({ ...defaults[key], ...settings[key], ...test[key] });
  const options = merged("options");
  return {
    test,
    list,
    options,
    scenario,
    description: wellFormed(test.description ?? settings.description ?? ""),
    conversation: merged("metadata").conversationId,
    assertions: [defaults, settings, test].flatMap((each) => each.assert ?? []),
    variants: expand(merged("vars"), options).map((vars) => ({
      vars,
      digest: varsDigest(vars, defaults.vars),
    })),
  };
}

// An entry for every test, and a copy of the suite that has no tests yet.
function takeTests(suite) {
  const chosen = { ...suite, tests: [], scenarios: [] };
  let declared = suite.tests ?? [];
  if (!declared.length && !suite.scenarios) declared = [{}];
  const entries = declared.map((test) => makeEntry(test, chosen.tests, suite.defaultTest));
  for (const scenario of suite.scenarios ?? []) {
    for (const settings of scenario.config) {
      const list = [];
      const number = chosen.scenarios.push({ ...scenario, config: [settings], tests: list });
      for (const test of scenario.tests ?? [{}]) {
        entries.push(makeEntry(test, list, suite.defaultTest, settings, `scenario ${number}`));
      }
    }
  }
  return { chosen, entries };
}

// Marks the tests that depend on each other, by the rules of groups.py.
function addGroups(entries, suite) {
  const stores = entries.some((entry) => entry.options.storeOutputAs);
  const remembers = suite.prompts.some((prompt) => String(prompt.raw).includes("_conversation"));
  for (const [position, entry] of entries.entries()) {
    if (stores) {
      entry.group = "storeOutputAs";
    } else if (entry.conversation || (remembers && !entry.options.disableConversationVar)) {
      entry.group = `conversation ${entry.conversation ?? entry.scenario}`;
    } else if (entry.options.runSerially) {
      entry.group = "runSerially";
    } else if (entry.assertions.some((each) => COMPARISONS.includes(each.type))) {
      entry.group = `comparison ${position}`;
    }
  }
}

// Splits the entries into sets. Two that share a group or a name are in the same one.
function linkedSets(entries, namesOf) {
  const parents = new Map();
  function root(key) {
    while (parents.has(key)) key = parents.get(key);
    return key;
  }
  for (const entry of entries) {
    const keys = namesOf(entry).map((name) => `name ${name}`);
    if (entry.group) keys.push(entry.group);
    for (const key of keys) {
      if (root(key) !== root(entry)) parents.set(root(entry), root(key));
    }
  }
  const sets = new Map();
  for (const entry of entries) {
    if (!sets.has(root(entry))) sets.set(root(entry), []);
    sets.get(root(entry)).push(entry);
  }
  return [...sets.values()];
}

// Tests with the same description and variables are numbered, so they must run together.
const twinNames = (entry) => entry.variants.map((each) => `${entry.description} #${each.digest}`);

// Tests that share a description stay together too, since their ids depend on each other.
function chooseShard(entries, [index, count]) {
  const namesOf = (entry) => (entry.description ? [entry.description] : twinNames(entry));
  const sets = linkedSets(entries, namesOf);
  for (const entry of sets.filter((_, position) => position % count === index - 1).flat()) {
    entry.chosen = [entry.test];
  }
}

// A test, narrowed to one combination of variables and one cell.
function narrow(entry, variant, want, suite) {
  const options = { ...entry.test.options, repeat: want.times };
  const test = { ...entry.test, vars: variant.vars, options };
  const labels = suite.prompts.map((prompt) => prompt.label);
  const prompts = labels.filter((label) => digest(label) === want.prompt);
  if (want.provider) test.providers = [want.provider];
  if (prompts.length) test.prompts = prompts;
  return test;
}

function chooseWanted(entries, suite) {
  const byDescription = new Map();
  for (const entry of entries) {
    if (!byDescription.has(entry.description)) byDescription.set(entry.description, []);
    byDescription.get(entry.description).push(...entry.variants.map((each) => [entry, each]));
  }
  for (const want of plan.wanted) {
    const named = byDescription.get(want.description) ?? [];
    const exact = named.filter(([, variant]) => variant.digest === want.vars);
    // Variables that promptfoo transforms or loads have another digest when they are reported.
    for (const [entry, variant] of exact.length ? exact : named) {
      const test = narrow(entry, variant, want, suite);
      variant.cells ??= new Map();
      variant.cells.set(JSON.stringify([test.providers, test.prompts]), test);
    }
  }
  for (const entry of entries) {
    entry.chosen = entry.variants.flatMap((variant) => [...(variant.cells?.values() ?? [])]);
  }
  // A group runs whole and once, whichever part of it was asked for.
  for (const set of linkedSets(entries, twinNames)) {
    if (set.some((entry) => entry.group) && set.some((entry) => entry.chosen.length)) {
      for (const entry of set) {
        entry.chosen = [{ ...entry.test, options: { ...entry.test.options, repeat: 1 } }];
      }
    }
  }
}

// Notes how many cases all shards hold: one for each test, prompt and provider.
function saveSize(entries, suite) {
  const cells = ({ test }) =>
    (test.prompts ?? suite.prompts).length * (test.providers ?? suite.providers).length;
  const size = entries.reduce((sum, entry) => sum + entry.variants.length * cells(entry), 0);
  writeFileSync(new URL("casegate-size", import.meta.url), String(size));
}

export function select(hook, { suite }) {
  if (hook !== "beforeAll") return undefined;
  const { chosen, entries } = takeTests(suite);
  addGroups(entries, suite);
  saveSize(entries, suite);
  if (plan.shard) chooseShard(entries, plan.shard);
  else chooseWanted(entries, suite);
  for (const entry of entries) entry.list.push(...(entry.chosen ?? []));
  return { suite: chosen };
}
