"use strict";
// Starts the page, and draws the view that the address names.

/** @type {{name: string, label: string, more?: string, draw: (scope: Scope) => Promise<Child[]>}[]} */
const VIEWS = [
  { name: "overview", label: "Overview", draw: overviewView },
  { name: "trends", label: "Trends", draw: trendsView },
  { name: "tradeoff", label: "Trade-off", draw: tradeoffView },
  { name: "compare", label: "Compare", draw: compareView },
  { name: "accuracy", label: "Accuracy", draw: accuracyView },
  { name: "runs", label: "Runs", more: " and data", draw: runsView },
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
  if (suites.length) byId("updated").textContent = `Last run ${timeLabel(newestFirst[0].updated)} UTC`;
}

let latestDrawing = 0;

/** @param {{suites: Suite[], problems: string[]}} site */
async function drawView({ suites, problems }) {
  const drawing = ++latestDrawing;
  const view = VIEWS.find(({ name }) => name === setting("view")) ?? VIEWS[0];
  const everything = suites.flatMap((suite) => suite.variants);
  const variants = everything.filter((variant) => variantPasses(variant));
  byId("main").setAttribute("aria-busy", "true");
  const nothing = everything.length ? "No model matches the filters." : "No run has been published yet.";
  const content = variants.length ? await view.draw({ suites, variants }).catch((error) => [errorNote(error.message)]) : [emptyNote(nothing)];
  if (drawing !== latestDrawing) return;

  const focused = document.activeElement?.id;
  const tab = (/** @type {typeof view} */ other) =>
    html("a", { id: `view-${other.name}`, href: viewAddress(other.name), "aria-current": other === view && "page" },
      other.label, html("span", { class: "wide-only" }, other.more));
  byId("views").replaceChildren(...VIEWS.map(tab));
  byId("filters").replaceChildren(...filterBar(everything));
  const inUse = FILTERS.filter(({ name }) => setting(name)).length;
  byId("show-filters").textContent = inUse ? `Filters (${inUse})` : "Filters";
  const main = byId("main");
  const place = `${view.name} ${setting("cell")}`;
  if (main.dataset.place !== place) scrollTo(0, 0);
  main.replaceChildren();
  fill(main, { "aria-busy": "false", "data-view": view.name, "data-place": place, "data-address": location.hash }, [problems.map(errorNote), content]);
  // Controls are made anew, and a keyboard user must not lose their place.
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

setUpTheme();
// On a phone the filters would fill the first screen, so there they open on request.
byId("show-filters").addEventListener("click", () => byId("show-filters").setAttribute("aria-expanded", String(byId("filters").classList.toggle("open"))));
loadSuites()
  .catch((error) => ({ suites: [], problems: [error.message] }))
  .then((site) => {
    showMasthead(site.suites);
    addEventListener("hashchange", () => void drawView(site));
    return drawView(site);
  });
