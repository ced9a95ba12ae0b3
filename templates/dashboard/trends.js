"use strict";
// One metric over time, for each cell of one model.

/** @type {Offer[]} */
const OVERLAYS = [["", "Nothing"], ["backend", "Other backends"], ["hardware", "Other hardware"], ["both", "Both"]];

/**
 * The cells that measure the same thing as this one, on another backend or other hardware.
 * @param {Cell} cell
 * @param {Cell[]} all
 * @param {string} overlay
 */
function peersOf(cell, all, overlay) {
  const paired = (/** @type {Cell} */ own) => own.variant.pairing.toLowerCase().replaceAll(" ", "-");
  const anywhere = (/** @type {Cell} */ own) => `${paired(own)}-`.replace(`-${own.hardware.toLowerCase()}-`, "-");
  const isPeer = (/** @type {Cell} */ other) => {
    if (overlay === "backend") return paired(other) === paired(cell) && other.variant.backend !== cell.variant.backend;
    const isElsewhere = other.hardware !== cell.hardware && other.variant.backend === cell.variant.backend;
    return anywhere(other) === anywhere(cell) && (overlay === "both" || isElsewhere);
  };
  return overlay ? all.filter((other) => other.variant !== cell.variant && other.shape === cell.shape && isPeer(other)) : [];
}

/**
 * @param {Map<Variant, Cell[]>} byVariant
 */
function variantChoice(byVariant) {
  const keyOf = (/** @type {Variant} */ { suite, key }) => `${suite.folder}/${key}`;
  const isRetired = (/** @type {Variant} */ variant) => !byVariant.get(variant)?.some(isCurrent);
  const variants = [...byVariant.keys()].sort((a, b) => Number(isRetired(a)) - Number(isRetired(b)) || naturalOrder(fullName(a), fullName(b)));
  const named = groupBy(variants, fullName);
  const label = (/** @type {Variant} */ variant) =>
    `${fullName(variant)}${named.get(fullName(variant))?.length === 1 ? "" : ` (${variant.suite.name})`}${isRetired(variant) ? " (retired)" : ""}`;
  const linked = variants.filter(({ key }) => key === setting("variant"));
  const asked = linked.find(({ suite }) => suite.folder === setting("suite")) ?? best(linked, (variant) => variant.suite.updated);
  const serving = [...byVariant.values()].flat().filter((cell) => cell.kind === "serving" && cell.metric && isCurrent(cell));
  const usual = best(serving, (cell) => -stateRank(cell))?.variant;
  const { value, control } = choice("variant", "Model", variants.map((variant) => [keyOf(variant), label(variant)]), {
    asked: asked ? keyOf(asked) : setting("variant"),
    usual: usual && keyOf(usual),
    sets: (key) => ({ suite: key.split("/")[0], variant: key.split("/")[1], cell: "", charts: "", from: "", to: "" }),
  });
  return { variant: variants.find((variant) => keyOf(variant) === value) ?? variants[0], control };
}

/**
 * The finding that a cell is part of.
 * @param {Cell} cell
 */
async function concernOf(cell) {
  const concerns = isCurrent(cell) ? cell.suite.concerns : await loadFindings(cell.suite);
  return concerns.find((concern) => concern.cells.some((troubled) => troubled.cell === cell));
}

/** @param {Placed} cell */
function sizedName(cell) {
  return cell.gpus ? `${fullName(cell.variant)} · ${plural(cell.gpus, "GPU")}` : fullName(cell.variant);
}

/**
 * More GPUs give a higher line, whatever the backend.
 * @param {Placed[][]} charts
 * @param {Metric} metric
 */
function unequalSizesNote(charts, metric) {
  const differ = charts.some((cells) => new Set(cells.map((cell) => cell.gpus).filter(Boolean)).size > 1);
  const perGpu = charts[0][0].metrics.find(({ name }) => name === `${metric.name}_per_gpu`);
  const offer = perGpu && link(addressWith({ metric: perGpu.name }), `Show ${perGpu.label}`);
  return differ && !metric.name.endsWith("_per_gpu") && html("p", { class: "notice" }, "These lines are of different numbers of GPUs. ", offer);
}

