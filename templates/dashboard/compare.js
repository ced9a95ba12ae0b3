"use strict";
// Two runs, or two backends, cell by cell. It shows differences; only the recorded verdicts judge them.

/**
 * @typedef {{cell: Cell, state: string, values: Map<string, number>}} Side
 * @typedef {{cell: Cell, a?: Side, b?: Side}} Pair
 */

/**
 * @param {Suite[]} suites
 * @param {Side[]} a
 * @param {Side[]} b
 * @param {(cell: Cell) => string} keyOf
 * @param {Child[]} controls
 */
function comparison(suites, a, b, keyOf, controls) {
  /** @type {Map<string, Pair>} */
  const pairs = new Map(a.map((side) => [keyOf(side.cell), { cell: side.cell, a: side }]));
  for (const side of b) pairs.set(keyOf(side.cell), { ...pairs.get(keyOf(side.cell)), cell: side.cell, b: side });
  const offered = suites.flatMap((suite) => suite.metrics).filter(({ name }) => name !== "accuracy_stderr" && [...a, ...b].some((side) => side.values.has(name)));
  /** @type {[string, string][]} */
  const metrics = [...new Map(offered.map((metric) => [metric.name, metricTitle(metric)]))];
  const metric = metricOf(suites, chosen("metric", metrics, "output_throughput"));
  const change = (/** @type {Pair} */ pair) => {
    const [from, to] = [pair.a?.values.get(metric.name), pair.b?.values.get(metric.name)];
    return from && to !== undefined ? to / from - 1 : null;
  };
  /** @type {(title: string, sideOf: (pair: Pair) => Side | undefined) => Column<Pair>} */
  const sideColumn = (title, sideOf) => ({
    title,
    style: "number",
    value: (pair) => sideOf(pair)?.values.get(metric.name),
    show: (pair) => figure(sideOf(pair)?.values.get(metric.name)) || html("span", { class: "muted" }, sideOf(pair)?.values.size === 0 ? sideOf(pair)?.state : "–"),
  });
  const showChange = (/** @type {Pair} */ pair) => {
    const share = change(pair);
    if (share === null) return "";
    const direction = metric.better && Math.abs(share) >= 0.0005 ? ((share > 0) === (metric.better === "higher") ? " better" : " worse") : "";
    return [signedPercent(share), html("span", { class: "muted small direction" }, direction)];
  };
  /** @type {Column<Pair>[]} */
  const columns = [
    { title: "Model", style: "name", value: ({ cell }) => cell.owner.name, show: ({ cell }) => variantLink(cell.owner, { cell: cell.key, metric: metric.name }) },
    { title: "Cell", style: "wrapping", value: ({ cell }) => cell.shape },
    { title: "Change", style: "number", value: change, show: showChange },
    sideColumn("A", (pair) => pair.a),
    sideColumn("B", (pair) => pair.b),
    { title: "Verdict of B", value: (pair) => pair.b?.state, show: (pair) => pair.b && stateTag(pair.b.state) },
  ];
  const rows = [...pairs.values()].filter((pair) => [pair.a, pair.b].some((side) => side && (side.values.has(metric.name) || side.values.size === 0)));
  rows.sort((one, other) => Math.abs(change(other) ?? 0) - Math.abs(change(one) ?? 0));
  const shared = rows.filter((pair) => change(pair) !== null).length;
  return [
    html("div", { class: "controls" }, controls, choice("metric", "Metric", metrics, metric.name)),
    heading(metricTitle(metric), `${plural(shared, "cell")} in both, largest change first`),
    rows.length ? table("Comparison", columns, rows) : emptyNote("No cell matches the filters."),
  ];
}

/**
 * @param {Run} run
 * @param {Variant[]} variants
 * @returns {Promise<Side[]>}
 */
async function sidesOfRun(run, variants) {
  const members = variants.filter((variant) => variant.suite === run.suite && run.variants.includes(variant.key));
  const cells = new Map((await loadCells(members)).filter(cellPasses).map((cell) => [cell.key, cell]));
  const histories = await Promise.all(members.map((variant) => loadPoints(variant, [run.month])));
  return histories.flatMap(({ points }) => points).flatMap(({ key, run: { id }, status, verdict, readings }) => {
    const cell = cells.get(key);
    const usable = [...readings].filter(([name]) => status === "passed" || name === "accuracy");
    return cell && id === run.id ? [{ cell, state: verdict ?? status, values: new Map(usable.map(([name, { value }]) => [name, value])) }] : [];
  });
}

