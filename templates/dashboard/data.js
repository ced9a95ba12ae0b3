"use strict";
// Loads the data files, each only when a view needs it. They are scripts, so that this works from file:// too.

/**
 * @typedef {{name: string, label: string, unit: string, better: "higher" | "lower" | null}} Metric
 * @typedef {{run: string, time: number, commit: string | null}} Mark
 * @typedef {{variant: string, label: string, summary: string, link: string, compareUrl: string | null,
 *   lastGood: Mark | null, firstBad: Mark, changes: string[]}} Finding
 * @typedef {{cell: string, shape: string, metric: string, value: number, unit: string | null, sparkline: number[]}} Headline
 * @typedef {{key: string, pairing: string, name: string, backend: string, hue: number, kinds: string[], state: string, failing: number,
 *   cells: number, ran: number, measured: number | null, headline: Headline | null, months: string[], workloads: string[],
 *   concurrencies: string[], hardware: string[], suite: Suite}} Variant
 * @typedef {{name: string, folder: string, title: string | null, logo: string | null, updated: number, maxAgeDays: number,
 *   months: string[], metrics: Metric[], findings: Finding[], variants: Variant[]}} Suite
 * @typedef {{key: string, variant: string, id: string, kind: string, workload: string, ratio?: number, concurrency?: number,
 *   rate?: number, gpus?: number, hardware?: string, measured?: number, state: string, reason?: string, gate?: number,
 *   unit?: string, figures: (number | null)[]}} StoredCell `state` is the verdict, or the status if it did not pass
 * @typedef {StoredCell & {owner: Variant, shape: string, values: Map<string, number>}} Cell
 * @typedef {{id: string, time: number, commit: string | null, commitUrl: string | null, url: string | null,
 *   image: string | null, given: boolean}} RunFacts
 * @typedef {RunFacts & {group: string | null, imported: boolean, variants: string[], counts: Record<string, number>,
 *   problems: {key: string, id: string, status: string, reason: string | null}[], withdrawn: number, suite: Suite, month: string}} Run
 * @typedef {{value: number, baseline?: number, margin?: number, verdict?: string}} Reading
 * @typedef {{key: string, status: string, verdict?: string, alert?: boolean, gate?: number, imageChange?: string,
 *   withdrawn?: string, notes?: string[]}} PointFacts
 * @typedef {PointFacts & {run: RunFacts, readings: Map<string, Reading>}} Point
 * @typedef {{time: number, reason: string, cells: string[]}} Accepted
 * @typedef {{run: RunFacts, metrics: string[], accepted?: Accepted,
 *   points: (PointFacts & {values: (null | number | [number, number, number, string])[]})[]}} Chunk
 */

/** @type {Map<string, unknown[]>} */
const received = new Map();
/** @type {Map<string, Promise<unknown[]>>} */
const requested = new Map();
/** Data files keep their names, so their address carries the time of the last change. */
let freshness = String(Math.floor(Date.now() / 60000));

Object.assign(window, {
  benchgrid: {
    /** @type {(file: string, value: unknown) => void} */
    add: (file, value) => void received.get(file)?.push(value),
  },
});

/**
 * @param {string} file
 * @returns {Promise<any[]>} the values that the file adds
 */
function loadFile(file) {
  const known = requested.get(file);
  if (known) return known;
  /** @type {unknown[]} */
  const values = [];
  received.set(file, values);
  const loading = new Promise((resolve, reject) => {
    const script = html("script", { src: `view/data/${file}.js?${freshness}` });
    const settle = () => {
      script.remove();
      if (values.length > 0) return resolve(values);
      requested.delete(file);
      reject(new Error(`The data file view/data/${file}.js could not be loaded. If reloading does not help, run "benchgrid history rebuild".`));
    };
    script.addEventListener("load", settle);
    script.addEventListener("error", settle);
    document.head.append(script);
  });
  requested.set(file, loading);
  return loading;
}

