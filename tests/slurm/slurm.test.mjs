// Runs suites on a real Slurm. Start it as `tests/slurm/cluster node --test tests/slurm/slurm.test.mjs`.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { afterEach, beforeEach, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

assert.equal(process.env.SLURM_CONF, "/run/slurm-test/slurm.conf", "start this under tests/slurm/cluster");

const binary = path.resolve(process.env.BENCHGRID ?? `${import.meta.dirname}/../../target/debug/benchgrid`);
const standIn = `${process.execPath} ${import.meta.dirname}/stand-in.mjs`;
const server = (kind, more = "") => `${standIn} ${kind} {host} {port} ${more}`;
const WORKERS = {
  worker: { count: 2, gpus: 4, command: server("worker") },
  router: { gpus: 0, command: server("router", "{worker.urls}") },
};
let folder;

const at = (name) => path.join(folder, name);
const read = (name) => fs.readFileSync(at(name), "utf8");
const shell = (line) => execFileSync("sh", ["-c", line], { cwd: folder, encoding: "utf8", stdio: "pipe" }).trim();
const jobs = () => shell("squeue --noheader --format %j").split("\n").filter(Boolean);
const seen = () => (fs.existsSync(at("seen")) ? read("seen").trim().split("\n").map((line) => JSON.parse(line)) : []);
const cells = () => JSON.parse(read("out/report/report.json")).cells;
const occupy = () => shell("salloc --no-shell --nodes 3 --exclusive --job-name someone-else");

async function until(isSo, seconds = 30) {
  for (let tries = 0; !isSo(); tries++) {
    assert.ok(tries < seconds * 10, `it never happened: ${isSo}`);
    await sleep(100);
  }
}

function suite(slurm = {}, more = { servers: WORKERS }) {
  fs.writeFileSync(at("s.yaml"), JSON.stringify({
    version: 1,
    manual: { nothing_ticked: "all" },
    workloads: [{ isl: 8, osl: 8, concurrency: [1, 2], prompts: 10 }],
    models: [{ id: "m", path: "org/m" }],
    client: { command: `${standIn} client {url} {result_file}` },
    slurm: { gpus_per_node: 4, ...slurm },
    ...more,
  }));
}

function start(line = "run s.yaml --out out", env = {}) {
  const child = spawn(binary, line.split(" "), { cwd: folder, env: { ...process.env, BENCHGRID_LOCKS: at("locks"), ...env } });
  let said = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (said += text));
  const closed = once(child, "close");
  return {
    child,
    async end(status) {
      assert.equal((await closed)[0], status, said);
      return said;
    },
  };
}

/** A run whose client is measuring, and stays so. */
async function held(slurm) {
  suite(slurm);
  fs.writeFileSync(at("hold"), "");
  const run = start();
  await until(() => fs.existsSync(at("measuring")));
  return run;
}

async function assertTidy(others = []) {
  await until(() => jobs().length === others.length);
  assert.deepEqual(jobs(), others);
  await until(() => seen().every(({ pid }) => !fs.existsSync(`/proc/${pid}`)));
}

beforeEach(() => {
  folder = fs.mkdtempSync(`${os.tmpdir()}/benchgrid-slurm-`);
});

afterEach(async () => {
  shell("scancel --user root; scontrol update NodeName=a2 State=RESUME || true");
  await until(() => shell("sinfo --noheader --partition main --Node --format %T") === "idle\nidle\nidle");
  fs.rmSync(folder, { recursive: true });
});

