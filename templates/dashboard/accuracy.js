"use strict";
// Scores against their thresholds, audio, and the series that are no LLM cells.

/** @param {Measured} cell */
function hasRetiredBelow(cell) {
  return !isCurrent(cell) && cell.hasEndedBelow;
}

/**
 * @param {string} title
 * @param {Measured[]} cells
 * @param {(cell: Measured) => Metric} metricOf
 * @param {Span} span
 */
function scoreSection(title, cells, metricOf, span) {
  const valueOf = (/** @type {Measured} */ cell) => (isFailing(cell.state) ? null : cell.values.get(metricOf(cell).name));
  const room = (/** @type {Measured} */ cell) => (cell.gate ? (valueOf(cell) ?? 0) / cell.gate : Infinity);
  const order = (/** @type {Measured} */ cell) => (hasRetiredBelow(cell) ? cell.suite.states.indexOf("overdue") : stateRank(cell));
  cells.sort((a, b) => order(a) - order(b) || room(a) - room(b) || naturalOrder(a.variant.name, b.variant.name));
  const { shown, more } = firstOf(`charts-${title.split(" ")[0].toLowerCase()}`, cells, 6);
  const addressOf = (/** @type {Measured} */ cell) => ({ cell: cell.key, metric: metricOf(cell).name });
  const withError = (/** @type {Measured} */ cell) => {
    const [value, error] = [valueOf(cell), cell.values.get("accuracy_stderr")];
    return typeof value === "number" && [amount(value, cell.unit), error !== undefined && quiet(` ± ${error.toPrecision(2)}`)];
  };
  const draw = async () => {
    const tracks = await Promise.all(shown.map(async (cell) => ({ cell, hue: HUES[0] + cell.suite.hueOffset, past: await attemptPast(cell, metricOf(cell), span) })));
    const pasts = tracks.map(({ past }) => past);
    const cards = tracks.map((track) => {
      const { variant, shape } = track.cell;
      const name = html("span", {}, link(trendsAddress(variant, addressOf(track.cell)), variant.name), html("div", { class: "muted small plain" }, `${variant.backend} ${shape}`));
      return trendCard(name, [track], metricOf(track.cell), { height: 160, covers: commonSpan(pasts), zooms: true });
    });
    /** @type {Column<Measured>[]} */
    const threshold = cells.some((cell) => cell.gate !== undefined) ? [
      { title: "Threshold", style: "number", value: (cell) => cell.gate },
      { title: "Last under", value: (cell) => cell.lastBelow, show: (cell) => cell.gate !== undefined && (cell.lastBelow ? dateLabel(cell.lastBelow, true) : quiet("never")) },
    ] : [];
    return [heading(title, "worst first"), trendLegend(tracks), html("div", { class: "cards" }, cards), more, table(title, [
      ...cellColumns((/** @type {Measured} */ cell) => cell, addressOf),
      { title: "State", value: stateRank, show: (cell) => [stateTag(cell.state), hasRetiredBelow(cell) && stateTag("below", "ended under")] },
      { title: "Latest", style: "number", value: valueOf, show: withError },
      ...threshold,
      { title: "Measured", value: (cell) => cell.measured, show: (cell) => ageLabel(cell.measured) },
    ], cells, { atFirst: 20 })];
  };
  return { draw, wanted: shown.map((cell) => ({ cell, metric: metricOf(cell), span })) };
}

/** @param {Scope} scope */
async function accuracyView(scope) {
  const audio = (/** @type {Measured} */ cell) => cell.metrics.find(({ name }) => name === "mean_audio_rtf");
  const ofThisView = (await measured(scope.cells)).filter((cell) => cell.kind !== "serving" || audio(cell));
  const hideable = ofThisView.some(isCurrent) ? ofThisView.filter((cell) => !isCurrent(cell) && !hasRetiredBelow(cell)) : [];
  const all = setting("retired") ? ofThisView : ofThisView.filter((cell) => !hideable.includes(cell));
  const lead = (/** @type {Measured} */ cell) => cell.metric ?? { name: "accuracy", label: "accuracy", unit: "", better: "higher", rank: 0, shelf: 0 };
  const groups = [
    { title: "Accuracy", cells: all.filter((cell) => cell.kind === "evaluation"), metricOf: lead },
    { title: "Audio real-time factor", cells: all.filter(audio), metricOf: (/** @type {Measured} */ cell) => audio(cell) ?? lead(cell) },
    { title: "Other series", cells: all.filter((cell) => cell.kind === "external"), metricOf: lead },
  ].filter(({ cells }) => cells.length > 0);
  const newest = best(groups.flatMap(({ cells }) => cells), (cell) => cell.measured ?? 0);
  if (!newest) return [emptyNote("No selected cell is an evaluation, audio or a series of another kind.")];
  const range = timeRange(newest.measured ?? newest.suite.updated, "90");
  const sections = groups.map(({ title, cells, metricOf }) => scoreSection(title, cells, metricOf, range));
  const refusal = tooLarge(pastBytes(sections.flatMap(({ wanted }) => wanted)));
  return [controls(range.controls), refusal || (await Promise.all(sections.map(({ draw }) => draw()))).flat(), retiredToggle(hideable)];
}
