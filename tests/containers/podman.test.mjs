// Runs suites in real Podman, against real registries. .ci/run starts it as root, in network and mount namespaces of its own.
// The image is BusyBox. Its "server" serves the file `speed`, and its "client" reports that figure.
import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { after, before, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

assert.deepEqual(Object.keys(os.networkInterfaces()), ["lo"], "start this under `unshare --net --mount`, as .ci/run does");

const binary = path.resolve(process.env.BENCHGRID ?? `${import.meta.dirname}/../../target/debug/benchgrid`);
const scratch = fs.mkdtempSync(`${os.tmpdir()}/benchgrid-podman-`);
const [OPEN, PRIVATE] = ["127.0.0.1:5000", "127.0.0.1:5001"];
const env = {
  PATH: process.env.PATH,
  HOME: scratch,
  BENCHGRID_LOCKS: `${scratch}/locks`,
  REGISTRY_AUTH_FILE: `${scratch}/auth.json`,
  CONTAINERS_CONF: `${scratch}/containers.conf`,
  CONTAINERS_STORAGE_CONF: `${scratch}/storage.conf`,
  CONTAINERS_REGISTRIES_CONF: `${scratch}/registries.conf`,
};
const options = { cwd: `${scratch}/project`, env, encoding: "utf8" };
const registries = [];

const write = (name, text) => fs.writeFileSync(path.resolve(options.cwd, name), text);
const json = (name) => JSON.parse(fs.readFileSync(path.resolve(options.cwd, name), "utf8"));
const podman = (line) => execFileSync("podman", line.split(" "), { ...options, stdio: "pipe" }).trim();
const containers = () => podman("ps --all --quiet").split("\n").filter(Boolean);
const images = () => new Set(podman("images --quiet").split("\n").filter(Boolean));

function benchgrid(line, status = 0, variables = {}) {
  const done = spawnSync(binary, line.split(" "), { ...options, env: { ...env, ...variables } });
  assert.equal(done.status, status, `${line}\n${done.stdout}${done.stderr}`);
  return done.stdout + done.stderr;
}

async function until(isSo) {
  for (let tries = 0; !(await isSo()); tries++) {
    assert.ok(tries < 300, "it never happened");
    await sleep(100);
  }
}

function suite(latest, more = "") {
  write("s.yaml", `version: 1
gpus: 0
manual: { nothing_ticked: all }
workloads: [{ isl: 8, osl: 8, concurrency: 1 }]
models: [{ id: m, path: ./model }]
server: { command: "/bin/httpd -f -p {host}:{port} -h /www", health: /speed }
client: { command: "/bin/sh /client {url} {result_file}" }
image: { latest: "${latest}", build: { base: { dockerfile: Base }, args: { BASE: "{base}" } } }
container: { engine: podman }
${more}`);
}

/** Pushes an image of this speed, and leaves no copy of it here. */
function release(name, speed) {
  write("speed", String(speed));
  podman("build --quiet --file Base --tag localhost/base .");
  podman(`build --quiet --build-arg BASE=localhost/base --tag ${name} .`);
  podman(`push --quiet ${name}`);
  podman(`rmi ${name} localhost/base`);
}

/** Runs plan.json, and returns its one cell from the report. */
function measure(status = 0) {
  benchgrid("run --plan plan.json --out results", status);
  assert.deepEqual(containers(), []);
  benchgrid("report results --plan plan.json --out report");
  return json("report/report.json").cells[0];
}

before(async () => {
  fs.mkdirSync(options.cwd);
  write(env.REGISTRY_AUTH_FILE, "{}");
  fs.copyFileSync("/bin/busybox", `${options.cwd}/busybox`);
  write(env.CONTAINERS_STORAGE_CONF, `[storage]\ndriver = "vfs"\ngraphroot = "${scratch}/graph"\nrunroot = "${scratch}/run"\n`);
  write(env.CONTAINERS_CONF, `[engine]\nruntime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "file"\ntmp_dir = "${scratch}/tmp"\n[containers]\ndefault_ulimits = []\n`);
  const insecure = (host) => `[[registry]]\nlocation = "${host}"\ninsecure = true\n`;
  write(env.CONTAINERS_REGISTRIES_CONF, `${insecure(PRIVATE)}${insecure(OPEN)}${insecure(OPEN)}prefix = "docker.io"\n`);
  write("Base", ["FROM scratch", ...["sh", "env", "httpd", "wget", "sleep"].map((name) => `COPY busybox /bin/${name}`), "COPY client /client\n"].join("\n"));
  write("Dockerfile", "ARG BASE\nFROM $BASE\nCOPY speed /www/speed\n");
  write("client", `speed=$(wget -q -O - "$1/speed")
if [ -n "$HANG" ]; then echo > "$2.hanging"; sleep 300; fi
echo '{"num_prompts": 10, "completed": 10, "duration": 1, "mean_ttft_ms": 5, "mean_tpot_ms": 5, "output_throughput": '"$speed}" > "$2"\n`);
  write(`${scratch}/users`, execFileSync("htpasswd", ["-Bbn", "robot", "made-up"]));
  for (const host of [OPEN, PRIVATE]) {
    const auth = host === PRIVATE ? { auth: { htpasswd: { realm: "test", path: `${scratch}/users` } } } : {};
    const storage = { filesystem: { rootdirectory: `${scratch}/registry-${registries.length}` } };
    write(`${scratch}/${host}.yml`, JSON.stringify({ version: 0.1, storage, http: { addr: host }, ...auth }));
    registries.push(spawn("docker-registry", ["serve", `${scratch}/${host}.yml`], { stdio: "ignore", env: { PATH: env.PATH } }));
    await until(() => fetch(`http://${host}/v2/`).catch(() => false));
  }
});

after(() => {
  for (const registry of registries) registry.kill();
  podman("rm --all --force --time 0");
  fs.rmSync(scratch, { recursive: true, force: true });
});

test("main runs the digest that it planned, and prunes the night before", () => {
  const latest = `${OPEN}/team/engine:latest`;
  suite(latest);
  release(latest, 100);
  assert.match(benchgrid("doctor s.yaml"), /engine:latest is in its registry/);
  benchgrid("matrix s.yaml --pin-image --run-id 1 --plan plan.json");
  assert.match(json("plan.json").image.ref, /@sha256:/);
  release(latest, 200);
  assert.equal(measure().metrics.output_throughput, 100);
  const [first] = images();

  benchgrid("matrix s.yaml --pin-image --run-id 2 --plan plan.json");
  assert.equal(measure().metrics.output_throughput, 200);
  assert.deepEqual([images().size, images().has(first)], [1, false]);

  podman(`tag ${[...images()][0]} localhost/mine`);
  release(latest, 300);
  benchgrid("matrix s.yaml --run-id 3 --plan plan.json");
  assert.equal(measure().metrics.output_throughput, 300);
  podman("rmi localhost/mine");
  assert.match(benchgrid("doctor s.yaml"), /httpd is in the image/);
});

test("a branch builds its own code in two steps, and earlier branch images go", () => {
  suite(`${OPEN}/team/engine:latest`);
  for (const run of [7, 8]) {
    write("speed", `${run}00`);
    benchgrid(`matrix s.yaml --ref refs/heads/topic --run-id ${run} --commit abc --plan plan.json`);
    benchgrid("build --plan plan.json");
    if (run === 8) podman(`rmi ${json("plan.json").image.ref}`);
    assert.equal(measure().metrics.output_throughput, run * 100);
  }
  const tags = podman("images --format {{.Tag}}");
  assert.ok(tags.includes("s-benchmark-8-1-abc") && !tags.includes("s-benchmark-7-"), tags);
});

test("a short name means Docker Hub, which the open registry stands in for", () => {
  release(`${OPEN}/team/short:latest`, 150);
  suite("team/short:latest");
  benchgrid("matrix s.yaml --run-id 10 --plan plan.json");
  assert.equal(measure().metrics.output_throughput, 150);
});

test("a private image needs a login, and says so", () => {
  const [latest, login] = [`${PRIVATE}/team/secret:latest`, `login --username robot --password made-up ${PRIVATE}`];
  podman(login);
  release(latest, 400);
  podman(`logout ${PRIVATE}`);
  suite(latest);
  assert.match(benchgrid("doctor s.yaml", 1), /refused access.*\n.*podman login/);
  benchgrid("matrix s.yaml --pin-image --run-id 20 --plan plan.json", 0, { REGISTRY_USERNAME: "robot", REGISTRY_PASSWORD: "made-up" });
  assert.match(json("plan.json").image.ref, /@sha256:/);
  assert.match(measure(1).reason, /cannot pull/);
  podman(login);
  assert.equal(measure().metrics.output_throughput, 400);
});

for (const victims of ["SIGTERM", "SIGKILL", "SIGKILL, to the guard too"]) {
  test(`no container outlives ${victims}`, async () => {
    suite(`${OPEN}/team/engine:latest`, "env: { HANG: 1 }");
    fs.rmSync(`${options.cwd}/killed`, { recursive: true, force: true });
    const job = spawn(binary, "run s.yaml --out killed".split(" "), { ...options, stdio: "ignore" });
    await until(() => fs.existsSync(`${options.cwd}/killed/m-8-8-1-0.8/output/m-8-8-1-0.8.json.hanging`));
    assert.equal(containers().length, 2);
    const killsGuard = victims.includes("guard");
    if (killsGuard) process.kill(Number(execFileSync("pgrep", ["--parent", String(job.pid), "--full", " guard$"])), "SIGKILL");
    job.kill(victims.split(",")[0]);
    await once(job, "exit");
    if (killsGuard) {
      assert.equal(containers().length, 2);
      suite(`${OPEN}/team/engine:latest`);
      benchgrid("run s.yaml --out next");
    }
    await until(() => containers().length === 0);
  });
}
