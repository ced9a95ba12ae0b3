"use strict";
// The view, its filters and its choices all live in the address, so that any of them can be linked to.

/** @typedef {{suites: Suite[], variants: Variant[]}} Scope what the filters let through */

/** @type {{name: string, label: string, of: (variant: Variant) => string[]}[]} */
const FILTERS = [
  { name: "backend", label: "Backend", of: (variant) => [variant.backend] },
  { name: "model", label: "Model", of: (variant) => [variant.name] },
  { name: "workload", label: "Workload", of: (variant) => variant.workloads },
  { name: "concurrency", label: "Concurrency", of: (variant) => variant.concurrencies },
  { name: "hardware", label: "Hardware", of: (variant) => variant.hardware },
];

/** @param {string} name */
function setting(name) {
  return new URLSearchParams(location.hash.slice(1)).get(name) ?? "";
}

/** @param {Record<string, string>} changes an empty value removes its key */
function addressWith(changes) {
  const settings = new URLSearchParams(location.hash.slice(1));
  for (const [name, value] of Object.entries(changes)) {
    if (value) settings.set(name, value);
    else settings.delete(name);
  }
  return `#${settings}`;
}

/**
 * Another view, with the filters kept and this view's own choices dropped.
 * @param {string} view
 * @param {Record<string, string>} [choices]
 */
function viewAddress(view, choices = {}) {
  const filters = FILTERS.map(({ name }) => [name, setting(name)]);
  return `#${new URLSearchParams([["view", view], ...filters, ...Object.entries(choices)].filter(([, value]) => value))}`;
}

/**
 * @param {Variant} variant
 * @param {string} [ignoring] a filter to leave out
 */
function variantPasses(variant, ignoring) {
  return FILTERS.every(({ name, of }) => name === ignoring || !setting(name) || of(variant).includes(setting(name)));
}

/** @param {Cell} cell */
function cellPasses(cell) {
  const own = { workload: cell.workload, concurrency: String(cell.concurrency), hardware: cell.hardware };
  return Object.entries(own).every(([name, value]) => !setting(name) || setting(name) === value);
}

/**
 * The address's value for a choice if it is on offer, and else the first option.
 * @param {string} name
 * @param {[string, string][]} options values and their labels
 * @param {string} [usual]
 */
function chosen(name, options, usual) {
  const values = options.map(([value]) => value);
  return [setting(name), usual].find((value) => value && values.includes(value)) ?? values[0] ?? "";
}

/**
 * @param {string} name
 * @param {string} label
 * @param {[string, string][]} options
 * @param {string} value
 * @param {Record<string, string>} [resets] other keys to change with it
 */
function choice(name, label, options, value, resets = {}) {
  const select = html("select", { id: `choose-${name}` }, options.map(([own, text]) => html("option", { value: own }, text)));
  select.value = value;
  select.addEventListener("change", () => (location.hash = addressWith({ ...resets, [name]: select.value })));
  return html("label", {}, html("span", {}, label), select);
}

/** @type {[string, string][]} */
const RANGES = [["14", "Last 14 days"], ["30", "Last 30 days"], ["90", "Last 90 days"], ["365", "Last year"], ["all", "All"]];

/**
 * The chosen time range. It counts back from the newest data, so that an old history still shows.
 * @param {number} newest
 * @param {string} usual
 */
function timeRange(newest, usual) {
  const days = chosen("days", RANGES, usual);
  const start = days === "all" ? 0 : Math.max(0, newest - Number(days) * DAY_MS);
  const firstMonth = new Date(start).toISOString().slice(0, 7);
  return {
    start,
    control: choice("days", "Time range", RANGES, days),
    /** @param {string[]} months */
    within: (months) => months.filter((month) => month >= firstMonth),
  };
}

/** @param {Variant[]} everything */
function filterBar(everything) {
  const selects = FILTERS.map(({ name, label, of }) => {
    const values = distinctSorted([setting(name), ...everything.filter((variant) => variantPasses(variant, name)).flatMap(of)]);
    const options = values.map((value) => /** @type {[string, string]} */ ([value, value]));
    const control = choice(name, label, [["", "All"], ...options], setting(name));
    control.lastElementChild?.classList.toggle("is-set", setting(name) !== "");
    return control;
  });
  const cleared = addressWith(Object.fromEntries(FILTERS.map(({ name }) => [name, ""])));
  return [...selects, ...(FILTERS.some(({ name }) => setting(name)) ? [html("a", { href: cleared }, "Clear filters")] : [])];
}
