// Runs Braintrust's JavaScript and TypeScript evals row by row, and records each result.
// driver.py is its twin. See gate/runners/shared/journal.py for what it writes.
import { AsyncLocalStorage } from "node:async_hooks";
import { createHash } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { fileURLToPath, pathToFileURL } from "node:url";
import { inspect } from "node:util";

const OUT = path.dirname(fileURLToPath(import.meta.url));
const PLAN = JSON.parse(fs.readFileSync(path.join(OUT, "casegate-plan.json"), "utf8"));
const MAX_NAME = 60;
const MAX_WAIT_MS = 30_000;
// As in `braintrust eval`: the files that it reads, and the packages that it does not bundle.
const ENV_FILES = [".env.development.local", ".env.local", ".env.development", ".env"];
const EXTERNAL = ["braintrust", "autoevals", "config", "lightningcss", "fsevents", "chokidar"];
const SILENT = { start() {}, stop() {}, increment() {}, setTotal() {} };

const currentSpans = new AsyncLocalStorage();
const usedIds = new Set();
let dealt = 0;
let isLoaded = false;

function write(entry) {
  fs.appendFileSync(path.join(OUT, "journal.jsonl"), JSON.stringify(entry) + "\n");
}

function describeError(error) {
  return error instanceof Error ? `${error.name}: ${error.message}` : `Error: ${inspect(error)}`;
}

function reportLoadError(file, error) {
  console.error(error);
  write({ problem: `${file} failed to load: ${describeError(error)}` });
}

// Returns the value as JSON data, with sorted keys. What JSON cannot hold becomes text.
function plain(value) {
  const convert = (_, item) => {
    if (typeof item === "bigint") return String(item);
    if (item instanceof Map || item instanceof Set) return [...item];
    if (item?.constructor !== Object) return item;
    return Object.fromEntries(Object.keys(item).sort().map((key) => [key, item[key]]));
  };
  try {
    JSON.stringify(value, (_, item) => (typeof item === "bigint" ? 0 : item)); // throws on a cycle
    return JSON.parse(JSON.stringify(value, convert) ?? "null");
  } catch {
    return inspect(value);
  }
}

function uniqueId(given, qualifier) {
  const name = given.toWellFormed(); // as casegate reads half an emoji
  let id = usedIds.has(name) ? `${name} [${qualifier}]` : name;
  for (let number = 2; usedIds.has(id); number++) id = `${name} [${qualifier} ${number}]`;
  usedIds.add(id);
  return id;
}

// Returns and records this launch's [id, trials] pairs, given those of a whole run.
function choose(whole, file) {
  let chosen = whole;
  if (PLAN.wanted) {
    chosen = whole.map(([id]) => [id, PLAN.wanted[id] ?? 0]);
  } else if (PLAN.shard) {
    const [index, count] = PLAN.shard;
    chosen = [...whole].sort(([a], [b]) => (a < b ? -1 : 1));
    chosen = chosen.filter(() => dealt++ % count === index - 1);
    fs.writeFileSync(path.join(OUT, "casegate-size"), String(dealt));
  }
  chosen = chosen.filter(([, times]) => times > 0);
  write({ planned: Object.fromEntries(chosen), declared: { file } });
  return chosen;
}

// Keeps what a span logs with its trial, in place of queueing it for upload.
function keepSpan({ event, internalData }) {
  const spans = currentSpans.getStore();
  if (!spans) return;
  const kept = (spans[this.spanId] ??= { id: this.spanId, parent: this.spanParents[0] ?? null });
  for (const logged of [internalData ?? {}, event ?? {}]) {
    for (const key of ["span_attributes", "metrics", "metadata", "scores"]) {
      const value = plain(logged[key]);
      kept[key] = { ...kept[key], ...(typeof value === "object" ? value : {}) };
    }
    if (kept.span_attributes.type === "tool" && "input" in logged) kept.input = plain(logged.input);
  }
}

// Keeps every log here, also those of a logger that the suite starts itself.
function goOffline(braintrust) {
  braintrust.SpanImpl.prototype.logInternal = keepSpan;
  braintrust._internalGetGlobalState().bgLogger().log = () => {};
  braintrust.initLogger({ projectName: "casegate" }); // without a logger there are no spans
}

// autoevals sends its prompts and OpenAI key to Braintrust's gateway, which caches answers.
function avoidTheGateway() {
  if (!process.env.BRAINTRUST_API_KEY && !process.env.BRAINTRUST_AI_GATEWAY_URL) {
    process.env.OPENAI_BASE_URL ??= "https://api.openai.com/v1";
  }
}

// Returns an esbuild plugin that leaves some packages to `require`, so each is loaded only once.
function requireExternals() {
  const filter = new RegExp(`^((${EXTERNAL.join("|")})($|/)|@braintrust/)|\\.node$`);
  const setup = (build) => {
    build.onResolve({ filter }, ({ path, importer }) => ({
      path,
      namespace: "external",
      pluginData: importer,
    }));
    build.onLoad({ filter: /./, namespace: "external" }, ({ path, pluginData }) => {
      const [from, name] = [pluginData, path].map((text) => JSON.stringify(text));
      return { contents: `module.exports = __casegateRequire(${from})(${name});` };
    });
  };
  return { name: "externals", setup };
}

