"use strict";
// Two runs, or two backends, cell by cell. It shows figures only: a verdict is against a cell's own level, and is in Trends.

/**
 * @typedef {{cell: Placed, value?: number, state: string, gpus: number | null, hardware?: string, time: number | null}} Side
 * @typedef {{cell: Placed, a: Side, b: Side}} Pair
 */

/** So many pages of the list of runs are searched for an earlier run with the same cells. */
const MOST_PAGES_BACK = 12;

/**
 * @param {Side[]} a
 * @param {Side[]} b
 * @param {(cell: Cell) => unknown} keyOf
 * @returns {Pair[]} only the cells that both have
 */
function pairUp(a, b, keyOf) {
  const others = groupBy(a, ({ cell }) => keyOf(cell));
  return b.flatMap((side) => (others.get(keyOf(side.cell)) ?? []).map((other) => ({ cell: side.cell, a: other, b: side })));
}

/**
 * Counts the cells that have no partner, and names a few.
 * @param {Side[]} a
 * @param {Side[]} b
 * @param {Pair[]} pairs
 */
function unpairedNote(a, b, pairs) {
  const paired = new Set(pairs.flatMap((pair) => [pair.a, pair.b]));
  const sentences = Object.entries({ A: a, B: b }).map(([name, sides]) => {
    const alone = sides.filter((side) => !paired.has(side));
    const models = distinctSorted(alone.map(({ cell }) => cell.variant.name));
    const named = `${models.slice(0, 3).join(", ")}${models.length > 3 ? ` and ${models.length - 3} more` : ""}`;
    return alone.length > 0 && `Only ${name} has ${plural(alone.length, "cell")}, of ${named}. `;
  });
  return sentences.some(Boolean) && html("p", { id: "unpaired", class: "muted" }, sentences);
}

/** @param {Cell} cell */
function pairingOf(cell) {
  return `${cell.variant.pairing.toLowerCase().replaceAll(" ", "-")} ${cell.shape}`;
}

/**
 * @param {Pair[]} pairs
 * @param {Metric} metric
 * @param {boolean} isOfBackends
 */
function comparisonTable(pairs, metric, isOfBackends) {
  const isUsable = (/** @type {Side} */ side) => side.value !== undefined && !isFailing(side.state) && side.state !== "withdrawn";
  const rows = pairs.filter(({ a, b }) => [a, b].some((side) => side.value !== undefined)).map((pair) => {
    const { a, b, cell } = pair;
    const change = isUsable(a) && isUsable(b) && a.value ? (b.value ?? 0) / a.value - 1 : null;
    const isUnequal = a.gpus && b.gpus && a.gpus !== b.gpus && !metric.name.endsWith("_per_gpu");
    const better = metric.name === "value" ? cell.better : metric.better;
    return { ...pair, change, isUnequal, gain: change === null || isUnequal || !better ? null : better === "lower" ? -change : change };
  });
  if (rows.length === 0) return emptyNote("These two have no selected cell with this metric in common.");
  // What has stopped working comes first. Half is as large a change as double.
  const size = (/** @type {(typeof rows)[number]} */ { change }) => (change === null ? Infinity : Math.abs(Math.log1p(change)));
  rows.sort((x, y) => size(y) - size(x) || 0);
  const sideColumn = (/** @type {"a" | "b"} */ name) => /** @type {Column<(typeof rows)[number]>} */ ({
    title: name.toUpperCase(),
    style: "number",
    value: (row) => row[name].value,
    show: ({ [name]: side }) => [
      (isFailing(side.state) || ["withdrawn", "below", "retired"].includes(side.state)) && stateTag(side.state),
      !isFailing(side.state) && ` ${figure(side.value)}`,
      html("div", { class: "muted small" }, [side.gpus && plural(side.gpus, "GPU"), side.hardware, isOfBackends && side.time && dateLabel(side.time, true)].filter(Boolean).join(" · ")),
    ],
  });
  const changeOf = (/** @type {(typeof rows)[number]} */ { change, gain, isUnequal }) => {
    const word = gain === null || Math.abs(gain) < 0.0005 ? "" : gain > 0 ? " better" : " worse";
    const tone = gain === null || Math.abs(gain) < 0.02 ? null : gain > 0 ? "good" : "bad";
    return change !== null && [html("span", { class: tone }, signedPercent(change), word), Boolean(isUnequal) && html("div", { class: "muted small" }, "on another number of GPUs")];
  };
  const choicesOf = (/** @type {Pair} */ { cell }) => ({ cell: cell.key, metric: metric.name, overlay: isOfBackends ? "backend" : "" });
  const [model, backend, workload] = cellColumns((/** @type {Pair} */ row) => row.cell, choicesOf);
  const paired = { ...model, show: (/** @type {Pair} */ row) => link(trendsAddress(row.cell.variant, choicesOf(row)), row.cell.variant.pairing) };
  return table("Comparison", [
    ...(isOfBackends ? [paired] : [model, backend]),
    workload,
    sideColumn("a"),
    sideColumn("b"),
    { title: "B against A", style: "number", value: (row) => row.change, show: changeOf },
  ], rows);
}

