use crate::stand_ins::*;
use crate::support::*;

#[test]
fn a_ready_machine_passes_and_nothing_is_started() {
    let project = project_with(
        "models: [{ id: m, path: org/m }]\nimage: { latest: org/i }\ncontainer: { model_dirs: [~/models] }",
    );
    project.script("bin/docker", DOCKER);
    project.write("models/m/config.json", "{}");
    nvidia(&project, &[0]);
    let found = project.ok("doctor s.yaml").out;
    has(
        found,
        &[
            "1 x Made-up GPU, driver 580.1",
            "docker answers",
            "org/i is on this machine",
            "org/m is at",
            "is in the image",
            "can run s.",
        ],
    );
    assert_eq!(starts(&project), 0);
    lacks(project.read("docker.log"), &["pull"]);
}

#[test]
fn each_thing_that_is_lacking_is_named_with_its_fix() {
    let hub = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let address = hub.server_addr().to_ip().unwrap();
    std::thread::spawn(move || {
        for request in hub.incoming_requests() {
            let status = [("/open/", 307), ("/gated/", 401)].into_iter().find(|(name, _)| request.url().contains(name));
            _ = request.respond(tiny_http::Response::empty(status.map_or(404, |(_, status)| status)));
        }
    });
    let mut project = project_with(&format!(
        "image: {{ latest: '{address}/i' }}
container: {{ engine: no-such-engine, devices: [/dev/no-such-gpu], mounts: ['$UNSET:/a'], secrets: [HF_TOKEN] }}
models:
  - {{ id: a, path: org/open, tp: 2, server: {{ port: {} }} }}
  - {{ id: b, path: org/gated, client: {{ command: no-such-client }} }}
  - {{ id: c, path: org/gone }}",
        address.port()
    ));
    project.set("HF_ENDPOINT", format!("http://{address}"));
    let found = project.exits(1, "doctor s.yaml").out;
    has(
        &found,
        &[
            "neither nvidia-smi nor rocm-smi",
            "no-such-engine is not installed",
            "the registry has no such tag",
            "/dev/no-such-gpu does not exist",
            "needs the variable UNSET",
            "org/open will be downloaded",
            "the hub refuses org/gated",
            "org/gone is not on this machine, and the hub does not have it",
            "is already taken",
            "HF_TOKEN is not set",
            "cannot run s: 9 problems",
        ],
    );
    assert!(found.matches("fix: ").count() >= 9);
    nvidia(&project, &[0, 5000]);
    has(
        project.exits(1, "doctor s.yaml --no-container").out,
        &["needs 2 free GPUs: GPU 1 has 5000 MiB", "no-such-client is not on this machine"],
    );
}
