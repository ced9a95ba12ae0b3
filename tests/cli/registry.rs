use crate::mock::{Mock, Reply, reply};
use crate::support::*;
use serde_json::{Value, json};

fn pinned(registry: &Mock, tag: &str) -> (String, String) {
    let image = format!("{}/team/i:{tag}", registry.url.trim_start_matches("http://"));
    let mut project = Project::with_suite(&format!("{SUITE}image: {{ latest: '{image}' }}"));
    project.set("GITHUB_TOKEN", "not-for-registries");
    project.ok("matrix s.yaml --input a=true");
    let warnings = project.ok("matrix s.yaml --input models=all --pin-image --plan plan.json").err;
    lacks(format!("{:?}", registry.asked("")), &["not-for-registries"]);
    (project.json("plan.json")["image"]["ref"].as_str().unwrap().replace(&image, ""), warnings)
}

#[test]
fn a_tag_is_pinned_once_through_the_token_service() {
    let digest = format!("sha256:{}", "ab".repeat(32));
    let stated = digest.clone();
    let registry = Mock::start(move |request, own| match request.headers.get("authorization").map(String::as_str) {
        _ if request.line.starts_with("GET /token?service=a%2Cb&scope=repository%3Ateam%2Fi%3Apull") => {
            reply(200, json!({"access_token": "t"}))
        }
        Some("Bearer t") => reply(200, Value::Null).header("docker-content-digest", &stated),
        _ => {
            reply(401, Value::Null).header("www-authenticate", format!("Bearer realm=\"{own}/token\",service=\"a,b\""))
        }
    });
    assert_eq!(pinned(&registry, "latest").0, format!("@{digest}"));
    assert_eq!(registry.asked("").len(), 3);
    has(&registry.asked("HEAD /v2/team/i/manifests/latest")[1].headers["accept"], &["image.index", "manifest.list"]);
}

#[test]
fn an_old_registry_is_hashed_and_a_failure_keeps_the_tag() {
    let registry = Mock::start(|request, _| {
        if request.line.ends_with("old") { Reply(200, vec![], b"abc".to_vec()) } else { reply(404, Value::Null) }
    });
    assert_eq!(pinned(&registry, "old").0, "@sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    let (suffix, warnings) = pinned(&registry, "gone");
    assert_eq!(suffix, "");
    has(warnings, &["warning: cannot pin", "no such tag"]);
}
