"use strict";
// The filter bar. It is made once and then kept in step with the address, so that it never changes under a typing hand.

const MOST_OFFERED = 200;

/**
 * @param {(typeof FILTERS)[number]} filter
 * @param {Cell[]} cells
 */
function filterMenu({ name, label, of }, cells) {
  const values = distinctSorted(cells.map(of));
  const current = html("span", { class: "value" });
  const summary = html("summary", { id: `filter-${name}` }, quiet(label), current);
  const search = html("input", { type: "search", placeholder: "Search", "aria-label": `Search: ${label}` });
  const list = html("div", { class: "offers", role: "group", "aria-label": label });
  const menu = html("details", { class: "filter" }, summary, html("div", { class: "panel" }, search, list));
  /** The exact name comes first, and what the other filters rule out comes last. */
  const matching = () => {
    const typed = search.value.trim().toLowerCase();
    const present = new Set(cells.filter(filterTest(name)).map(of));
    const found = distinctSorted([...settings(name), ...values]).filter((value) => typed.split(/\s+/).every((word) => value.toLowerCase().includes(word)));
    const order = (/** @type {string} */ value) => (value.toLowerCase() === typed ? 0 : present.has(value) ? 1 : 2);
    return { found: found.sort((a, b) => order(a) - order(b)), present };
  };
  const toggle = (/** @type {string} */ value) => {
    const chosen = settings(name);
    go({ [name]: chosen.includes(value) ? chosen.filter((other) => other !== value) : [...chosen, value] });
  };
  const fillList = () => {
    const { found, present } = matching();
    const chosen = new Set(settings(name));
    const offered = found.filter((value, index) => index < MOST_OFFERED || chosen.has(value)).map((value) => {
      const box = html("input", { type: "checkbox", value, checked: chosen.has(value) && "" });
      box.addEventListener("change", () => toggle(value));
      return html("label", { class: present.has(value) ? null : "muted" }, box, value);
    });
    const rest = found.length - offered.length;
    list.replaceChildren(...offered, quiet(found.length === 0 ? "Nothing matches." : rest > 0 && `Search for the other ${figure(rest)}.`));
  };
  search.addEventListener("input", fillList);
  search.addEventListener("keydown", (event) => void (event.key === "Enter" && matching().found.slice(0, 1).forEach(toggle)));
  menu.addEventListener("toggle", () => {
    if (!menu.open) return;
    search.value = "";
    fillList();
    search.focus();
  });
  menu.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    menu.open = false;
    summary.focus();
  });
  for (const kind of ["pointerdown", "focusin"]) {
    document.addEventListener(kind, (event) => void (event.composedPath().includes(menu) || (menu.open = false)));
  }
  const update = () => {
    const chosen = settings(name);
    current.textContent = chosen.length > 1 ? `${chosen.length} chosen` : (chosen[0] ?? "All");
    summary.title = chosen.join(", ");
    menu.classList.toggle("is-set", chosen.length > 0);
    menu.hidden = values.length === 0 && chosen.length === 0;
    for (const box of list.querySelectorAll("input")) box.checked = chosen.includes(box.value);
  };
  return { menu, update };
}

/** @param {Cell[]} cells */
function setUpFilters(cells) {
  const menus = FILTERS.map((filter) => filterMenu(filter, cells));
  const clear = link("#", "Clear filters");
  clear.onclick = (event) => {
    event.preventDefault();
    goTo(clear.getAttribute("href") ?? "");
  };
  byId("filters").replaceChildren(...menus.map(({ menu }) => menu), clear);
  const update = () => {
    for (const menu of menus) menu.update();
    clear.href = addressWith(Object.fromEntries(FILTERS.map(({ name }) => [name, ""])));
    clear.hidden = FILTERS.every(({ name }) => !setting(name));
  };
  addEventListener("hashchange", update);
  update();
}
