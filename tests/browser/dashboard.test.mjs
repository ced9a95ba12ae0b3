// Uses the dashboard in headless Chromium. Every test also fails on a console error or a request that leaves the site.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import os from "node:os";
import { after, before, test } from "node:test";
import { chromium } from "playwright-core";
import { MARKUP, benchgrid, longSite, smallSite } from "./sites.mjs";

const VIEWS = ["overview", "trends", "tradeoff", "compare", "accuracy", "runs"];
const FIRST_VIEW_BYTES = 500000;
const TYPES = { html: "text/html", js: "text/javascript", css: "text/css", svg: "image/svg+xml" };
const scratch = fs.mkdtempSync(`${os.tmpdir()}/benchgrid-browser-`);
let browser, report, servedBytes;

const server = http.createServer((request, response) => {
  const name = new URL(request.url, "http://127.0.0.1").pathname.replace(/\/$/, "/index.html");
  fs.readFile(scratch + name, (error, bytes) => {
    servedBytes += bytes?.length ?? 0;
    response.writeHead(error ? 404 : 200, { "Content-Type": TYPES[name.split(".").pop()] ?? "text/plain" }).end(bytes);
  });
});
const served = (name) => `http://127.0.0.1:${server.address().port}/${name}/site/`;

before(async () => {
  const onPath = process.env.PATH.split(":").flatMap((folder) => ["chromium", "google-chrome"].map((name) => `${folder}/${name}`));
  browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? onPath.find(fs.existsSync), args: ["--disable-quic"] });
  await once(server.listen(0, "127.0.0.1"), "listening");
  report = smallSite(`${scratch}/small`);
});

after(async () => {
  await browser?.close();
  server.close();
  fs.rmSync(scratch, { recursive: true, force: true });
});

const drawn = (page) => page.waitForFunction(() => document.querySelector('main[aria-busy="false"]')?.dataset.address === location.hash);

