//! Random stories of nights, edits and decisions. However a site came about, it must equal a rebuild of its records.

use crate::moves::rewrite;
use crate::support::*;

struct Story {
    project: Project,
    random: fastrand::Rng,
    /// The suite that has the model, and its id there.
    home: (&'static str, &'static str),
    speed: f64,
    /// The suite of each run, whose id is its place here, counted from 1.
    runs: Vec<&'static str>,
    reports: Vec<String>,
}

impl Story {
    fn report(&mut self, day: u32, flags: &str) {
        let image =
            format!("image: {{ latest: 'org/i:{}' }}", if flags.is_empty() { 1 } else { self.random.u32(1..3) });
        let suite = self.project.read("s.yaml");
        self.project.write("s.yaml", format!("{suite}{image}"));
        let ids = column(&self.project.plan_day(day, flags)["cells"], "id");
        self.project.write("s.yaml", suite);
        self.project.results("results", &[(&ids[0], result(self.speed + self.random.f64()))]);
        let out = format!("out{}", self.reports.len());
        self.project.ok(&format!("report results --plan plan.json --site site --out {out}"));
        self.project.ok(&format!("publish {out} --site site"));
        self.reports.push(out);
    }

    fn step(&mut self) {
        let (suite, id) = self.home;
        let run = self.random.usize(1..=self.runs.len().max(1));
        let try_to = |line: String| _ = self.project.command(&format!("{line} --reason why --site site")).output();
        match self.random.u32(..12).max(if self.runs.is_empty() { 6 } else { 0 }) {
            0 => self.speed *= 0.8,
            1 => try_to(format!("accept all --suite {suite}")),
            2 => try_to(format!(
                "exclude {run} --suite {}{}",
                self.runs[run - 1],
                if self.random.bool() { " --undo" } else { "" }
            )),
            3 => {
                self.home = (self.random.choice(["s", "t"]).unwrap(), self.random.choice(["m", "n"]).unwrap());
                let former = if self.home.0 == suite { id.into() } else { format!("{suite}/{id}") };
                rewrite(
                    &self.project,
                    &format!("name: {}", self.home.0),
                    &[&format!("{}, path: x, formerly: {former}", self.home.1)],
                );
            }
            4 if self.runs[run - 1] == suite => self.report(run as u32, "--attempt 2"),
            5 => {
                let header = "suite,run,date,commit,backend,model,gpus,isl,osl,concurrency,output_throughput,total_throughput,mean_ttft_ms,mean_tpot_ms";
                self.project.write(
                    "old.csv",
                    format!("{header}\n{suite},{run},2025-12-31T00:00:00Z,c,B,{id},1,128,16,4,99,,,\n"),
                );
                self.project.ok("history import old.csv --site site");
            }
            _ => {
                self.runs.push(suite);
                self.report(self.runs.len() as u32, "");
            }
        }
    }
}

#[test]
fn every_story_ends_in_the_site_of_a_rebuild_and_reports_may_come_in_any_order() {
    for seed in 0..3 {
        let project = Project::new();
        rewrite(&project, "name: s", &["m, path: x"]);
        let random = fastrand::Rng::with_seed(seed);
        let mut story =
            Story { project, random, home: ("s", "m"), speed: 100.0, runs: Vec::new(), reports: Vec::new() };
        for step in 0..24 {
            story.step();
            let project = &story.project;
            project.remove("copy");
            project.copy("site", "copy");
            project.ok("history rebuild --site copy");
            assert!(project.tree("site") == project.tree("copy"), "seed {seed}, step {step}");
        }
        let Story { project, mut reports, mut random, .. } = story;
        project.ok(&format!("publish {} --site together", reports.join(" ")));
        random.shuffle(&mut reports);
        for report in &reports {
            project.ok(&format!("publish {report} --site shuffled"));
        }
        assert!(project.tree("together") == project.tree("shuffled"), "seed {seed}");
    }
}
