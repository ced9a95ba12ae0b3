"use strict";
// A sortable table, and the same rows as CSV.

/**
 * @template T
 * @typedef {{title: string, value: (row: T) => string | number | null | undefined, show?: (row: T) => Child | Child[],
 *   style?: string}} Column `style` is "number", "name", "wrapping" or "wide-only"
 */

const ROWS_AT_A_TIME = 100;

/**
 * @template T
 * @param {string} label
 * @param {Column<T>[]} columns
 * @param {T[]} rows
 * @param {number} [atFirst] how many rows to show until more are asked for
 */
function table(label, columns, rows, atFirst = ROWS_AT_A_TIME) {
  const body = html("tbody");
  let [shown, ordered] = [atFirst, rows];
  const more = button("", () => {
    shown += 5 * ROWS_AT_A_TIME;
    draw();
  });
  const draw = () => {
    const field = (/** @type {Column<T>} */ column, /** @type {T} */ row) => {
      const value = column.value(row);
      return html("td", { class: column.style }, column.show ? column.show(row) : typeof value === "number" ? figure(value) : value);
    };
    body.replaceChildren(...ordered.slice(0, shown).map((row) => html("tr", {}, columns.map((column) => field(column, row)))));
    more.textContent = `Show more (${figure(rows.length - shown)} left)`;
    more.hidden = shown >= rows.length;
  };
  const headers = columns.map((column) => {
    const header = html("th", { scope: "col", class: column.style });
    const sign = html("span", { "aria-hidden": "true" });
    const sort = button(column.title, () => {
      const direction = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      for (const other of headers) {
        other.removeAttribute("aria-sort");
        other.querySelector("span")?.replaceChildren();
      }
      header.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
      sign.textContent = direction > 0 ? " ↑" : " ↓";
      ordered = [...rows].sort((a, b) => compareFields(column.value(a), column.value(b), direction));
      draw();
    });
    sort.append(sign);
    return fill(header, {}, [sort]);
  });
  draw();
  return scrollingTable(label, html("table", {}, html("thead", {}, html("tr", {}, headers)), body), more);
}

/**
 * @param {string} label
 * @param {...Child} content
 */
function scrollingTable(label, ...content) {
  return html("div", { class: "card table", role: "region", "aria-label": label, tabindex: 0 }, content);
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
 * A variant's name with its colour, linked to its trends.
 * @param {Variant} variant
 * @param {Record<string, string>} [choices]
 */
function variantLink(variant, choices = {}) {
  const swatch = html("span", { ...seriesColour(variant.hue), "aria-hidden": "true" }, html("span", { class: "swatch" }));
  return [swatch, html("a", { href: viewAddress("trends", { variant: variant.key, suite: variant.suite.folder, ...choices }) }, variant.name)];
}