/**
 * The runs in the chosen time range that hold any of the scope's models, newest first.
 * @param {Scope} scope
 * @param {string} usualRange
 */
async function runsInRange({ suites, variants }, usualRange) {
  const range = timeRange(Math.max(...variants.map((variant) => variant.ran)), usualRange);
  const keys = new Set(variants.map((variant) => variant.key));
  const runs = (await Promise.all(suites.map((suite) => loadRuns(suite, range.within(suite.months))))).flat();
  return { range, runs: runs.filter((run) => run.time >= range.start && run.variants.some((key) => keys.has(key))).sort((a, b) => b.time - a.time) };
}

/** @param {Run} run */
function runKey(run) {
  return `${run.suite.folder}/${run.id}`;
}

/**
 * @param {Scope} scope
 * @param {Child} modeControl
 */
async function compareRuns(scope, modeControl) {
  const { range, runs } = await runsInRange(scope, "90");
  if (runs.length === 0) return [html("div", { class: "controls" }, modeControl, range.control), emptyNote("No run matches the filters.")];
  const size = (/** @type {Run} */ run) => Object.values(run.counts).reduce((sum, count) => sum + count);
  /** @type {[string, string][]} */
  const options = runs.map((run) => [runKey(run), `${timeLabel(run.time)} · ${run.suite.name} · ${plural(size(run), "cell")}`]);
  const named = (/** @type {string} */ name) => runs.find((run) => runKey(run) === setting(name));
  const isServing = (/** @type {Run} */ run) => scope.variants.some((variant) => variant.kinds[0] === "serving" && run.variants.includes(variant.key));
  const b = named("b") ?? runs.find(isServing) ?? runs[0];
  const overlap = (/** @type {Run} */ run) => run.variants.filter((key) => b.variants.includes(key)).length;
  const a = named("a") ?? runs.filter((run) => run.time < b.time).sort((one, other) => overlap(other) - overlap(one))[0] ?? b;
  const controls = [modeControl, choice("a", "Run A", options, runKey(a), { b: runKey(b) }), choice("b", "Run B", options, runKey(b), { a: runKey(a) }), range.control];
  const [sidesA, sidesB] = await Promise.all([a, b].map((run) => sidesOfRun(run, scope.variants)));
  return comparison(scope.suites, sidesA, sidesB, a.suite === b.suite ? (cell) => cell.key : keyAcrossBackends, controls);
}

/**
 * Backends name one model in several ways, so they are paired by a shared key that the site gives.
 * @param {Cell} cell
 */
function keyAcrossBackends(cell) {
  return `${cell.owner.pairing} ${cell.shape}`;
}

/**
 * @param {Scope} scope
 * @param {Child} modeControl
 */
async function compareBackends({ suites }, modeControl) {
  const variants = suites.flatMap((suite) => suite.variants).filter((variant) => variantPasses(variant, "backend"));
  const backends = distinctSorted(variants.map((variant) => variant.backend));
  if (backends.length < 2) return [html("div", { class: "controls" }, modeControl), emptyNote("These models have results from only one backend.")];
  /** @type {[string, string][]} */
  const options = backends.map((backend) => [backend, backend]);
  const a = chosen("a", options);
  const b = chosen("b", options, backends.find((backend) => backend !== a));
  const cells = (await loadCells(variants.filter((variant) => [a, b].includes(variant.backend)))).filter(cellPasses).sort((one, other) => (one.measured ?? 0) - (other.measured ?? 0));
  const sides = (/** @type {string} */ backend) => cells.filter((cell) => cell.owner.backend === backend).map((cell) => ({ cell, state: cell.state, values: cell.values }));
  return comparison(suites, sides(a), sides(b), keyAcrossBackends, [modeControl, choice("a", "Backend A", options, a), choice("b", "Backend B", options, b)]);
}

/**
 * @param {Scope} scope
 * @returns {Promise<Child[]>}
 */
function compareView(scope) {
  /** @type {[string, string][]} */
  const modes = [["runs", "Two runs"], ["backends", "Two backends"]];
  const mode = chosen("mode", modes);
  return (mode === "runs" ? compareRuns : compareBackends)(scope, choice("mode", "Compare", modes, mode, { a: "", b: "" }));
}
