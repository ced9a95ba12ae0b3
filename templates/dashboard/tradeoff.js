"use strict";
// Throughput per GPU against interactivity on one workload, with scaling and a heat map.

const CURVE_SHAPES = ["circle", "square", "diamond", "up", "down", "plus"];
const CURVE_DASHES = [undefined, "6 3", "2 3", "8 3 2 3"];
/** More curves than this cannot be told apart. */
const MOST_CURVES = 10;

/** @param {Cell} cell */
function interactivity(cell) {
  const tpot = cell.values.get("mean_tpot_ms");
  return tpot ? 1000 / tpot : undefined;
}

/**
 * The points that no other beats on both axes.
 * @param {XY[]} points
 */
function paretoFrontier(points) {
  let best = -Infinity;
  return [...points].sort((a, b) => b[0] - a[0] || b[1] - a[1]).filter(([, y]) => y > best && (best = y) === y);
}

/**
 * @typedef {{owner: Variant, cells: Cell[], shape: string, dash: string | undefined}} Curve
 * @param {Curve[]} curves
 * @param {(cell: Cell) => number | null | undefined} xOf
 * @param {Metric} metric
 * @returns {{lines: Line[], dots: Dot[]}}
 */
function curveMarks(curves, xOf, metric) {
  const placed = curves.map((curve) => ({
    curve,
    points: curve.cells.flatMap((cell) => {
      const [x, y] = [xOf(cell), cell.values.get(metric.name)];
      return x && y ? [{ cell, x, y }] : [];
    }),
  }));
  const tip = (/** @type {Cell} */ cell, /** @type {number} */ y) => [
    html("strong", {}, variantLabel(cell.owner)),
    `${cell.shape}${cell.gpus ? `, ${plural(cell.gpus, "GPU")}` : ""}`,
    `${metric.label} ${amount(y, metric.unit)}`,
    interactivity(cell) ? `${figure(interactivity(cell))} tok/s per user` : null,
    html("span", { class: "muted" }, `Measured ${ageLabel(cell.measured)}`),
  ];
  return {
    lines: placed.map(({ curve, points }) => ({ hue: curve.owner.hue, dash: curve.dash, points: points.map(({ x, y }) => [x, y]) })),
    dots: placed.flatMap(({ curve, points }) => points.map(({ cell, x, y }) => ({ x, y, shape: curve.shape, hue: curve.owner.hue, tip: () => tip(cell, y) }))),
  };
}

/**
 * @param {Curve[]} curves
 * @param {Metric} metric
 */
function heatMap(curves, metric) {
  const cells = curves.flatMap((curve) => curve.cells);
  const loads = distinctSorted(cells.map((cell) => String(cell.concurrency)));
  const most = Math.max(...cells.map((cell) => cell.values.get(metric.name) ?? 0));
  const row = (/** @type {Curve} */ { owner, cells }) => {
    const fields = loads.map((load) => {
      const value = cells.find((cell) => String(cell.concurrency) === load)?.values.get(metric.name);
      return html("td", { class: "number", style: `--heat:${Math.round(48 * Math.sqrt((value ?? 0) / most))}%` }, figure(value));
    });
    return html("tr", {}, html("td", { class: "name" }, variantLink(owner), " ", html("span", { class: "muted small" }, owner.backend)), fields);
  };
  const head = html("tr", {}, html("th", { scope: "col" }, "Model"), loads.map((load) => html("th", { scope: "col", class: "number" }, `c=${load}`)));
  return scrollingTable("Heat map", html("table", { class: "heat" }, html("thead", {}, head), html("tbody", {}, curves.map(row))));
}

/**
 * @param {Scope} scope
 * @returns {Promise<Child[]>}
 */
async function tradeoffView({ suites, variants }) {
  const serving = (await loadCells(variants.filter((variant) => variant.kinds.includes("serving")))).filter(cellPasses);
  const byWorkload = groupBy(serving.filter((cell) => cell.concurrency && cell.values.has("output_throughput")), (cell) => cell.workload);
  if (byWorkload.size === 0) return [emptyNote("No serving result matches the filters.")];
  /** @type {[string, string][]} */
  const workloads = [...byWorkload].sort((a, b) => b[1].length - a[1].length).map(([name]) => [name, name || "unnamed"]);
  const workload = chosen("on", workloads);
  const cells = byWorkload.get(workload) ?? [];
  const names = ["total_throughput_per_gpu", "output_throughput_per_gpu", "total_throughput", "output_throughput"];
  /** @type {[string, string][]} */
  const metrics = names.filter((name) => cells.some((cell) => cell.values.has(name))).map((name) => [name, metricTitle(metricOf(suites, name))]);
  const metric = metricOf(suites, chosen("metric", metrics));

  const backends = distinctSorted(cells.map((cell) => cell.owner.backend));
  const groups = [...groupBy(cells.filter((cell) => cell.values.has(metric.name)), (cell) => `${cell.owner.suite.folder} ${cell.variant} ${cell.rate}`).values()];
  const all = groups.sort((a, b) => b[0].owner.ran - a[0].owner.ran || naturalOrder(a[0].owner.name, b[0].owner.name)).map((members, index) => ({
    owner: members[0].owner,
    cells: members.sort((a, b) => Number(a.concurrency) - Number(b.concurrency)),
    shape: CURVE_SHAPES[index % CURVE_SHAPES.length],
    dash: CURVE_DASHES[Math.max(0, backends.indexOf(members[0].owner.backend)) % CURVE_DASHES.length],
  }));
  const curves = all.slice(0, MOST_CURVES);
  const tradeoff = curveMarks(curves, interactivity, metric);
  tradeoff.lines.unshift({ style: "frontier", points: paretoFrontier(tradeoff.lines.flatMap((line) => line.points)) });
  const entries = curves.map(({ owner, shape }) => ({ label: backends.length > 1 ? variantLabel(owner) : owner.name, shape, hue: owner.hue }));
  /** @type {Axis} */
  const y = { kind: "linear", title: metricTitle(metric), fromZero: true };
  const note = all.length > curves.length ? `the ${curves.length} most recent of ${all.length} models; filter to see others` : "";
  return [
    html("div", { class: "controls" }, choice("on", "Compare on", workloads, workload), choice("metric", "Metric", metrics, metric.name)),
    heading("Throughput against interactivity", note || "up and to the right is better"),
    html("section", { class: "card" },
      chart({ label: "Throughput against interactivity", height: 400, x: { kind: "linear", title: "Interactivity (tok/s per user)" }, y, ...tradeoff }),
      legend([{ label: "Pareto frontier", line: "frontier" }, ...entries])),
    heading("Scaling with concurrency"),
    html("section", { class: "card" },
      chart({ label: "Scaling with concurrency", height: 320, x: { kind: "log", title: "Concurrency" }, y, ...curveMarks(curves, (cell) => cell.concurrency, metric) }),
      legend(entries)),
    heading("Heat map", metricTitle(metric)),
    heatMap(all, metric),
  ];
}
