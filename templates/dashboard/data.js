"use strict";
// Loads the data files. Each is a script that calls `add`, since only a script loads from file://.

const DATA_VERSION = 3;
const PATIENCE_MS = 1500;
const LONGEST_LOAD_MS = 20000;
/** @type {Map<Element | null, any[]>} */
const added = new Map();
/** @type {Map<string, Promise<any[]>>} */
const loads = new Map();
/** @type {Set<string>} */
const failedLoads = new Set();
let edition = 0;

/** @param {unknown} value */
function add(value) {
  added.get(document.currentScript)?.push(value);
}

/**
 * What a script adds.
 * @param {string} path within `view`
 * @returns {Promise<any[]>}
 */
function load(path) {
  const loading = loads.get(path) ?? new Promise((resolve, reject) => {
    const script = html("script", { src: `view/${path}${edition ? `?${edition}` : ""}` });
    /** @type {any[]} */
    const values = [];
    const fail = (/** @type {string} */ what) => {
      failedLoads.add(path);
      reject(new Error(`view/${path} ${what}.`));
    };
    const deadline = setTimeout(() => fail(`has not come in ${LONGEST_LOAD_MS / 1000} seconds`), LONGEST_LOAD_MS);
    const end = (/** @type {Event} */ event) => {
      clearTimeout(deadline);
      added.delete(script);
      script.remove();
      if (event.type === "load" && (values.length > 0 || path.startsWith("page/"))) resolve(values);
      else fail("could not be loaded. If it never does, run `benchgrid history rebuild`");
    };
    added.set(script, values);
    script.addEventListener("load", end);
    script.addEventListener("error", end);
    document.head.append(script);
  });
  loads.set(path, loading);
  return loading;
}

/** What has failed is asked for again with the reader's next step. */
function forgetFailedLoads() {
  for (const path of failedLoads) loads.delete(path);
  failedLoads.clear();
}

/**
 * What some loading gives, or a note to stand in its place. The rest of a view waits only briefly, and is drawn again
 * when this has come. One attempt must not hold another, since it would always be the later of the two.
 * @template T
 * @param {Promise<T>} loading
 * @returns {Promise<{value?: T, note?: HTMLElement}>}
 */
async function attempt(loading) {
  const own = drawing;
  const outcome = loading.then((value) => ({ value }), (error) => ({ note: errorNote(String(error?.message ?? error)) }));
  const early = await Promise.race([outcome, new Promise((resume) => setTimeout(resume, PATIENCE_MS, null))]);
  if (early) return early;
  own.isWaiting = true;
  void outcome.then(() => own.address === location.hash && dispatchEvent(new Event("lateload")));
  return { note: emptyNote("Still loading…") };
}

/**
 * A part of a view that can fail, or be late, by itself.
 * @template T
 * @param {Promise<T>} loading
 */
async function part(loading) {
  const { value, note } = await attempt(loading);
  return note ?? value;
}

/**
 * @param {{folder: string}} suite
 * @param {string} name
 */
function loadOf(suite, name) {
  return load(`data/${suite.folder}/${name}.js`);
}

/**
 * @param {Suite} suite
 * @param {any} raw
 * @returns {Concern}
 */
function readConcern(suite, raw) {
  /** @type {(fields: number[], index: number) => Troubled} */
  const troubled = ([cell, metric, change], index) =>
    ({ cell: suite.cells[cell], metric: suite.metrics[metric], change: change === null ? null : change / 1000, text: raw.texts?.[index] });
  const states = { state: suite.states[raw.state], dropState: suite.states[raw.dropState] };
  return { ...raw, ...states, suite, since: raw.since * 1000, cells: raw.cells.map(troubled) };
}

/** @param {{workload: string, concurrency?: number, isSearched?: boolean, rate?: number}} shape */
function shapeLabel({ workload, concurrency, isSearched, rate }) {
  return [workload, isSearched && "c=auto", concurrency && `c=${concurrency}`, rate && `${rate} req/s`].filter(Boolean).join(" ");
}

/**
 * @param {string} folder
 * @returns {Promise<Suite>}
 */
async function loadSuite(folder) {
  const [raw] = await loadOf({ folder }, "summary");
  /** @type {Suite} */
  const suite = { ...raw, folder, updated: raw.updated * 1000, due: raw.due && raw.due * 1000 };
  const variants = raw.variants.map((/** @type {any} */ own) => ({ suite, model: own.name, pairing: own.name, ...own }));
  const { variant, shape, hardware, state, metric, value, age, spark, units } = raw.cells;
  suite.cells = variant.map((/** @type {number} */ own, /** @type {number} */ number) => ({
    ...raw.shapes[shape[number]],
    suite,
    number,
    variant: variants[own],
    shape: shapeLabel(raw.shapes[shape[number]]),
    hardware: raw.hardware[hardware[number]],
    state: suite.states[state[number]],
    metric: suite.metrics[metric[number]],
    value: value[number],
    unit: units[number],
    measured: age[number] === null ? null : suite.updated - age[number] * 3600000,
    spark: spark[number],
  }));
  for (const twins of groupBy(suite.cells, (cell) => `${cell.variant.key} ${cell.shape}`).values()) {
    for (const cell of twins.length > 1 ? twins : []) cell.shape += ` ratio ${cell.ratio ?? "unknown"}`;
  }
  suite.concerns = raw.concerns.map((/** @type {unknown} */ concern) => readConcern(suite, concern));
  suite.retiredConcerns = raw.retiredConcerns.map((/** @type {number} */ number) => suite.cells[number]);
  suite.knownIssues = raw.knownIssues.map((/** @type {any} */ known) => ({
    ...known,
    cells: known.cells.map((/** @type {number} */ number) => suite.cells[number]),
    concerns: known.concerns.map((/** @type {unknown} */ concern) => readConcern(suite, concern)),
  }));
  return suite;
}

/** @returns {Promise<{suites: Suite[], problems: string[]}>} */
async function loadSite() {
  const [index] = await load("data/index.js");
  if (index.version !== DATA_VERSION) throw new Error("This page and its data are from different versions of benchgrid. Reload the page.");
  edition = index.edition;
  const [suites, problems] = [/** @type {Suite[]} */ ([]), /** @type {string[]} */ ([])];
  for (const result of await Promise.allSettled(index.suites.map(loadSuite))) {
    if (result.status === "fulfilled") suites.push(result.value);
    else problems.push(result.reason.message);
  }
  return { suites, problems };
}

/**
 * @param {Suite} suite
 * @returns {Promise<Finding[]>} with those of retired models, and those that a known issue keeps quiet
 */
async function loadFindings(suite) {
  const [all] = await loadOf(suite, "findings");
  return all.map((/** @type {unknown} */ raw) => readConcern(suite, raw));
}
