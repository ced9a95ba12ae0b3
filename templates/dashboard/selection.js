"use strict";
// The one selection of cells that every view draws.

/** @type {{name: string, label: string, of: (cell: Cell) => string}[]} */
const FILTERS = [
  { name: "model", label: "Model", of: (cell) => cell.variant.name },
  { name: "backend", label: "Backend", of: (cell) => cell.variant.backend },
  { name: "hardware", label: "Hardware", of: (cell) => cell.hardware },
  { name: "workload", label: "Workload", of: (cell) => cell.workload },
  { name: "concurrency", label: "Concurrency", of: (cell) => (cell.isSearched ? "auto" : String(cell.concurrency ?? "")) },
];

/** @param {string} [ignoring] a filter to leave out */
function filterTest(ignoring) {
  const inUse = FILTERS.map((filter) => ({ ...filter, values: new Set(settings(filter.name)) }));
  return (/** @type {Cell} */ cell) => inUse.every(({ name, of, values }) => name === ignoring || values.size === 0 || values.has(of(cell)));
}

/**
 * @param {Suite[]} suites
 * @param {boolean} isWhole
 * @returns {Scope}
 */
function select(suites, isWhole) {
  const has = filterTest();
  return { suites, isWhole, has, cells: suites.flatMap((suite) => suite.cells).filter(has) };
}

/** @param {Cell} cell */
function isCurrent(cell) {
  return cell.state !== "retired";
}

/** @param {string} state */
function isFailing(state) {
  return state === "failed" || state === "missing" || state === "partial";
}

/** @param {Cell} cell lower is worse */
function stateRank(cell) {
  return cell.suite.states.indexOf(cell.state);
}

/**
 * The worst state among some cells, with how many of them are in it.
 * @param {Cell[]} cells
 */
function worstTag(cells) {
  const { state } = best(cells, (cell) => -stateRank(cell)) ?? cells[0];
  const count = cells.filter((cell) => cell.state === state).length;
  const isPartly = count < cells.length && state !== "ok";
  return stateTag(state, isPartly ? `${count} of ${cells.length} ${stateWord(state)}` : undefined);
}

/**
 * The concerns that have a selected cell, worst first. Each stays whole, since its commands act on all of its cells.
 * @template {Concern} T
 * @param {T[]} concerns
 * @param {Scope} scope
 * @returns {T[]}
 */
function selectConcerns(concerns, scope) {
  const chosen = concerns.filter((concern) => concern.cells.some(({ cell }) => scope.has(cell)));
  return chosen.sort((a, b) => a.urgency[0] - b.urgency[0] || a.urgency[1] - b.urgency[1]);
}

/**
 * The known issue of a finding's model, be it for this trouble or not.
 * @param {Concern} concern
 */
function knownIssueOf({ suite, cells, machine }) {
  return machine ? undefined : suite.knownIssues.find((known) => known.cells.includes(cells[0].cell));
}

/**
 * A link that shows retired cells, or hides them again.
 * @param {Cell[]} retired
 */
function retiredToggle(retired) {
  const models = new Set(retired.map((cell) => cell.variant)).size;
  const text = `${setting("retired") ? "Hide" : "Show"} ${plural(retired.length, "retired cell")} of ${plural(models, "model")}`;
  const href = addressWith({ retired: setting("retired") ? "" : "shown" });
  return retired.length > 0 && html("p", { class: "more", "data-key": "retired" }, html("a", { id: "retired", href }, text));
}

/** @param {Variant} variant */
function fullName({ name, backend }) {
  return backend ? `${name} · ${backend}` : name;
}

/**
 * @param {Variant} variant
 * @param {Changes} [choices]
 */
function trendsAddress(variant, choices = {}) {
  return viewAddress("trends", { suite: variant.suite.folder, variant: variant.key, ...choices });
}

/** @param {Concern} concern */
function findingAddress(concern) {
  return viewAddress("finding", { suite: concern.suite.folder, finding: concern.id });
}
