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

/**
 * @param {string} name
 * @param {Concern[]} concerns
 */
function concernList(name, concerns) {
  const { shown, more } = firstOf(name, concerns, 15);
  const item = (/** @type {Concern} */ concern) => {
    const { name: model, backend } = concern.machine ? { name: capitalized(concern.machine), backend: "" } : concern.cells[0].cell.variant;
    const isNamed = concern.cells.length > 1 || !isFailing(concern.state) || concern.summary.includes(concern.cells[0].cell.shape);
    const title = html("div", {}, html("a", { href: findingAddress(concern), class: "strong" }, model), " ", quiet(backend));
    return html("li", {}, stateTag(concern.state), html("div", {}, title, html("div", {}, !isNamed && `${concern.cells[0].cell.shape}: `, concern.summary)));
  };
  return [html("ol", { class: "card findings" }, shown.map(item)), more];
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
    html("div", { class: "muted small" }, metric?.rank && metric.rank > 1 && kind === "serving" ? `${metric.label}, ${shape}` : shape),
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

/** @param {Scope} scope */
async function retiredSection(scope) {
  const retired = scope.cells.filter((cell) => !isCurrent(cell));
  if (retired.length === 0) return [];
  const [isOpen, models] = [setting("retired") !== "", new Set(retired.map((cell) => cell.variant)).size];
  const text = `${isOpen ? "Hide" : "Show"} ${plural(retired.length, "retired cell")} of ${plural(models, "model")}`;
  const toggle = html("p", { class: "more" }, html("a", { id: "retired", href: addressWith({ retired: isOpen ? "" : "shown" }) }, text));
  if (!isOpen) return [toggle];
  const findings = (await Promise.all(scope.suites.filter((suite) => suite.retiredConcerns).map(loadFindings))).flat();
  const open = selectConcerns(findings.filter((finding) => finding.isRetired), scope);
  return [toggle, ...(open.length ? [heading("Open when they last ran"), ...concernList("old", open)] : []), ...modelTables(retired, "Retired")];
}

/** @param {Scope} scope */
async function overviewView(scope) {
  const concerns = selectConcerns(scope.suites.flatMap((suite) => suite.concerns), scope);
  const ofKind = (/** @type {(typeof TROUBLES)[number]} */ { states }) => concerns.filter(({ state }) => states.includes(state));
  const only = TROUBLES.find(({ name }) => name === setting("show"));
  if (setting("show") && !only) notice(`There is no kind of finding “${setting("show")}”. Showing all.`);
  const tiles = TROUBLES.map((trouble) => {
    const [count, href] = [ofKind(trouble).length, addressWith({ show: trouble === only ? "" : trouble.name, findings: "" })];
    const number = html("strong", { class: count ? trouble.tone : "muted" }, String(count));
    return html("a", { id: `tile-${trouble.name}`, class: "card", href, "aria-current": trouble === only && "true" }, number, " ", trouble.label);
  });
  const shownSuites = new Set(scope.cells.map((cell) => cell.suite));
  const late = [...shownSuites].filter(({ due }) => due && due + DAY_MS / 2 < Date.now());
  const listed = only ? ofKind(only) : concerns;
  const missing = scope.cells.filter(({ state }) => state === "missing").length;
  const whenCalm = late.length ? "Nothing was wrong in the last run." : "Nothing needs a person.";
  const allClear = only ? "None." : missing ? `No finding is open, but the last result of ${plural(missing, "cell")} is missing.` : whenCalm;
  return [
    late.length > 0 && html("p", { class: "notice" }, `Overdue: ${late.map(({ name, updated }) => `${name} last ran ${ageLabel(updated)}`).join(", ")}. What follows is as of then.`),
    scope.isWhole && html("div", { class: "tiles" }, tiles),
    heading(only?.label ?? "Needs attention", scope.isWhole ? only && link(addressWith({ show: "" }), "Show all") : "only in the suites that loaded"),
    listed.length ? concernList("findings", listed) : scope.isWhole && html("p", { class: "card muted" }, allClear),
    knownIssueSection(scope),
    modelTables(scope.cells.filter(isCurrent)),
    await retiredSection(scope),
  ];
}
