// Runs generated workflows under act, with stand-ins for the artifact actions, Docker, the registry and the API.
// act probes the network by itself, so this runs only in a namespace with nothing but loopback, as .ci/run starts it.
import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import os from "node:os";
import path from "node:path";
import { json } from "node:stream/consumers";
import { after, before, test } from "node:test";

assert.deepEqual(Object.keys(os.networkInterfaces()), ["lo"], "start this under `unshare -n`, as .ci/run does");

const root = path.resolve(import.meta.dirname, "../..");
const binary = path.resolve(process.env.BENCHGRID ?? `${root}/target/debug/benchgrid`);
const standIn = path.resolve(process.env.STAND_IN ?? `${root}/target/debug/examples/stand-in`);
const standIns = `${import.meta.dirname}/stand-ins`;
const scratch = fs.mkdtempSync(`${os.tmpdir()}/benchgrid-act-`);
const [project, bare] = [`${scratch}/project`, `${scratch}/remote.git`];
const DIGEST = `sha256:${"a".repeat(64)}`;
const env = { PATH: `${standIns}:${process.env.PATH}`, HOME: `${scratch}/home` };

const requests = [];
const posts = [];
const outside = { digest: DIGEST, refused: "", issues: [], runs: [] };
const service = http.createServer((request, response) => {
  const url = request.url.split("?")[0];
  requests.push(`${request.method} ${url}`);
  if (url === "/chat/never-shown") return json(request).then((body) => response.end(`${posts.push(body)}`));
  const names = (run) => fs.readdirSync(`${scratch}/artifacts-${run}`).sort();
  const [, listed] = url.match(/runs\/(\d+)\/artifacts$/) ?? [];
  const [, run, index] = url.match(/artifacts\/(\d+)(\d\d)\/zip$/) ?? [];
  if (run) {
    const name = names(run)[Number(index)];
    if (name === outside.refused) return response.writeHead(403).end("{}");
    execFileSync("python3", ["-m", "zipfile", "-c", `${scratch}/served.zip`, "."], { cwd: `${scratch}/artifacts-${run}/${name}` });
    return response.end(fs.readFileSync(`${scratch}/served.zip`));
  }
  response.writeHead(200, { "Content-Type": "application/json", "Docker-Content-Digest": outside.digest });
  if (listed) return response.end(JSON.stringify({ artifacts: names(listed).map((name, place) => ({ id: listed * 100 + place, name })) }));
  if (/\/(runs|jobs)$/.test(url)) return response.end(JSON.stringify(url.endsWith("jobs") ? { jobs: [] } : { workflow_runs: outside.runs }));
  if (request.method === "GET") return response.end(JSON.stringify(url.endsWith("/issues") ? outside.issues : url.includes("/issues") ? [] : {}));
  response.end("{}");
});
const host = () => `127.0.0.1:${service.address().port}`;

