"use strict";
// A sortable table, and the same rows as CSV.

/**
 * @template T
 * @typedef {{title: string, value: (row: T) => string | number | null | undefined, show?: (row: T) => Child | Child[],
 *   style?: string}} Column `style` is "number", "name" or "text"
 */

/**
 * Its order and its length are in the address, under keys that are made from `label`.
 * @template T
 * @param {string} label
 * @param {Column<T>[]} columns
 * @param {T[]} rows
 * @param {{atFirst?: number, isWide?: boolean, csvName?: string}} [how] a wide table scrolls by itself
 */
function table(label, columns, rows, { atFirst = 50, isWide = false, csvName } = {}) {
  const name = label.toLowerCase().replaceAll(" ", "-");
  const asked = setting(`sort-${name}`);
  const direction = asked.startsWith("-") ? -1 : 1;
  const sorted = columns.find(({ title }) => title === asked.replace(/^[-+]/, ""));
  const ordered = sorted ? [...rows].sort((a, b) => compareFields(sorted.value(a), sorted.value(b), direction)) : rows;
  const headers = columns.map((column, index) => {
    const isAscending = column === sorted && direction > 0;
    const sort = button(column.title, () => go({ [`sort-${name}`]: `${isAscending ? "-" : "+"}${column.title}` }));
    fill(sort, { id: `sort-${name}-${index}` }, [column === sorted && html("span", { "aria-hidden": "true" }, isAscending ? " ↑" : " ↓")]);
    return html("th", { scope: "col", class: column.style, "aria-sort": column === sorted && (isAscending ? "ascending" : "descending") }, sort);
  });
  const cell = (/** @type {Column<T>} */ column, /** @type {T} */ row) => {
    const value = column.value(row);
    const content = column.show ? column.show(row) : typeof value === "number" ? figure(value) : value;
    return html("td", { class: column.style, "data-title": column.title }, content);
  };
  const { shown, more } = firstOf(`rows-${name}`, ordered, atFirst);
  const body = html("tbody", {}, shown.map((row) => html("tr", {}, columns.map((column) => cell(column, row)))));
  const grid = html("table", { "aria-label": label }, html("thead", {}, html("tr", {}, headers)), body);
  const frame = isWide ? { class: "card table wide", role: "region", "aria-label": `${label}, scrolling`, tabindex: 0 } : { class: "card table" };
  const save = csvName && html("p", { class: "more" }, button("Download CSV", () => download(csvName, toCsv(columns, ordered))));
  const sorter = !isWide && rows.length > 1 && sortMenu(name, label, columns.filter((column) => rows.some((row) => column.value(row))));
  return html("div", { id: `table-${name}` }, sorter, html("div", frame, grid), more, save);
}

/**
 * Stands in for the headers where a narrow screen hides them.
 * @param {string} name
 * @param {string} label
 * @param {{title: string}[]} columns
 */
function sortMenu(name, label, columns) {
  /** @type {Offer[]} */
  const offers = [["", "As listed"]];
  for (const { title } of columns) offers.push([`+${title}`, `${title} ↑`], [`-${title}`, `${title} ↓`]);
  const asked = offers.find(([value]) => value === setting(`sort-${name}`))?.[0] ?? "";
  return html("div", { class: "controls sorter" }, choice(`sort-${name}`, `Sort: ${label}`, offers, { asked }).control);
}

/**
 * Empty fields go last in either direction.
 * @param {string | number | null | undefined} a
 * @param {string | number | null | undefined} b
 * @param {number} direction
 */
function compareFields(a, b, direction) {
  if (a === null || a === undefined || b === null || b === undefined) return Number((a ?? null) === null) - Number((b ?? null) === null);
  return direction * (typeof a === "number" && typeof b === "number" ? a - b : naturalOrder(String(a), String(b)));
}

/**
 * @template T
 * @param {Column<T>[]} columns
 * @param {T[]} rows
 */
function toCsv(columns, rows) {
  const field = (/** @type {string | number | null | undefined} */ value) => {
    if (typeof value !== "string") return value ?? "";
    // A spreadsheet would run text that starts like a formula.
    const text = /^(\s*[=+\-@]|[\t\r])/.test(value) ? `'${value}` : value;
    return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  };
  const lines = [columns.map((column) => column.title), ...rows.map((row) => columns.map((column) => column.value(row)))];
  return lines.map((line) => `${line.map(field).join(",")}\r\n`).join("");
}

/**
 * @param {string} name
 * @param {string} csv
 */
function download(name, csv) {
  const url = URL.createObjectURL(new Blob([csv], { type: "text/csv" }));
  html("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 10000);
}

/**
 * The columns that say which cell a row is.
 * @template T
 * @param {(row: T) => Cell} cellOf
 * @param {(row: T) => Changes} [choicesOf] for the link to its chart
 * @returns {Column<T>[]}
 */
function cellColumns(cellOf, choicesOf = () => ({})) {
  const variantOf = (/** @type {T} */ row) => cellOf(row).variant;
  return [
    { title: "Model", style: "name", value: (row) => variantOf(row).name, show: (row) => link(trendsAddress(variantOf(row), choicesOf(row)), variantOf(row).name) },
    { title: "Backend", value: (row) => variantOf(row).backend },
    { title: "Workload", value: (row) => cellOf(row).shape },
  ];
}
