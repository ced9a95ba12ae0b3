"use strict";
// What to deploy: throughput against each user's speed, with a frontier for each hardware and backend of one model.

/**
 * @typedef {{cell: Measured, run: number | null, time: number | null, speed: number, y: number, ttft?: number}} Setting one cell at one date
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
 * @param {(number | null | undefined)[]} figures the throughput, TPOT and TTFT
 * @returns {Setting[]} none if a figure is lacking
 */
function settingOf(cell, when, [y, tpot, ttft]) {
  return y && tpot ? [{ cell, ...when, y, speed: 1000 / tpot, ttft: ttft ?? undefined }] : [];
}

/**
 * The first of these statistics that a cell has.
 * @param {Placed} cell
 * @param {string} quantity
 */
function latency(cell, quantity) {
  return ["mean", "median"].flatMap((kind) => cell.metrics.filter(({ name }) => name === `${kind}_${quantity}_ms`))[0];
}

/**
 * Each cell's last result up to a date. One that failed then is left out.
 * @param {Measured[]} cells
 * @param {Metric} metric
 * @param {number} date
 */
async function settingsAt(cells, metric, date) {
  const span = { from: date - STANDS_FOR_MS, to: date + DAY_MS - 1 };
  const metricsFor = (/** @type {Measured} */ cell) => [metric, latency(cell, "tpot"), latency(cell, "ttft")];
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
 * @param {Setting} point
 * @param {Metric} metric
 */
function costOf({ cell, y }, metric) {
  const perGpu = metric.name.endsWith("_per_gpu") ? y : cell.gpus && y / cell.gpus;
  return cell.variant.price && perGpu ? (cell.variant.price * 1e6) / (perGpu * 3600) : null;
}

/**
 * @param {Setting[]} fitting those that meet the target
 * @param {Metric} metric
 */
function verdictCards(fitting, metric) {
  /** @type {(title: string, point: Setting, value: string) => Node} */
  const card = (title, { cell, speed, ttft }, value) => html("section", { class: "card answer" },
    html("h3", { class: "muted" }, title), html("strong", {}, value),
    html("div", {}, link(trendsAddress(cell.variant, { cell: cell.key }), `${cell.variant.name}, ${cell.shape}`)),
    quiet([platformOf(cell), cell.gpus && plural(cell.gpus, "GPU"), `${figure(speed)} tok/s for each user`, ttft && `TTFT ${figure(ttft)} ms`].filter(Boolean).join(" · ")));
  const fastest = best(fitting, ({ y }) => y);
  if (!fastest) return html("p", { class: "card muted" }, "No configuration meets this target.");
  const priced = fitting.filter((point) => costOf(point, metric));
  const cheapest = best(priced, (point) => -(costOf(point, metric) ?? 0));
  const tokens = `a million ${metric.name.startsWith("output") ? "output " : ""}tokens`;
  return html("div", { class: "pair" },
    card(`Best ${metric.label}`, fastest, amount(fastest.y, metric.unit)),
    cheapest && card(priced.length < fitting.length ? "Cheapest of those with a price" : "Cheapest", cheapest, `${Number(costOf(cheapest, metric)?.toPrecision(3))} for ${tokens}`));
}

/**
 * @param {{now: Setting[], earlier: Setting[]}} points
 * @param {Metric} metric
 * @param {{speed: number | null, meets: (point: Setting) => boolean}} target
 */
function tradeoffCharts({ now, earlier }, metric, target) {
  const platforms = distinctSorted([...now, ...earlier].map(({ cell }) => platformOf(cell)));
  const look = (/** @type {string} */ platform) => {
    const index = platforms.indexOf(platform);
    return { hue: HUES[index % HUES.length], shape: MARKS[index % MARKS.length] };
  };
  /** @type {(point: Setting, x: number, isEarlier?: boolean) => Dot} */
  const dot = (point, x, isEarlier) => {
    const { cell, y, speed, ttft, time, run } = point;
    const { hue, shape } = look(platformOf(cell));
    const tip = () => [html("strong", {}, `${cell.variant.name}, ${cell.shape}`), platformOf(cell), `${capitalized(metric.label)}: ${amount(y, metric.unit)}`,
      `${figure(speed)} tok/s for each user${ttft ? `, TTFT ${figure(ttft)} ms` : ""}`, time !== null && quiet(dateLabel(time, true))];
    return { x, y, hue, shape: isEarlier ? `hollow-${shape}` : shape, tone: target.meets(point) ? undefined : "faint", tip, more: async () => (run === null ? [] : runRows(cell, run)) };
  };
  /** @type {(all: Setting[], dash?: string) => Line[]} */
  const frontiers = (all, dash) => [...groupBy(all, ({ cell }) => platformOf(cell))].map(([platform, own]) =>
    ({ hue: look(platform).hue, dash, style: "frontier", points: frontier(own).map(({ speed, y }) => [speed, y]) }));
  /** @type {Axis} */
  const y = { kind: "linear", title: metricTitle(metric), fromZero: true };
  const key = [...platforms.map((label) => ({ label, ...look(label) })), ...(earlier.length ? [{ label: `as of ${setting("then")}`, shape: "hollow-circle" }] : [])];
  const loaded = now.filter(({ cell }) => cell.concurrency).sort((a, b) => (a.cell.concurrency ?? 0) - (b.cell.concurrency ?? 0));
  const scaling = [...groupBy(loaded, ({ cell }) => cell.variant).values()].map((own) =>
    ({ hue: look(platformOf(own[0].cell)).hue, points: own.map((point) => /** @type {XY} */ ([point.cell.concurrency, point.y])) }));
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
      lines: scaling, dots: loaded.map((point) => dot(point, point.cell.concurrency ?? 1)),
    })));
}

