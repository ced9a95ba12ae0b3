"use strict";
// What needs a person, worst first, and then each model.

const TROUBLES = [
  { name: "failing", label: "Failing", tone: "bad", states: ["failed", "missing", "partial"] },
  { name: "below", label: "Under threshold", tone: "bad", states: ["below"] },
  { name: "regressed", label: "Regressed", tone: "bad", states: ["regressed"] },
  { name: "suspect", label: "Suspect", tone: "warn", states: ["suspect", "lost"] },
  { name: "overdue", label: "Did not run", tone: "warn", states: ["overdue"] },
];
const KINDS = [
  { kind: "serving", title: "Serving", figureTitle: "Best" },
  { kind: "evaluation", title: "Accuracy", figureTitle: "Lowest" },
  { kind: "external", title: "Other series", figureTitle: "Latest" },
];

/** The list shows at least so many findings, and all the red ones up to four times as many. */
const FINDINGS_AT_FIRST = 15;

/** @param {Concern} concern */
function concernItem(concern) {
  const [{ cell }] = concern.cells;
  const { name: model, backend } = concern.machine ? { name: capitalized(concern.machine), backend: "" } : cell.variant;
  const isNamed = concern.cells.length > 1 || !isFailing(concern.state) || concern.summary.includes(cell.shape);
  const selected = concern.cells.map((troubled) => troubled.cell).filter(filterTest()).length;
  const known = knownIssueOf(concern);
  return html("li", { "data-key": `${concern.suite.folder}/${concern.id}` }, stateTag(concern.state), html("div", {},
    html("div", {}, html("a", { href: findingAddress(concern), class: "strong" }, model), " ", quiet(backend)),
    html("div", {}, !isNamed && `${cell.shape}: `, concern.summary),
    concern.why && html("div", {}, quiet("Why: "), concern.why),
    known && html("div", {}, quiet("Its model's known issue: "), knownIssueText(known)),
    selected < concern.cells.length && html("div", { class: "muted small" }, `The filters match ${selected} of its ${concern.cells.length} cells.`)));
}

/**
 * @param {string} name
 * @param {Concern[]} concerns
 * @param {Node[]} [above] items that come first
 */
function concernList(name, concerns, above = []) {
  const red = concerns.filter(({ state }) => STATES[state].tone === "bad").length;
  const { shown, more } = firstOf(name, concerns, Math.min(Math.max(FINDINGS_AT_FIRST, red), 4 * FINDINGS_AT_FIRST));
  return [html("ol", { class: "card findings", "data-key": name }, above, shown.map(concernItem)), more];
}

/**
 * Only the reader's clock can tell that a whole suite has stopped.
 * @param {Suite} suite
 */
function lateSuiteItem({ name, updated }) {
  const text = `It last ran ${ageLabel(updated)}. What the page shows of it is as of then.`;
  return html("li", { "data-key": name }, stateTag("overdue"), html("div", {}, html("div", { class: "strong" }, `The whole suite ${name}`), text));
}

/** @param {Scope} scope */
function knownIssueSection(scope) {
  const all = scope.suites.flatMap((suite) => suite.knownIssues);
  const chosen = all.filter(({ cells }) => cells.length === 0 || cells.some(scope.has));
  const item = (/** @type {KnownIssue} */ known) => {
    const findings = known.concerns.map((concern) => html("div", {}, link(findingAddress(concern), capitalized(stateWord(concern.state))), `: ${concern.summary}`));
    const tag = html("span", { class: known.stage === "quiet" ? "tag" : "tag warn" }, known.stage === "ended" ? "ended" : "known issue");
    return html("li", {}, tag, html("div", {}, html("div", {}, html("span", { class: "strong" }, known.name), " ", knownIssueText(known)), findings));
  };
  return chosen.length ? [heading("Known issues"), html("ul", { id: "known-issues", class: "card findings" }, chosen.map(item))] : [];
}

