//! A site on a git host over HTTP, which refuses one request.

use crate::mock::{Mock, Reply, Request};
use crate::support::*;
use std::io::{Seek, Write};
use std::path::Path;

/// What git's own server answers.
fn serve(root: &Path, request: &Request) -> Reply {
    let (method, address) = request.line.split_once(' ').unwrap();
    let (path, query) = address.split_once('?').unwrap_or((address, ""));
    let header = |name: &str| request.headers.get(name).cloned().unwrap_or_default();
    let mut body = tempfile::tempfile().unwrap();
    body.write_all(&request.bytes).unwrap();
    body.rewind().unwrap();
    let output = std::process::Command::new("git")
        .arg("http-backend")
        .env("GIT_PROJECT_ROOT", root)
        .envs([("GIT_HTTP_EXPORT_ALL", "1"), ("REMOTE_USER", "t"), ("REQUEST_METHOD", method)])
        .envs([("PATH_INFO", path), ("QUERY_STRING", query)])
        .envs([("CONTENT_TYPE", header("content-type")), ("GIT_PROTOCOL", header("git-protocol"))])
        .env("HTTP_CONTENT_ENCODING", header("content-encoding"))
        .stdin(body)
        .output()
        .unwrap();
    let end = output.stdout.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap();
    let head = String::from_utf8_lossy(&output.stdout[..end]);
    let kind = head.lines().find_map(|line| line.strip_prefix("Content-Type: ")).unwrap();
    Reply(200, Vec::new(), output.stdout[end + 4..].to_vec()).header("Content-Type", kind)
}

/// Publishes the report to a copy of the repository. The request with this number is carried out, and answered with
/// a 502. Returns how many requests there were.
fn publish_with_a_502_at(project: &Project, refused: usize) -> usize {
    let name = format!("host-{refused}.git");
    project.git(&format!(
        "clone --quiet --bare -c uploadpack.allowFilter=true -c uploadpack.allowAnySHA1InWant=true site.git {name}"
    ));
    let root = project.path("");
    let mut asked = 0;
    let host = Mock::start(move |request, _| {
        asked += 1;
        let answer = serve(&root, request);
        if asked == refused { Reply(502, Vec::new(), Vec::new()) } else { answer }
    });
    project.ok(&format!("publish out --remote {}/{name}", host.url));
    assert_eq!(project.git(&format!("--git-dir {name} rev-list --count gh-pages")), "2\n", "request {refused}");
    has(project.ok(&format!("history export --remote ./{name}")).out, &["\ns,1,", "\ns,2,"]);
    host.asked("").len()
}

#[test]
fn a_publish_succeeds_whichever_of_its_requests_is_refused() {
    let project = Project::new();
    project.git("init --quiet --bare site.git");
    project.night(1, &[(A, result(100.0))]);
    project.ok("publish out --remote ./site.git");
    project.night(2, &[(A, result(101.0))]);
    let requests = publish_with_a_502_at(&project, 0);
    assert!(requests > 10, "{requests}");
    std::thread::scope(|scope| {
        for first in 1..=4 {
            let project = &project;
            scope.spawn(move || {
                for refused in (first..=requests).step_by(4) {
                    assert!(publish_with_a_502_at(project, refused) >= refused);
                }
            });
        }
    });
}
