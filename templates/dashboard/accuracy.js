"use strict";
// Scores against their thresholds, audio metrics, and series that are not LLM cells.

const CHARTS_AT_A_TIME = 12;

/**
 * Adds the threshold, and puts the standard error where the noise band was.
 * @param {Chart} spec
 * @param {Cell} cell
 * @param {Point[]} points
 * @returns {Chart}
 */
function withThreshold(spec, cell, points) {
  /** @type {[number, number, number][]} */
  const errors = points.flatMap(({ run, readings }) => {
    const [score, error] = [readings.get("accuracy"), readings.get("accuracy_stderr")];
    return score && error && !run.given ? [[run.time, score.value - error.value, score.value + error.value]] : [];
  });
  /** @type {XY[]} */
  const gates = points.flatMap(({ run, gate }, index) => (gate === undefined ? [] : [[run.time, gate], [(points[index + 1]?.run ?? run).time, gate]]));
  const own = spec.lines.filter((line) => line.style !== "guide");
  return { ...spec, bands: [{ hue: cell.owner.hue, points: errors }], lines: [{ style: "limit", points: gates }, ...own] };
}

/**
 * A grid of charts that loads a few at a time, since each needs files of its own.
 * @param {Cell[]} cells
 * @param {(cell: Cell) => Promise<HTMLElement>} cardOf
 */
async function chartGrid(cells, cardOf) {
  const grid = html("div", { class: "cards" });
  const showMore = async () => {
    more.hidden = true;
    grid.append(...(await Promise.all(cells.slice(grid.childElementCount, grid.childElementCount + CHARTS_AT_A_TIME).map(cardOf))));
    more.textContent = `Show more (${cells.length - grid.childElementCount} left)`;
    more.hidden = grid.childElementCount >= cells.length;
  };
  const more = button("", () => void showMore().catch((error) => grid.after(errorNote(error.message))));
  await showMore();
  return [grid, html("p", {}, more)];
}

/**
 * @param {Scope} scope
 * @returns {Promise<Child[]>}
 */
async function accuracyView({ variants }) {
  const hasAudio = (/** @type {Variant} */ variant) => variant.suite.metrics.some((metric) => metric.name === "mean_audio_rtf");
  const cells = (await loadCells(variants.filter((variant) => variant.kinds.some((kind) => kind !== "serving") || hasAudio(variant)))).filter(cellPasses);
  const isTroubled = (/** @type {Cell} */ cell) => Number(!isStale(cell.owner) && STATE_SIGNS[cell.state]?.[1] === "bad");
  cells.sort((a, b) => isTroubled(b) - isTroubled(a) || b.owner.ran - a.owner.ran || naturalOrder(a.owner.name, b.owner.name));
  const scored = cells.filter((cell) => cell.kind === "evaluation" || cell.values.has("accuracy"));
  const audio = cells.filter((cell) => cell.values.has("mean_audio_rtf"));
  const others = cells.filter((cell) => cell.kind === "external" && !audio.includes(cell));
  if (scored.length + audio.length + others.length === 0) return [emptyNote("No accuracy, audio or other series matches the filters.")];
  const range = timeRange(Math.max(...cells.map((cell) => cell.owner.ran)), "90");

  const cardFor = (/** @type {string | undefined} */ metricName) => async (/** @type {Cell} */ cell) => {
    const history = await loadPoints(cell.owner, range.within(cell.owner.months));
    const metric = metricOf([cell.owner.suite], metricName ?? [...cell.values.keys()][0] ?? "value");
    const spec = trendChart(cell, history, metric, range.start);
    const points = history.points.filter((point) => point.key === cell.key && point.run.time >= range.start);
    const detail = [cell.owner.backend, cell.workload, cell.gate !== undefined && `threshold ${cell.gate}`].filter(Boolean).join(" · ");
    const title = [...variantLink(cell.owner, { cell: cell.key, metric: metric.name }), html("div", { class: "muted small plain" }, detail)];
    return trendCard(title, cell, metric, metric.name === "accuracy" ? withThreshold(spec, cell, points) : spec, points);
  };
  /** @type {(title: string, some: Cell[], metric: string | undefined, key: Child) => Promise<Child[]>} */
  const section = async (title, some, metric, key) => (some.length ? [heading(title, String(some.length)), key, ...(await chartGrid(some, cardFor(metric)))] : []);
  const key = legend([{ label: "Threshold", line: "limit" }, { label: "± one standard error, where known", line: "band" },
    { label: "Regressed", ...VERDICT_MARKS.regressed }, { label: "Suspect", ...VERDICT_MARKS.suspect }, { label: "Did not pass", ...FAILED_MARK },
    { label: "Image changed", shape: "tick" }]);
  const sections = await Promise.all([
    section("Accuracy", scored, "accuracy", key),
    section("Audio real-time factor (lower is better)", audio, "mean_audio_rtf", null),
    section("Other series", others, undefined, null),
  ]);
  return [html("div", { class: "controls" }, range.control), ...sections.flat()];
}