/** @returns {Promise<{suites: Suite[], problems: string[]}>} a suite that fails to load does not hide the others */
async function loadSuites() {
  /** @type {{suites: string[]}[]} */
  const [index] = await loadFile("index");
  const results = await Promise.allSettled(index.suites.map((folder) => loadFile(`${folder}/summary`)));
  /** @type {Suite[]} */
  const suites = results.flatMap((result) => (result.status === "fulfilled" ? result.value : []));
  for (const suite of suites) {
    for (const variant of suite.variants) variant.suite = suite;
  }
  freshness += `-${Math.max(0, ...suites.map((suite) => suite.updated))}`;
  return { suites, problems: results.flatMap((result) => (result.status === "rejected" ? [result.reason.message] : [])) };
}

/**
 * The latest state of these variants' cells.
 * @param {Variant[]} variants
 * @returns {Promise<Cell[]>}
 */
async function loadCells(variants) {
  const bySuite = [...groupBy(variants, (variant) => variant.suite.folder)].map(async ([folder, members]) => {
    /** @type {StoredCell[][]} */
    const [cells] = await loadFile(`${folder}/cells`);
    const owners = new Map(members.map((variant) => [variant.key, variant]));
    return cells.flatMap((cell) => {
      const owner = owners.get(cell.variant);
      if (!owner) return [];
      const shape = [cell.workload, cell.concurrency && `c=${cell.concurrency}`, cell.rate && `${cell.rate} req/s`].filter(Boolean).join(" ");
      /** @type {[string, number][]} */
      const values = cell.figures.flatMap((value, index) => (value === null ? [] : [[owner.suite.metrics[index]?.name, value]]));
      return [{ ...cell, owner, shape, values: new Map(values) }];
    });
  });
  return (await Promise.all(bySuite)).flat();
}

/**
 * @param {Variant} variant
 * @param {string[]} months
 * @returns {Promise<{points: Point[], accepted: Accepted[]}>}
 */
async function loadPoints(variant, months) {
  /** @type {Chunk[]} */
  const chunks = (await Promise.all(months.map((month) => loadFile(`${variant.suite.folder}/${month}/${variant.key}`)))).flat();
  const points = chunks.flatMap(({ run, metrics, points = [] }) =>
    points.map((point) => {
      /** @type {Map<string, Reading>} */
      const readings = new Map();
      point.values.forEach((entry, index) => {
        if (typeof entry === "number") readings.set(metrics[index], { value: entry });
        else if (entry) readings.set(metrics[index], { value: entry[0], baseline: entry[1], margin: entry[2], verdict: entry[3] });
      });
      return { ...point, run, readings };
    }),
  );
  return { points, accepted: chunks.flatMap((chunk) => chunk.accepted ?? []) };
}

/**
 * @param {Suite} suite
 * @param {string[]} months
 * @returns {Promise<Run[]>}
 */
async function loadRuns(suite, months) {
  const byMonth = months.map(async (month) => (await loadFile(`${suite.folder}/${month}/runs`)).map((run) => ({ ...run, suite, month })));
  return (await Promise.all(byMonth)).flat();
}

/**
 * @param {Suite[]} suites
 * @param {string} name
 * @returns {Metric}
 */
function metricOf(suites, name) {
  const known = suites.flatMap((suite) => suite.metrics).find((metric) => metric.name === name);
  return known ?? { name, label: name, unit: "", better: null };
}

/** @param {Metric} metric */
function metricTitle(metric) {
  const label = metric.label.charAt(0).toUpperCase() + metric.label.slice(1);
  return metric.unit ? `${label} (${metric.unit})` : label;
}

/** @param {Variant} variant */
function isStale(variant) {
  return Date.now() - (variant.measured ?? variant.ran) > variant.suite.maxAgeDays * DAY_MS;
}

/** @param {Variant} variant */
function variantLabel(variant) {
  return variant.backend ? `${variant.name} · ${variant.backend}` : variant.name;
}