/** @param {KnownIssue} known */
function knownIssueText({ reason, link: url, standing }) {
  return [outsideLink(reason, url), quiet(` · ${standing}`)];
}

/** @param {string} letters from a, the least, to z */
function sparkline(letters) {
  if (!letters) return null;
  const step = 96 / Math.max(letters.length - 1, 8);
  const points = [...letters].map((letter, index) => [100 - (letters.length - 1 - index) * step, 23 - (letter.charCodeAt(0) - 97) * 0.8]);
  const [cx, cy] = points.at(-1) ?? [];
  const marks = [svg("path", { class: "line", d: `M${points.join("L")}` }), svg("circle", { class: "dot", cx, cy, r: 2.2 })];
  return svg("svg", { class: "sparkline", width: 104, height: 26, role: "img", "aria-label": `Its last ${plural(letters.length, "result")}` }, marks);
}

/**
 * One row for each model that has cells of this kind.
 * @param {(typeof KINDS)[number]} section
 * @param {Cell[]} cells
 * @param {string} label
 */
function modelTable({ kind, figureTitle }, cells, label) {
  const rows = [...groupBy(cells, (cell) => cell.variant)].map(([variant, own]) => {
    // A cell that failed last has only an older figure.
    const measured = own.filter((cell) => cell.metric && !isFailing(cell.state));
    const first = best(measured, (cell) => -(cell.metric?.rank ?? 0))?.metric;
    const sign = kind === "evaluation" || first?.better === "lower" ? -1 : 1;
    const lead = best(measured.filter((cell) => cell.metric === first), (cell) => sign * (cell.value ?? 0));
    const address = trendsAddress(variant, { metric: first?.name ?? "" });
    return { variant, own, lead, address, rank: stateRank(best(own, (cell) => -stateRank(cell)) ?? own[0]), time: (lead ?? best(own, (cell) => cell.measured ?? 0))?.measured };
  });
  rows.sort((a, b) => a.rank - b.rank || naturalOrder(a.variant.name, b.variant.name));
  const shownFigure = (/** @type {Cell} */ { value, unit, metric, shape }) => [
    html("span", { class: "strong" }, amount(value ?? 0, unit ?? metric?.unit)),
    html("div", { class: "muted small" }, metric && metric.name !== "output_throughput" && kind === "serving" ? `${metric.label}, ${shape}` : shape),
  ];
  return table(label, [
    { title: "Model", style: "name", value: (row) => row.variant.name, show: (row) => link(row.address, row.variant.name) },
    { title: "Backend", value: (row) => row.variant.backend },
    { title: "State", value: (row) => row.rank, show: (row) => link(row.address, worstTag(row.own)) },
    { title: figureTitle, style: "number", value: (row) => row.lead?.value, show: (row) => row.lead && shownFigure(row.lead) },
    { title: "Recent", value: () => null, show: (row) => row.lead && sparkline(row.lead.spark) },
    { title: "Hardware", value: (row) => distinctSorted(row.own.map((cell) => cell.hardware)).join(", ") },
    { title: "Measured", value: (row) => row.time, show: (row) => ageLabel(row.time) },
  ], rows, { atFirst: 30 });
}

/**
 * @param {Cell[]} cells
 * @param {string} [prefix]
 */
function modelTables(cells, prefix) {
  return KINDS.flatMap((section) => {
    const own = cells.filter((cell) => cell.kind === section.kind);
    const title = prefix ? `${prefix}: ${section.title.toLowerCase()}` : section.title;
    return own.length ? [heading(title), modelTable(section, own, title)] : [];
  });
}

/**
 * The selection's retired models that had a finding open when they last ran.
 * @param {Scope} scope
 */
function retiredInTrouble(scope) {
  const dormant = scope.suites.flatMap((suite) => suite.retiredConcerns).map((cell) => cell.variant);
  const retired = new Set(scope.cells.filter((cell) => !isCurrent(cell)).map((cell) => cell.variant));
  const left = [...retired].filter(({ suite, key }) => suite.leftWithFindings.includes(key));
  return { all: [...retired].filter((variant) => dormant.includes(variant) || left.includes(variant)), left };
}

