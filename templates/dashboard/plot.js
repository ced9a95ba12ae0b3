"use strict";
// A metric over time, for one cell or a few side by side.

/** @typedef {{cell: Placed, past: Past, hue: number, label?: string}} Track */

/** @type {Record<string, string>} */
const STATE_SHAPES = { below: "diamond", regressed: "down", suspect: "hollow-down", improved: "up", withdrawn: "hollow-square" };
/** With more points than this, the ordinary ones are only a line. */
const MOST_DOTS = 100;
/** In the order of `DropRule`. */
const DROP_RULES = [
  "three results in a row that were all a little worse",
  "two results that were both well past the margin",
  "the model's cells falling together over three results",
  "a slow drift away from its earlier level",
  "six results in a row at its slower speed",
  "a paired rerun against the last good image",
  "the same cells being at their level on other machines",
];
/** Stands in for the metric of a cell that has never had a figure. */
const NO_METRIC = { name: "", label: "result", unit: "", better: null, rank: 0, shelf: 0 };

/**
 * Which rule gave a point its state.
 * @param {Point} point
 */
function groundsOf({ state, judged, rule }) {
  if (!judged) return [];
  const change = signedPercent(judged.change);
  const margin = `${(judged.margin * 100).toFixed(1)}%`;
  if (rule !== undefined) {
    return [`${change} against its level before the drop`, `The drop was shown by ${DROP_RULES[rule]}. The margin of ${margin} is for one result alone.`];
  }
  if (state === "improved") return [`${change} against its earlier level`, "The gain was shown by three results in a row."];
  const isCleared = state === "ok" && Math.abs(judged.change) > judged.margin;
  return [`${change} against its level; the margin is ${margin}`, isCleared && "One better result, or one that a rerun has cleared, changes nothing."];
}

/**
 * The rows of a tip that come from the run's own page.
 * @param {Cell} cell
 * @param {number} number
 */
async function runRows(cell, number) {
  const run = await loadRun(cell.suite, number);
  const { image, notes = [], hardware, gpus } = run.results.get(cell) ?? {};
  return [
    html("span", {}, "Run ", outsideLink(run.id, run.url), run.commit && " · commit ", commitLink(run)),
    image && html("code", {}, image),
    quiet([gpus && plural(gpus, "GPU"), hardware].filter(Boolean).join(", ")),
    ...notes.map((note) => capitalized(note)),
  ];
}

/**
 * @param {Track} track
 * @param {Point} point
 * @param {Metric} metric
 * @returns {Dot}
 */
function pointDot({ cell, past, hue, label }, point, metric) {
  const { time, value, state, spread, gate } = point;
  const unit = metric.name === "value" ? cell.unit : metric.unit;
  const plain = point.isGiven ? "hollow-circle" : past.points.length > MOST_DOTS ? "none" : "dot";
  const tip = () => [
    label && html("strong", {}, label),
    html("span", {}, value !== null && html("strong", {}, `${amount(value, unit)} `), stateTag(state)),
    ...groundsOf(point),
    gate !== undefined && `Threshold that night: ${figure(gate)}`,
    spread && `Its repeats ran from ${figure(spread[0])} to ${figure(spread[1])}`,
    point.isGiven && "On a given image or inputs, so it moves no level",
    ...past.accepted.filter((accepted) => accepted.time === time).map(({ reason }) => `Accepted: ${reason}`),
    quiet(`${timeLabel(time)} UTC`),
  ];
  const shape = value === null ? "cross" : (STATE_SHAPES[state] ?? plain);
  const tone = state === "ok" ? undefined : state === "withdrawn" ? "muted" : STATES[state].tone;
  return { x: time, y: value, shape, hue, tone, spread, tip, more: () => runRows(cell, point.run) };
}

/**
 * Splits points where nothing ran for unusually long, since a line across that would look like a slow drift.
 * @template {{time: number}} T
 * @param {T[]} points
 */
function stretches(points) {
  const gaps = points.slice(1).map((point, index) => point.time - points[index].time).sort((a, b) => a - b);
  const longest = Math.max(15 * DAY_MS, 5 * (gaps[gaps.length >> 1] ?? 0));
  /** @type {T[][]} */
  const all = [];
  for (const [index, point] of points.entries()) {
    if (index === 0 || point.time - points[index - 1].time > longest) all.push([]);
    all[all.length - 1].push(point);
  }
  return all;
}

