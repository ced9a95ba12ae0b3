"use strict";
// Loads what the first view does not need: each cell's details, its past, and the runs.

const PAGE_RUNS = 32;
/** With the page and the suites' summaries, a view then stays under 1 MB. */
const HISTORY_BYTES = 620000;
/** The figures that a run's own page has. */
const RUN_METRICS = ["output_throughput", "total_throughput", "mean_ttft_ms", "mean_tpot_ms", "accuracy", "value", "max_concurrency"];
/** @type {Offer[]} */
const RANGES = [["14", "Last 14 days"], ["30", "Last 30 days"], ["90", "Last 90 days"], ["365", "Last year"], ["all", "All"]];

/**
 * @param {Cell[]} cells
 * @returns {Promise<Placed[]>}
 */
async function placed(cells) {
  await Promise.all([...groupBy(cells, (cell) => cell.suite)].map(async ([suite, own]) => {
    const [all] = await loadOf(suite, "places");
    const [sets, given] = [all.sets.map((/** @type {number[]} */ set) => set.map((metric) => suite.metrics[metric])), new Set(all.given)];
    for (const cell of own) {
      const at = cell.number;
      Object.assign(cell, {
        key: all.key[at], id: all.id[at], stream: all.streams[all.stream[at]], streamNumber: all.stream[at], place: all.place[at], gpus: all.gpus[at],
        run: all.run[at], metrics: sets[all.set[at]], gate: all.gates[at], better: all.better[at], isGiven: given.has(at),
      });
    }
  }));
  return /** @type {Placed[]} */ (cells);
}

/**
 * @param {Cell[]} cells
 * @returns {Promise<Measured[]>} with their latest figures
 */
async function measured(cells) {
  await Promise.all([...groupBy(await placed(cells), (cell) => cell.suite)].map(async ([suite, own]) => {
    const [{ values, reasons, noise, lastBelow, endedBelow }] = await loadOf(suite, "figures");
    for (const cell of own) {
      const at = cell.number;
      Object.assign(cell, {
        reason: reasons[at],
        values: new Map(cell.metrics.map(({ name }, index) => [name, values[at][index]])),
        noise: noise[at] === null ? null : noise[at] / 10000,
        lastBelow: lastBelow[at] && lastBelow[at] * 1000,
        hasEndedBelow: endedBelow.includes(at),
      });
    }
  }));
  return /** @type {Measured[]} */ (cells);
}

/**
 * The metrics that these cells have, most important first.
 * @param {Placed[]} cells
 */
function metricsOf(cells) {
  const byName = new Map(cells.flatMap((cell) => cell.metrics).map((metric) => [metric.name, metric]));
  byName.delete("accuracy_stderr");
  return [...byName.values()].sort((a, b) => a.rank - b.rank || naturalOrder(a.name, b.name));
}

/**
 * @param {Metric[]} metrics not empty
 * @param {string} [usual]
 */
function metricChoice(metrics, usual) {
  const { value, control } = choice("metric", "Metric", metrics.map((metric) => [metric.name, metricTitle(metric)]), { usual });
  return { metric: metrics.find(({ name }) => name === value) ?? metrics[0], control };
}

/**
 * The chosen time range. Its days count back from the newest data, so that an old history still shows.
 * @param {number} newest
 * @param {string} usual
 */
function timeRange(newest, usual) {
  const from = field("from", "From", "date");
  const to = field("to", "To", "date");
  const hasDates = (from.value ?? to.value) !== null;
  const sets = () => ({ from: "", to: "" });
  const days = choice("days", "Time range", RANGES, { usual, sets });
  const shown = hasDates ? choice("days", "Time range", [["", "These dates"], ...RANGES], { asked: "", sets }) : days;
  const end = to.value === null ? Infinity : to.value + DAY_MS;
  const start = from.value ?? (days.value === "all" ? -Infinity : Math.min(newest, end) - Number(days.value) * DAY_MS);
  const reset = hasDates && html("a", { id: "reset-zoom", href: addressWith(sets()) }, "Reset zoom");
  return { from: start, to: end, controls: [shown.control, html("div", { class: "dates" }, from.control, to.control), reset] };
}

