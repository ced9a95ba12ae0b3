"use strict";
// One metric over time for each cell of a model, with the baselines and verdicts that `report` gave.

/** @type {Record<string, {shape: string, tone: string}>} */
const VERDICT_MARKS = {
  regressed: { shape: "down", tone: "bad" },
  suspect: { shape: "hollow-diamond", tone: "warn" },
  improved: { shape: "up", tone: "good" },
};
const FAILED_MARK = { shape: "cross", tone: "bad" };
const WITHDRAWN_MARK = { shape: "hollow-square", tone: "muted" };

/** No line is drawn across a longer gap, since nothing is known of it. */
const LONGEST_JOINED_GAP = 32 * DAY_MS;

/**
 * @template {{time: number}} T
 * @param {T[]} items in order of time
 */
function stretches(items) {
  const starts = items.flatMap((item, index) => (index === 0 || item.time - items[index - 1].time > LONGEST_JOINED_GAP ? [index] : []));
  return starts.map((start, index) => items.slice(start, starts[index + 1]));
}

function trendLegend() {
  return legend([
    { label: "Baseline", line: "guide" },
    { label: "Noise band", line: "band" },
    ...Object.entries(VERDICT_MARKS).map(([verdict, mark]) => ({ label: verdict.charAt(0).toUpperCase() + verdict.slice(1), ...mark })),
    { label: "Did not pass", ...FAILED_MARK },
    { label: "Withdrawn", ...WITHDRAWN_MARK },
    { label: "Accepted level", shape: "flag" },
    { label: "Image changed", shape: "tick" },
    { label: "Given image", shape: "hollow-circle" },
  ]);
}

/**
 * @param {Point} point
 * @param {Metric} metric
 * @returns {Child[]}
 */
function pointTip({ run, readings, status, verdict, withdrawn, notes = [] }, metric) {
  const reading = readings.get(metric.name);
  const error = metric.name === "accuracy" ? readings.get("accuracy_stderr") : undefined;
  const value = reading && html("strong", {}, amount(reading.value, metric.unit), error && ` ± ${figure(error.value)}`, " ");
  return [
    html("span", {}, value, withdrawn === undefined ? stateTag(reading?.verdict ?? verdict ?? status) : `withdrawn: ${withdrawn}`),
    reading?.baseline ? `${signedPercent(reading.value / reading.baseline - 1)} against ${amount(reading.baseline, metric.unit)}` : null,
    html("span", { class: "muted" }, `${timeLabel(run.time)} UTC`),
    html("span", {}, "Run ", outsideLink(run.id, run.url), run.commit && [" · commit ", outsideLink(shortCommit(run.commit), run.commitUrl)]),
    run.image && html("span", {}, run.given ? "Given image " : "Image ", html("code", {}, run.image)),
    ...notes,
  ];
}

/**
 * The parts of one cell's chart.
 * @param {Cell} cell
 * @param {{points: Point[], accepted: Accepted[]}} history
 * @param {Metric} metric
 * @param {number} start
 * @returns {Chart}
 */
function trendChart(cell, history, metric, start) {
  const { hue } = cell.owner;
  const points = history.points.filter((point) => point.key === cell.key && point.run.time >= start);
  // A partial run's figures flatter it, so only a score is drawn for a cell that did not pass.
  const readingOf = (/** @type {Point} */ point) => (point.status === "passed" || metric.name === "accuracy" ? point.readings.get(metric.name) : undefined);
  const measured = points.filter((point) => !point.run.given && point.withdrawn === undefined).flatMap((point) => {
    const reading = readingOf(point);
    return reading ? [{ time: point.run.time, ...reading }] : [];
  });
  const judged = measured.flatMap(({ time, baseline, margin }) => (baseline === undefined ? [] : [{ time, baseline, margin: margin ?? 0 }]));
  /** @type {Dot[]} */
  const dots = points.flatMap((point) => {
    const reading = readingOf(point);
    const usual = { shape: point.run.given ? "hollow-circle" : "dot", hue };
    const judged = point.status === "passed" ? (!point.run.given && VERDICT_MARKS[reading?.verdict ?? ""]) || usual : FAILED_MARK;
    const mark = point.withdrawn === undefined ? judged : WITHDRAWN_MARK;
    return reading || point.status !== "passed" ? [{ x: point.run.time, y: reading?.value ?? null, ...mark, tip: () => pointTip(point, metric) }] : [];
  });
  for (const { run, imageChange } of points) {
    if (imageChange) dots.push({ x: run.time, y: null, shape: "tick", tip: () => [`${timeLabel(run.time)} UTC`, imageChange] });
  }
  for (const { time, reason } of history.accepted.filter(({ time, cells }) => time >= start && cells.includes(cell.key))) {
    dots.push({ x: time, y: null, shape: "flag", tip: () => [html("strong", {}, "Accepted as the new level"), reason] });
  }
  const times = history.points.map((point) => point.run.time).filter((time) => time >= start);
  return {
    label: `${metricTitle(metric)} of ${cell.owner.name} ${cell.shape} over time`,
    height: 180,
    x: { kind: "time", covers: [times[0], times[times.length - 1]].filter(Boolean) },
    y: { kind: "linear" },
    bands: stretches(judged).map((some) => ({ hue, points: some.map(({ time, baseline, margin }) => [time, Math.max(0, baseline * (1 - margin)), baseline * (1 + margin)]) })),
    lines: [
      ...stretches(judged).map((some) => /** @type {Line} */ ({ style: "guide", points: some.map(({ time, baseline }) => [time, baseline]) })),
      ...stretches(measured).map((some) => /** @type {Line} */ ({ hue, points: some.map(({ time, value }) => [time, value]) })),
    ],
    dots: dots.sort((a, b) => a.x - b.x),
  };
}

