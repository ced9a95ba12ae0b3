"use strict";
// Every model on every hardware, at a glance.

/** @typedef {(cells: Measured[]) => {cell: Measured, value: number} | undefined} BestOf */

/**
 * One model on one hardware: a line for each backend, with the configuration that its figure is of.
 * @param {Measured[]} cells
 * @param {BestOf} bestOf
 */
function fleetEntry(cells, bestOf) {
  const byBackend = [...groupBy(cells, (cell) => cell.variant.backend)].sort(([a], [b]) => naturalOrder(a, b));
  return byBackend.map(([backend, own]) => {
    const address = viewAddress("overview", { backend, hardware: own[0].hardware, model: distinctSorted(own.map((cell) => cell.variant.name)) });
    const top = bestOf(own);
    const source = top && html("span", { class: "source muted small" }, `${top.cell.variant.name}, ${top.cell.shape}`);
    return html("a", { class: "entry", href: address }, quiet(backend), html("span", { class: "strong" }, figure(top?.value)), worstTag(own), source);
  });
}

/** @param {Scope} scope */
async function fleetView(scope) {
  const cells = await measured(scope.cells.filter((cell) => isCurrent(cell) && cell.kind !== "external"));
  if (cells.length === 0) return [emptyNote("No selected model is still being run.")];
  const configurations = await configurationsOf([...new Set(cells.map((cell) => cell.variant))]);
  const workloads = [...groupBy(cells.filter((cell) => cell.metrics.length), (cell) => cell.workload)];
  const [usual] = best(workloads, ([, own]) => own.length) ?? [];
  const workload = choice("on", "Workload", distinctSorted(workloads.map(([name]) => name)).map((name) => [name, name]), { usual });
  const metrics = metricsOf(cells.filter((cell) => cell.workload === workload.value));
  const chosen = metrics.length ? metricChoice(metrics, "output_throughput_per_gpu") : undefined;
  /** @type {BestOf} */
  const bestOf = (own) => {
    const fitting = own.filter((cell) => cell.workload === workload.value && !isFailing(cell.state));
    const figures = fitting.flatMap((cell) => [cell.values.get(chosen?.metric.name ?? "") ?? []].flat().map((value) => ({ cell, value })));
    return best(figures, ({ value }) => (chosen?.metric.better === "lower" ? -value : value));
  };
  const rows = [...groupBy(cells, (cell) => configurations.get(cell.variant)?.weights ?? "")].map(([model, own]) =>
    ({ model, hasFigure: Boolean(bestOf(own)), byHardware: groupBy(own, (cell) => cell.hardware) }));
  rows.sort((a, b) => Number(b.hasFigure) - Number(a.hasFigure) || naturalOrder(a.model, b.model));
  const figuresOn = (/** @type {string} */ name) => rows.filter((row) => bestOf(row.byHardware.get(name) ?? [])).length;
  const hardware = [...new Set(cells.map((cell) => cell.hardware))].sort((a, b) => figuresOn(b) - figuresOn(a) || naturalOrder(a, b));
  /** @type {Column<(typeof rows)[number]>[]} */
  const columns = hardware.map((name) => ({
    title: name || "Hardware not recorded",
    style: "entries",
    value: (row) => bestOf(row.byHardware.get(name) ?? [])?.value,
    show: (row) => fleetEntry(row.byHardware.get(name) ?? [], bestOf),
  }));
  return [
    controls(workload.control, chosen?.control),
    heading("Models by hardware", chosen && `the best ${chosen.metric.label} on ${workload.value}, and the worst state on any workload`),
    table("Fleet", [{ title: "Model", style: "name", value: (row) => row.model }, ...columns], rows, { atFirst: 100, isWide: hardware.length > 4 && innerWidth > 900 }),
  ];
}