async function visit(address, use, { expectsErrors = false, ...options } = {}) {
  const page = await browser.newPage(options);
  const [problems, site] = [[], address.replace(/(index\.html)?(#.*)?$/, "")];
  page.on("console", (message) => message.type() === "error" && !expectsErrors && problems.push(message.text()));
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("request", (request) => request.url().startsWith(site) || problems.push(`outside request: ${request.url()}`));
  await page.goto(address);
  await drawn(page);
  await use(page);
  assert.equal(await page.evaluate(() => window.hacked), undefined);
  assert.deepEqual(problems, []);
  await page.close();
}

async function show(page, view) {
  await page.click(`#view-${view}`);
  await drawn(page);
}

async function choose(page, name, label) {
  await page.selectOption(`#choose-${name}`, { label });
  await drawn(page);
}

const rows = (page, label) => page.locator(`[aria-label="${label}"] tbody tr`).allInnerTexts();

async function tour(page, views = VIEWS) {
  for (const view of views) {
    await show(page, view);
    assert.equal(await page.locator("main .error").count(), 0, view);
    await page.locator("main table, main .chart > svg").first().waitFor();
    assert.doesNotMatch(await page.innerHTML("main"), /NaN|undefined|Infinity/, view);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${view} is wider than the window`);
  }
}

test("every view draws under a sub-path", () => visit(served("small"), tour));

test("every view draws from file://, dark and at a phone's width", () =>
  visit(`file://${scratch}/small/site/index.html`, async (page) => {
    await tour(page);
    assert.equal(await page.getAttribute("html", "data-theme"), "dark");
    await page.click("#show-filters");
    await choose(page, "backend", "FIRST");
    assert.equal(await page.innerText("#show-filters"), "Filters (1)");
  }, { colorScheme: "dark", viewport: { width: 375, height: 700 } }));

test("the overview leads with the report's finding, and markup stays text", () =>
  visit(served("small"), async (page) => {
    const findings = await page.locator(".findings li").allInnerTexts();
    assert.equal(findings.length, 1);
    for (const part of ["regressed", MARKUP, report.findings[0].summary, "abc7", "abc8"]) assert.ok(findings[0].includes(part), part);
    assert.match((await rows(page, "Serving"))[1], /Plain[^]*1 of 2 failing/);
    assert.equal(await page.title(), `Title ${MARKUP}`);
    await page.waitForFunction(() => document.querySelector("#logo img").naturalWidth === 20);
    assert.equal(await page.locator("img").count(), 1);
  }));

test("the report's link opens the finding's chart, whose points can be read by keyboard", () => {
  const [fragment] = fs.readFileSync(`${scratch}/small/report/summary.md`, "utf8").match(/#view=trends[^>]*/);
  return visit(served("small") + fragment, async (page) => {
    const card = page.locator("[data-cell]").first();
    assert.equal(await card.getAttribute("data-cell"), report.findings[0].cells[0]);
    await card.locator(".chart > svg").press("End");
    assert.match(await card.locator(".tip").innerText(), /regressed[^]*−20\.\d%[^]*Run 10 · commit abc10[^]*org\/engine:1/);
    await page.keyboard.press("ArrowLeft");
    await page.keyboard.press("ArrowLeft");
    assert.match(await card.locator(".tip").innerText(), /suspect[^]*Run 8/);
  });
});

test("filters live in the address, and last through views and reloads", () =>
  visit(served("small"), async (page) => {
    await choose(page, "backend", "SECOND");
    await choose(page, "concurrency", "8");
    assert.equal(await page.locator(".findings").count(), 0);
    await show(page, "runs");
    await page.reload();
    await drawn(page);
    const latest = await rows(page, "Latest results");
    assert.ok(latest.length === 2 && latest.every((row) => /SECOND[^]*c=8/.test(row)), latest.join());
  }));

test("runs and backends are compared cell by cell", () =>
  visit(`${served("small")}#view=compare&a=first/1&b=first/10`, async (page) => {
    const byRun = await rows(page, "Comparison");
    assert.match(byRun[0], /−20\.0% worse[^]*regressed/);
    assert.ok(byRun.some((row) => /Plain[^]*c=8[^]*missing/.test(row)));
    await choose(page, "mode", "Two backends");
    assert.match((await rows(page, "Comparison"))[0], /\+50\.0% better/);
  }));

test("the trade-off has a frontier, and scores, audio and other series have a place", () =>
  visit(`${served("small")}#view=tradeoff`, async (page) => {
    await page.locator(".chart .frontier").waitFor({ state: "attached" });
    assert.equal((await rows(page, "Heat map")).length, 4);
    await show(page, "accuracy");
    assert.match(await page.innerText("main"), /Accuracy 2[^]*threshold 0\.9[^]*Audio real-time factor[^]*Speech[^]*Other series[^]*parse/);
  }));

test("the table sorts, and downloads as CSV with no formula", () =>
  visit(`${served("small")}#view=runs&backend=FIRST`, async (page) => {
    assert.match((await rows(page, "Runs"))[0], /5 passed[^]*1 missing/);
    await page.getByRole("button", { name: "Throughput (tok/s)", exact: true }).click();
    assert.match((await rows(page, "Latest results"))[0], /Speech/);
    const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Download CSV").click()]);
    const lines = fs.readFileSync(await download.path(), "utf8").trimEnd().split("\r\n");
    assert.equal(lines.length, 1 + report.cells.length);
    assert.ok(lines.some((line) => line.startsWith(`first,FIRST,"'${MARKUP.replaceAll('"', '""')}",odd-128-16-4-0.8,`)), lines.join("\n"));
  }));

test("a data file that fails to load gives a message, and hides nothing else", () => {
  fs.cpSync(`${scratch}/small/site`, `${scratch}/broken/site`, { recursive: true });
  fs.rmSync(`${scratch}/broken/site/view/data/second/summary.js`);
  fs.writeFileSync(`${scratch}/broken/site/view/data/first/cells.js`, "");
  return visit(served("broken"), async (page) => {
    assert.match(await page.innerText("main"), /second\/summary\.js could not be loaded[^]*Open findings 1/);
    await show(page, "trends");
    assert.match(await page.innerText("main"), /first\/cells\.js could not be loaded/);
  }, { expectsErrors: true });
});

function checkWeight(context, name, views) {
  servedBytes = 0;
  return visit(served(name), async (page) => {
    context.diagnostic(`the first view loaded ${servedBytes} bytes`);
    assert.ok(servedBytes > 0 && servedBytes <= FIRST_VIEW_BYTES, `${servedBytes} bytes`);
    await tour(page, views);
  });
}

test("the first view is light on 1,000 nights of 300 cells", (context) => {
  longSite(`${scratch}/long`);
  return checkWeight(context, "long", VIEWS.filter((view) => view !== "accuracy"));
});

test("the first view is light on the data.js that REAL_HISTORY names", { skip: !process.env.REAL_HISTORY }, (context) => {
  benchgrid(`${scratch}/real`, "history", "import", fs.realpathSync(process.env.REAL_HISTORY), "--site=site");
  return checkWeight(context, "real", VIEWS);
});
