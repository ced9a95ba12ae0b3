"use strict";
// Sets the theme before anything is painted, so that a dark page never flashes light.

/** @param {(storage: Storage) => string | null | void} use storage can be forbidden, and then a choice lasts for the visit */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function setUpThemeButton() {
  const root = document.documentElement;
  const other = () => (root.dataset.theme === "dark" ? "light" : "dark");
  const label = () => {
    byId("theme").textContent = capitalized(other());
    byId("theme").setAttribute("aria-label", `Switch to the ${other()} theme`);
  };
  byId("theme").onclick = () => {
    const theme = other();
    root.dataset.theme = theme;
    withStorage((storage) => storage.setItem("benchgrid-theme", theme));
    label();
  };
  label();
}

document.documentElement.dataset.theme =
  withStorage((storage) => storage.getItem("benchgrid-theme")) || (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