/**
 * @param {string} name
 * @param {string} label
 * @param {Measured[]} cells
 * @param {(cell: Cell) => string} keyOf
 */
function narrowedBy(name, label, cells, keyOf) {
  const groups = groupBy(cells, (cell) => keyOf(cell) || "unnamed");
  const [usual] = best([...groups], ([, own]) => own.filter(isCurrent).length + own.length / 1000) ?? [];
  const { value, control } = choice(name, label, distinctSorted([...groups.keys()]).map((key) => [key, key]), { usual });
  return { cells: groups.get(value) ?? [], control };
}

/** @param {Scope} scope */
async function tradeoffView(scope) {
  const serving = await measured(scope.cells.filter((cell) => cell.kind === "serving"));
  const usable = serving.filter((cell) => latency(cell, "tpot") && THROUGHPUTS.some((name) => cell.values.has(name)) && !cell.isGiven);
  if (usable.length === 0) return [emptyNote("No selected cell has both a throughput and a time for each token.")];
  const model = narrowedBy("of", "Model", usable, (cell) => cell.variant.model);
  const { cells, control } = narrowedBy("on", "Workload", model.cells, (cell) => cell.workload);
  const { metric, control: metricControl } = metricChoice(THROUGHPUTS.flatMap((name) => metricsOf(cells).filter((own) => own.name === name)));
  const [speed, ttft, then] = [field("speed", "Tok/s per user, at least", "number"), field("ttft", "TTFT in ms, at most", "number"), field("then", "Beside this date", "date")];

  const standing = cells.some(isCurrent) ? cells.filter(isCurrent) : cells;
  if (!cells.some(isCurrent)) notice("This model is retired on this workload. These are its last results.");
  const now = standing.filter((cell) => !isFailing(cell.state)).flatMap((cell) =>
    settingOf(cell, { run: cell.run, time: cell.measured }, [metric, latency(cell, "tpot"), latency(cell, "ttft")].map((own) => cell.values.get(own?.name))));
  const left = standing.filter((cell) => !now.some((point) => point.cell === cell));
  const { refusal, earlier } = then.value === null ? { refusal: null, earlier: [] } : await settingsAt(cells, metric, then.value);
  if (then.value !== null && !refusal && earlier.length === 0) notice(`This model has no result in the 14 days up to ${setting("then")}.`);
  const meets = (/** @type {Setting} */ point) => point.speed >= (speed.value ?? 0) && (ttft.value === null || (point.ttft ?? Infinity) <= ttft.value);
  const why = (/** @type {Measured} */ cell) => `${cell.variant.name} ${cell.shape} (${isFailing(cell.state) ? `${cell.state} in its last run` : "lacks this figure"})`;
  /** @type {Column<Setting>[]} */
  const cost = now.some((point) => costOf(point, metric)) ? [{ title: "Cost of 1M tokens", style: "number", value: (row) => costOf(row, metric) }] : [];
  return [
    controls(model.control, control, metricControl, speed.control, ttft.control, then.control),
    refusal,
    html("div", { class: "stack" }, verdictCards(now.filter(meets), metric), now.length + earlier.length > 0 && tradeoffCharts({ now, earlier }, metric, { speed: speed.value, meets })),
    left.length > 0 && html("p", { class: "muted" }, `Left out: ${left.slice(0, 8).map(why).join("; ")}${left.length > 8 ? `; and ${left.length - 8} more` : ""}.`),
    heading(speed.value || ttft.value ? "Configurations that meet the target" : "Configurations"),
    table("Configurations", [
      ...cellColumns((/** @type {Setting} */ row) => row.cell, (row) => ({ cell: row.cell.key })),
      { title: "Hardware", value: (row) => row.cell.hardware },
      { title: "GPUs", style: "number", value: (row) => row.cell.gpus },
      { title: metricTitle(metric), style: "number", value: (row) => row.y },
      { title: "Tok/s per user", style: "number", value: (row) => row.speed },
      { title: "TTFT (ms)", style: "number", value: (row) => row.ttft },
      ...cost,
      { title: "Measured", value: (row) => row.time, show: (row) => ageLabel(row.time) },
    ], now.filter(meets).sort((a, b) => b.y - a.y), { atFirst: 20 }),
  ];
}
