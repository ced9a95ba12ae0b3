// Zooming a chart, and reading its tips, by mouse, keyboard and touch.
import assert from "node:assert/strict";
import { test } from "node:test";
import { drawn } from "./browser.mjs";
import { PHONE, choose, click, mixed, open, small, sweep, text, tipOf } from "./page.mjs";

async function boxOfChart(page) {
  const chart = page.locator(".chart > svg").first();
  await chart.scrollIntoViewIfNeeded();
  return chart.boundingBox();
}

/** The middle of the first mark whose path starts so. */
async function placeOfMark(page, path) {
  const mark = page.locator(`.chart ${path}`).first();
  await mark.scrollIntoViewIfNeeded();
  const { x, y, width, height } = await mark.boundingBox();
  return [x + width / 2, y + height / 2];
}

test("a drag that ends outside the chart zooms, and the tags and the range keep up", () =>
  mixed("view=trends&model=MiniMax&model=Gone&backend=A", async (page) => {
    const box = await boxOfChart(page);
    await page.mouse.move(box.x + box.width / 2, box.y + 40);
    await page.mouse.down();
    await page.mouse.move(box.x + box.width + 25, box.y - 15, { steps: 4 });
    await page.mouse.up();
    await page.waitForURL(/from=.*to=/);
    await drawn(page);
    assert.equal(await page.innerText("#choose-days :checked"), "These dates");
    assert.match(await page.locator(".card-head").first().innerText(), /regressed/);
    await choose(page, "variant", { label: "Gone · A (retired)" });
    await page.locator(".chart > svg").first().waitFor();
    await open(page, `view=trends&model=Gone&overlay=backend&from=${new Date().toISOString().slice(0, 10)}`);
    assert.equal(await page.locator(".notice").count(), 0);
    await click(page, page.getByText("Show all of its history"));
    await page.locator(".chart > svg").first().waitFor();
  }));

test("a finger zooms, and a tap pins a tip", () =>
  mixed("view=trends&model=Meta&backend=A", async (page) => {
    const box = await boxOfChart(page);
    const session = await page.context().newCDPSession(page);
    const touch = (type, share) => session.send("Input.dispatchTouchEvent", { type, touchPoints: share ? [{ x: box.x + share * box.width, y: box.y + 60 }] : [] });
    await touch("touchStart", 0.4);
    for (const share of [0.5, 0.6, 0.7]) await touch("touchMove", share);
    // A finger that lifts while it moves starts a fling, and Chromium spends the next tap on stopping that.
    await page.waitForTimeout(300);
    await touch("touchEnd");
    await page.waitForURL(/from=.*to=/);
    await drawn(page);
    await page.touchscreen.tap(...(await placeOfMark(page, ".dot")));
    await page.locator(".tip.pinned").waitFor();
    await page.locator("h2").first().tap();
    assert.equal(await page.locator(".tip:visible").count(), 0);
  }, PHONE));

test("a tip names the rule that decided, can be selected, and closes on Escape", () =>
  sweep("view=trends&model=M+kvfp8&concurrency=4", async (page) => {
    assert.match(await tipOf(page), /On a given image/);
    assert.match(await tipOf(page, 1), /regressed[^]*−3\.\d% against its level before the drop[^]*shown by three results in a row[^]*for one result alone/);
    await page.locator(".tip code").dblclick();
    assert.ok(await page.evaluate(() => getSelection().toString().length > 0));
    assert.ok(await page.isVisible(".tip"));
    await page.keyboard.press("Escape");
    assert.ok(!(await page.isVisible(".tip")));
    await page.mouse.move(...(await placeOfMark(page, "g.series > .dot")));
    await page.locator(".tip").waitFor();
    await page.keyboard.press("Escape");
    assert.ok(!(await page.isVisible(".tip")));
  }));

test("a change of setup and a night that was not run have tips", async () => {
  const hovered = async (page, path, words) => {
    await page.mouse.move(...(await placeOfMark(page, path)));
    await page.locator(".tip", { hasText: words }).waitFor();
  };
  await small("view=trends&backend=FIRST&model=Plain", async (page) => {
    await hovered(page, 'path[d^="M-1.4-4.5"]', /Setup changed[^]*--fast was added/);
    await open(page, "view=trends&backend=FIRST&model=Skipped");
    await hovered(page, "g.warn .hollow", /did not run[^]*No run since/);
  });
  await mixed("view=trends&backend=B", (page) => hovered(page, "g.warn .hollow", /No run between/));
});

test("lines of different sizes say so, and offer the figure for each GPU", () =>
  small("view=trends&model=Plain&overlay=backend", async (page) => {
    assert.match(await text(page), /different numbers of GPUs[^]*Plain · FIRST · 2 GPUs[^]*Plain · SECOND · 4 GPUs/);
    await click(page, page.getByText("Show throughput per GPU"));
    assert.doesNotMatch(await text(page), /different numbers of GPUs/);
  }));

test("a metric that the next model lacks gives way quietly", () =>
  small("view=trends&backend=FIRST&metric=mean_ttft_ms", async (page) => {
    await choose(page, "variant", { label: "Scored · FIRST" });
    assert.deepEqual([await page.inputValue("#choose-metric"), await page.locator(".notice").count()], ["accuracy", 0]);
  }));
