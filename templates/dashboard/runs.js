"use strict";
// The runs with their cost and their failures, the runners, and the latest figures as a table.

/** @typedef {{suite: string, name: string, runs: number, cells: number, failed: number, speed: number | null, isSlow: boolean, isFlaky: boolean}} Runner */

const STATUSES = ["passed", "partial", "failed", "missing", "below", "withdrawn"];

/** @param {Run} run */
function troubledCells(run) {
  return STATUSES.filter((status) => STATES[status].tone === "bad").flatMap((status) => run.byStatus.get(status) ?? []);
}

/**
 * @param {Run} run
 * @param {Cell[]} cells
 * @param {string} title
 */
async function runDetails(run, cells, title) {
  const { results } = await loadRun(run.suite, run.number);
  const rows = (await placed(cells)).flatMap((cell) => [results.get(cell) ?? []].flat().map((result) => ({ cell, ...result })));
  rows.sort((a, b) => run.suite.states.indexOf(a.state) - run.suite.states.indexOf(b.state));
  const images = distinctSorted(rows.map(({ image }) => image ?? ""));
  const mainFigure = (/** @type {(typeof rows)[number]} */ { cell, values }) => values.get(cell.metric?.name ?? "");
  const withUnit = (/** @type {(typeof rows)[number]} */ row) => {
    const value = mainFigure(row);
    const { unit, metric } = row.cell;
    return value !== undefined && amount(value, unit || metric?.unit || metric?.label);
  };
  const facts = html("span", {}, `${timeLabel(run.time)} UTC · `, outsideLink(`run ${run.id}`, run.url), run.commit && " · ", commitLink(run));
  return [
    fill(heading(title, facts), { "data-reveal": setting("run") && `${setting("run")} ${setting("status")}` }, []),
    images.length > 0 && html("p", { class: "muted" }, images.length > 1 ? "Images: " : "Image: ", html("code", {}, images.join(", "))),
    table("Cells of the run", [
      ...cellColumns((/** @type {(typeof rows)[number]} */ row) => row.cell, (row) => ({ cell: row.cell.key })),
      { title: "That night", value: (row) => row.state, show: (row) => stateTag(row.state) },
      { title: "Result", style: "number", value: mainFigure, show: withUnit },
      { title: "Reason or notes", style: "text", value: (row) => row.notes.join("; ") || (row.state === "missing" ? "no result arrived" : "") },
    ], rows, { atFirst: 10 }),
  ];
}

/** @param {Run[]} runs */
function runTable(runs) {
  const counts = (/** @type {Run} */ run) => STATUSES.flatMap((status) => {
    const count = run.byStatus.get(status)?.length;
    return count ? link(addressWith({ run: runKey(run), status }), stateTag(status, `${count} ${stateWord(status)}`)) : [];
  });
  return table("Runs", [
    { title: "Time (UTC)", style: "name", value: (run) => run.time, show: (run) => link(addressWith({ run: runKey(run), status: "" }), timeLabel(run.time)) },
    { title: "Suite", value: (run) => run.suite.name, show: (run) => [run.suite.name, run.label !== run.suite.name && quiet(` ${run.label}`)] },
    { title: "Run", value: (run) => run.id, show: (run) => outsideLink(run.id, run.url) },
    { title: "Commit", value: (run) => run.commit, show: commitLink },
    { title: "Cells", style: "tags", value: (run) => troubledCells(run).length, show: counts },
    ...(runs.some((run) => run.gpuHours) ? [{ title: "GPU-hours", style: "number", value: (/** @type {Run} */ run) => run.gpuHours }] : []),
    { title: "Changes", value: () => null, show: (run) => link(viewAddress("compare", { b: runKey(run) }), "Compare") },
  ], runs, { atFirst: 15 });
}