/**
 * @param {Child[]} title
 * @param {Cell} cell
 * @param {Metric} metric
 * @param {Chart} spec
 * @param {Point[]} points
 */
function trendCard(title, cell, metric, spec, points) {
  const latest = cell.values.get(metric.name);
  const note = latest === undefined ? "" : `${amount(latest, cell.unit ?? metric.unit)}, ${ageLabel(cell.measured)}`;
  const head = html("div", {}, html("h3", {}, title), html("div", { class: "muted small" }, note));
  const body = spec.dots.length ? chart(spec) : emptyNote("No result in this time range.");
  // The state is the whole cell's, and may come from a metric that this chart does not show.
  const readings = [...(points.filter((point) => point.key === cell.key && !point.run.given).pop()?.readings ?? [])];
  const causes = readings.filter(([, { verdict }]) => verdict === cell.state && verdict in VERDICT_MARKS).map(([name]) => name);
  const state = causes.length && !causes.includes(metric.name) ? `${metricOf([cell.owner.suite], causes[0]).label} ${cell.state}` : cell.state;
  return html("section", { class: "card trend", "data-cell": cell.id }, html("div", { class: "card-head" }, head, stateTag(cell.state, state)), body);
}

/**
 * @param {Scope} scope
 * @returns {Promise<Child[]>}
 */
async function trendsView({ variants }) {
  const ordered = [...variants].sort((a, b) => naturalOrder(variantLabel(a), variantLabel(b)));
  const linked = ordered.filter((variant) => variant.key === setting("variant"));
  const urgency = (/** @type {Variant} */ variant) => Number(isStale(variant)) * 100 + Number(variant.kinds[0] !== "serving") * 10 + STATE_ORDER.indexOf(variant.state);
  const variant = linked.find((variant) => variant.suite.folder === setting("suite")) ?? [...(linked.length ? linked : ordered)].sort((a, b) => urgency(a) - urgency(b) || b.ran - a.ran)[0];
  const cells = (await loadCells([variant])).filter(cellPasses);
  const offered = variant.suite.metrics.filter((metric) => metric.name !== "accuracy_stderr" && cells.some((cell) => cell.values.has(metric.name)));
  /** @type {[string, string][]} */
  const metrics = offered.map((metric) => [metric.name, metricTitle(metric)]);
  const metric = metricOf([variant.suite], chosen("metric", metrics));
  const range = timeRange(variant.ran, "90");
  const history = await loadPoints(variant, range.within(variant.months));

  const picker = html("select", { id: "choose-variant" }, ordered.map((other) => html("option", {}, `${variantLabel(other)} (${other.suite.name})`)));
  picker.selectedIndex = ordered.indexOf(variant);
  picker.addEventListener("change", () => {
    const { key, suite } = ordered[picker.selectedIndex];
    location.hash = addressWith({ variant: key, suite: suite.folder, cell: "" });
  });
  const card = (/** @type {Cell} */ cell, /** @type {number} */ height) => {
    const title = html("a", { href: addressWith({ variant: variant.key, suite: variant.suite.folder, cell: cell.key }) }, cell.shape || variant.name);
    const hasTwin = cells.some((other) => other !== cell && other.shape === cell.shape);
    return trendCard([title, hasTwin && ` ratio ${cell.ratio ?? "unknown"}`], cell, metric, { ...trendChart(cell, history, metric, range.start), height }, history.points);
  };
  const focus = cells.length === 1 ? cells[0] : cells.find((cell) => cell.key === setting("cell"));
  const finding = variant.suite.findings.filter((finding) => finding.variant === variant.key);
  return [
    html("div", { class: "controls" }, html("label", {}, html("span", {}, "Series"), picker), choice("metric", "Metric", metrics, metric.name), range.control),
    html(
      "div",
      { class: "stack" },
      finding.length > 0 && html("ul", { class: "card findings" }, finding.map((finding) => findingItem({ finding, variant }))),
      trendLegend(),
      focus && card(focus, 320),
      cells.length ? html("div", { class: "cards" }, cells.filter((cell) => cell !== focus).map((cell) => card(cell, 180))) : emptyNote("No cell matches the filters."),
    ),
  ];
}