/** @param {Scope} scope */
async function trendsView(scope) {
  const byVariant = groupBy(scope.cells, (cell) => cell.variant);
  const { variant, control } = variantChoice(byVariant);
  const { value: own, note } = await attempt(placed(byVariant.get(variant) ?? []));
  if (!own) return [controls(control), note];
  const focus = own.find(({ key }) => key === setting("cell"));
  if (setting("cell") && !focus) brokenLinkNotice("This link asks for a cell that the site or the filters do not have.");
  const leading = own.some(isCurrent) ? own.filter(isCurrent) : own;
  const commonest = best([...groupBy(leading.filter((cell) => cell.metric), (cell) => cell.metric).values()], (cells) => cells.length);
  const metrics = metricsOf(own);
  const { metric, control: metricControl } = metricChoice(metrics.length ? metrics : [NO_METRIC], (focus ?? commonest?.[0])?.metric?.name);
  const overlay = choice("overlay", "Beside it", OVERLAYS);

  const cells = own.filter((cell) => cell.metrics.length === 0 || cell.metrics.includes(metric));
  const order = (/** @type {Placed} */ cell) => (cell === focus ? 0 : STATES[cell.state].tone === "bad" ? 1 : isCurrent(cell) ? 2 : 3);
  cells.sort((a, b) => order(a) - order(b) || naturalOrder(a.shape, b.shape));
  const newest = isCurrent(cells[0]) ? variant.suite.updated : (best(focus ? [focus] : cells, (cell) => cell.measured ?? 0)?.measured ?? variant.suite.updated);
  const range = timeRange(newest, "90");
  const concern = focus && (await attempt(concernOf(focus))).value;
  if (concern && !setting("days") && !setting("from")) range.from = Math.min(range.from, concern.since - 21 * DAY_MS);
  const top = controls(control, metricControl, overlay.control, range.controls);

  const isRecent = (/** @type {Placed} */ cell) => isCurrent(cell) || cell === focus || (cell.measured ?? Infinity) >= range.from;
  const { shown, more } = firstOf("charts", cells.some(isRecent) ? cells.filter(isRecent) : cells, 12);
  const charts = await Promise.all(shown.map(async (cell) => [cell, ...(await placed(peersOf(cell, scope.cells, overlay.value)))]));
  if (overlay.value && charts.every((group) => group.length === 1)) notice("No other backend or hardware in the selection runs this model's workloads.");
  const refusal = tooLarge(pastBytes(charts.flat().map((cell) => ({ cell, metric, span: range }))));
  if (refusal) return [top, refusal];

  const variants = [...new Set(charts.flat().map((cell) => cell.variant))];
  const hueOf = (/** @type {Variant} */ other) => HUES[variants.indexOf(other) % HUES.length] + variant.suite.hueOffset;
  const trackOf = async (/** @type {Placed} */ cell) =>
    ({ cell, hue: hueOf(cell.variant), label: variants.length > 1 ? sizedName(cell) : undefined, past: await attemptPast(cell, metric, range) });
  const tracks = await Promise.all(charts.map((group) => Promise.all(group.map(trackOf))));
  const pasts = tracks.flat().map(({ past }) => past);
  const cards = tracks.map((group) => {
    const [{ cell }] = group;
    const href = addressWith({ suite: variant.suite.folder, variant: variant.key, cell: cell === focus ? "" : cell.key });
    const title = html("a", { id: `cell-${cell.key}`, href }, cell.shape || variant.name);
    return trendCard(title, group, metric, { height: cell === focus || tracks.length === 1 ? 320 : 170, covers: commonSpan(pasts), zooms: true });
  });
  const large = cards.splice(0, cells[0] === focus || cards.length === 1 ? 1 : 0);
  const sized = groupBy(charts.flat(), sizedName);
  const better = metric.name === "value" ? cells[0].better : metric.better;
  return [
    top,
    namingTab(variant.name, heading(`${capitalized(metric.label)} of ${fullName(variant)}`, `${better ? `${better} is better; ` : ""}drag across a chart to zoom`)),
    unequalSizesNote(charts, metric),
    concern && html("p", {}, stateTag(concern.state), " ", link(findingAddress(concern), concern.summary)),
    variants.length > 1 && legend([...sized].map(([label, [cell]]) => ({ label, line: "", hue: hueOf(cell.variant) }))),
    trendLegend(tracks.flat()),
    html("div", { class: "stack" }, large, html("div", { class: "cards" }, cards)),
    more,
  ];
}