/** @param {Scope} scope */
async function dormantFindings(scope) {
  const findings = (await Promise.all(scope.suites.filter((suite) => suite.retiredConcerns.length).map(loadFindings))).flat();
  const open = selectConcerns(findings.filter((finding) => finding.isRetired), scope);
  return open.length ? [heading("Open when they last ran"), ...concernList("old", open)] : [];
}

/** @param {Scope} scope */
async function retiredSection(scope) {
  const retired = scope.cells.filter((cell) => !isCurrent(cell));
  if (!setting("retired")) return [retiredToggle(retired)];
  const left = retiredInTrouble(scope).left.map((variant) =>
    html("p", {}, link(trendsAddress(variant), fullName(variant)), " was taken out of its suite, or some of its cells were, with a finding open."));
  return [retiredToggle(retired), await part(dormantFindings(scope)), left, modelTables(retired, "Retired")].flat();
}

/**
 * What stands in place of an empty list of findings, or under a full one.
 * @param {Scope} scope
 * @param {boolean} isEmpty
 */
function closingWords(scope, isEmpty) {
  const missing = scope.cells.filter(({ state }) => state === "missing").length;
  const retired = retiredInTrouble(scope).all;
  const names = retired.length === 1 ? `${fullName(retired[0])} is retired, and had a finding open when it` : `${retired.length} retired models had a finding open when they`;
  const reminder = retired.length > 0 && [`${names} last ran. `, !setting("retired") && link(addressWith({ retired: "shown" }), "Show")];
  if (!isEmpty) return reminder && html("p", { class: "muted" }, reminder);
  if (missing) return html("p", { class: "card muted" }, `No finding is open, but the last result of ${plural(missing, "cell")} is missing. `, reminder);
  return html("p", { class: "card muted" }, reminder || "Nothing needs a person.");
}

/** @param {Scope} scope */
async function overviewView(scope) {
  const concerns = selectConcerns(scope.suites.flatMap((suite) => suite.concerns), scope);
  const shownSuites = new Set(scope.cells.map((cell) => cell.suite));
  const late = [...shownSuites].filter(({ due }) => due && due + DAY_MS / 2 < Date.now());
  const ofKind = (/** @type {(typeof TROUBLES)[number]} */ { states }) =>
    concerns.filter(({ state, dropState }) => states.includes(state) || states.includes(dropState ?? ""));
  const only = TROUBLES.find(({ name }) => name === setting("show"));
  if (setting("show") && !only) notice(`There is no kind of finding “${setting("show")}”. Showing all.`);
  const tiles = TROUBLES.map((trouble) => {
    const count = ofKind(trouble).length + (trouble.name === "overdue" ? late.length : 0);
    const href = addressWith({ show: trouble === only ? "" : trouble.name, findings: "" });
    const number = html("strong", { class: count ? trouble.tone : "muted" }, String(count));
    return html("a", { id: `tile-${trouble.name}`, class: "card", href, "aria-current": trouble === only && "true" }, number, " ", trouble.label);
  });
  const listed = only ? ofKind(only) : concerns;
  const lateItems = !only || only.name === "overdue" ? late.map(lateSuiteItem) : [];
  const isEmpty = listed.length + lateItems.length === 0;
  return [
    scope.isWhole && html("div", { class: "tiles" }, tiles),
    heading(only?.label ?? "Needs attention", scope.isWhole ? only && link(addressWith({ show: "" }), "Show all") : "only in the suites that loaded"),
    !isEmpty && concernList("findings", listed, lateItems),
    scope.isWhole && (only ? isEmpty && html("p", { class: "card muted" }, "None.") : closingWords(scope, isEmpty)),
    knownIssueSection(scope),
    modelTables(scope.cells.filter(isCurrent)),
    await retiredSection(scope),
  ];
}
