"use strict";
// Every model on every hardware, at a glance.

/**
 * One model on one hardware: a line for each backend.
 * @param {Measured[]} cells
 * @param {(cells: Measured[]) => number | undefined} figureOf
 */
function fleetEntry(cells, figureOf) {
  const byBackend = [...groupBy(cells, (cell) => cell.variant.backend)].sort(([a], [b]) => naturalOrder(a, b));
  return byBackend.map(([backend, own]) => {
    const address = viewAddress("overview", { backend, hardware: own[0].hardware, model: distinctSorted(own.map((cell) => cell.variant.name)) });
    return html("a", { class: "entry", href: address }, quiet(backend), html("span", { class: "strong" }, figure(figureOf(own))), worstTag(own));
  });
}

/** @param {Scope} scope */
async function fleetView(scope) {
  const cells = await measured(scope.cells.filter((cell) => isCurrent(cell) && cell.kind !== "external"));
  if (cells.length === 0) return [emptyNote("No selected model is still being run.")];
  const workloads = [...groupBy(cells.filter((cell) => cell.metrics.length), (cell) => cell.workload)];
  const [usual] = best(workloads, ([, own]) => own.length) ?? [];
  const workload = choice("on", "Workload", distinctSorted(workloads.map(([name]) => name)).map((name) => [name, name]), { usual });
  const metrics = metricsOf(cells.filter((cell) => cell.workload === workload.value));
  const chosen = metrics.length ? metricChoice(metrics, "output_throughput_per_gpu") : undefined;
  const figureOf = (/** @type {Measured[]} */ own) => {
    const values = own.filter((cell) => cell.workload === workload.value && !isFailing(cell.state)).flatMap((cell) => cell.values.get(chosen?.metric.name ?? "") ?? []);
    return best(values, (value) => (chosen?.metric.better === "lower" ? -value : value));
  };
  const rows = [...groupBy(cells, (cell) => cell.variant.model)].map(([model, own]) => ({ model, byHardware: groupBy(own, (cell) => cell.hardware) }));
  const hardware = [...new Set(cells.map((cell) => cell.hardware))].sort((a, b) => Number(!a) - Number(!b) || naturalOrder(a, b));
  /** @type {Column<(typeof rows)[number]>[]} */
  const columns = hardware.map((name) => ({
    title: name || "Hardware not recorded",
    style: "entries",
    value: (row) => figureOf(row.byHardware.get(name) ?? []),
    show: (row) => fleetEntry(row.byHardware.get(name) ?? [], figureOf),
  }));
  rows.sort((a, b) => naturalOrder(a.model, b.model));
  return [
    controls(workload.control, chosen?.control),
    heading("Models by hardware", chosen && `the best ${chosen.metric.label} on ${workload.value}, and the worst state on any workload`),
    table("Fleet", [{ title: "Model", style: "name", value: (row) => row.model }, ...columns], rows, { atFirst: 100, isWide: hardware.length > 4 && innerWidth > 900 }),
  ];
}