/**
 * @param {Run} run
 * @param {Metric} metric
 * @returns {Promise<Side[]>}
 */
async function sidesOf(run, metric) {
  const [{ results }, cells] = await Promise.all([loadRun(run.suite, run.number), placed(run.cells)]);
  return Promise.all(cells.map(async (cell) => {
    const { state = "missing", gpus = null, hardware, values } = results.get(cell) ?? {};
    const past = RUN_METRICS.includes(metric.name) ? undefined : await loadPast(cell, metric, { from: run.time, to: run.time });
    const value = past?.points.find((point) => point.run === run.number)?.value ?? values?.get(metric.name);
    return { cell, state, gpus, hardware, time: run.time, value };
  }));
}

/**
 * @param {Run} run
 * @returns {Offer}
 */
function runOffer(run) {
  const models = distinctSorted(run.cells.map((cell) => cell.variant.name));
  const kinds = run.cells.every((cell) => cell.kind !== "serving") ? "scores of " : "";
  const what = `${kinds}${models.length === 1 ? models[0] : plural(models.length, "model")}`;
  return [runKey(run), [timeLabel(run.time), run.suite.name, run.label !== "imported" && run.label, what, shortCommit(run.commit)].filter(Boolean).join(" · ")];
}

/**
 * The run to set one against: the latest before it with at least half of its cells, or else the one with the most.
 * It may lie outside the time range.
 * @param {Run} b
 * @param {Scope} scope
 */
async function runBefore(b, scope) {
  const cells = new Set(b.cells);
  const shared = (/** @type {Run} */ run) => run.cells.filter((cell) => cells.has(cell)).length;
  const last = Math.floor(b.number / PAGE_RUNS);
  const earlier = [];
  for (let page = last; page >= Math.max(0, last - MOST_PAGES_BACK); page--) {
    earlier.push(...(await loadRunList(b.suite, page, scope)).filter((run) => run.number < b.number && shared(run) > 0).reverse());
    const found = earlier.find((run) => 2 * shared(run) >= cells.size);
    if (found) return found;
  }
  return best(earlier, shared);
}

/**
 * @param {Scope} scope
 * @param {Node} mode
 */
async function compareRuns(scope, mode) {
  const { range, refusal, runs } = await runsInRange(scope);
  for (const key of ["a", "b"].map(setting).filter((own) => own && !runs.some((run) => runKey(run) === own))) {
    runs.push(...[(await findRun(key, scope)) ?? []].flat());
  }
  const sharing = (/** @type {Run} */ b) => {
    const cells = new Set(b.cells);
    return runs.filter((run) => run !== b).map((run) => ({ run, shared: run.cells.filter((cell) => cells.has(cell)).length })).filter(({ shared }) => shared > 0);
  };
  const serves = (/** @type {Run} */ run) => run.cells.some((cell) => cell.kind === "serving");
  const hasEarlier = (/** @type {Run} */ run) => sharing(run).some((other) => other.run.time <= run.time);
  const usualB = runs.find((run) => serves(run) && hasEarlier(run)) ?? runs.find(hasEarlier);
  const choiceB = choice("b", "Run B", runs.map(runOffer), { usual: usualB && runKey(usualB), sets: () => ({ a: "" }) });
  const b = runs.find((run) => runKey(run) === choiceB.value);
  if (!b) return [controls(mode, range.controls), refusal || emptyNote("No run in this time range has a selected cell.")];
  const before = await runBefore(b, scope);
  if (before && !runs.some((run) => runKey(run) === runKey(before))) runs.push(before);
  const others = sharing(b);
  const offered = runs.filter((run) => runKey(run) === setting("a") || others.some((other) => other.run === run)).map(runOffer);
  if (!before) offered.unshift(["", "No earlier run"]);
  const choiceA = choice("a", "Run A", offered, { usual: before && runKey(before), sets: () => ({ b: runKey(b) }) });
  const a = runs.find((run) => runKey(run) === choiceA.value);
  const metrics = metricsOf(await placed(b.cells));
  if (!a || metrics.length === 0) return [controls(mode, choiceA.control, choiceB.control), controls(range.controls), emptyNote("No earlier run has figures for these cells.")];
  const { metric, control } = metricChoice(metrics, "output_throughput");
  const top = [controls(mode, choiceA.control, choiceB.control), controls(control, range.controls)];
  const wanted = await Promise.all([a, b].map(async ({ cells, time }) => (await placed(cells)).map((cell) => ({ cell, metric, span: { from: time, to: time } }))));
  const tooMany = !RUN_METRICS.includes(metric.name) && tooLarge(pastBytes(wanted.flat()));
  if (tooMany) return [top, tooMany];
  if (a.time > b.time) notice("Run A is the later one, so a gain over time reads as worse.");
  const { value: sides, note } = await attempt(Promise.all([sidesOf(a, metric), sidesOf(b, metric)]));
  if (!sides) return [top, note];
  const pairs = pairUp(...sides, a.suite === b.suite ? (cell) => cell : pairingOf);
  return [top, heading(metricTitle(metric), "largest change first"), unpairedNote(...sides, pairs), comparisonTable(pairs, metric, false)];
}