const call = (program, ...args) => execFileSync(program, args, { cwd: project, env, encoding: "utf8", stdio: "pipe" });
const commit = (message) => call("git", "-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "--allow-empty", "-m", message);
const tip = () => call("git", "ls-remote", bare, "gh-pages");
const published = (run) => call(binary, "history", "export", "--remote", bare).split("\n").filter((row) => row.startsWith(`nightly,${run},`));

function write(name, text) {
  fs.mkdirSync(path.dirname(name), { recursive: true });
  fs.writeFileSync(name, text);
}

const install = () => `url: "file://${binary}", sha256: "${createHash("sha256").update(fs.readFileSync(binary)).digest("hex")}"`;

const suite = () => `
version: 1
runner: gpu
max_parallel: 1
publish: { notify: { secret: CHAT, format: slack } }
server: { command: "${standIn} server {port}", port: 18000 }
client: { command: "${standIn} client {port} {result_file} {concurrency} {prompts}" }
image: { latest: "${host()}/org/engine:latest" }
workloads: [{ isl: 8, osl: 8, concurrency: [1, 2] }]
models:
  - { id: good, path: org/m }
  - { id: broken, path: org/m, args: die, limits: { concurrency: 1 } }
workflow:
  install: { action: ./benchgrid, ${install()} }
  # act gives all jobs one runner, and a rerun confirms a drop only on another.
  steps: { before_checkout: [{ run: 'echo "RUNNER_NAME=runner-$RANDOM-$RANDOM" >> "$GITHUB_ENV"' }] }
`;

const handWritten = () => `
on: { workflow_dispatch: { inputs: { good: { type: boolean } } } }
jobs:
  plan:
    runs-on: ubuntu-latest
    outputs: { matrix: "\${{ steps.grid.outputs.matrix }}", has_jobs: "\${{ steps.grid.outputs.has_jobs }}" }
    steps:
      - uses: actions/checkout@v7
      - { id: grid, uses: ./benchgrid, with: { suite: nightly.yaml, ${install()} } }
  bench:
    needs: plan
    if: needs.plan.outputs.has_jobs == 'true'
    strategy: { matrix: "\${{ fromJSON(needs.plan.outputs.matrix) }}" }
    runs-on: \${{ matrix.runner }}
    steps:
      - { env: { LOAD: "\${{ matrix.concurrency }}" }, run: 'touch "$ARTIFACTS/concurrency-$LOAD"' }
`;

const extended = () => `
version: 1
runner: gpu
rerun_budget: 0
server: { command: "${standIn} server {port}" }
client: { command: "${standIn} client {port} {result_file} {concurrency} {prompts}" }
image: { latest: "${host()}/org/engine:latest" }
inputs: { speed: { default: 100 } }
env: { STAND_IN_THROUGHPUT: "{speed}" }
workloads: [{ isl: 8, osl: 8, concurrency: 1 }]
models: [{ id: good, path: org/m }]
manual: { runners: [gpu, spare] }
pull_request: { models: all }
workflow:
  install: { ${install()} }
  on: { workflow_call: , workflow_run: { workflows: [release], types: [completed] } }
  with: { models: all, image: "${host()}/org/engine:\${{ github.event.workflow_run.head_sha }}" }
  run-name: Benchmark by \${{ github.actor }}
  checkout: { submodules: true }
  jobs: { run: { permissions: { packages: read }, environment: gpus } }
  name: Extended benchmark
  steps:
    before_plan: [{ run: 'cat speed > "$ARTIFACTS/.before-plan"' }]
    before_build: [{ run: 'echo logged in > "$ARTIFACTS/.before-build"' }]
    before_job:
      - if: matrix.model == 'good'
        env: { WEIGHTS: "\${{ matrix.model_path }}" }
        run: echo "$WEIGHTS $BENCHGRID_MODEL_PATH $BENCHGRID_ISL $BENCHGRID_SERVER_ARGS" > "$ARTIFACTS/.fields"
    after_report: [{ run: 'echo "$PASSED $FAILED $(head -n 1 "$REPORT_DIR/summary.md")" > "$ARTIFACTS/.after-report"' }]
    after_publish: [{ run: 'test -e "$REPORT_DIR/report.json" && echo "$PASSED" > "$ARTIFACTS/.after-publish"' }]
`;

const caller = `
on: { workflow_dispatch: { inputs: { models: { type: string } } } }
permissions: {}
jobs:
  bench:
    permissions: { contents: write, actions: read, packages: read, pages: write, issues: write, pull-requests: write }
    uses: ./.github/workflows/extended.yml
    with: { models: good-8-8-1-0.8, speed: "55" }
  read:
    needs: bench
    runs-on: ubuntu-latest
    steps:
      - { env: { SAID: "\${{ needs.bench.outputs.outcome }} \${{ needs.bench.outputs.passed }}" }, run: 'echo "$SAID" > "$ARTIFACTS/.caller"' }
`;

const fast = () => `
version: 1
runner: gpu
rerun_budget: 0
profile_budget: 1
server: { command: "${standIn} server {port}" }
client: { command: [sh, -c, 'STAND_IN_THROUGHPUT=$(cat speed) exec "$0" "$@"', "${standIn}", client, "{port}", "{result_file}", "{concurrency}", "{prompts}"] }
workloads: [{ isl: 8, osl: 8, concurrency: 1 }]
models: [{ id: good, path: org/m }]
pull_request: { models: all, compare: true }
workflow: { install: { ${install()} } }
`;

const ordered = () => `
version: 1
runner: gpu
jobs:
  - { id: base, commands: [[sh, -c, 'sleep 1; echo base >> $ARTIFACTS/.order']] }
  - { id: plugin, needs: base, commands: [[sh, -c, 'echo plugin >> $ARTIFACTS/.order']] }
  - { id: test, needs: plugin, commands: [[sh, -c, 'echo test >> $ARTIFACTS/.order']] }
workflow: { install: { ${install()} } }
`;

const fleet = () => `
version: 1
rerun_budget: 0
server: { command: "${standIn} server {port}" }
client: { command: "${standIn} client {port} {result_file} {concurrency} {prompts}" }
hardware: { small: { runner: gpu } }
backends: { one: { image: "${host()}/org/one:latest" }, two: { image: "${host()}/org/two:latest" } }
image: { build: { target: "{backend}" } }
matrix: { hardware: small, backend: [one, two] }
max_parallel: 1
workloads: [{ isl: 8, osl: 8, concurrency: 1 }]
models: [{ id: a, path: org/m, paths: a/** }, { id: b, path: org/m, paths: b/** }]
push: { models: one }
pull_request: { labels: { "it's b": b } }
workflow: { install: { ${install()} }, deadline_hours: 8 }
`;

before(async () => {
  await once(service.listen(0, "127.0.0.1"), "listening");
  write(`${env.HOME}/.gitconfig`, `[url "${bare}"]\n  insteadOf = https://github.com/team/project\n`);
  write(`${project}/nightly.yaml`, suite());
  write(`${project}/benchgrid/action.yml`, fs.readFileSync(`${root}/action.yml`));
  write(`${project}/.github/workflows/by-hand.yml`, handWritten());
  write(`${project}/extended.yaml`, extended());
  write(`${project}/fast.yaml`, fast());
  write(`${project}/fleet.yaml`, fleet());
  write(`${project}/speed`, "100");
  write(`${project}/ordered.yaml`, ordered());
  write(`${project}/.github/workflows/caller.yml`, caller);
  call("git", "init", "--bare", bare);
  call("git", "init", "--initial-branch=main");
  call(binary, "generate", "nightly.yaml", "extended.yaml", "ordered.yaml", "fast.yaml", "fleet.yaml");
  call("git", "add", ".");
  commit("Add the suite");
});

after(() => {
  service.close();
  fs.rmSync(scratch, { recursive: true, force: true });
});

/** Dispatches a workflow, and returns what it left. `run` is its id. */
async function dispatch(run, inputs, { workflow = "nightly", isGreen = true, variables = {}, event = ["workflow_dispatch"] } = {}) {
  const [artifacts, dockerLog] = [`${scratch}/artifacts-${run}`, `${scratch}/docker-${run}.log`];
  fs.mkdirSync(artifacts, { recursive: true });
  write(dockerLog, "");
  requests.length = 0;
  const pinned = fs.readFileSync(`${project}/.github/workflows/nightly.yml`, "utf8") + fs.readFileSync(`${root}/action.yml`, "utf8");
  const local = (action, folder) => ["--local-repository", `${pinned.match(`actions/${action}@\\w+`)[0]}=${standIns}/${folder}`];
  const pairs = (flag, values) => Object.entries(values).flatMap(([name, value]) => [flag, `${name}=${value}`]);
  const args = [
    ...event, "-W", `.github/workflows/${workflow}.yml`, "-P", "ubuntu-latest=-self-hosted", "-P", "gpu=-self-hosted", "-P", "spare=-self-hosted",
    "-s", "GITHUB_TOKEN=dummy-token", "-s", `CHAT=http://${host()}/chat/never-shown`, "--container-daemon-socket", "-", "--action-offline-mode", "--no-cache-server",
    "--cache-server-addr", "127.0.0.1", "--artifact-server-addr", "127.0.0.1", "--artifact-server-path", `${scratch}/unused`,
    ...local("upload-artifact", "upload"), ...local("download-artifact", "download"), ...local("cache", "cache"),
    ...pairs("--input", inputs),
    ...pairs("--env", { GITHUB_RUN_ID: run, GITHUB_REPOSITORY: "team/project", GITHUB_API_URL: `http://${host()}` }),
    ...pairs("--env", { ARTIFACTS: artifacts, DOCKER_LOG: dockerLog, ...variables }),
  ];
  const closed = { ...env, ACT_DISABLE_VERSION_CHECK: "1", DOCKER_HOST: `unix://${scratch}/no-docker.sock` };
  const { error, log } = await new Promise((resolve) => {
    execFile("act", args, { cwd: project, env: closed, timeout: 180000, maxBuffer: 1 << 26 }, (error, out, err) => resolve({ error, log: out + err }));
  });
  assert.equal(error === null, isGreen, log);
  const read = (name) => fs.readFileSync(`${artifacts}/${name}`, "utf8");
  const report = (prefix = "") => JSON.parse(read(`${prefix}benchgrid-report/report.json`));
  return { report, read, log, artifacts: fs.readdirSync(artifacts).sort(), docker: fs.readFileSync(dockerLog, "utf8") };
}

function event(name, payload) {
  write(`${scratch}/event.json`, JSON.stringify(payload));
  return [name, "-e", `${scratch}/event.json`];
}

const column = (report, key) => report.cells.map((cell) => cell[key]);

test("a run with nothing ticked is green and uses no runner", async () => {
  const { artifacts, docker } = await dispatch(1, {});
  assert.deepEqual([artifacts, docker, tip()], [[], "", ""]);
});

test("a run on main goes from dispatch to a pushed gh-pages branch, on a pinned image", async () => {
  const { report, docker } = await dispatch(2, { good: true });
  assert.deepEqual(column(report(), "status"), ["passed", "passed"]);
  assert.ok(docker.includes(`pull ${host()}/org/engine:latest@${DIGEST}`) && !docker.includes("build "), docker);
  assert.equal(published(2).length, 2);
  const files = call("git", "--git-dir", bare, "ls-tree", "-r", "--name-only", "gh-pages").split("\n");
  assert.ok(files.includes(".nojekyll") && files.includes("benchmark-dashboard/index.html"));
  assert.ok(requests.includes("POST /repos/team/project/pages/builds"), requests.join("\n"));
});

test("a branch builds its image, is compared with main and publishes nothing", async () => {
  const before = tip();
  call("git", "switch", "--create", "faster");
  commit("Go faster");
  const { report, docker } = await dispatch(3, { good: true }).finally(() => call("git", "switch", "main"));
  const [, image] = docker.match(/^build --pull --tag (\S+:nightly-benchmark-3-1-\w+) /);
  assert.ok(docker.includes(`push ${image}\n`) && docker.includes(`pull ${image}\n`), docker);
  assert.deepEqual([column(report(), "verdict"), tip(), requests], [["ok", "ok"], before, []]);
});

test("a slowdown is confirmed by a rerun the same night, and gets an issue", async () => {
  // One earlier night proves nothing.
  await dispatch(40, { good: true });
  const { report, artifacts } = await dispatch(4, { models: "good" }, { variables: { STAND_IN_THROUGHPUT: 70 } });
  assert.deepEqual(column(report(), "verdict"), ["regressed", "regressed"]);
  assert.equal(artifacts.filter((name) => name.startsWith("result-rerun-")).length, 2);
  assert.equal(published(4).length, 2);
  assert.ok(requests.includes("POST /repos/team/project/issues"), requests.join("\n"));
});

test("the chat hears of that finding once", async () => {
  assert.equal(posts.length, 1);
  assert.match(posts[0].text, /^nightly, run 4: 1 new .*\n• good \(new, regressed\): 2 of 2 cells, throughput -30%/);
  const { report, log } = await dispatch(41, { models: "good" }, { variables: { STAND_IN_THROUGHPUT: 70 } });
  assert.deepEqual([column(report(), "verdict"), posts.length], [["regressed", "regressed"], 1]);
  assert.match(log, /there is no news/);
});

test("a regression is accepted from the browser", async () => {
  await dispatch(5, { suite: "nightly", decision: "accept", cells: "good", reason: 'Safer "cache"; $(touch ran)' }, { workflow: "benchgrid-decisions" });
  assert.match(call("git", "--git-dir", bare, "grep", "-hF", "$(touch ran)", "gh-pages", "--", "*.accept.json"), /Safer/);
});

test("a run is withdrawn from the browser, and brought back", async () => {
  const asked = { suite: "nightly", decision: "withdraw", run: 4, reason: "A noisy neighbour", cells: "good-8-8-1-*" };
  await dispatch(50, asked, { workflow: "benchgrid-decisions" });
  assert.deepEqual(published(4).map((row) => row.endsWith(",A noisy neighbour")), [true, false]);
  await dispatch(51, { ...asked, cells: "", decision: "bring back" }, { workflow: "benchgrid-decisions" });
  assert.ok(published(4).every((row) => row.endsWith(",")));
});

test("the action gives a hand-written workflow its matrix", async () => {
  const { artifacts } = await dispatch(6, { good: true }, { workflow: "by-hand" });
  assert.deepEqual(artifacts, ["concurrency-1", "concurrency-2"]);
});

// Unlike GitHub, act ends the whole run when a called workflow fails, so the report is made here from the artifacts.
test("a dead server turns its job red, stops no other job, and leaves its log for the report", async () => {
  await dispatch(7, { models: "all" }, { isGreen: false });
  const artifacts = `${scratch}/artifacts-7`;
  call(binary, "report", artifacts, "--plan", `${artifacts}/benchgrid-plan/plan.json`, "--out", `${scratch}/report`);
  const report = JSON.parse(fs.readFileSync(`${scratch}/report/report.json`, "utf8"));
  assert.deepEqual(column(report, "status"), ["passed", "passed", "failed"]);
  assert.match(report.cells[2].log_tail, /out of memory/);
});

// act has no such button. GitHub keeps the outputs of the jobs that passed, so a copy of the workflow replays them.
test("re-running the failed job gives one complete run, on the first plan", async () => {
  const shards = JSON.stringify([{ include: [{ id: "good-8-8-2-0.8", name: "again", runner: "gpu", timeout_minutes: 5 }] }]);
  const outputs = { shards, has_jobs: true, image_mode: "latest", publish: true, fail_on: "missing" };
  const lines = Object.entries(outputs).map(([name, value]) => `          echo '${name}=${value}' >> "$GITHUB_OUTPUT"\n`);
  const generated = fs.readFileSync(`${project}/.github/workflows/nightly.yml`, "utf8");
  write(`${project}/.github/workflows/again.yml`, generated.replace(/ {4}steps:\n.*?\n\n/s, `    steps:\n      - id: plan\n        run: |\n${lines.join("")}\n`));
  await dispatch(8, { good: true }, { isGreen: false, variables: { STAND_IN_FAILS_AT: 2, STAND_IN_THROUGHPUT: 70 } });
  outside.digest = `sha256:${"b".repeat(64)}`;
  const { report, docker } = await dispatch(8, {}, { workflow: "again", variables: { GITHUB_RUN_ATTEMPT: 2, STAND_IN_THROUGHPUT: 70 } });
  fs.rmSync(`${project}/.github/workflows/again.yml`);
  assert.deepEqual([column(report(), "status"), report().run.attempt, published(8).length], [["passed", "passed"], 2, 2]);
  assert.deepEqual(docker.match(/^pull .*/gm), [`pull ${host()}/org/engine:latest@${DIGEST}`]);
});

test("re-running all jobs uses the first attempt's image, although the tag has moved", async () => {
  fs.rmSync(`${scratch}/artifacts-2`, { recursive: true });
  const { report } = await dispatch(2, { good: true }, { variables: { GITHUB_RUN_ATTEMPT: 2 } });
  assert.notEqual(outside.digest, DIGEST);
  assert.deepEqual([report().image.ref, report().run.attempt, published(2).length], [`${host()}/org/engine:latest@${DIGEST}`, 2, 2]);
});

test("refused uploads and downloads are tried again, and what is still refused is named", async () => {
  outside.refused = "result-good-8-8-2-0.8.attempt-1";
  const { report } = await dispatch(9, { good: true }, { isGreen: false, variables: { REFUSES: 1, STAND_IN_THROUGHPUT: 70 } });
  assert.deepEqual([column(report(), "status"), column(report(), "samples")[0]], [["passed", "missing"], 1]);
  assert.match(report().warnings.join(), /could not be downloaded: result-good-8-8-2-0.8.attempt-1/);
  assert.equal(published(9).length, 1);
});

test("a workflow calls a suite with an input of the suite's own, and reads the outcome; own steps get the report", async () => {
  const { report, read } = await dispatch(10, { models: "the-callers-own" }, { workflow: "caller" });
  assert.deepEqual([report("extended.").run.inputs, report("extended.").cells[0].metrics.output_throughput], [{ speed: "55" }, 55]);
  assert.deepEqual([".after-report", ".after-publish", ".caller"].map(read), ["1 0 ## Benchmark report: extended\n", "1\n", "passed 1\n"]);
});

test("the form's arguments, runner and profile reach the job, whose steps see its fields", async () => {
  const { report, read } = await dispatch(43, { good: true, args: "--eager 1", runner: "spare", profile: true }, { workflow: "extended" });
  assert.deepEqual([report("extended.").run.inputs, read(".fields")], [{ args: "--eager 1", runner: "spare" }, "org/m org/m 8 --eager 1\n"]);
  assert.equal(read("extended.result-good-8-8-1-0.8.attempt-1/benchgrid-profiles/good-8-8-1-0.8/traces/trace.json"), "{}\n");
});

test("a finished workflow starts a run on its image and its commit, although main has moved on", async () => {
  const built = head();
  commitSpeed(99);
  const finished = { conclusion: "success", head_branch: "main", head_sha: built, head_repository: { full_name: "team/project" } };
  const { docker } = await dispatch(11, {}, { workflow: "extended", event: event("workflow_run", { workflow_run: { ...finished, conclusion: "failure" } }) });
  assert.equal(docker, "");
  const pushed = `${host()}/org/engine:${built}`;
  const { report, read } = await dispatch(12, {}, { workflow: "extended", event: event("workflow_run", { workflow_run: finished }) });
  assert.ok(report("extended.").image.ref.startsWith(pushed));
  assert.deepEqual([report("extended.").run.commit, read(".before-plan")], [built, "100"]);
  commitSpeed(100);
});

test("a pull request that breaks the suite fails the check to require, and a fork's or Dependabot's runs nothing", async () => {
  const pull = (head) => event("pull_request", { number: 1, pull_request: { number: 1, head: { ref: "x", repo: head }, base: { ref: "main", repo: { full_name: "team/project" } } } });
  write(`${project}/extended.yaml`, `${extended()}modles: []\n`);
  const broken = await dispatch(13, {}, { workflow: "extended", isGreen: false, event: pull({ full_name: "team/project" }) });
  assert.match(broken.log, /\[Extended benchmark\/extended *\].*outcome=failed/);
  write(`${project}/extended.yaml`, extended().replace("models: all }", "models: all, forks: true }"));
  for (const head of [{ full_name: "stranger/project" }, null]) {
    const { artifacts, log } = await dispatch(14, {}, { workflow: "extended", event: pull(head) });
    assert.deepEqual(artifacts, []);
    assert.match(log, /outcome=skipped/);
  }
  const [, flag, file] = pull({ full_name: "team/project" });
  write(file, JSON.stringify({ ...JSON.parse(fs.readFileSync(file)), sender: { login: "dependabot[bot]" } }));
  const { log, docker } = await dispatch(44, {}, { workflow: "extended", event: ["pull_request", flag, file] });
  assert.match(log, /Dependabot gets no secrets[^]*outcome=skipped/);
  assert.equal(docker, "");
});

test("plain jobs wait for those that they need, also across one that was not asked for", async () => {
  assert.equal((await dispatch(15, { models: "test,base" }, { workflow: "ordered" })).read(".order"), "base\ntest\n");
});

const head = () => call("git", "rev-parse", "HEAD").trim();

function commitSpeed(speed) {
  write(`${project}/speed`, String(speed));
  call("git", "add", "speed");
  commit(`Go at ${speed}`);
  return head();
}

test("a pull request is compared with its merge base, gets a comment, and publishes nothing", async () => {
  const [before, repo] = [tip(), { full_name: "team/project" }];
  call("git", "switch", "--create", "slower");
  const slower = commitSpeed(80);
  call("git", "switch", "main");
  const pull = { number: 5, head: { sha: slower, repo }, base: { ref: "main", sha: commitSpeed(101), repo } };
  const { read, artifacts } = await dispatch(16, {}, { workflow: "fast", isGreen: false, event: event("pull_request", { number: 5, pull_request: pull }) });
  assert.match(read("benchgrid-compare/summary.md"), /head is 20% slower/);
  assert.deepEqual([requests.filter((line) => line.startsWith("POST")), tip()], [["POST /repos/team/project/issues/5/comments"], before]);
  assert.deepEqual(artifacts, ["benchgrid-compare", "benchgrid-plan"]);
  const byHand = await dispatch(17, { suite: "fast", models: "good", base: slower, profile: true }, { workflow: "benchgrid-experiments" });
  assert.match(byHand.read("benchgrid-compare/summary.md"), /faster/);
});

test("the form for experiments takes images and arguments, and runs the steps of a build", async () => {
  const [base, head] = [`image=${host()}/org/engine:old`, "args=--name 'a b'"];
  const { read, docker } = await dispatch(42, { suite: "extended", models: "good", base, head, max_pairs: 3 }, { workflow: "benchgrid-experiments" });
  assert.match(read("benchgrid-compare/summary.md"), /engine:old[^]*name 'a b'/);
  assert.ok(!docker.includes("build "), docker);
  assert.deepEqual([".before-build", ".fields"].map(read), ["logged in\n", "org/m org/m 8 \n"]);
});

test("a new regression gets a profile, and a bisection from the form reports on its issue", async () => {
  const good = head();
  await dispatch(18, { models: "all" }, { workflow: "fast" });
  const [, firstBad] = [101, 70, 70].map(commitSpeed);
  await dispatch(19, { models: "all" }, { workflow: "fast" });
  const { report, read } = await dispatch(20, { models: "all" }, { workflow: "fast" });
  assert.equal(read("profile-good-8-8-1-0.8.attempt-1/benchgrid-profiles/good-8-8-1-0.8/traces/trace.json"), "{}\n");
  assert.match(read("benchgrid-explained-report/summary.md"), /its profile explains nothing: there is no last good image/);
  outside.issues = [{ number: 44, user: { type: "Bot" }, body: `<!-- benchgrid finding fast ${report().findings[0].key} -->` }];
  const bisection = await dispatch(21, { suite: "fast", kind: "bisect", models: "good-8-8-1-0.8", base: good, head: head() }, { workflow: "benchgrid-experiments" });
  assert.equal(JSON.parse(bisection.read("benchgrid-bisect/bisect.json")).first_bad, firstBad);
  assert.ok(requests.includes("POST /repos/team/project/issues/44/comments"), requests.join("\n"));
});

test("the first push runs all, and later ones what has changed since it was last measured, also in a push whose run was dropped", async () => {
  const change = (folder) => {
    write(`${project}/${folder}/code`, head());
    call("git", "add", folder);
    commit(`Change ${folder}`);
  };
  const push = (run, before) => dispatch(run, {}, { workflow: "fleet", event: event("push", { ref: "refs/heads/main", before, after: head() }) });
  assert.equal((await push(45, "0".repeat(40))).report().cells.length, 2);
  const first = head();
  change("a");
  const { report, docker } = await push(22, first);
  assert.deepEqual(column(report(), "id"), ["a-small-one-8-8-1-0.8"]);
  assert.ok(docker.includes(`pull ${host()}/org/one:latest@${outside.digest}`), docker);
  change("b");
  const dropped = head();
  change("docs");
  assert.deepEqual(column((await push(23, dropped)).report(), "id"), ["b-small-one-8-8-1-0.8"]);
});

test("a label builds each image that its models need, and another label repeats the verdict", async () => {
  const [before, repo] = [tip(), { full_name: "team/project" }];
  const labelled = (run, name, from, isGreen = true) => {
    const pull = { number: 6, labels: [{ name }], head: { sha: head(), repo: from }, base: { ref: "main", repo } };
    return dispatch(run, {}, { workflow: "fleet", isGreen, event: event("pull_request", { action: "labeled", label: { name }, number: 6, pull_request: pull }) });
  };
  const { report, docker } = await labelled(24, "it's b", repo);
  assert.deepEqual(column(report(), "id"), ["b-small-one-8-8-1-0.8", "b-small-two-8-8-1-0.8"]);
  for (const image of column(report(), "image")) assert.ok(docker.includes(`push ${image}\n`) && docker.includes(`pull ${image}\n`), docker);
  assert.equal(tip(), before);
  for (const [conclusion, outcome] of [["success", "skipped"], ["failure", "failed"]]) {
    outside.runs = [{ id: 24, status: "completed", conclusion }];
    const other = await labelled(25, "docs", repo, conclusion === "success");
    assert.deepEqual(other.artifacts, []);
    assert.match(other.log, new RegExp(`\\[fleet/fleet *\\].*outcome=${outcome}`));
  }
  outside.runs = [];
  assert.deepEqual((await labelled(26, "it's b", { full_name: "fork/project" })).artifacts, []);
});

test("the deadline's job looks at the suite's unfinished runs", async () => {
  await dispatch(27, {}, { workflow: "benchgrid-decisions", event: ["schedule"] });
  assert.ok(requests.includes("GET /repos/team/project/actions/workflows/fleet.yml/runs"), requests.join("\n"));
});

test("all of these workflows pass actionlint and zizmor", () => {
  const names = fs.readdirSync(`${project}/.github/workflows`).filter((name) => !["by-hand.yml", "caller.yml"].includes(name));
  const files = names.map((name) => `.github/workflows/${name}`);
  call("actionlint", ...files, ".github/workflows/caller.yml");
  call("zizmor", "--offline", ...files);
});