test("roles are packed onto the nodes of one allocation, which serves every cell", async () => {
  const servers = {
    prefill: { count: 2, gpus: 2, command: server("prefill") },
    decode: { gpus: 4, command: server("decode") },
    router: { gpus: 0, command: server("router", "{prefill.urls} {decode.urls}") },
  };
  suite({ client: "node" }, { servers, repeats: 2 });
  // The runner is itself a job of some Slurm.
  await start(undefined, { SLURM_JOB_ID: "999999", SLURM_NTASKS: "7" }).end(0);
  const places = seen().map(({ kind, node, gpus }) => `${kind} ${node} ${gpus}`).sort();
  assert.deepEqual(places, ["decode a1 0,1,2,3", "prefill a2 0,1", "prefill a2 2,3", "router a1 "]);
  assert.ok(seen().every(({ rocr, host, node }) => rocr === undefined && host === `192.0.2.${node[1]}`));
  assert.equal(read("measuring"), "a1");
  assert.deepEqual(cells().map((cell) => cell.id), [1, 2].map((load) => `m-prefill2x2-decode1x4-8-8-${load}-0.8`));
  const { metrics } = cells()[1];
  const shares = [metrics.output_throughput_per_gpu, metrics.output_throughput_per_decode_gpu, metrics.input_throughput_per_prefill_gpu];
  assert.deepEqual(shares, [300 / 8, 300 / 4, 600 / 4]);
  await assertTidy();
});

test("one server spans nodes, and each rank knows its head", async () => {
  suite({}, { gpus: 8, server: { command: server("server"), shared: true, spanning_args: "{rank}/{nodes}@{head_host}", follower_args: "follow" } });
  await start().end(0);
  const ranks = seen().map(({ rank, node, more }) => `${rank} ${node} ${more.join(" ")}`).sort();
  assert.deepEqual(ranks, ["0 a1 0/2@192.0.2.1", "1 a2 1/2@192.0.2.1 follow"]);
  assert.equal(read("measuring"), "login");
  await assertTidy();
});

test("a worker that dies is named with its node and its log, and the next cell gets new servers", async () => {
  const run = await held();
  process.kill(seen().find(({ kind, node }) => kind === "worker" && node === "a2").pid, "SIGKILL");
  await until(() => seen().length > 3);
  fs.rmSync(at("hold"));
  assert.match(await run.end(1), /\| srun: error: a2: task 0: Killed/);
  assert.match(cells()[0].reason, /^worker 2 on a2 died during the benchmark/);
  assert.equal(cells()[1].status, "passed");
  assert.equal(new Set(seen().map(({ job }) => job)).size, 1);
  await assertTidy();
});

test("a node that goes down", async () => {
  const run = await held();
  shell("scontrol update NodeName=a2 State=DOWN Reason='a fan broke'");
  await run.end(1);
  assert.match(cells()[0].reason, /lost the node a2, which went down \(a fan broke\), and with it worker 2 on a2/);
  assert.match(cells()[1].reason, /^not run: .* a2/);
  await assertTidy();
});

test("a pre-empted allocation", async () => {
  const run = await held();
  shell("timeout 60 salloc --no-shell --nodes 3 --exclusive --partition urgent --job-name someone-else");
  await run.end(1);
  assert.match(cells()[0].reason, /was pre-empted, and with it .* on a\d/);
  await assertTidy(["someone-else"]);
});

test("an allocation that times out", async () => {
  const run = await held({ time: "10" });
  shell(`scontrol update JobId=${seen()[0].job} EndTime=now+1`);
  await run.end(1);
  assert.match(cells()[0].reason, /reached its time limit .* on a\d/);
  await assertTidy();
});

