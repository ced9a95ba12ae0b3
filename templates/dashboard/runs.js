"use strict";
// Each run's passed, failed and missing cells, and the latest figures as a table and as CSV.

const TABLE_METRICS = ["output_throughput", "total_throughput_per_gpu", "mean_ttft_ms", "mean_tpot_ms", "accuracy", "mean_audio_rtf", "value"];
const RUNS_SHOWN = 15;

/** @param {Run[]} runs */
function runsTable(runs) {
  const outcome = (/** @type {Run} */ run) => {
    const tags = Object.entries(run.counts).flatMap(([status, count]) => (count ? stateTag(status, `${count} ${status}`) : []));
    const problems = run.problems.map(({ id, status, reason }) => html("li", {}, html("code", {}, id), ` ${status}: ${reason ?? ""}`));
    return problems.length ? html("details", {}, html("summary", {}, tags), html("ul", {}, problems)) : tags;
  };
  const notes = (/** @type {Run} */ run) => [run.group, run.imported && !run.suite.name.startsWith("imported") && "imported", run.given && "given image", run.withdrawn > 0 && `${run.withdrawn} withdrawn`].filter(Boolean).join(", ");
  /** @type {Column<Run>[]} */
  const columns = [
    { title: "Planned (UTC)", value: (run) => run.time, show: (run) => outsideLink(timeLabel(run.time), run.url) },
    { title: "Cells", value: (run) => run.problems.length, show: outcome },
    { title: "Suite", value: (run) => run.suite.name, show: (run) => [run.suite.name, " ", html("span", { class: "muted small" }, notes(run))] },
    { title: "Commit", value: (run) => run.commit, show: (run) => html("code", {}, outsideLink(shortCommit(run.commit), run.commitUrl)) },
    { title: "Image", value: (run) => run.image, show: (run) => html("code", { title: run.image }, run.image?.split("@")[0]) },
    { title: "Run", value: (run) => run.id, show: (run) => html("a", { href: viewAddress("compare", { b: runKey(run), days: setting("days") }) }, "Compare") },
  ];
  return table("Runs", columns, runs, RUNS_SHOWN);
}

/**
 * @param {Suite[]} suites
 * @param {Cell[]} cells
 * @param {string[]} names
 * @param {(metric: Metric) => string} titleOf
 * @returns {Column<Cell>[]}
 */
function metricColumns(suites, cells, names, titleOf) {
  const measured = names.filter((name) => cells.some((cell) => cell.values.has(name)));
  return measured.map((name) => ({ title: titleOf(metricOf(suites, name)), style: "number", value: (cell) => cell.values.get(name) }));
}

/**
 * @param {Suite[]} suites
 * @param {Cell[]} cells
 */
function cellsCsv(suites, cells) {
  /** @type {Record<string, (cell: Cell) => string | number | undefined>} */
  const fields = {
    suite: (cell) => cell.owner.suite.name, backend: (cell) => cell.owner.backend, model: (cell) => cell.owner.name, cell_id: (cell) => cell.id,
    workload: (cell) => cell.workload, concurrency: (cell) => cell.concurrency, gpus: (cell) => cell.gpus, hardware: (cell) => cell.hardware,
    state: (cell) => cell.state, measured: (cell) => cell.measured && new Date(cell.measured).toISOString(),
  };
  const names = [...new Set(suites.flatMap((suite) => suite.metrics.map((metric) => metric.name)))];
  return toCsv([...Object.entries(fields).map(([title, value]) => ({ title, value })), ...metricColumns(suites, cells, names, (metric) => metric.name)], cells);
}

/**
 * @param {Scope} scope
 * @returns {Promise<Child[]>}
 */
async function runsView(scope) {
  const [{ range, runs }, all] = await Promise.all([runsInRange(scope, "30"), loadCells(scope.variants)]);
  const cells = all.filter(cellPasses).sort((a, b) => Number(a.kind !== "serving") - Number(b.kind !== "serving") || b.owner.ran - a.owner.ran);
  /** @type {Column<Cell>[]} */
  const columns = [
    { title: "Model", style: "name", value: (cell) => cell.owner.name,
      show: (cell) => [...variantLink(cell.owner, { cell: cell.key }), html("div", { class: "muted small" }, cell.owner.backend)] },
    { title: "Cell", value: (cell) => cell.shape },
    { title: "State", value: (cell) => cell.state, show: (cell) => fill(stateTag(cell.state), { title: cell.reason }, []) },
    ...metricColumns(scope.suites, cells, TABLE_METRICS, metricTitle),
    { title: "Measured", style: "number", value: (cell) => cell.measured, show: (cell) => (cell.measured ? dateLabel(cell.measured, true) : "never") },
  ];
  return [
    html("div", { class: "controls" }, range.control, button("Download CSV", () => download("latest-results.csv", cellsCsv(scope.suites, cells)))),
    heading("Runs", String(runs.length)),
    runs.length ? runsTable(runs) : emptyNote("No run matches the filters."),
    heading("Latest results", plural(cells.length, "cell")),
    table("Latest results", columns, cells),
  ];
}