/**
 * A mark for each time that a cell was due and did not run. It is due as the overview has it, by its last seven gaps.
 * @param {Track} track
 * @param {boolean} reachesToday
 * @returns {Dot[]}
 */
function missedNights({ cell, past }, reachesToday) {
  const times = past.points.filter((point) => !point.isGiven).map(({ time }) => time);
  const gaps = times.slice(1).map((time, index) => time - times[index]);
  /** @type {(time: number, text: string) => Dot} */
  const mark = (time, text) => ({ x: time, y: null, shape: "hollow-circle", tone: "warn", tip: () => [stateTag("overdue"), text] });
  const marks = [];
  for (const [index, gap] of gaps.entries()) {
    const usual = Math.max(DAY_MS, ...gaps.slice(Math.max(0, index - 7), index));
    const text = `No run between ${dateLabel(times[index], true)} and ${dateLabel(times[index + 1], true)}`;
    if (index >= 5 && gap > 1.5 * usual) marks.push(mark(times[index] + usual, text));
  }
  if (cell.state === "overdue" && reachesToday && times.length > 0) {
    marks.push(mark(cell.suite.updated, `No run since ${dateLabel(times[times.length - 1], true)}`));
  }
  return marks;
}

/**
 * What stands in for a chart that would be empty.
 * @param {Placed} cell
 */
function noResultNote(cell) {
  const whole = link(addressWith({ days: "all", from: "", to: "" }), "Show all of its history");
  return html("p", { class: "empty" }, "No result in this time range. ", cell.measured !== null && [`Its last is of ${dateLabel(cell.measured, true)}. `, whole]);
}

/**
 * The first track also gets its level, its margin and its marks.
 * @param {Track[]} tracks
 * @param {Metric} metric
 * @param {{height: number, covers?: number[], onset?: number, zooms?: boolean}} how
 */
function trendChart(tracks, metric, { height, covers, onset, zooms }) {
  const [{ cell, past, hue }] = tracks;
  const note = tracks.find((track) => track.past.note)?.past.note;
  if (note) return note;
  if (tracks.every((track) => track.past.points.length === 0)) return noResultNote(cell);
  const counted = (/** @type {Past} */ { points }) => points.filter((point) => point.value !== null && point.state !== "withdrawn" && !point.isGiven);
  const judged = counted(past).flatMap(({ time, judged: own }) => (own ? { time, ...own } : []));
  const gates = past.points.flatMap(({ time, gate }) => (gate === undefined ? [] : { time, gate }));
  const steps = gates.flatMap(({ time, gate }, index) => [[time, gate], [gates[index + 1]?.time ?? time + DAY_MS / 4, gate]]);
  const day = (/** @type {number} */ time) => new Date(time).toISOString().slice(0, 10);
  /** @type {(point: Point) => Dot} */
  const setupMark = ({ time, run }) =>
    ({ x: time, y: null, shape: "plus", tone: "warn", tip: () => [html("strong", {}, "Setup changed"), quiet(`${timeLabel(time)} UTC`)], more: () => runRows(cell, run) });
  return chart({
    label: `${capitalized(metric.label)} of ${fullName(cell.variant)} ${cell.shape}`,
    height,
    x: { kind: "time", covers },
    // A range of at least 6% keeps ordinary noise from looking like an event.
    y: { kind: "linear", covers: counted(past).slice(-1).flatMap(({ value }) => [(value ?? 0) * 0.97, (value ?? 0) * 1.03]) },
    bands: stretches(judged).map((own) => ({ hue, points: own.map(({ time, level, margin }) => [time, level * Math.max(0, 1 - margin), level * (1 + margin)]) })),
    lines: [
      ...stretches(judged).map((own) => ({ style: "guide", points: own.map(({ time, level }) => /** @type {XY} */ ([time, level])) })),
      { style: "limit", points: /** @type {XY[]} */ (steps) },
      ...tracks.flatMap((track) => stretches(counted(track.past)).map((own) => ({ hue: track.hue, points: own.map(({ time, value }) => /** @type {XY} */ ([time, value])) }))),
    ],
    rules: [...past.accepted.map(({ time }) => time), ...(onset ? [onset] : [])],
    dots: [
      ...past.points.filter((point) => point.hasNewImage && past.points.length <= 4 * MOST_DOTS).map(({ time }) => ({ x: time, y: null, shape: "tick", tone: "faint" })),
      ...past.points.filter((point) => point.hasNewSetup).map(setupMark),
      ...missedNights(tracks[0], !setting("to")),
      ...past.accepted.map(({ time, reason }) => ({ x: time, y: null, shape: "flag", tip: () => [`Accepted: ${reason}`, quiet(dateLabel(time, true))] })),
      ...tracks.flatMap((track) => track.past.points.map((point) => pointDot(track, point, metric))),
    ],
    onZoom: zooms ? (from, to) => go({ from: day(from), to: day(to) }) : undefined,
  });
}

