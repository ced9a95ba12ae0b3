"use strict";
// Starts the page, and draws the view that the address names.

const CHARTS = ["history", "chart", "plot"];

/**
 * A view's scripts are loaded when it is first shown. One with no label has no tab.
 * @type {{name: string, label?: string, scripts: string[], draw: (scope: Scope) => Promise<(Child | Child[])[]>}[]}
 */
const VIEWS = [
  { name: "overview", label: "Overview", scripts: [], draw: (scope) => overviewView(scope) },
  { name: "finding", scripts: [...CHARTS, "finding"], draw: (scope) => findingView(scope) },
  { name: "trends", label: "Trends", scripts: [...CHARTS, "trends"], draw: (scope) => trendsView(scope) },
  { name: "tradeoff", label: "Trade-off", scripts: [...CHARTS, "tradeoff"], draw: (scope) => tradeoffView(scope) },
  { name: "fleet", label: "Fleet", scripts: ["history", "fleet"], draw: (scope) => fleetView(scope) },
  { name: "compare", label: "Compare", scripts: ["history", "compare"], draw: (scope) => compareView(scope) },
  { name: "accuracy", label: "Accuracy", scripts: [...CHARTS, "accuracy"], draw: (scope) => accuracyView(scope) },
  { name: "runs", label: "Runs", scripts: ["history", "runs"], draw: (scope) => runsView(scope) },
];

function setUpTheme() {
  /** @param {string} theme */
  const apply = (theme) => {
    document.documentElement.dataset.theme = theme;
    byId("theme").textContent = theme === "dark" ? "Light" : "Dark";
    byId("theme").setAttribute("aria-label", `Switch to the ${theme === "dark" ? "light" : "dark"} theme`);
  };
  /** @param {(storage: Storage) => string | null | void} use storage can be forbidden, and then the choice lasts for the visit */
  const withStorage = (use) => {
    try {
      return use(localStorage);
    } catch {
      return null;
    }
  };
  apply(withStorage((storage) => storage.getItem("benchgrid-theme")) || (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light"));
  byId("theme").addEventListener("click", () => {
    const theme = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
    withStorage((storage) => storage.setItem("benchgrid-theme", theme));
    apply(theme);
  });
}

/** @param {Suite[]} suites */
function showMasthead(suites) {
  const newestFirst = [...suites].sort((a, b) => b.updated - a.updated);
  document.title = byId("title").textContent = newestFirst.find((suite) => suite.title)?.title ?? "Benchmarks";
  const logo = newestFirst.find((suite) => suite.logo)?.logo;
  if (logo) byId("logo").append(html("img", { src: logo, alt: "" }));
  if (suites.length === 0) return;
  const { updated } = newestFirst[0];
  byId("updated").textContent = `Last run ${timeLabel(updated)} UTC, ${ageLabel(updated)}`;
  const feeds = suites.map(({ name, folder }) => ({ name, href: `view/feeds/${folder}.xml` }));
  fill(byId("feeds"), {}, ["Subscribe to findings:", feeds.map(({ name, href }) => link(href, name))]);
  document.head.append(...feeds.map(({ name, href }) => html("link", { rel: "alternate", type: "application/atom+xml", title: name, href })));
}

/**
 * @param {(typeof VIEWS)[number]} view
 * @param {Scope} scope
 */
async function contentOf(view, scope) {
  if (scope.cells.length === 0 && view.name !== "finding") {
    return [scope.isWhole && emptyNote(scope.suites.length ? "No cell matches the filters." : "No run has been published yet.")];
  }
  try {
    await Promise.all(view.scripts.map((name) => load(`page/${name}.js`)));
    return await view.draw(scope);
  } catch (error) {
    return [errorNote(error instanceof Error ? error.message : String(error))];
  }
}

let latestDrawing = 0;

/** @param {{suites: Suite[], problems: string[]}} site */
async function drawView({ suites, problems }) {
  const [drawing, main, savedScroll] = [++latestDrawing, byId("main"), history.state?.scroll];
  Object.assign(notices, { address: location.hash, texts: new Set() });
  const view = VIEWS.find(({ name }) => name === setting("view")) ?? VIEWS[0];
  if (setting("view") && setting("view") !== view.name) notice(`There is no view “${setting("view")}”. Showing the overview.`);
  main.setAttribute("aria-busy", "true");
  byId("loading").textContent = "Loading…";
  const content = await contentOf(view, select(suites, problems.length === 0));
  if (drawing !== latestDrawing) return;

  const focused = document.activeElement?.id;
  const tabs = VIEWS.filter(({ label }) => label);
  const isHere = (/** @type {string} */ name) => name === (view.label ? view.name : "overview");
  byId("views").replaceChildren(...tabs.map(({ name, label }) => html("a", { id: `view-${name}`, href: viewAddress(name), "aria-current": isHere(name) && "page" }, label)));
  const place = [view.name, ...["cell", "finding", "run"].map(setting)].join(" ");
  const scroll = savedScroll ?? (main.dataset.place === place ? scrollY : 0);
  const said = [...notices.texts].map((text) => html("p", { class: "notice", role: "note" }, text));
  main.replaceChildren();
  fill(main, { "aria-busy": "false", "data-view": view.name, "data-place": place, "data-address": location.hash }, [problems.map(errorNote), said, ...content]);
  byId("loading").textContent = "";
  scrollTo(0, scroll);
  saveScroll();
  // Controls are made anew, and a keyboard user must not lose their place.
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

function saveScroll() {
  if (byId("main").dataset.address === location.hash && history.state?.scroll !== scrollY) history.replaceState({ scroll: scrollY }, "");
}

setUpTheme();
// The browser would restore the position before the view is there to scroll.
history.scrollRestoration = "manual";
for (const kind of ["scrollend", "click", "change"]) addEventListener(kind, saveScroll, { capture: true });
loadSite()
  .catch((error) => ({ suites: /** @type {Suite[]} */ ([]), problems: [error.message] }))
  .then((site) => {
    showMasthead(site.suites);
    setUpFilters(site.suites.flatMap((suite) => suite.cells));
    addEventListener("hashchange", () => void drawView(site));
    return drawView(site);
  });