/**
 * The numbers of the pages that hold some of this span.
 * @param {number[]} days on which each page begins
 * @param {Span} span
 */
function pagesWithin(days, { from, to }) {
  return [...days.keys()].filter((page) => days[page] * DAY_MS <= to && ((days[page + 1] ?? Infinity) + 1) * DAY_MS > from);
}

/**
 * Something to show in place of a view that would load too much, unless the reader has agreed to that.
 * @param {number} bytes
 */
function tooLarge(bytes) {
  const text = `This would load about ${(bytes / 1e6).toFixed(1)} MB of history. Narrow the filters or the time range, or `;
  return bytes > HISTORY_BYTES && !setting("load") && html("p", { class: "notice" }, text, link(addressWith({ load: "all" }), "load it anyway"), ".");
}

/**
 * @param {Placed} cell
 * @param {Metric} metric
 * @param {Span} span
 */
function pastFiles({ suite, stream, streamNumber }, { shelf }, span) {
  const first = stream.shelves[shelf] ?? Infinity;
  const bytes = stream.bytes[shelf] / Math.max(1, stream.days.length - first - 0.5);
  const pages = pagesWithin(stream.days, span).filter((page) => page >= first);
  return pages.map((page) => ({ path: `data/${suite.folder}/pages/${page}/${streamNumber}.${shelf}.js`, bytes }));
}

/** @param {{cell: Placed, metric: Metric, span: Span}[]} wanted */
function pastBytes(wanted) {
  const files = new Map(wanted.flatMap(({ cell, metric, span }) => pastFiles(cell, metric, span)).map(({ path, bytes }) => [path, bytes]));
  return [...files.values()].reduce((sum, bytes) => sum + bytes, 0);
}

/**
 * @param {Placed} cell
 * @param {any[]} raw as `src/dashboard/points.rs` writes it
 * @param {number} column of the metric
 * @returns {Omit<Point, "run" | "time">}
 */
function readPoint({ suite }, [, code, marks, readings, extras], column) {
  const [value, change, margin, verdict, level, rule] = [readings[column] ?? null].flat();
  const cellState = suite.states[code];
  const hasOwnState = !isFailing(cellState) && !["below", "withdrawn", "new", "incomparable"].includes(cellState);
  const ownState = change === undefined ? "unjudged" : (suite.states[verdict] ?? "ok");
  return {
    value,
    state: hasOwnState ? ownState : cellState,
    judged: change === undefined ? undefined : { level: level ?? value / (1 + change / 1000), change: change / 1000, margin: margin / 1000 },
    rule,
    spread: extras?.spread?.[column] ?? undefined,
    gate: extras?.gate,
    hasNewImage: (marks & 1) > 0,
    hasNewSetup: (marks & 2) > 0,
    isGiven: (marks & 4) > 0,
  };
}

/**
 * @param {Placed} cell
 * @param {Metric} metric
 * @param {Span} span
 * @returns {Promise<Past>}
 */
async function loadPast(cell, metric, span) {
  const number = cell.suite.metrics.findIndex(({ name }) => name === metric.name);
  const isWithin = (/** @type {number} */ seconds) => seconds * 1000 >= span.from && seconds * 1000 <= span.to;
  /** @type {Past} */
  const past = { points: [], accepted: [] };
  for (const line of (await Promise.all(pastFiles(cell, metric, span).map(({ path }) => load(path)))).flat()) {
    if (!Array.isArray(line)) {
      if (line.places.includes(cell.place) && isWithin(line.time)) past.accepted.push({ time: line.time * 1000, reason: line.reason });
      continue;
    }
    const [run, seconds, metrics, points] = line;
    const raw = isWithin(seconds) && points.find((/** @type {number[]} */ [place]) => place === cell.place);
    if (!raw) continue;
    const point = { ...readPoint(cell, raw, metrics.indexOf(number)), run, time: seconds * 1000 };
    if (metric.name !== "accuracy") point.gate = undefined;
    if (point.value !== null || isFailing(point.state)) past.points.push(point);
  }
  return past;
}

/**
 * A cell's past, which is empty and says why if it has not loaded.
 * @param {Placed} cell
 * @param {Metric} metric
 * @param {Span} span
 * @returns {Promise<Past>}
 */