/** @param {Suite[]} suites */
async function runnerSection(suites) {
  const lists = await Promise.all(suites.map(async (suite) => (await loadOf(suite, "runners"))[0].map((/** @type {Runner} */ row) => ({ ...row, suite: suite.name }))));
  /** @type {Runner[]} */
  const runners = lists.flat();
  const trouble = (/** @type {Runner} */ runner) => 2 * Number(runner.isFlaky) + Number(runner.isSlow);
  runners.sort((a, b) => trouble(b) - trouble(a) || naturalOrder(a.name, b.name));
  const tags = (/** @type {Runner} */ runner) => [runner.isFlaky && stateTag("failed", "flaky"), runner.isSlow && stateTag("suspect", "slow"), !trouble(runner) && quiet("like the others")];
  return runners.length > 0 && [heading("Runners", "over each suite's last 30 days, whatever the filters"), table("Runners", [
    { title: "Runner", style: "name", value: (runner) => runner.name },
    { title: "Suite", value: (runner) => runner.suite },
    { title: "State", style: "tags", value: trouble, show: tags },
    { title: "Cells", style: "number", value: (runner) => runner.cells },
    { title: "Failed", style: "number", value: (runner) => runner.failed },
    { title: "Speed against the others", style: "number", value: (runner) => runner.speed, show: ({ speed }) => speed !== null && signedPercent(speed) },
  ], runners, { atFirst: 10 })];
}

/** @param {Measured[]} cells */
function latestTable(cells) {
  /** @type {Column<Measured>[]} */
  const figures = metricsOf(cells).slice(0, 40).map((metric) => ({ title: metricTitle(metric), style: "number", value: (cell) => cell.values.get(metric.name) }));
  return table("Latest results", [
    ...cellColumns((/** @type {Measured} */ cell) => cell, (cell) => ({ cell: cell.key })),
    { title: "State", value: (cell) => stateWord(cell.state), show: (cell) => stateTag(cell.state) },
    { title: "Figures of", value: (cell) => cell.measured && timeLabel(cell.measured).slice(0, 10) },
    { title: "GPUs", style: "number", value: (cell) => cell.gpus },
    ...figures,
    { title: "Hardware", value: (cell) => cell.hardware },
    { title: "Suite", value: (cell) => cell.suite.name },
    { title: "Cell", value: (cell) => cell.id },
  ], cells, { atFirst: 20, isWide: true, csvName: "latest-results.csv" });
}

/** @param {Scope} scope */
async function latestSection(scope) {
  const current = scope.cells.filter(isCurrent);
  const retired = scope.cells.filter((cell) => !isCurrent(cell));
  const shown = setting("retired") || current.length === 0 ? [...current, ...retired] : current;
  return [latestTable(await measured(shown)), current.length > 0 && retiredToggle(retired)];
}

/** @param {Run[]} runs */
function describeCost(runs) {
  const hours = runs.reduce((sum, run) => sum + (run.gpuHours ?? 0), 0);
  if (!hours) return plural(runs.length, "run");
  const isFiltered = FILTERS.some(({ name }) => setting(name));
  const untimed = runs.filter((run) => run.untimed > 0);
  const cells = untimed.reduce((sum, run) => sum + run.untimed, 0);
  const leftOut = cells ? `, without ${plural(cells, "cell")} of ${plural(untimed.length, "run")} whose time or GPUs are not known` : "";
  return `${plural(runs.length, "run")}, ${figure(hours)} GPU-hours${isFiltered ? " for all of their cells" : ""}${leftOut}`;
}

/** @param {Scope} scope */
async function runsView(scope) {
  const { range, refusal, runs } = await runsInRange(scope);
  const asked = setting("run") && (runs.find((run) => runKey(run) === setting("run")) ?? (await attempt(findRun(setting("run"), scope))).value);
  if (setting("run") && !asked && !refusal) brokenLinkNotice(`This link asks for the run “${setting("run")}”, which the site or the filters do not have.`);
  const troubled = runs.find((run) => troubledCells(run).length > 0);
  const status = asked && asked.byStatus.get(setting("status"));
  const [details, failures, runners, latest] = await Promise.all([
    asked && part(runDetails(asked, status || asked.cells, status ? `Cells: ${stateWord(setting("status"))}` : "Cells")),
    !asked && troubled && part(runDetails(troubled, troubledCells(troubled), "Latest failures")),
    part(runnerSection([...new Set(scope.cells.map((cell) => cell.suite))])),
    part(latestSection(scope)),
  ]);
  return [controls(range.controls), details, refusal || [heading("Runs", describeCost(runs)), runTable(runs)], failures, runners, heading("Latest results"), latest];
}