test("a queue that is too slow is left, once", async () => {
  occupy();
  suite({ queue_minutes: 0.05 });
  await start().end(1);
  for (const cell of cells()) assert.match(cell.reason, /still in Slurm's queue for 2 nodes with 4 GPUs after 0.05 minutes.*Resources/);
  assert.equal(shell("ls out/*/slurm.log | wc -l"), "1");
  await assertTidy(["someone-else"]);
});

test("time in the queue is shown, and counts towards nothing", async () => {
  occupy();
  suite({}, { servers: WORKERS, timeout_minutes: 0.2 });
  const run = start();
  await until(() => jobs().length === 2);
  await sleep(13_000);
  shell("scancel --name someone-else");
  assert.match(await run.end(0), /waited \d\d s in the queue/);
  const record = JSON.parse(read(`out/${cells()[0].id}/benchgrid-cell.json`));
  assert.ok(record.queued.seconds > 13 && record.server_start_seconds + record.client_seconds < 12, JSON.stringify(record));
});

test("what Slurm can never grant fails at once, and doctor knows beforehand", async () => {
  const tooMany = { servers: { ...WORKERS, worker: { ...WORKERS.worker, count: 4 } } };
  for (const [slurm, more, reason] of [
    [{ partition: "mian" }, undefined, /partition `mian`: .*[Ii]nvalid partition/],
    [{ partition: "short" }, undefined, /can never grant .*PartitionTimeLimit/],
    [{}, tooMany, /4 nodes with 4 GPUs/],
  ]) {
    suite(slurm, more);
    assert.match(await start("doctor s.yaml").end(1), /compare `slurm` with what `sinfo` shows/);
    await start().end(1);
    assert.match(cells()[0].reason, reason);
    await assertTidy();
  }
});

for (const signal of ["SIGTERM", "SIGKILL"]) {
  test(`${signal} gives the nodes back, and cancels no other job`, async () => {
    shell("salloc --no-shell --nodelist a3 --job-name benchgrid-of-another");
    (await held()).child.kill(signal);
    await assertTidy(["benchgrid-of-another"]);
  });

  test(`${signal} leaves the queue`, async () => {
    occupy();
    suite();
    const run = start();
    await until(() => jobs().length === 2);
    run.child.kill(signal);
    await assertTidy(["someone-else"]);
  });
}

test("a comparison and a bisection each keep one allocation", async () => {
  const workloads = [{ isl: 8, osl: 8, concurrency: 1, prompts: 10 }];
  suite({}, { servers: WORKERS, workloads });
  await start("compare s.yaml --head env.SPEED=50 --out compared").end(0);
  assert.equal(JSON.parse(read("compared/comparison.json")).cells[0].verdict, "regressed");
  assert.equal(new Set(seen().map(({ job }) => job)).size, 1);

  shell("git init --quiet && git config user.name test && git config user.email test@example.com");
  const commit = (speed) => shell(`echo ${speed} > speed && git add speed && git commit --quiet --allow-empty -m ${speed} && git rev-parse HEAD`);
  const [good, firstBad, bad] = [100, 50, 50].map(commit);
  await start(`bisect s.yaml --cell m-worker2x4-8-8-1-0.8 --good ${good} --bad ${bad} --out found`).end(0);
  assert.equal(JSON.parse(read("found/bisect.json")).first_bad, firstBad);
  await assertTidy();
});

test("an image runs through Podman on each node, and no container outlives the allocation", async () => {
  const env = { CONTAINERS_CONF: at("engine.conf"), CONTAINERS_STORAGE_CONF: at("storage.conf") };
  const podman = (line) => shell(`CONTAINERS_CONF=engine.conf CONTAINERS_STORAGE_CONF=storage.conf podman ${line}`);
  fs.writeFileSync(env.CONTAINERS_STORAGE_CONF, `[storage]\ndriver = "vfs"\ngraphroot = "${at("graph")}"\nrunroot = "${at("run")}"\n`);
  fs.writeFileSync(env.CONTAINERS_CONF, `[engine]\nruntime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "none"\ntmp_dir = "${at("tmp")}"\n[containers]\ndefault_ulimits = []\n`);
  shell("mkdir -p root/bin root/www && for name in sh httpd wget sleep; do cp /bin/busybox root/bin/$name; done");
  fs.writeFileSync(at("root/www/health"), JSON.stringify({ num_prompts: 10, completed: 10, duration: 1, output_throughput: 70, mean_ttft_ms: 5, mean_tpot_ms: 5 }));
  shell("tar -C root -cf root.tar .");
  podman("import --quiet root.tar localhost/engine:1");
  const withClient = (command) => suite({}, {
    servers: { worker: { count: 2, gpus: 4, command: "/bin/httpd -f -p {host}:{port} -h /www" } },
    client: { command, target: "worker" },
    image: "localhost/engine:1",
    container: { engine: "podman" },
  });
  withClient("/bin/wget -q -O {result_file} {url}/health");
  await start(undefined, env).end(0);
  assert.equal(cells()[0].metrics.output_throughput_per_gpu, 70 / 8);
  assert.equal(podman("ps --all --quiet"), "");

  withClient("/bin/sleep 300");
  const run = start(undefined, env);
  await until(() => podman("ps --quiet").split("\n").length === 3);
  run.child.kill("SIGKILL");
  await assertTidy();
  await until(() => podman("ps --all --quiet") === "");
});
