// What the dashboard's tests share: the sites, each built when it is first visited, and ways to read and use a page.
import fs from "node:fs";
import os from "node:os";
import { after, before } from "node:test";
import { drawn, openBrowser } from "./browser.mjs";
import { benchgrid, mixedSite, smallSite, sweepSite } from "./sites.mjs";

export const scratch = fs.mkdtempSync(`${os.tmpdir()}/benchgrid-browser-`);
export const PHONE = { colorScheme: "dark", viewport: { width: 375, height: 700 }, hasTouch: true };
export let browser;

before(async () => {
  browser = await openBrowser(scratch);
});

after(async () => {
  await browser?.close();
  fs.rmSync(scratch, { recursive: true, force: true });
});

const BUILDERS = { small: smallSite, mixed: mixedSite, sweep: sweepSite, demo: (folder) => benchgrid(folder, "demo", "--out=.") };

/** The folder that holds a site, and the commands' other files. */
export function folderOf(name) {
  if (!fs.existsSync(`${scratch}/${name}`)) BUILDERS[name](`${scratch}/${name}`);
  return `${scratch}/${name}`;
}

const visitor = (name) => (address, use, options) => {
  folderOf(name);
  return browser.visit(`${browser.served(name)}#${address}`, use, options);
};
export const small = visitor("small");
export const mixed = visitor("mixed");
export const sweep = visitor("sweep");
export const demo = visitor("demo");

export const rows = (page, label) => page.locator(`table[aria-label="${label}"] tbody tr`).allInnerTexts();
export const findings = (page) => page.locator(".findings li").allInnerTexts();
export const text = (page) => page.innerText("main");
export const shown = (value) => value.toLocaleString("en-US", value >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 });

/** A table's rows, each by its columns' titles. */
export const records = (page, label) => page.locator(`table[aria-label="${label}"] tbody tr`).evaluateAll((all) =>
  all.map((row) => Object.fromEntries([...row.cells].map((cell) => [cell.dataset.title, cell.innerText.trim()]))));

export async function click(page, target) {
  await (typeof target === "string" ? page.locator(target) : target).first().click();
  await drawn(page);
}

export async function open(page, address) {
  await page.evaluate((hash) => (location.hash = hash), address);
  await drawn(page);
}

export async function choose(page, name, option) {
  await page.selectOption(`#choose-${name}`, option);
  await drawn(page);
}

/** The tip of a chart's last point, or of one so many before it. */
export async function tipOf(card, stepsBack = 0) {
  for (const key of ["Escape", "End", ...Array(stepsBack).fill("ArrowLeft")]) await card.locator(".chart > svg").first().press(key);
  await card.locator(".tip", { hasText: "Run " }).first().waitFor();
  return card.locator(".tip").first().innerText();
}

export const focused = (page) => page.evaluate(() => document.activeElement.id || document.activeElement.textContent);
export const isOnScreen = (locator) => locator.evaluate((element) => {
  const { top, bottom } = element.getBoundingClientRect();
  return top >= -1 && bottom <= innerHeight + 1;
});
