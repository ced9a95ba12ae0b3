"use strict";
// One finding: its cells, its chart, what changed, and what to do about it.

/** @type {Record<string, string>} */
const COMMAND_TITLES = {
  run: "Run it now, on a machine with the GPUs",
  reproduce: "Run its first cell again as it ran then, on a machine with the GPUs",
  bisect: "Find the commit or the image behind its first cell, on a machine with the GPUs",
  diff: "Set the last good run beside the first bad one",
};

/**
 * Says all that a command acts on.
 * @param {Command} command
 * @param {Finding} finding
 */
function commandTitle({ action, text }, { state, machine, cells }) {
  if (action === "exclude") {
    return text.includes(" --runner ") ? `Withdraw all that ${machine} has measured since then` : `Withdraw the first bad run's results of ${cells.length === 1 ? "this cell" : `these ${cells.length} cells`}`;
  }
  if (action !== "accept") return COMMAND_TITLES[action];
  if (machine) return `End this finding, and take the speed of ${machine} as it is now`;
  if (state === "below") return "End this finding until a score is under the threshold again. For longer, lower the threshold or give it a known_issue";
  if (isFailing(state)) return "End this finding until a cell fails again. For longer, give it a known_issue";
  return "End this finding, and take this model as it is now";
}

/**
 * @param {string} title
 * @param {Mark} mark
 * @param {Suite} suite
 */
function markRows(title, { run, time, commit, image, repository_url: repository }, suite) {
  const address = addressWith({ view: "runs", run: `${suite.folder}/${run}` }, "");
  const facts = [`${timeLabel(Date.parse(time))} UTC · `, link(address, `run ${run}`), commit && " · ", commitLink({ commit, repository })];
  return [html("dt", {}, title), html("dd", {}, facts, image && html("div", {}, html("code", {}, image)))];
}

/** @param {Finding} finding */
function commitsBetween({ lastGood, firstBad, mayBlameTheCode }) {
  if (!mayBlameTheCode) return "None is blamed.";
  if (!lastGood?.commit || !firstBad.commit) return "Not known.";
  if (lastGood.commit === firstBad.commit) return "Both runs are of the same commit, so look to the image, the machine or noise.";
  const url = firstBad.repository_url && `${firstBad.repository_url}/compare/${lastGood.commit}...${firstBad.commit}`;
  return outsideLink(`${shortCommit(lastGood.commit)}…${shortCommit(firstBad.commit)}`, url);
}

/** @param {Finding} finding */
function pairedResult({ paired, pairedCell, cause, machine, suite }) {
  if (machine && !paired) return `None has been made. The same cells are at their level away from ${machine}.`;
  if (!paired || pairedCell === null) return "No paired rerun has been made, so the cause is not proved.";
  const metric = suite.metrics.find(({ name }) => name === paired.metric);
  const figures = `${amount(paired.lastGood, metric?.unit)} on the last good image, and ${figure(paired.rerun)} on the new one`;
  return [
    cause && html("div", { class: "strong" }, `${capitalized(cause)}.`),
    `${suite.cells[pairedCell].shape}, ${plural(paired.pairs, "pair")}: ${metric?.label ?? paired.metric} ${figures} (${signedPercent(paired.rerun / paired.lastGood - 1)}).`,
  ];
}

/** @param {Finding} finding */
function evidence(finding) {
  const { state, lastGood, firstBad, changes, suite } = finding;
  if (state === "overdue") return html("dl", { class: "card" }, markRows("Last run", firstBad, suite));
  const changed = changes.length ? html("ul", {}, changes.map((change) => html("li", {}, change))) : "Nothing that was recorded.";
  return html("dl", { class: "card" },
    lastGood ? markRows("Last good", lastGood, suite) : [html("dt", {}, "Last good"), html("dd", {}, "None is known.")],
    markRows("First bad", firstBad, suite),
    html("dt", {}, "Commits"), html("dd", {}, commitsBetween(finding)),
    html("dt", {}, "What changed"), html("dd", {}, changed),
    html("dt", {}, "Paired rerun"), html("dd", {}, pairedResult(finding)));
}

/** @param {Explanation} explanation */
function explanationCard({ text, parts }) {
  const longest = Math.max(...parts.flatMap((part) => [part.base_ms, part.head_ms]));
  const bar = (/** @type {string} */ side, /** @type {number} */ milliseconds, /** @type {string} */ label) => html("div", {},
    svg("svg", { class: `step-bar ${side}`, "aria-hidden": "true" }, svg("rect", { width: `${100 * milliseconds / longest}%`, height: "100%" })),
    ` ${figure(milliseconds)} ms `, html("span", { class: "muted" }, label));
  const rows = parts.flatMap((part) => [
    html("dt", {}, capitalized(part.kind)),
    html("dd", {}, bar("base", part.base_ms, "last good"), bar("head", part.head_ms, "new")),
  ]);
  return [heading("Why", "from a profile of each image, on one machine"), html("p", { class: "lead" }, text), html("dl", { class: "card" }, rows)];
}

function siteFlags() {
  const folder = decodeURIComponent(location.pathname.replace(/\/[^/]*$/, ""));
  return location.protocol === "file:" ? `--site '${folder.replaceAll("'", "'\\''")}'` : "--remote origin";
}

/**
 * @param {Command} command
 * @param {Finding} finding
 */
