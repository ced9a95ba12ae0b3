"use strict";
// What to deploy: the configurations of one model, ranked, with a frontier for each hardware and backend.

/**
 * @typedef {{cell: Measured, run: number | null, time: number | null, speed: number, y: number}} Setting one cell at one date
 *   `speed` is in tokens a second for each user.
 */

const THROUGHPUTS = ["output_throughput_per_gpu", "total_throughput_per_gpu", "output_throughput", "total_throughput"];
const MARKS = ["circle", "square", "diamond", "up", "down", "plus"];
/** How old a result may be and still stand for an earlier date. */
const STANDS_FOR_MS = 14 * DAY_MS;

/** @param {Cell} cell */
function platformOf(cell) {
  return [cell.hardware, cell.variant.backend].filter(Boolean).join(" · ") || "unknown hardware";
}

/**
 * Those that no other beats on both counts, slowest first.
 * @param {Setting[]} all
 */
function frontier(all) {
  const kept = [];
  for (const point of [...all].sort((a, b) => b.speed - a.speed || b.y - a.y)) {
    if (kept.length === 0 || point.y > kept[0].y) kept.unshift(point);
  }
  return kept;
}

/**
 * @param {Measured} cell
 * @param {Pick<Setting, "run" | "time">} when
 * @param {(number | null | undefined)[]} figures the throughput and TPOT
 * @returns {Setting[]} none if a figure is lacking
 */
function settingOf(cell, when, [y, tpot]) {
  return y && tpot ? [{ cell, ...when, y, speed: 1000 / tpot }] : [];
}

/**
 * The mean time per token, or else the median.
 * @param {Placed} cell
 */
function tpotOf(cell) {
  return ["mean_tpot_ms", "median_tpot_ms"].flatMap((wanted) => cell.metrics.filter(({ name }) => name === wanted))[0];
}

/**
 * Each cell's last result up to a date. One that failed then is left out.
 * @param {Measured[]} cells
 * @param {Metric} metric
 * @param {number} date
 */
async function settingsAt(cells, metric, date) {
  const span = { from: date - STANDS_FOR_MS, to: date + DAY_MS - 1 };
  const metricsFor = (/** @type {Measured} */ cell) => [metric, tpotOf(cell)];
  const refusal = tooLarge(pastBytes(cells.flatMap((cell) => metricsFor(cell).filter(Boolean).map((own) => ({ cell, metric: own, span })))));
  const lastOf = async (/** @type {Measured} */ cell, /** @type {Metric} */ own) =>
    own && (await loadPast(cell, own, span)).points.filter((point) => !point.isGiven && point.state !== "withdrawn").at(-1);
  const found = await Promise.all((refusal ? [] : cells).map(async (cell) => {
    const points = await Promise.all(metricsFor(cell).map((own) => lastOf(cell, own)));
    const [first] = points;
    return first ? settingOf(cell, { run: first.run, time: first.time }, points.map((point) => (point?.run === first.run ? point.value : null))) : [];
  }));
  return { refusal, earlier: found.flat() };
}

/**
 * @param {{now: Setting[], earlier: Setting[]}} points
 * @param {Metric} metric
 * @param {{speed?: number, meets: (point: Setting) => boolean, ttftName: string}} target
 */
