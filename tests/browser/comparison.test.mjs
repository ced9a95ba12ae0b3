// Opens the page of `diff` as its reader does: one file, forwarded, with no network.
// With REAL_HISTORY set to a data.js, it also compares the two largest runs of that.
import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import { after, before, test } from "node:test";
import axe from "axe-core";
import { launch } from "./browser.mjs";
import { MARKUP, benchgrid, smallSite } from "./sites.mjs";

const scratch = fs.mkdtempSync(`${os.tmpdir()}/benchgrid-comparison-`);
const SCREENS = [{ colorScheme: "light" }, { colorScheme: "dark", viewport: { width: 375, height: 700 } }];
let browser;

before(async () => {
  browser = await launch();
});

after(async () => {
  await browser?.close();
  fs.rmSync(scratch, { recursive: true, force: true });
});

/** Checks the page against comparison.json on each screen, and then lends it to `use`. */
async function read(folder, suite, runs, use) {
  benchgrid(folder, "diff", ...runs, `--suite=${suite}`, "--site=site", "--out=diff");
  const comparison = JSON.parse(fs.readFileSync(`${folder}/diff/comparison.json`, "utf8"));
  const forwarded = `${fs.mkdtempSync(`${scratch}/mail-`)}/release.html`;
  fs.copyFileSync(`${folder}/diff/report.html`, forwarded);
  for (const screen of SCREENS) {
    const page = await browser.newPage({ ...screen, offline: true });
    const problems = [];
    page.on("console", (message) => problems.push(message.text()));
    page.on("request", (request) => request.url() === `file://${forwarded}` || problems.push(request.url()));
    await page.goto(`file://${forwarded}`);
    const rows = await page.locator("tbody[data-cell]").evaluateAll((all) => all.map((cell) => [cell.dataset.cell, cell.textContent]));
    assert.deepEqual(rows.map(([id]) => id).sort(), comparison.cells.map(({ id }) => id).sort());
    for (const { id, changes } of comparison.cells) {
      const [lead] = Object.values(changes);
      const size = lead && `${Math.round(Math.abs(lead.change) * 1000) / 10}%`;
      assert.ok(!lead || rows.some(([own, text]) => own === id && text.includes(size) && text.includes(lead.verdict)), `${id} lacks ${size}`);
    }
    assert.equal(await page.locator("#only-Base + div tr").count(), comparison.only_in_base.length);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), "the page scrolls sideways");
    await use(page, comparison);
    assert.deepEqual(problems, []);
    await page.close();
  }
}

test("the page has the worst model first, its figures and its chart, and keeps names as text", async () => {
  smallSite(`${scratch}/small`);
  await read(`${scratch}/small`, "first", ["6", "latest"], async (page) => {
    assert.match(await page.locator("summary").first().innerText(), /failed|regressed/);
    assert.ok((await page.locator("summary").allInnerTexts()).some((name) => name.includes(MARKUP)));
    assert.equal(await page.locator("img, script").count(), 0);
    const slower = page.locator(".plot > div:has(.regressed) .bars").first().locator("i");
    assert.ok((await slower.nth(1).boundingBox()).height < (await slower.nth(0).boundingBox()).height);
    assert.match(await page.locator("details[open] code").first().innerText(), /^benchgrid reproduce first\.yaml --run /);
    await page.evaluate(axe.source);
    const { violations } = await page.evaluate(() => window.axe.run({ runOnly: ["wcag2a", "wcag2aa"] }));
    assert.deepEqual(violations.map(({ id }) => id), []);
  });
});

test("two real nights", { skip: !process.env.REAL_HISTORY }, async () => {
  const folder = `${scratch}/real`;
  benchgrid(folder, "history", "import", fs.realpathSync(process.env.REAL_HISTORY), "--default-backend=ATOM", "--site=site");
  const cellsByRun = new Map();
  for (const row of benchgrid(folder, "history", "export", "--site=site").split("\n")) {
    const [, run, , , ...fields] = row.split(",");
    cellsByRun.set(run, (cellsByRun.get(run) ?? new Set()).add(fields.slice(0, 6).join()));
  }
  const largest = [...cellsByRun].sort(([, one], [, other]) => other.size - one.size).slice(0, 10);
  const pairs = largest.flatMap((one, place) => largest.slice(place + 1).map((other) => [one, other]));
  const shared = ([[, one], [, other]]) => [...one].filter((cell) => other.has(cell)).length;
  const [alike] = pairs.sort((one, other) => shared(other) - shared(one));
  await read(folder, "imported", alike.map(([id]) => id).sort(), async (page, { cells }) => {
    assert.ok(cells.length > 50 && (await page.locator("figure").count()) > 10);
  });
});
