// The list of findings, and each finding's page.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { test } from "node:test";
import { drawn } from "./browser.mjs";
import { PHONE, click, demo, findings, folderOf, mixed, open, records, scratch, small, sweep, text } from "./page.mjs";
import { binary } from "./sites.mjs";

const commands = (page) => page.locator(".command code").allInnerTexts();
const openFinding = (page, words) => click(page, page.locator(".findings li", { hasText: words }).locator("a"));

test("a finding's page has its evidence, and commands that work", async () => {
  await small("show=regressed", async (page) => {
    await click(page, ".findings a");
    assert.match(await text(page), /Last good[^]*run 7 · abc7[^]*First bad[^]*run 8 · abc8[^]*image changed from org\/engine:7 to org\/engine:8/);
    const [bisect, reproduce, , accept, exclude] = await commands(page);
    assert.match(reproduce, /^benchgrid reproduce first\.yaml --run \S+ --cell odd-\S+ --remote origin$/);
    assert.match(bisect, /^benchgrid bisect first\.yaml --cell odd-\S+ --good abc7 --bad abc8/);
    fs.cpSync(`${folderOf("small")}/site`, `${scratch}/decided/site`, { recursive: true });
    const run = (line) => execFileSync("sh", ["-c", `${line.replace("benchgrid", '"$0"').replace("--remote origin", "--site site")} 2>&1`, binary], { cwd: `${scratch}/decided` });
    assert.match(String(run(accept)) + run(exclude), /accepted 2 cells[^]*withdrew 2 cells/);
    await click(page, 'table[aria-label="Cells"] tbody tr:last-child a');
    await page.getByRole("button", { name: "Copy" }).first().click();
    assert.equal(await page.evaluate(() => getSelection().toString()), bisect);
  });
  await mixed("model=MiniMax", async (page) => {
    await click(page, ".findings a");
    assert.match(await text(page), /Both runs are of the same commit/);
  });
});

test("with a filter on, a finding keeps its cause, and shows every cell that its commands act on", () =>
  demo("concurrency=4&workload=1024/1024", async (page) => {
    assert.match((await findings(page))[0], /10 of 10 cells[^]*the cause is the image[^]*Why: Simulated[^]*The filters match 1 of its 10 cells/);
    await openFinding(page, "the cause is the image");
    assert.match(await text(page), /The filters are set aside here/);
    const excluded = (await commands(page)).at(-1).match(/--cells (\S+)/)[1].split(",");
    assert.equal((await records(page, "Cells")).length, excluded.length);
  }));

test("a finding's page has its explanation, with a bar for each side", () =>
  demo("", async (page) => {
    await page.locator(".findings li", { hasText: "the cause is the image" }).locator("a").tap();
    await drawn(page);
    assert.match(await text(page), /A decode step takes .* in place of simulated_flash_attention/);
    const [base, head] = await page.locator(".step-bar rect").evaluateAll((bars) => bars.map((bar) => bar.getBoundingClientRect().width));
    assert.ok(base > 0 && head > 1.05 * base, `${base} and ${head}`);
  }, PHONE));

test("a slow runner is named, blames no commit, and is offered no bisection", () =>
  demo("", async (page) => {
    await openFinding(page, "Runner simulated-runner-4");
    assert.match(await text(page), /Commits\s*None is blamed/);
    const all = await commands(page);
    assert.match(all[0], /^benchgrid exclude --runner simulated-runner-4 /);
    assert.ok(!all.some((line) => line.includes("bisect")));
  }));

test("the demo ends last night, and a suite that stops is counted where it is listed", () =>
  demo("", async (page) => {
    assert.match(await page.innerText("#tile-overdue"), /^0/);
    assert.doesNotMatch(await text(page), /The whole suite/);
    await page.clock.setFixedTime(Date.now() + 30 * 86400000);
    await click(page, "#tile-overdue");
    assert.match(await page.innerText("#tile-overdue"), /^3/);
    assert.equal((await findings(page)).filter((line) => line.includes("The whole suite")).length, 3);
  }));

test("a drop that crossed a threshold counts as regressed too, and a model's counts agree", () =>
  mixed("", async (page) => {
    await click(page, "#tile-regressed");
    const [collapsed, both] = await findings(page);
    assert.match(collapsed, /under threshold[^]*Collapsed/);
    assert.match(both, /Both[^]*2 of 2 cells/);
    await click(page, ".findings a");
    assert.match(await text(page), /End this finding until a score is under the threshold again/);
  }));

test("a model that was retired with a finding open gets no all-clear", async () => {
  await mixed("model=Gone&backend=A", async (page) => {
    assert.match(await text(page), /Gone · A is retired, and had a finding open when it last ran/);
    assert.doesNotMatch(await text(page), /Nothing needs a person/);
  });
  await sweep("model=Old&retired=shown", async (page) => assert.match(await text(page), /had a finding open[^]*Old · sweep was taken out of its suite/));
});

test("a partial and a missing cell are one finding, and a known issue stays in sight without counting", () =>
  sweep("", async (page) => {
    assert.match(await page.innerText("#tile-failing"), /^1/);
    assert.match(await page.innerText("#known-issues"), /Parked[^]*Bug 7[^]*quiet until[^]*Failed: 3 of 3 cells/);
    await openFinding(page, "Flaky");
    assert.deepEqual((await records(page, "Cells")).map(({ State }) => State.slice(2)).sort(), ["missing", "partial"]);
    await open(page, "");
    await click(page, page.locator("#known-issues").getByText("Failed"));
    assert.match(await text(page), /known issue Bug 7/);
  }));

test("the badge has the worst state, and the feed's links are whole where the site knows its address", () => {
  const view = `${folderOf("sweep")}/site/view`;
  assert.match(fs.readFileSync(`${view}/badges/sweep.svg`, "utf8"), /aria-label="sweep: 1 failing"/);
  assert.match(fs.readFileSync(`${view}/feeds/sweep.xml`, "utf8"), /<link href="https:\/\/example\.com\/site\/#view=finding/);
});