/**
 * Explains only the marks that these charts have.
 * @param {Track[]} tracks
 */
function trendLegend(tracks) {
  const pasts = tracks.map(({ past }) => past);
  const points = pasts.flatMap((past) => past.points);
  const has = (/** @type {(point: Point) => unknown} */ test) => points.some(test);
  const states = Object.keys(STATE_SHAPES).filter((state) => has((point) => point.state === state));
  return legend([
    has((point) => point.judged) ? [{ label: "level", line: "guide" }, { label: "margin", line: "band", hue: HUES[0] }] : [],
    has((point) => point.gate !== undefined) ? { label: "threshold", line: "limit" } : [],
    has((point) => point.spread) ? { label: "spread of repeats", shape: "tick", hue: HUES[0] } : [],
    states.map((state) => ({ label: stateWord(state), shape: STATE_SHAPES[state], tone: STATES[state].tone })),
    has((point) => point.value === null) ? { label: "failed", shape: "cross", tone: "bad" } : [],
    has((point) => point.isGiven) ? { label: "given image", shape: "hollow-circle" } : [],
    has((point) => point.hasNewImage) ? { label: "new image", shape: "tick", tone: "faint" } : [],
    has((point) => point.hasNewSetup) ? { label: "setup changed", shape: "plus", tone: "warn" } : [],
    tracks.some((track) => missedNights(track, !setting("to")).length) ? { label: "did not run", shape: "hollow-circle", tone: "warn" } : [],
    pasts.some((past) => past.accepted.length) ? { label: "accepted", shape: "flag" } : [],
  ].flat());
}

/**
 * The times that some charts span together, so that they line up.
 * @param {Past[]} pasts
 */
function commonSpan(pasts) {
  const ends = pasts.flatMap(({ points }) => (points.length ? [points[0].time, points[points.length - 1].time] : []));
  return ends.length ? [Math.min(...ends), Math.max(...ends)] : [];
}

/**
 * A chart with its title, and the state of that metric. The cell's own state is shown where it is not about any metric.
 * @param {Child} title
 * @param {Track[]} tracks
 * @param {Metric} metric
 * @param {Parameters<typeof trendChart>[2]} how
 */
function trendCard(title, tracks, metric, how) {
  const [{ cell, past }] = tracks;
  const last = past.points.filter((point) => !point.isGiven && point.state !== "withdrawn").at(-1);
  const isAccepted = last && past.accepted.some(({ time }) => time >= last.time) && ["regressed", "suspect"].includes(last.state);
  const hasStopped = ["retired", "overdue"].includes(cell.state) && !setting("to");
  const state = hasStopped ? cell.state : isAccepted ? "ok" : last?.state;
  const when = setting("to") && last && quiet(`${dateLabel(last.time)}: `);
  const value = last && last.value !== null && amount(last.value, metric.name === "value" ? cell.unit : metric.unit);
  const head = html("div", { class: "card-head" }, html("h3", {}, title), html("span", { class: "unbroken" }, when, value && quiet(`${value} `), state && stateTag(state)));
  return html("section", { class: "card trend", "data-cell": cell.id, "data-key": cell.key }, head, trendChart(tracks, metric, how));
}