function tradeoffCharts({ now, earlier }, metric, target) {
  const platforms = distinctSorted([...now, ...earlier].map(({ cell }) => platformOf(cell)));
  const look = (/** @type {string} */ platform) => {
    const index = platforms.indexOf(platform);
    return { hue: HUES[index % HUES.length], shape: MARKS[index % MARKS.length] };
  };
  /** @type {(point: Setting, x: number, isEarlier?: boolean) => Dot} */
  const dot = (point, x, isEarlier) => {
    const { cell, y, speed, time, run } = point;
    const ttft = !isEarlier && cell.values.get(target.ttftName);
    const { hue, shape } = look(platformOf(cell));
    const tip = () => [html("strong", {}, `${cell.variant.name}, ${isEarlier ? cell.shape : loadLabel(cell)}`), !isEarlier && stateTag(cell.state), platformOf(cell), `${capitalized(metric.label)}: ${amount(y, metric.unit)}`,
      `${figure(speed)} tok/s for each user${ttft ? `, ${latencyLabel(target.ttftName)} ${figure(ttft)} ms` : ""}`, time !== null && quiet(dateLabel(time, true))];
    return { x, y, hue, shape: isEarlier ? `hollow-${shape}` : shape, tone: isEarlier || target.meets(point) ? undefined : "faint", tip, more: async () => (run === null ? [] : runRows(cell, run)) };
  };
  /** @type {(all: Setting[], dash?: string) => Line[]} */
  const frontiers = (all, dash) => [...groupBy(all, ({ cell }) => platformOf(cell))].map(([platform, own]) =>
    ({ hue: look(platform).hue, dash, style: "frontier", points: frontier(own).map(({ speed, y }) => [speed, y]) }));
  /** @type {Axis} */
  const y = { kind: "linear", title: metricTitle(metric), fromZero: true };
  const key = [...platforms.map((label) => ({ label, ...look(label) })), ...(earlier.length ? [{ label: `as of ${setting("then")}`, shape: "hollow-circle" }] : [])];
  const loaded = now.filter(({ cell }) => loadOfCell(cell)).sort((a, b) => (loadOfCell(a.cell) ?? 0) - (loadOfCell(b.cell) ?? 0));
  const scaling = [...groupBy(loaded, ({ cell }) => cell.variant).values()].map((own) =>
    ({ hue: look(platformOf(own[0].cell)).hue, points: own.map((point) => /** @type {XY} */ ([loadOfCell(point.cell), point.y])) }));
  return html("div", { class: "pair" },
    html("section", { class: "card" }, html("h3", {}, "Frontier of each hardware and backend"), chart({
      label: "Throughput against each user's speed", height: 360, y,
      x: { kind: "linear", title: "Tokens a second for each user", fromZero: true, covers: target.speed ? [target.speed] : [] },
      rules: target.speed ? [target.speed] : [],
      lines: [...frontiers(earlier, "5 4"), ...frontiers(now)],
      dots: [...earlier.map((point) => dot(point, point.speed, true)), ...now.map((point) => dot(point, point.speed))],
    }), legend(key)),
    loaded.length > 0 && html("section", { class: "card" }, html("h3", {}, "Scaling with load"), chart({
      label: "Throughput against concurrency", height: 360, y, x: { kind: "log", title: "Concurrency" },
      lines: scaling, dots: loaded.map((point) => dot(point, loadOfCell(point.cell) ?? 1)),
    })));
}

/** @param {Measured[]} cells */
function workloadChoice(cells) {
  const groups = groupBy(cells, (cell) => cell.workload || "unnamed");
  const size = (/** @type {Cell[]} */ own) => new Set(own.map((cell) => cell.variant)).size * 1e6 + own.filter(isCurrent).length * 1e3 + own.length;
  const [usual] = best([...groups], ([, own]) => size(own)) ?? [];
  const { value, control } = choice("on", "Workload", distinctSorted([...groups.keys()]).map((key) => [key, key]), { usual });
  return { cells: groups.get(value) ?? [], control };
}

/**
 * What is typed here, or else each configuration's own target. One that has none takes another's, or it would win unfairly.
 * @param {Measured[]} cells
 * @param {Map<Variant, Configuration>} configurations
 */
function targetChoice(cells, configurations) {
  const ofSuites = [...configurations.values()].flatMap(({ target }) => (target ? [target] : []));
  const statistics = metricsOf(cells).map(({ name }) => name).filter((name) => name.endsWith("_ttft_ms"));
  const usual = ofSuites.flatMap(Object.keys).find((name) => statistics.includes(name));
  const statistic = choice("statistic", "TTFT's statistic", statistics.map((name) => [name, name.split("_")[0]]), { usual });
  const ttftName = statistic.value || "mean_ttft_ms";
  const speed = field("speed", "Tok/s per user, at least", "number");
  const ttft = field("ttft", `${capitalized(latencyLabel(ttftName))} in ms, at most`, "number");
  /** @type {Target} */
  const typed = { ...(speed.value && { tokens_per_user: speed.value }), ...(ttft.value && { [ttftName]: ttft.value }) };
  const texts = new Set(ofSuites.map(describeTarget));
  const hasOwn = ofSuites.length > 0;
  const usesOwn = hasOwn && !describeTarget(typed) && setting("target") !== "none";
  const targetOf = (/** @type {Variant} */ variant) => (usesOwn ? (configurations.get(variant)?.target ?? ofSuites[0]) : typed);
  let text = `with ${describeTarget(typed) || "no latency target"}`;
  if (usesOwn) text = texts.size > 1 ? "each at its suite's own latency target" : `at the suite's target: ${[...texts][0]}`;
  const other = addressWith({ target: usesOwn ? "none" : "", speed: "", ttft: "" });
  const offer = hasOwn && html("a", { id: "other-target", href: other }, usesOwn ? "Rank with no target" : "Use the suite's target");
  return { targetOf, ttftName, text, controls: [speed.control, statistics.length > 1 && statistic.control, ttft.control, offer] };
}

/**
 * @param {Setting[]} settings
 * @param {Metric} metric
 * @param {string} ttftName
 */
