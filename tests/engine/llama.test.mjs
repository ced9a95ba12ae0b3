// Runs the README's suite on real llama.cpp, under real aiperf. .ci/run starts it in a network namespace of its own.
// TOOLS is where .ci/install-tools put the releases, the client and the model. Nothing here depends on speed.
import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

assert.deepEqual(Object.keys(os.networkInterfaces()), ["lo"], "start this under `unshare --net`, as .ci/run does");

const binary = path.resolve(process.env.BENCHGRID);
const tools = path.resolve(process.env.TOOLS);
const cwd = fs.mkdtempSync(`${os.tmpdir()}/benchgrid-llama-`);
const env = { PATH: `${tools}/llama-8646/bin:${tools}/aiperf/bin:${process.env.PATH}`, HOME: cwd, BENCHGRID_LOCKS: `${cwd}/locks` };
const shipped = fs.readFileSync(`${import.meta.dirname}/../../benchmark/cpu-smoke.yaml`, "utf8");
const CELL = "smollm2-135m-32-16-1-1";
fs.mkdirSync(`${cwd}/smoke`);
fs.symlinkSync(`${tools}/models`, `${cwd}/smoke/models`);
after(() => fs.rmSync(cwd, { recursive: true }));

const read = (name) => fs.readFileSync(`${cwd}/${name}`, "utf8");
const cells = (out) => JSON.parse(read(`${out}/report/report.json`)).cells;

function writeSuite(...changes) {
  let text = shipped;
  for (const [before, now] of changes) {
    assert.ok(text.includes(before), before);
    text = text.replace(before, now);
  }
  fs.writeFileSync(`${cwd}/s.yaml`, text);
}

function benchgrid(line, status = 0) {
  const done = spawnSync(binary, line.split(" "), { cwd, env, encoding: "utf8" });
  assert.equal(done.status, status, `${line}\n${done.stdout}${done.stderr}`);
  return done.stdout;
}

function failure(...changes) {
  writeSuite(...changes);
  benchgrid("run s.yaml --filter c=1 --out failed", 1);
  assert.equal(cells("failed")[0].status, "failed");
  return cells("failed")[0].reason;
}

test("a sweep is measured, reported and published", () => {
  writeSuite();
  benchgrid("run s.yaml --out sweep");
  assert.deepEqual(cells("sweep").map((cell) => [cell.status, cell.completed]), [["passed", 6], ["passed", 6]]);
  benchgrid("report sweep --plan sweep/plan.json --site site --out report");
  benchgrid("publish report --site site --allow-local");
  assert.equal(benchgrid("history export --site site --format csv").trim().split("\n").length, 3);
  assert.ok(fs.existsSync(`${cwd}/site/index.html`));
});

test("a start that fails says why", () => {
  assert.match(failure(["--threads 1", "--treads 1"]), /before it was healthy.*--treads.*a flag is unknown/);
  assert.match(failure(["smollm2-135m.gguf", "absent.gguf"]), /absent\.gguf.*the model is missing/);
});

test("a workload that cannot fit sends no load", () => {
  assert.match(failure(["isl: 32", "isl: 600"]), /the server takes 512 tokens/);
  assert.ok(!fs.existsSync(`${cwd}/failed/smollm2-135m-600-16-1-1/client.log`));
});

test("a server that is killed under load fails its cell", async () => {
  writeSuite(["prompts: 6", "prompts: 500"]);
  const job = spawn(binary, "run s.yaml --filter c=1 --out killed".split(" "), { cwd, env, stdio: "ignore" });
  const ending = once(job, "exit");
  const log = `killed/${CELL}/server.log`;
  while (!fs.existsSync(`${cwd}/${log}`) || !read(log).includes("processing task")) {
    assert.equal(job.exitCode, null, "the job ended before any load came");
    await sleep(100);
  }
  process.kill(Number(execFileSync("pgrep", ["--parent", `${job.pid}`, "llama-server"])), "SIGKILL");
  assert.deepEqual(await ending, [1, null]);
  assert.match(cells("killed")[0].reason, /^the server died during the benchmark \(signal: 9/);
});

test("bisect finds the release that removed a flag", () => {
  const command = `command: "${tools}/llama-{image}/bin/llama-server -m {model} --port {port} --draft-max 8"`;
  writeSuite(["preset: llama.cpp", command], ["version: 1", "version: 1\nimage: { latest: '9222' }"]);
  const summary = benchgrid(`bisect s.yaml --cell ${CELL} --images 8224,8646,9222 --out bisect`);
  assert.equal(summary.match(/the first bad one is 9222/g).length, 1);
  assert.match(summary, /draft-max.*a flag is unknown/);
});
