"use strict";
// Starts the page, and draws the view that the address names.

const CHARTS = ["history", "chart", "tip", "plot"];

/**
 * A view's scripts are loaded when it is first shown. One with no label has no tab.
 * @type {{name: string, label?: string, scripts: string[], draw: (scope: Scope) => Promise<(Child | Child[])[]>}[]}
 */
const VIEWS = [
  { name: "overview", label: "Overview", scripts: [], draw: (scope) => overviewView(scope) },
  { name: "finding", scripts: [...CHARTS, "finding"], draw: (scope) => findingView(scope) },
  { name: "trends", label: "Trends", scripts: [...CHARTS, "trends"], draw: (scope) => trendsView(scope) },
  { name: "tradeoff", label: "Trade-off", scripts: [...CHARTS, "weights", "ranking", "tradeoff"], draw: (scope) => tradeoffView(scope) },
  { name: "fleet", label: "Fleet", scripts: ["history", "weights", "fleet"], draw: (scope) => fleetView(scope) },
  { name: "compare", label: "Compare", scripts: ["history", "compare"], draw: (scope) => compareView(scope) },
  { name: "accuracy", label: "Accuracy", scripts: [...CHARTS, "accuracy"], draw: (scope) => accuracyView(scope) },
  { name: "runs", label: "Runs", scripts: ["history", "runs"], draw: (scope) => runsView(scope) },
];

/** @param {Suite[]} suites */
function showMasthead(suites) {
  const newestFirst = [...suites].sort((a, b) => b.updated - a.updated);
  byId("title").textContent = newestFirst.find((suite) => suite.title)?.title ?? "Benchmarks";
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

/** @param {(typeof VIEWS)[number]} view */
function drawTabs(view) {
  const here = view.label ? view.name : "overview";
  const tabs = VIEWS.filter(({ label }) => label).map(({ name, label }) =>
    html("a", { id: `view-${name}`, href: viewAddress(name), "aria-current": name === here && "page" }, label));
  patchChildren(byId("views"), tabs);
}

/** @param {{suites: Suite[], problems: string[]}} site */
async function drawView({ suites, problems }) {
  const main = byId("main");
  const own = beginDrawing();
  const view = VIEWS.find(({ name }) => name === setting("view")) ?? VIEWS[0];
  if (setting("view") && setting("view") !== view.name) notice(`There is no view “${setting("view")}”. Showing the overview.`);
  if (main.dataset.drawn !== own.address) {
    main.setAttribute("aria-busy", "true");
    byId("loading").textContent = "Loading…";
  }
  const content = await contentOf(view, select(suites, problems.length === 0));
  await pointerIsUp;
  if (drawing !== own) return;

  const said = [...own.notices].map((text) => html("p", { class: "notice", role: "note" }, text));
  const drawn = html("div", {}, problems.map(errorNote), said, ...content);
  drawTabs(view);
  keepingPlace([view.name, ...["cell", "finding", "run"].map(setting)].join(" "), () => {
    if (main.dataset.view !== view.name) main.replaceChildren();
    patchChildren(main, [...drawn.childNodes]);
  });
  // `data-address` says that all of the view is there.
  fill(main, { "aria-busy": "false", "data-view": view.name, "data-address": own.isWaiting ? "waiting" : own.address }, []);
  byId("loading").textContent = "";
  const subject = main.querySelector("[data-names-tab]")?.getAttribute("data-names-tab");
  document.title = [subject, view.label ?? "Finding", byId("title").textContent].filter(Boolean).join(" · ");
}

setUpThemeButton();
setUpPlace();
addEventListener("click", followLink);
loadSite()
  .catch((error) => ({ suites: /** @type {Suite[]} */ ([]), problems: [error.message] }))
  .then((site) => {
    showMasthead(site.suites);
    setUpFilters(site.suites.flatMap((suite) => suite.cells));
    addEventListener("hashchange", () => {
      forgetFailedLoads();
      void drawView(site);
    });
    addEventListener("lateload", () => void drawView(site));
    return drawView(site);
  });