/**
 * How much two backends have in common. Cells that both still run count far more than retired ones.
 * @param {Cell[]} some
 * @param {Cell[]} others
 */
function overlap(some, others) {
  const byPairing = new Map(some.map((cell) => [pairingOf(cell), cell]));
  let sum = 0;
  for (const cell of others) {
    const partner = byPairing.get(pairingOf(cell));
    if (partner) sum += isCurrent(cell) && isCurrent(partner) ? 1 : 1e-6;
  }
  return sum;
}

/**
 * @param {Scope} scope
 * @param {Node} mode
 */
async function compareBackends(scope, mode) {
  const byBackend = groupBy(await measured(scope.cells.filter((cell) => cell.variant.backend)), (cell) => cell.variant.backend);
  const names = distinctSorted([...byBackend.keys()]);
  if (names.length < 2) return [controls(mode), emptyNote("The selection has only one backend.")];
  const offers = (/** @type {string[]} */ all) => all.map((name) => /** @type {Offer} */ ([name, name]));
  const cellsOn = (/** @type {string | undefined} */ name) => byBackend.get(name ?? "") ?? [];
  const partnerOf = (/** @type {string} */ name) => best(names.filter((other) => other !== name), (other) => overlap(cellsOn(name), cellsOn(other)));
  const usual = best(names, (name) => overlap(cellsOn(name), cellsOn(partnerOf(name))));
  const a = choice("a", "Backend A", offers(names), { usual, sets: (name) => ({ b: name === setting("b") ? "" : setting("b") }) });
  const b = choice("b", "Backend B", offers(names.filter((name) => name !== a.value)), { usual: partnerOf(a.value) });
  const hasCurrent = overlap(cellsOn(a.value), cellsOn(b.value)) >= 1;
  const [ofA, ofB] = [a, b].map(({ value }) => cellsOn(value).filter((cell) => isCurrent(cell) || !hasCurrent || setting("retired")));
  const keys = new Set(ofA.map(pairingOf));
  const shared = ofB.filter((cell) => keys.has(pairingOf(cell)));
  const metrics = metricsOf(shared);
  if (metrics.length === 0) return [controls(mode, a.control, b.control), emptyNote("These backends have no model and workload in common.")];
  if (!hasCurrent) notice("These backends have only retired results in common.");
  const { metric, control } = metricChoice(metrics, metrics.some(({ name }) => name === "output_throughput_per_gpu") ? "output_throughput_per_gpu" : "output_throughput");
  const side = (/** @type {Measured} */ cell) => ({ cell, value: cell.values.get(metric.name), state: cell.state, gpus: cell.gpus, hardware: cell.hardware, time: cell.measured });
  const sidesOfA = ofA.map(side);
  const sidesOfB = ofB.map(side);
  const pairs = pairUp(sidesOfA, sidesOfB, pairingOf);
  return [
    controls(mode, a.control, b.control, control),
    heading(metricTitle(metric), "each one's latest result, largest difference first"),
    unpairedNote(sidesOfA, sidesOfB, pairs),
    comparisonTable(pairs, metric, true),
    hasCurrent && retiredToggle([...cellsOn(a.value), ...cellsOn(b.value)].filter((cell) => !isCurrent(cell))),
  ];
}

/** @param {Scope} scope */
async function compareView(scope) {
  const mode = choice("mode", "Compare", [["runs", "Two runs"], ["backends", "Two backends"]], { sets: () => ({ a: "", b: "" }) });
  const draw = mode.value === "runs" ? compareRuns : compareBackends;
  return draw(scope, mode.control).catch((error) => [controls(mode.control), errorNote(error.message)]);
}
