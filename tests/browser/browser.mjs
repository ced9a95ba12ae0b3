// Headless Chromium, and a loopback server for a folder of sites.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { chromium } from "playwright-core";

const TYPES = { html: "text/html", js: "text/javascript", css: "text/css", svg: "image/svg+xml", xml: "application/xml" };

export const VIEWS = ["overview", "trends", "tradeoff", "fleet", "compare", "accuracy", "runs"];

export const drawn = (page) => page.waitForFunction(() => document.querySelector('main[aria-busy="false"]')?.dataset.address === location.hash);

export function launch() {
  const onPath = process.env.PATH.split(":").flatMap((place) => ["chromium", "google-chrome"].map((name) => `${place}/${name}`));
  return chromium.launch({ executablePath: process.env.CHROMIUM ?? onPath.find(fs.existsSync), args: ["--disable-quic"] });
}

export async function openBrowser(folder) {
  const traffic = { bytes: 0 };
  const server = http.createServer((request, response) => {
    const name = new URL(request.url, "http://127.0.0.1").pathname.replace(/\/$/, "/index.html");
    fs.readFile(folder + name, (error, bytes) => {
      traffic.bytes += bytes?.length ?? 0;
      response.writeHead(error ? 404 : 200, { "Content-Type": TYPES[name.split(".").pop()] ?? "text/plain" }).end(bytes);
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const browser = await launch();
  return {
    served: (name) => `http://127.0.0.1:${server.address().port}/${name}/site/`,
    /** Fails on a console error or a request that leaves the site. Returns the bytes that the page loaded. */
    async visit(address, use = () => {}, { expectsErrors = false, ...options } = {}) {
      const [page, before] = [await browser.newPage(options), traffic.bytes];
      const [problems, site] = [[], address.replace(/(index\.html)?(#.*)?$/, "")];
      page.setDefaultTimeout(15_000);
      page.on("console", (message) => message.type() === "error" && !expectsErrors && problems.push(message.text()));
      page.on("pageerror", (error) => problems.push(error.message));
      page.on("request", (request) => request.url().startsWith(site) || problems.push(`outside request: ${request.url()}`));
      try {
        await page.goto(address);
        await drawn(page);
        await use(page);
        assert.equal(await page.evaluate(() => window.hacked), undefined);
        assert.deepEqual([...problems, ...(expectsErrors ? [] : await page.locator("main .error").allInnerTexts())], []);
      } finally {
        await page.close();
      }
      return traffic.bytes - before;
    },
    async close() {
      await browser.close();
      server.close();
    },
  };
}