async function attemptPast(cell, metric, span) {
  const { value, note } = await attempt(loadPast(cell, metric, span));
  return value ?? { points: [], accepted: [], note };
}

/**
 * @param {Suite} suite
 * @param {number[]} ranges pairs of a first cell and a count
 */
function cellsIn(suite, ranges) {
  return ranges.flatMap((first, index) => (index % 2 ? [] : suite.cells.slice(first, first + ranges[index + 1])));
}

/**
 * @param {Suite} suite
 * @param {number} page
 * @param {Scope} scope
 * @returns {Promise<Run[]>} those that have a selected cell
 */
async function loadRunList(suite, page, scope) {
  const runs = (await loadOf(suite, `pages/runs/${page}/list`)).map((raw) => {
    const byStatus = new Map(Object.entries(raw.cells).map(([status, ranges]) => [status, cellsIn(suite, ranges).filter(scope.has)]));
    return { ...raw, suite, time: raw.time * 1000, byStatus, cells: [...byStatus.values()].flat() };
  });
  return runs.filter((run) => run.cells.length > 0);
}

/**
 * The selection's runs within the chosen range, newest first. `refusal` says why there are none, if they were not loaded.
 * @param {Scope} scope
 */
async function runsInRange(scope) {
  const newest = (/** @type {Cell} */ cell) => (isCurrent(cell) ? cell.suite.updated : (cell.measured ?? 0));
  const range = timeRange(newest(best(scope.cells, newest) ?? scope.cells[0]), "30");
  const suites = [...new Set(scope.cells.map((cell) => cell.suite))];
  const pages = suites.flatMap((suite) => pagesWithin(suite.listDays, range).map((page) => ({ suite, page })));
  const tooMuch = tooLarge(pages.reduce((sum, { suite }) => sum + suite.listBytes / suite.listDays.length, 0));
  const { value: lists = [], note } = tooMuch ? {} : await attempt(Promise.all(pages.map(({ suite, page }) => loadRunList(suite, page, scope))));
  const refusal = tooMuch || note;
  const runs = lists.flat();
  return { range, refusal, runs: runs.filter(({ time }) => time >= range.from && time <= range.to).sort((a, b) => b.time - a.time || b.number - a.number) };
}

/** @param {RunFacts} run */
function runKey(run) {
  return `${run.suite.folder}/${run.id}`;
}

/**
 * The run that a link names, however old.
 * @param {string} key
 * @param {Scope} scope
 */
async function findRun(key, scope) {
  const suite = scope.suites.find(({ folder }) => key.startsWith(`${folder}/`));
  for (let page = (suite?.listDays.length ?? 0) - 1; suite && page >= 0; page--) {
    const run = (await loadRunList(suite, page, scope)).find((own) => runKey(own) === key);
    if (run) return run;
  }
  return undefined;
}

/**
 * @param {Suite} suite
 * @param {number} number
 * @returns {Promise<RunPage>}
 */
async function loadRun(suite, number) {
  const [raw] = await loadOf(suite, `pages/runs/${Math.floor(number / PAGE_RUNS)}/${number}`);
  const results = new Map();
  for (const [index, cell] of cellsIn(suite, raw.cells).entries()) {
    const of = (/** @type {string} */ column) => ("same" in raw[column] ? raw[column].same : raw[column][index]);
    const figures = Object.entries(raw.figures).filter(([, column]) => column[index] !== null);
    results.set(cell, {
      state: suite.states[raw.state[index]],
      gpus: of("gpus") || null,
      image: raw.texts[of("image")],
      hardware: raw.texts[of("hardware")],
      notes: of("notes").map((/** @type {number} */ note) => raw.texts[note]),
      values: new Map(figures.map(([name, column]) => [name, column[index]])),
    });
  }
  return { ...raw, suite, time: raw.time * 1000, results };
}

/** @param {{commit: string | null, repository?: string | null}} run */
function commitLink({ commit, repository }) {
  return commit && outsideLink(shortCommit(commit), repository && `${repository}/commit/${encodeURIComponent(commit)}`);
}