function loadTable(settings, metric, ttftName) {
  const [model, backend] = cellColumns((/** @type {Setting} */ row) => row.cell, (row) => ({ cell: row.cell.key }));
  return table("Loads", [
    model,
    backend,
    { title: "Workload", value: (row) => loadLabel(row.cell) },
    { title: "State", value: (row) => stateRank(row.cell), show: (row) => stateTag(row.cell.state) },
    { title: "Hardware", value: (row) => row.cell.hardware },
    { title: "GPUs", style: "number", value: (row) => row.cell.gpus },
    { title: metricTitle(metric), style: "number", value: (row) => row.y },
    { title: "Tok/s per user", style: "number", value: (row) => row.speed },
    { title: `${capitalized(latencyLabel(ttftName))} (ms)`, style: "number", value: (row) => row.cell.values.get(ttftName) },
  ], [...settings].sort((a, b) => b.y - a.y), { atFirst: 10 });
}

/** @param {Scope} scope */
async function tradeoffView(scope) {
  const serving = (await measured(scope.cells.filter((cell) => cell.kind === "serving"))).filter((cell) => !cell.isGiven);
  const hasFigures = (/** @type {Measured} */ cell) => tpotOf(cell) && THROUGHPUTS.some((name) => cell.values.has(name));
  if (!serving.some(hasFigures)) return [emptyNote("No selected cell has both a throughput and a time for each token.")];
  const all = await configurationsOf([...new Set(serving.map((cell) => cell.variant))]);
  // A configuration without such figures is still listed with its model, so that none is dropped unsaid.
  const weightsOf = (/** @type {Cell} */ cell) => all.get(cell.variant)?.weights;
  const rankable = new Set(serving.filter(hasFigures).map(weightsOf));
  const usable = serving.filter((cell) => rankable.has(weightsOf(cell)) || isFailing(cell.state));
  const group = groupChoice(usable, all);
  const configurations = new Map([...all].filter(([variant]) => group.members.includes(variant)));
  const { cells, control } = workloadChoice(usable.filter((cell) => configurations.has(cell.variant)));
  const throughputs = THROUGHPUTS.flatMap((name) => metricsOf(cells).filter((own) => own.name === name));
  if (throughputs.length === 0) return [controls(group.control, cells.length > 0 && control), group.editor, emptyNote("None of these has a figure.")];
  const { metric, control: metricControl } = metricChoice(throughputs);
  const target = targetChoice(cells, configurations);
  const then = field("then", "Beside this date", "date");

  // A configuration's retired loads count only where it has no others.
  const standing = [...groupBy(cells, (cell) => cell.variant).values()].flatMap((own) => (own.some(isCurrent) ? own.filter(isCurrent) : own));
  const now = standing.filter((cell) => !isFailing(cell.state)).flatMap((cell) =>
    settingOf(cell, { run: cell.run, time: cell.measured }, [metric, tpotOf(cell)].map((own) => cell.values.get(own?.name))));
  const left = standing.filter((cell) => !now.some((point) => point.cell === cell));
  const { value: past, note } = then.value === null ? {} : await attempt(settingsAt(cells, metric, then.value));
  if (past && !past.refusal && past.earlier.length === 0) notice(`This model has no result in the 14 days up to ${setting("then")}.`);
  const earlier = past?.earlier ?? [];
  const meets = (/** @type {Setting} */ point) => !missOf(point, target.targetOf(point.cell.variant));
  const entries = rank(configurations, standing, now, target.targetOf);
  const inSuitesOrder = [...configurations.keys()].flatMap((variant) => entries.filter((entry) => entry.variant === variant));
  const why = (/** @type {Measured} */ cell) => `${cell.variant.name} ${cell.shape} (${isFailing(cell.state) ? `${cell.state} in its last run` : "lacks this figure"})`;
  const speed = target.targetOf(entries[0].variant).tokens_per_user;
  return [
    controls(group.control, control, metricControl, then.control),
    controls(target.controls),
    group.editor,
    namingTab(group.name, heading(`What to deploy for ${group.name}`, target.text)),
    html("div", { class: "stack" }, winnerCards(entries, metric, target.ttftName), rankingTable(entries, metric, target.ttftName)),
    left.length > 0 && html("p", { class: "muted" }, `Left out: ${left.slice(0, 8).map(why).join("; ")}${left.length > 8 ? `; and ${left.length - 8} more` : ""}.`),
    entries[0].best && axisEffects(inSuitesOrder),
    heading("All loads", "grey where they miss the target"),
    note || past?.refusal,
    now.length + earlier.length > 0 && tradeoffCharts({ now, earlier }, metric, { speed, meets, ttftName: target.ttftName }),
    now.some(meets) && [heading("Loads that meet the target"), loadTable(now.filter(meets), metric, target.ttftName)],
  ];
}
