// A vitest setup file that gives each eval only the rows of this launch, and notes them in the
// journal. evalite has no filter for rows, and names all the rows of an eval alike.
import { createHash } from "node:crypto";
import { appendFileSync, readFileSync } from "node:fs";
import { expect, inject, vi } from "vitest";

const plan = JSON.parse(readFileSync(new URL("casegate-plan.json", import.meta.url), "utf8"));
const JOURNAL = new URL("journal.jsonl", import.meta.url);
const note = (entry) => appendFileSync(JOURNAL, JSON.stringify(entry) + "\n");
const sha256 = (data) => createHash("sha256").update(data).digest("hex");

// A value as evalite's export has it. A file is known by the hash of its bytes.
function exported(value) {
  if (value instanceof Uint8Array) return sha256(value);
  const text = JSON.stringify(value ?? null, (key, part) => {
    if (typeof part === "string") return part.toWellFormed(); // as casegate reads half an emoji
    if (typeof part === "function") return "[Function]";
    if (typeof part === "symbol") return "[Symbol]";
    return typeof part === "bigint" ? `${part}n` : part;
  });
  return JSON.parse(text);
}

function describeRow(row) {
  const input = exported(row.input);
  const digest = sha256(JSON.stringify(input)).slice(0, 8);
  return { row, input, digest, expected: exported(row.expected) };
}

// The rows to run, each as often as it should.
function choose(name, rows, trials) {
  const repeat = (row, times) => Array(times).fill(row);
  if (plan.wanted) {
    const distinct = new Map(rows.map((row) => [JSON.stringify([row.digest, row.expected]), row]));
    const timesFor = (row) => plan.wanted[row.digest]?.find(([id]) => id.startsWith(`${name} > `));
    return [...distinct.values()].flatMap((row) => repeat(row, timesFor(row)?.[1] ?? 0));
  }
  // A hash, unlike a position, gives every shard the same split even if the data is shuffled.
  const [index, count] = plan.shard ?? [1, 1];
  const inShard = (row) => parseInt(row.digest, 16) % count === index - 1;
  return rows.filter(inShard).flatMap((row) => repeat(row, trials));
}

const namesInFile = new Set();

// An eval's options, with the data narrowed.
function narrowed(name, options) {
  const file = expect.getState().testPath;
  // Vitest's file filter matches any path that holds it.
  if (!`${file}/`.startsWith(`${plan.suite}/`)) return { ...options, data: [] };
  if (namesInFile.has(name)) note({ problem: `${file} has two evals named ${name}. Rename one.` });
  namesInFile.add(name);
  const trials = options.trialCount ?? inject("trialCount") ?? 1;
  async function data() {
    const all = typeof options.data === "function" ? await options.data() : options.data;
    if (!all.length) note({ problem: `The eval ${name} has no data.` });
    const only = all.filter((row) => row.only === true);
    const rows = only.length ? only : all;
    appendFileSync(new URL("casegate-size", import.meta.url), `${rows.length}\n`);
    const chosen = choose(name, rows.map(describeRow), trials);
    note({ file, name, planned: chosen.map(({ row, ...described }) => described) });
    return chosen.map(({ row }) => row);
  }
  return { ...options, data, trialCount: 1 };
}

vi.doMock(inject("casegateEvalite"), async (importOriginal) => {
  const original = await importOriginal();
  const evalite = (name, options) => original.evalite(name, narrowed(name, options));
  Object.assign(evalite, original.evalite);
  evalite.each = (variants) => (name, options) => {
    for (const variant of variants) {
      original.evalite.each([variant])(name, narrowed(`${name} [${variant.name}]`, options));
    }
  };
  return { ...original, evalite };
});
