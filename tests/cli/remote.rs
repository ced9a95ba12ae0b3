use crate::history::data_js;
use crate::support::*;
use std::process::Stdio;

/// Reports `count` nights into `r1`, `r2` and so on.
pub fn reports(project: &Project, count: u32) {
    for day in 1..=count {
        project.plan_day(day, "");
        project.results("results", &[(A, result(100.0))]);
        project.ok(&format!("report results --plan plan.json --out r{day}"));
    }
}

/// Publishes those reports all at once.
pub fn publish_together(project: &Project, count: u32, site: &str) {
    let start = |day| project.command(&format!("publish r{day} {site}")).stderr(Stdio::piped()).spawn().unwrap();
    for output in (1..=count).map(start).collect::<Vec<_>>().into_iter().map(|child| child.wait_with_output().unwrap())
    {
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    assert_eq!(project.ok(&format!("history export {site}")).out.lines().count(), count as usize + 1);
}

#[test]
fn sixteen_publishers_with_no_git_identity_lose_nothing() {
    let project = Project::new();
    project.git("init --quiet --bare pages.git");
    reports(&project, 16);
    publish_together(&project, 16, "--remote pages.git");
    assert_eq!(project.git("-C pages.git rev-list --count gh-pages"), "16\n");
    project.git("clone --quiet --branch gh-pages pages.git clone");
    project.ok(&format!("publish {} --site local", (1..=16).map(|day| format!("r{day} ")).collect::<String>()));
    assert_eq!(project.tree("clone/benchmark-dashboard"), project.tree("local"));
    assert!(project.path("clone/.nojekyll").exists());
}

#[test]
fn other_files_stay_and_every_command_works_against_the_remote() {
    let mut project = Project::new();
    project.set("GITHUB_REF", "refs/heads/main");
    project.git("init --quiet --bare pages.git");
    project.git("init --quiet --initial-branch docs .");
    project.write("d/index.html", "<p>theirs</p>");
    project.write(".gitignore", "*.json\n");
    ["add d .gitignore", "commit --quiet -m theirs", "remote add origin pages.git", "push --quiet origin docs"]
        .iter()
        .for_each(|line| drop(project.git(line)));
    let site = "--remote origin --branch docs --dir d --data-only";
    project.write("data.js", data_js(&[(51, vec![("a 128/16 c=4 throughput (tok/s)", 100.0)])]));
    project.ok(&format!("history import data.js {site}"));
    for (day, verdict) in [(1, "suspect"), (2, "regressed")] {
        project.plan_day(day, "");
        project.results("results", &[(A, result(50.0))]);
        assert_eq!(cell(&project.report(&format!("results --plan plan.json {site}")), A)["verdict"], verdict);
        project.ok(&format!("publish out {site}"));
    }
    project.ok(&format!("publish out {site}"));
    project.ok(&format!("accept a --suite s --reason why {site}"));
    assert_eq!(project.git("-C pages.git rev-list --count docs"), "5\n");
    assert_eq!(project.git("-C pages.git show docs:d/index.html"), "<p>theirs</p>");
    lacks(project.git("-C pages.git ls-tree -r --name-only docs"), &["view/page", ".nojekyll"]);
}

#[test]
fn a_failed_fetch_or_push_is_an_error_that_shows_no_password() {
    let project = Project::new();
    reports(&project, 1);
    has(
        project.refuses("report results --plan plan.json --remote absent.git --out out"),
        &["cannot read gh-pages of absent.git"],
    );
    let server = crate::mock::Mock::start(|_, _| crate::mock::reply(500, ().into()));
    lacks(
        project.refuses(&format!("publish r1 --remote {}/r.git", server.url.replace("//", "//user:hunter22@"))),
        &["hunter22"],
    );
    project.git("init --quiet --bare pages.git");
    project.script("pages.git/hooks/pre-receive", "echo protected branch >&2; exit 1");
    has(project.refuses("publish r1 --remote pages.git"), &["cannot push", "protected branch"]);
    has(project.refuses("publish r1 --remote pages.git --dir ../x"), &["inside the branch"]);
}

#[test]
fn the_token_goes_to_githubs_own_server_only() {
    let [home, elsewhere] = [(); 2].map(|()| crate::mock::Mock::start(|_, _| crate::mock::reply(500, ().into())));
    let mut project = Project::new();
    reports(&project, 1);
    project.set("GITHUB_SERVER_URL", &home.url);
    project.set("GITHUB_TOKEN", "ghs_token");
    [&home, &elsewhere]
        .iter()
        .for_each(|server| lacks(project.refuses(&format!("publish r1 --remote {}/o/r", server.url)), &["ghs_token"]));
    assert_eq!(
        [&home, &elsewhere].map(|server| server.asked("")[0].headers.contains_key("authorization")),
        [true, false]
    );
}

/// A remote whose gh-pages has what `prepare` stages, and one report to publish.
fn with_branch(prepare: impl Fn(&Project)) -> Project {
    let project = Project::new();
    reports(&project, 1);
    project.git("init --quiet --bare pages.git");
    project.git("init --quiet --initial-branch gh-pages .");
    prepare(&project);
    project.git("commit --quiet --message theirs");
    project.git("push --quiet pages.git gh-pages");
    project
}

#[test]
fn a_branchs_own_attributes_change_no_byte() {
    let project = with_branch(|project| {
        project.write(".gitattributes", "* text eol=crlf\n");
        project.git("add .gitattributes");
    });
    project.ok("publish r1 --remote pages.git");
    project.ok("publish r1 --remote pages.git");
    assert_eq!(project.git("-C pages.git rev-list --count gh-pages"), "2\n");
}

#[test]
fn an_adopted_link_becomes_a_plain_file() {
    let project = with_branch(|project| {
        project.write("benchmark-dashboard/other.html", "<p></p>");
        std::os::unix::fs::symlink("other.html", project.path("benchmark-dashboard/index.html")).unwrap();
        project.git("add benchmark-dashboard");
    });
    project.ok("publish r1 --remote pages.git --adopt");
    has(project.git("-C pages.git ls-tree gh-pages benchmark-dashboard/index.html"), &["100644"]);
}

#[test]
fn a_site_inside_a_submodule_is_refused() {
    let project = with_branch(|project| {
        _ = project.git(&format!("update-index --add --cacheinfo 160000,{},docs", "1".repeat(40)))
    });
    has(project.refuses("publish r1 --remote pages.git --dir docs/bench"), &["`docs` is a submodule"]);
}

#[test]
fn a_change_fetches_no_old_record_and_gives_what_a_rebuild_gives() {
    let mut project = Project::new();
    project.git("init --quiet --bare pages.git");
    for day in 1..=41 {
        if day == 41 {
            project.write("s.yaml", format!("{SUITE}  - {{ id: d, path: org/d }}"));
        }
        project.plan_day(day, "");
        project.results("results", &[(A, result(if day > 36 { 70.0 } else { 100.0 + f64::from(day) / 100.0 }))]);
        project.ok(&format!("report results --plan plan.json --out r{day}"));
    }
    let reports: String = (1..=40).filter(|day| *day != 38).map(|day| format!("r{day} ")).collect();
    project.ok(&format!("publish {reports} --remote pages.git"));

    let oldest = project.git("-C pages.git rev-parse gh-pages:benchmark-dashboard/history/s/2026-01");
    let oldest = project.git(&format!("-C pages.git ls-tree --object-only {}", oldest.trim()));
    project.set("GIT_TRACE_PACKET", project.path("asked").display());
    for line in [
        "report results --plan plan.json --out out",
        "status",
        "diff 2 40 --suite s --out diff",
        "publish r41",
        "publish r38",
        "publish r40",
        "exclude 39 --suite s --reason why",
        "accept a --suite s --reason why",
    ] {
        project.ok(&format!("{line} --remote pages.git"));
    }
    let wanted = oldest.lines().filter(|id| project.read("asked").contains(&format!("want {id}")));
    assert!(wanted.count() < 8, "of 31 records of January");
    project.ok("history export --remote pages.git");
    assert!(oldest.lines().all(|id| project.read("asked").contains(&format!("want {id}"))));

    project.git("clone --quiet --branch gh-pages pages.git clone");
    project.copy("clone/benchmark-dashboard/history", "bare/history");
    project.ok("history rebuild --site bare");
    assert_eq!(project.tree("bare"), project.tree("clone/benchmark-dashboard"));
}