// Returns the evals that a file declares, without running them.
async function load(file, position) {
  const source = path.resolve(file);
  const require = createRequire(source);
  const braintrust = require("braintrust");
  goOffline(braintrust);
  const esbuild = createRequire(require.resolve("braintrust"))("esbuild");
  const bundle = path.join(OUT, `eval-${position}.mjs`);
  const [name, folder, url] = [source, path.dirname(source), pathToFileURL(source)].map((text) =>
    JSON.stringify(text),
  );
  await esbuild.build({
    entryPoints: [source],
    outfile: bundle,
    bundle: true,
    platform: "node",
    format: "esm",
    target: `node${process.versions.node}`,
    logLevel: "silent",
    plugins: [requireExternals()],
    define: {
      __filename: name,
      __dirname: folder,
      "import.meta.filename": name,
      "import.meta.dirname": folder,
      "import.meta.url": url,
    },
    banner: {
      js: `import { createRequire as __casegateRequire } from "node:module";
const require = __casegateRequire(${name});`,
    },
  });
  try {
    const evaluators = await declaredBy(bundle);
    return evaluators.map((evaluator) => ({ braintrust, evaluator, file }));
  } finally {
    fs.rmSync(bundle);
  }
}

async function declaredBy(bundle) {
  const evaluators = [];
  // A proxy, since Braintrust would let a third eval of one name take the second one's place.
  const set = (_, name, { evaluator }) => {
    if (isLoaded) write({ problem: `The eval ${name} was declared too late. Await its caller.` });
    evaluators.push(evaluator);
    return true;
  };
  globalThis._evals = { ...globalThis._evals, evaluators: new Proxy({}, { set }) };
  globalThis._lazy_load = true;
  await import(pathToFileURL(bundle));
  if (evaluators.length === 0) {
    // The file may call Eval from an async function that it does not await.
    await Promise.race([once(process, "beforeExit"), delay(MAX_WAIT_MS, null, { ref: false })]);
    await delay(0); // Node emits beforeExit again only after more work
  }
  return evaluators;
}

async function rowsOf({ data }) {
  const rows = [];
  for await (const row of await (typeof data === "function" ? data() : data)) rows.push(row);
  return rows;
}

// Returns each row's own id or name where no other row has it; else a name from its input.
function namesOf(rows) {
  const given = rows.map(({ id, metadata }) => {
    const labels = [id, metadata?.id, metadata?.case_id, metadata?.name];
    return String(labels.find((label) => ["string", "number"].includes(typeof label)) ?? "");
  });
  const counts = new Map();
  for (const name of given) counts.set(name, (counts.get(name) ?? 0) + 1);
  return given.map((name, index) =>
    name && counts.get(name) === 1 ? name : nameOfInput(plain(rows[index].input)),
  );
}

function nameOfInput(value) {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  const line = text.trim().replace(/\s+/g, " ");
  if (text && [...text].length <= MAX_NAME && line === text) return text;
  const digest = createHash("sha256").update(text).digest("hex").slice(0, 8);
  return `${[...line].slice(0, MAX_NAME - 10).join("")}… ${digest}`;
}

async function runTrial({ braintrust, evaluator }, row, trialIndex) {
  // Taken first, since a task may change its input.
  const record = { input: plain(row.input), expected: plain(row.expected), tags: plain(row.tags) };
  Object.assign(record, { scores: {}, scorer_errors: {} });
  const spans = {};
  const task = async (input, hooks) => {
    try {
      return await evaluator.task(input, Object.assign(hooks, { trialIndex }));
    } catch (error) {
      console.error(error);
      record.error = describeError(error);
      throw error;
    }
  };
  const alone = { ...evaluator, task, data: [{ ...row, trialCount: 1 }], trialCount: 1 };
  try {
    const run = () => braintrust.runEvaluator(null, alone, SILENT, [], undefined, undefined);
    const [result] = (await currentSpans.run(spans, run)).results;
    if (result.error !== undefined) record.error ??= describeError(result.error);
    record.output = plain(result.output);
    for (const [name, score] of Object.entries(result.scores)) record.scores[name] = plain(score);
    const { scorer_errors, classifier_errors } = result.metadata ?? {};
    record.scorer_errors = { ...scorer_errors, ...classifier_errors };
  } catch (error) {
    record.error = describeError(error);
  }
  return { ...record, spans: Object.values(spans) };
}

async function runRows(loaded, rows, trials) {
  const planned = trials.flatMap(([id, times]) => Array.from({ length: times }, (_, n) => [id, n]));
  const queue = planned.values();
  const work = async () => {
    for (const [id, repeat] of queue) {
      write({ id, repeat, result: await runTrial(loaded, rows.get(id), repeat) });
    }
  };
  const workers = Math.min(loaded.evaluator.maxConcurrency || Infinity, planned.length);
  await Promise.all(Array.from({ length: workers }, work));
}

write({ journal: PLAN.runner });
for (const file of ENV_FILES.filter((name) => fs.existsSync(name))) process.loadEnvFile(file);
const evals = [];
for (const [position, file] of PLAN.files.entries()) {
  try {
    evals.push(...(await load(file, position)));
  } catch (error) {
    reportLoadError(file, error);
  }
}
isLoaded = true;
avoidTheGateway();
const plans = [];
for (const loaded of evals) {
  const { evaluator, file } = loaded;
  try {
    const listed = await rowsOf(evaluator);
    const ids = namesOf(listed).map((name) =>
      uniqueId(`${evaluator.projectName} > ${name}`, path.basename(file)),
    );
    const rows = new Map(ids.map((id, index) => [id, listed[index]]));
    const whole = [...rows].map(([id, row]) => [id, row.trialCount ?? evaluator.trialCount ?? 1]);
    plans.push([loaded, rows, choose(whole, file)]);
  } catch (error) {
    reportLoadError(`The data of ${file}`, error);
  }
}
write({ listed: true });
await Promise.all(plans.map((plan) => runRows(...plan)));
write({ done: true });
process.exit(0); // a client that the suite left open would keep Node running
