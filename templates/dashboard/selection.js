"use strict";
// The one selection of cells that every view draws.

/** @type {{name: string, label: string, of: (cell: Cell) => string}[]} */
const FILTERS = [
  { name: "model", label: "Model", of: (cell) => cell.variant.name },
  { name: "backend", label: "Backend", of: (cell) => cell.variant.backend },
  { name: "hardware", label: "Hardware", of: (cell) => cell.hardware },
  { name: "workload", label: "Workload", of: (cell) => cell.workload },
  { name: "concurrency", label: "Concurrency", of: (cell) => String(cell.concurrency ?? "") },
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
 * The concerns that have a selected cell, each with only those cells, worst first.
 * @template {Concern} T
 * @param {T[]} concerns
 * @param {Scope} scope
 * @returns {T[]}
 */
function selectConcerns(concerns, scope) {
  const chosen = [];
  for (const concern of concerns) {
    const cells = concern.cells.filter(({ cell }) => scope.has(cell));
    if (cells.length === concern.cells.length) {
      chosen.push(concern);
    } else if (cells.length > 0) {
      const [{ cell, metric, change }] = cells;
      const size = metric && change !== null ? `: ${metric.label} ${signedPercent(change)}` : "";
      const summary = `${cells.length} of its ${concern.cells.length} cells, such as ${cell.shape}${size}, since ${dateLabel(concern.since)}`;
      const loss = change === null ? 1 : Math.abs(change) / (1 + Math.max(change, 0));
      chosen.push({ ...concern, cells, summary, urgency: [concern.urgency[0], loss * -1e6] });
    }
  }
  return chosen.sort((a, b) => a.urgency[0] - b.urgency[0] || a.urgency[1] - b.urgency[1]);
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
