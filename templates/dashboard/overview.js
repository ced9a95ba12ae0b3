"use strict";
// Did anything get slower, and since when? Open findings first, then every model.

const STATE_ORDER = ["regressed", "failing", "suspect", "incomparable", "improved", "ok", "new", "retired"];
const FINDINGS_SHOWN = 6;

/** @param {{finding: Finding, variant: Variant}} item */
function findingItem({ finding, variant }) {
  const { lastGood, firstBad } = finding;
  const mark = (/** @type {Mark} */ { commit, run, time }) =>
    html("span", { class: "unbroken" }, html("code", {}, shortCommit(commit) || `run ${run}`), ` (${dateLabel(time)})`);
  const changes = finding.changes.map((change) => ` · ${change}`);
  return html(
    "li",
    {},
    stateTag(finding.label),
    html(
      "div",
      {},
      html("strong", {}, variant.name), " ", html("span", { class: "muted" }, variant.backend),
      html("div", {}, finding.summary),
      html("div", { class: "muted small" }, lastGood && ["Last good ", mark(lastGood), " · "], "first bad ", mark(firstBad), changes,
        isStale(variant) && ` · last ran ${ageLabel(variant.ran)}`),
    ),
    html("span", { class: "links" }, html("a", { href: `${finding.link}&suite=${variant.suite.folder}` }, "Chart"),
      finding.compareUrl && outsideLink("Commits", finding.compareUrl)),
  );
}

/** @param {Scope} scope */
function findingsSection({ suites, variants }) {
  const items = suites.flatMap((suite) =>
    suite.findings.flatMap((finding) => variants.filter((variant) => variant.suite === suite && variant.key === finding.variant).map((variant) => ({ finding, variant }))),
  );
  const rank = (/** @type {typeof items[0]} */ { finding, variant }) => Number(isStale(variant)) * 10 + STATE_ORDER.indexOf(finding.label);
  items.sort((a, b) => rank(a) - rank(b) || b.finding.firstBad.time - a.finding.firstBad.time);
  const list = (/** @type {typeof items} */ some) => html("ul", { class: "card findings" }, some.map(findingItem));
  const rest = items.slice(FINDINGS_SHOWN);
  return [
    heading("Open findings", items.length ? String(items.length) : ""),
    items.length ? list(items.slice(0, FINDINGS_SHOWN)) : html("div", { class: "card" }, "No model is regressed, failing or suspect."),
    rest.length > 0 && html("details", {}, html("summary", {}, `${rest.length} more`), list(rest)),
  ];
}

/**
 * @param {string} title
 * @param {Variant[]} variants
 */
function modelsTable(title, variants) {
  if (variants.length === 0) return [];
  const headline = (/** @type {Variant} */ { headline, suite }) => {
    if (!headline) return [];
    const metric = metricOf([suite], headline.metric);
    const what = [headline.metric === "value" ? "" : metric.label, headline.shape].filter(Boolean).join(", ");
    return [amount(headline.value, headline.unit ?? metric.unit), html("div", { class: "muted small wide-only" }, what)];
  };
  /** @type {Column<Variant>[]} */
  const columns = [
    { title: "Model", style: "name", value: (v) => v.name, show: (v) => [...variantLink(v), html("div", { class: "muted small" }, v.backend)] },
    {
      title: "State",
      value: (v) => STATE_ORDER.indexOf(v.state),
      show: (v) => [
        v.state !== "failing" && stateTag(v.state),
        v.failing > 0 && stateTag("failing", `${v.failing} of ${v.cells} failing`),
        isStale(v) && stateTag("stale"),
      ],
    },
    { title: "Headline", style: "number", value: (v) => v.headline?.value, show: headline },
    { title: "Recent results", style: "wide-only", value: (v) => v.headline?.sparkline.length, show: (v) => v.headline && sparkline(v.headline.sparkline, v.hue) },
    { title: "Last result", style: "number wide-only", value: (v) => v.measured, show: (v) => ageLabel(v.measured) },
  ];
  const rank = (/** @type {Variant} */ variant) => Number(isStale(variant)) * 10 + Math.min(STATE_ORDER.indexOf(variant.state), 3);
  const rows = [...variants].sort((a, b) => rank(a) - rank(b) || (isStale(a) ? b.ran - a.ran : 0) || naturalOrder(a.name, b.name));
  return [heading(title, String(rows.length)), fill(table(title, columns, rows), { id: `models-${variants[0].kinds[0]}` }, [])];
}

/**
 * @param {Scope} scope
 * @returns {Promise<Child[]>}
 */
async function overviewView(scope) {
  const { variants } = scope;
  /** @type {(state: string, label: string, count: number) => HTMLElement} */
  const tile = (state, label, count) =>
    html("div", { class: "card" }, html("strong", { class: count > 0 && (STATE_SIGNS[state][1] || "muted") }, String(count)), html("span", { class: "muted" }, label));
  const counted = (/** @type {(variant: Variant) => boolean} */ test) => variants.filter(test).length;
  const ofKind = (/** @type {string} */ kind) => variants.filter((variant) => variant.kinds[0] === kind);
  return [
    html(
      "div",
      { class: "tiles", role: "group", "aria-label": `Of ${plural(variants.length, "model")}` },
      tile("regressed", "Regressed", counted((variant) => variant.state === "regressed")),
      tile("suspect", "Suspect", counted((variant) => variant.state === "suspect")),
      tile("failing", "Failing", counted((variant) => variant.failing > 0)),
      tile("stale", "Stale", counted(isStale)),
    ),
    ...findingsSection(scope),
    ...modelsTable("Serving", ofKind("serving")),
    ...modelsTable("Accuracy", ofKind("evaluation")),
    ...modelsTable("Other series", ofKind("external")),
  ];
}
