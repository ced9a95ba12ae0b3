"use strict";
// A metric over time, for one cell or a few side by side.

/** @typedef {{cell: Placed, past: Past, hue: number, label?: string}} Track */

/** @type {Record<string, string>} */
const STATE_SHAPES = { below: "diamond", regressed: "down", suspect: "hollow-down", improved: "up", withdrawn: "hollow-square" };
/** With more points than this, the ordinary ones are only a line. */
const MOST_DOTS = 100;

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
  const { time, value, state, judged, spread, gate } = point;
  const unit = metric.name === "value" ? cell.unit : metric.unit;
  const plain = point.isGiven ? "hollow-circle" : past.points.length > MOST_DOTS ? "none" : "dot";
  const tip = () => [
    label && html("strong", {}, label),
    html("span", {}, value !== null && html("strong", {}, `${amount(value, unit)} `), stateTag(state)),
    judged && `${signedPercent(judged.change)} against its level; the margin is ${(judged.margin * 100).toFixed(1)}%`,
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
 * The first track also gets its level, its margin and its marks.
 * @param {Track[]} tracks
 * @param {Metric} metric
 * @param {{height: number, covers?: number[], onset?: number, zooms?: boolean}} how
 */
function trendChart(tracks, metric, { height, covers, onset, zooms }) {
  const [{ cell, past, hue }] = tracks;
  if (tracks.every((track) => track.past.points.length === 0)) return emptyNote("No result in this time range.");
  const counted = (/** @type {Past} */ { points }) => points.filter((point) => point.value !== null && point.state !== "withdrawn" && !point.isGiven);
  const judged = counted(past).flatMap(({ time, judged: own }) => (own ? { time, ...own } : []));
  const gates = past.points.flatMap(({ time, gate }) => (gate === undefined ? [] : { time, gate }));
  const steps = gates.flatMap(({ time, gate }, index) => [[time, gate], [gates[index + 1]?.time ?? time + DAY_MS / 4, gate]]);
  const day = (/** @type {number} */ time) => new Date(time).toISOString().slice(0, 10);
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
      ...past.points.filter((point) => point.hasNewSetup).map(({ time }) => ({ x: time, y: null, shape: "plus", tone: "warn" })),
      ...past.accepted.map(({ time, reason }) => ({ x: time, y: null, shape: "flag", tip: () => [`Accepted: ${reason}`, quiet(dateLabel(time, true))] })),
      ...tracks.flatMap((track) => track.past.points.map((point) => pointDot(track, point, metric))),
    ],
    onZoom: zooms ? (from, to) => go({ from: day(from), to: day(to) }) : undefined,
  });
}

/**
 * Explains only the marks that these charts have.
 * @param {Past[]} pasts
 */
function trendLegend(pasts) {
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
  const state = setting("to") ? undefined : ["retired", "overdue"].includes(cell.state) ? cell.state : isAccepted ? "ok" : last?.state;
  const value = last && last.value !== null && amount(last.value, metric.name === "value" ? cell.unit : metric.unit);
  const head = html("div", { class: "card-head" }, html("h3", {}, title), html("span", { class: "unbroken" }, value && quiet(`${value} `), state && stateTag(state)));
  return html("section", { class: "card trend", "data-cell": cell.id }, head, trendChart(tracks, metric, how));
}
