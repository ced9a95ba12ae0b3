"use strict";
// One finding: its cells, its chart, what changed, and what to do about it.

/** @type {Record<string, string>} */
const COMMAND_TITLES = {
  run: "Run it now, on a machine with the GPUs",
  reproduce: "Run its worst cell again as it ran then, on a machine with the GPUs",
  bisect: "Find the commit or the image, on a machine with the GPUs",
  diff: "Set the last good run beside the first bad one",
  accept: "End this finding, and take things as they are now",
  exclude: "Withdraw these results",
};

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
function commitsBetween({ lastGood, firstBad }) {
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

/** @param {Command} command */
function commandCard({ action, text }) {
  const line = action === "bisect" ? text : `${text} ${siteFlags()}`;
  const code = html("code", {}, line);
  const copy = button("Copy", async (pressed) => {
    getSelection()?.selectAllChildren(pressed.closest(".command")?.querySelector("code") ?? pressed);
    const isCopied = await navigator.clipboard?.writeText(line).then(() => true, () => false);
    pressed.textContent = isCopied ? "Copied" : "Selected";
  });
  return html("section", { class: "card command" }, html("div", { class: "card-head" }, html("h3", {}, COMMAND_TITLES[action]), copy), code);
}

/**
 * @param {Finding} finding
 * @param {Troubled} troubled
 */
async function chartAround({ since, suite, lastGood }, troubled) {
  const [cell] = await placed([troubled.cell]);
  const metric = troubled.metric ?? NO_METRIC;
  const past = await loadPast(cell, metric, { from: (lastGood ? Date.parse(lastGood.time) : since) - 30 * DAY_MS, to: since + 90 * DAY_MS });
  const title = link(trendsAddress(cell.variant, { metric: metric.name, cell: cell.key, days: "", from: "", to: "" }), `${capitalized(metric.label)} ${cell.shape}`);
  const tracks = [{ cell, past, hue: HUES[0] + suite.hueOffset }];
  const card = trendCard(title, tracks, metric, { height: 260, onset: since });
  // The chart may end before today.
  card.querySelector(".card-head > span")?.remove();
  return fill(card, {}, [trendLegend(tracks)]);
}

/** @param {Scope} scope */
async function findingView(scope) {
  const back = html("p", { class: "more" }, link(viewAddress("overview"), "← All findings"));
  const suite = scope.suites.find(({ folder }) => folder === setting("suite"));
  const all = suite ? await loadFindings(suite) : [];
  const [key] = setting("finding").split("-");
  const whole = all.find(({ id }) => id === setting("finding"));
  if (!whole) {
    const variant = suite?.cells.find((cell) => cell.variant.key === key)?.variant;
    const others = all.filter(({ id }) => id.startsWith(`${key}-`));
    const text = scope.isWhole || suite ? "This finding is no longer open. " : "";
    return [back, html("p", { class: "notice" }, text, variant && link(trendsAddress(variant), `See the trends of ${fullName(variant)}.`)),
      others.length > 0 && [heading("Open for this model now"), ...concernList("findings", others)]];
  }
  const [finding = whole] = selectConcerns([whole], scope);
  if (!whole.cells.some(({ cell }) => scope.has(cell))) notice("The filters match none of this finding's cells, so all are shown.");
  const cells = await placed(finding.cells.map(({ cell }) => cell));
  const drawn = finding.cells[cells.findIndex((cell) => cell.key === setting("chart"))] ?? finding.cells[0];
  const chartOf = (/** @type {Troubled} */ row) => addressWith({ chart: cells[finding.cells.indexOf(row)].key });
  const commands = finding.commands.map(commandCard);
  const known = finding.suite.knownIssues.find(({ concerns }) => concerns.some(({ id }) => id === finding.id));
  return [
    back,
    html("h2", { class: "title" }, stateTag(finding.state), " ", finding.machine ? capitalized(finding.machine) : fullName(drawn.cell.variant)),
    html("p", { class: "lead" }, capitalized(finding.summary), ".", finding.isRetired && " These cells have since stopped running."),
    known && html("p", { class: "lead" }, html("span", { class: "tag" }, "known issue"), " ", knownIssueText(known)),
    html("div", { class: "pair" }, await chartAround(finding, drawn), evidence(finding)),
    finding.explanation && explanationCard(finding.explanation),
    heading("Its cells"),
    table("Cells", [
      ...(finding.machine ? [{ title: "Model", value: (/** @type {Troubled} */ row) => fullName(row.cell.variant) }] : []),
      { title: "Workload", style: "name", value: (row) => row.cell.shape, show: (row) => link(chartOf(row), row.cell.shape || row.cell.variant.name) },
      { title: "State", value: (row) => stateRank(row.cell), show: (row) => stateTag(row.cell.state) },
      { title: "What is wrong", style: "text", value: (row) => row.text },
      { title: "Hardware", value: (row) => row.cell.hardware },
      { title: "Measured", value: (row) => row.cell.measured, show: (row) => ageLabel(row.cell.measured) },
    ], finding.cells, { atFirst: 12 }),
    commands.length > 0 && [heading("What to do", "in a checkout; add --branch or --dir if your site has its own"), html("div", { class: "stack" }, commands)],
  ];
}