function commandCard(command, finding) {
  const { action, text } = command;
  const line = action === "bisect" ? text : `${text} ${siteFlags()}`;
  const code = html("code", {}, line);
  const copy = button("Copy", async (pressed) => {
    getSelection()?.selectAllChildren(pressed.closest(".command")?.querySelector("code") ?? pressed);
    const isCopied = await navigator.clipboard?.writeText(line).then(() => true, () => false);
    pressed.textContent = isCopied ? "Copied" : "Selected";
  });
  return html("section", { class: "card command" }, html("div", { class: "card-head" }, html("h3", {}, commandTitle(command, finding)), copy), code);
}

/**
 * @param {Finding} finding
 */
async function chartAround({ since, suite, lastGood, cells, machine }) {
  const troubled = cells.find(({ cell }) => String(cell.number) === setting("chart")) ?? cells[0];
  const [cell] = await placed([troubled.cell]);
  const metric = troubled.metric ?? NO_METRIC;
  const past = await loadPast(cell, metric, { from: (lastGood ? Date.parse(lastGood.time) : since) - 30 * DAY_MS, to: since + 90 * DAY_MS });
  const title = link(trendsAddress(cell.variant, { metric: metric.name, cell: cell.key, days: "", from: "", to: "" }), `${capitalized(metric.label)} ${cell.shape}`, machine && ` of ${cell.variant.name}`);
  const tracks = [{ cell, past, hue: HUES[0] + suite.hueOffset }];
  const card = trendCard(title, tracks, metric, { height: 260, onset: since });
  // The chart may end before today.
  card.querySelector(".card-head > span")?.remove();
  return fill(card, { "data-key": "chart", "data-reveal": cell.key }, [trendLegend(tracks)]);
}

/**
 * A finding that has ended, with what is open for its model now.
 * @param {Suite | undefined} suite
 * @param {Finding[]} all
 */
function endedFinding(suite, all) {
  const [key] = setting("finding").split("-");
  const variant = suite?.cells.find((cell) => cell.variant.key === key)?.variant;
  const others = all.filter(({ id }) => id.startsWith(`${key}-`));
  return [
    html("p", { class: "notice" }, "This finding is no longer open. ", variant && link(trendsAddress(variant), `See the trends of ${fullName(variant)}.`)),
    ...(others.length ? [heading("Open for this model now"), ...concernList("findings", others)] : []),
  ];
}

/** @param {Finding} finding */
function cellTable(finding) {
  const chartLink = (/** @type {Troubled} */ { cell }) =>
    html("a", { id: `chart-${cell.number}`, href: addressWith({ chart: String(cell.number) }) }, cell.shape || cell.variant.name);
  return table("Cells", [
    ...(finding.machine ? [{ title: "Model", value: (/** @type {Troubled} */ row) => fullName(row.cell.variant) }] : []),
    { title: "Workload", style: "name", value: (row) => row.cell.shape, show: chartLink },
    { title: "State", value: (row) => stateRank(row.cell), show: (row) => stateTag(row.cell.state) },
    { title: "What is wrong", style: "text", value: (row) => row.text },
    { title: "Hardware", value: (row) => row.cell.hardware },
    { title: "Measured", value: (row) => row.cell.measured, show: (row) => ageLabel(row.cell.measured) },
  ], finding.cells);
}

/** @param {Concern} concern */
function findingHead(concern) {
  const name = concern.machine ? capitalized(concern.machine) : fullName(concern.cells[0].cell.variant);
  const known = knownIssueOf(concern);
  return [
    namingTab(name, html("h2", { class: "title" }, stateTag(concern.state), " ", name)),
    html("p", { class: "lead" }, capitalized(concern.summary), ".", concern.id.endsWith("-old") && " These cells have since stopped running."),
    known && html("p", { class: "lead" }, html("span", { class: "tag" }, "known issue"), " ", knownIssueText(known)),
  ];
}

/** @param {Scope} scope */
async function findingView(scope) {
  const back = html("p", { class: "more" }, link(viewAddress("overview"), "← All findings"));
  const suite = scope.suites.find(({ folder }) => folder === setting("suite"));
  if (!suite) return [back, scope.isWhole && endedFinding(suite, [])];
  const { value: all, note } = await attempt(loadFindings(suite));
  /** @type {<T extends Concern>(concerns: T[]) => T | undefined} a link to a finding still opens it once its cells are retired */
  const linked = (concerns) => concerns.find(({ id }) => id === setting("finding")) ?? concerns.find(({ id }) => id === `${setting("finding")}-old`);
  if (!all) {
    const concern = linked(suite.concerns);
    return [back, concern && findingHead(concern), note];
  }
  const finding = linked(all);
  if (!finding) return [back, endedFinding(suite, all)];
  if (!finding.cells.every(({ cell }) => scope.has(cell))) notice("The filters are set aside here, since the commands act on all of this finding's cells.");
  return [
    back,
    findingHead(finding),
    html("div", { class: "pair" }, await part(chartAround(finding)), evidence(finding)),
    finding.explanation && explanationCard(finding.explanation),
    heading("Its cells", "worst first; choose one to see its chart"),
    cellTable(finding),
    heading("What to do", "in a checkout; add --branch or --dir if your site has its own"),
    html("div", { class: "stack" }, finding.commands.map((command) => commandCard(command, finding))),
  ];
}
