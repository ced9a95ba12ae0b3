//! `demo`: simulated nights, put through the real commands.

mod simulate;

use super::{matrix, say};
use crate::launch::{Launcher, SampleRequest, blank_record};
use crate::plan::Planner;
use crate::results::{RECORD_FILE, Record, write_profile_outcome};
use crate::series::Purpose;
use crate::spec::CellSpec;
use crate::trace;
use crate::util::files;
use crate::verdict::paired::FIRST_LOOK;
use anyhow::{Context, Result, bail};
use chrono::{DateTime, Datelike, Days, NaiveDate, NaiveTime, Utc, Weekday};
use simulate::{KNOWN_BUG_PLACE, Night};
use std::path::{Path, PathBuf};
use std::process::Command;

const MARKER: &str = "SIMULATED.txt";
const WEEKS: u64 = 6;
const WORKING_DAYS: u64 = 5;
const FLEET_DAYS: u64 = 10;
const SUITES: [(&str, &str); 5] = [
    ("fleet.yaml", include_str!("../../../benchmark/fleet.yaml")),
    ("sglang.yaml", include_str!("../../../benchmark/sglang.yaml")),
    ("sglang-accuracy.yaml", include_str!("../../../benchmark/sglang-accuracy.yaml")),
    ("common/sglang.yaml", include_str!("../../../benchmark/common/sglang.yaml")),
    ("common/rocm.yaml", include_str!("../../../benchmark/common/rocm.yaml")),
];

/// Simulate some weeks of nightly runs, ending in a report and a dashboard
#[derive(clap::Args)]
#[command(after_help = "Example:\n  benchgrid demo --out demo")]
pub struct Args {
    /// A new or empty folder, or that of an earlier demo
    #[arg(long, value_name = "DIR", default_value = "demo")]
    out: PathBuf,
}

struct Demo<'a> {
    folder: &'a Path,
    program: PathBuf,
}

impl Demo<'_> {
    /// Runs this very program, as it would run outside Actions, and returns what it printed.
    fn call(&self, line: &str) -> Result<Vec<u8>> {
        let mut command = Command::new(&self.program);
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("GITHUB_")) {
            command.env_remove(name);
        }
        // The folder may lie in a checkout of any branch.
        command.env("GITHUB_REF", "refs/heads/main");
        let output = command
            .args(crate::util::text::split_words(line).unwrap_or_default())
            .current_dir(self.folder)
            .output()
            .context("cannot start benchgrid")?;
        anyhow::ensure!(output.status.success(), "benchgrid {line}: {}", String::from_utf8_lossy(&output.stderr));
        Ok(output.stdout)
    }

    /// Writes what the plan's jobs would have left.
    fn measure(&self, plan: &str, folder: &str, night: Night) -> Result<usize> {
        let plan = matrix::read_plan(&self.folder.join(plan))?;
        _ = std::fs::remove_dir_all(self.folder.join(folder));
        files::create_dir(&self.folder.join(folder))?;
        let launcher = Launcher::new(&plan, &self.folder.join(folder), false)?;
        for cell in &plan.cells {
            if cell.last_good_image.is_some() {
                take_pairs(&launcher, cell, night)?;
            } else if let Some(runner) = simulate::runner(&plan, cell, night) {
                let request = SampleRequest::new(cell, 1, launcher.out.join(&cell.id));
                leave_sample(&launcher, &request, night, Some(runner))?;
            } else {
                files::write_json(
                    &launcher.out.join(format!("{}.json", cell.id)),
                    &simulate::result(&plan, cell, night),
                )?;
            }
        }
        Ok(plan.cells.len())
    }

    /// Explains simulated traces of the night's new regressions. Returns whether there were any.
    fn profile(&self, night: Night) -> Result<bool> {
        self.call("matrix benchmark/sglang.yaml --rerun report/report.json --cells profiles --plan profile-plan.json")?;
        let plan = matrix::read_plan(&self.folder.join("profile-plan.json"))?;
        let [base, head] = ["last-good", "new"].map(|name| self.folder.join(format!("traces/{name}.json")));
        for cell in &plan.cells {
            files::write_json(&base, &simulate::trace(&plan, cell, Night { purpose: Purpose::Control, ..night }))?;
            files::write_json(&head, &simulate::trace(&plan, cell, night))?;
            let mut explained = trace::explain(&base, &head)?.published();
            explained.text.insert_str(0, "Simulated: ");
            write_profile_outcome(&self.folder.join("results"), &plan.run.id, &cell.id, Ok(explained))?;
        }
        Ok(!plan.cells.is_empty())
    }

    /// One scheduled run, with its same-night rerun. Its files go under `place`.
    fn night(&self, suite: &str, place: &str, time: DateTime<Utc>, night: Night) -> Result<()> {
        let number = time.timestamp() / 3600;
        let time = time.to_rfc3339();
        let identity =
            format!("--now {time} --run-id {number} --commit {}", &files::sha256(&time.as_bytes()[..10])[..40]);
        let trigger = if suite == "fleet" { "--input models=all" } else { "--event schedule" };
        let matrix =
            self.call(&format!("matrix benchmark/{suite}.yaml {trigger} {identity} --plan {place}plan.json"))?;
        files::write(&self.folder.join(format!("{place}matrix.json")), &matrix)?;
        self.measure(&format!("{place}plan.json"), &format!("{place}results"), night)?;
        let mut report = format!("report {place}results --plan {place}plan.json --site site --out {place}report");
        self.call(&report)?;
        self.call(&format!(
            "matrix benchmark/{suite}.yaml --rerun {place}report/report.json --plan {place}rerun-plan.json"
        ))?;
        let rerun = Night { purpose: Purpose::Confirm, ..night };
        if self.measure(&format!("{place}rerun-plan.json"), &format!("{place}rerun-results"), rerun)? > 0 {
            report += &format!(" --rerun {place}rerun-results");
            self.call(&report)?;
        }
        if suite == "sglang" && self.profile(night)? {
            self.call(&report)?;
        }
        self.call(&format!("publish {place}report --site site")).map(drop)
    }
}

/// Writes what a paired rerun would have left.
fn take_pairs(launcher: &Launcher, cell: &CellSpec, night: Night) -> Result<()> {
    let last_good = CellSpec { image: cell.last_good_image.clone(), ..cell.clone() };
    for (name, cell, purpose) in [("last-good", &last_good, Purpose::Control), ("rerun", cell, Purpose::Confirm)] {
        for sample in 1..=FIRST_LOOK {
            let request = SampleRequest {
                purpose,
                ..SampleRequest::new(cell, sample, launcher.out.join(format!("{}.{name}-{sample}", cell.id)))
            };
            let runner = simulate::runner(launcher.plan, cell, night);
            leave_sample(launcher, &request, Night { purpose, sample, ..night }, runner)?;
        }
    }
    Ok(())
}

fn leave_sample(launcher: &Launcher, request: &SampleRequest, night: Night, runner: Option<String>) -> Result<()> {
    files::write_json(&request.folder.join("result.json"), &simulate::result(launcher.plan, request.cell, night))?;
    let record = Record {
        failure: None,
        faults: Vec::new(),
        result: Some("result.json".into()),
        runner,
        ..blank_record(launcher, request)
    };
    files::write_json(&request.folder.join(RECORD_FILE), &record)
}

/// Moves a suite's days so that its Friday, on which every model runs, falls on `last_day`.
fn ending_the_week(suite: &str, last_day: Weekday) -> String {
    let day =
        |before_the_last: usize| (0..before_the_last).fold(last_day, |day, _| day.pred()).to_string().to_lowercase();
    let groups = [
        ("A-DEEPSEEK: { days: [mon, wed]", format!("A-DEEPSEEK: {{ days: [{}, {}]", day(4), day(2))),
        ("B-QWEN35: { days: [tue, thu]", format!("B-QWEN35: {{ days: [{}, {}]", day(3), day(1))),
        ("C-ALL: { days: fri", format!("C-ALL: {{ days: {}", day(0))),
    ];
    groups.iter().fold(suite.to_string(), |text, (usual, moved)| text.replace(usual, moved))
}

fn prepare(folder: &Path, today: NaiveDate) -> Result<()> {
    if folder.join(MARKER).exists() {
        for name in ["site", "accuracy", "fleet"] {
            _ = std::fs::remove_dir_all(folder.join(name));
        }
    } else if folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        bail!("{} is not empty; name a new folder with --out", folder.display());
    }
    files::write(
        &folder.join(MARKER),
        b"Every figure in this folder was simulated by `benchgrid demo`. No model was run.\n",
    )?;
    let until = today + Days::new(21);
    let known_issue =
        format!("    known_issue: {{ reason: \"Simulated: long prompts crash at a high load\", until: {until} }}\n");
    let labelled = |text: &str| {
        ending_the_week(text, (today - Days::new(1)).weekday())
            .replace("  title: ", "  title: Simulated data - ")
            .replace("sglang-latest", "simulated-{date}")
            .replace(KNOWN_BUG_PLACE, &format!("{KNOWN_BUG_PLACE}{known_issue}"))
            .replace("[4, 64]", "[4, 32, 256]")
            .replace("\nmatrix:", "\nlatency_target: { p99_ttft_ms: 3000, tokens_per_user: 35 }\nmatrix:")
            .replace("max_gpu_hours: 100", "max_gpu_hours: 300")
    };
    SUITES
        .iter()
        .try_for_each(|(name, text)| files::write(&folder.join("benchmark").join(name), labelled(text).as_bytes()))
}

pub fn run(args: &Args) -> Result<()> {
    let today = crate::util::clock::now()?.date_naive();
    prepare(&args.out, today)?;
    let demo = Demo { folder: &args.out, program: std::env::current_exe().context("cannot find benchgrid itself")? };
    let yesterday = today - Days::new(1);
    say::progress(&format!("simulating {WEEKS} weeks of the SGLang rotation through matrix, report and publish"));
    let plan = Planner::load(&args.out.join("benchmark/sglang.yaml"))?.whole_plan()?;
    for days_left in (0..WEEKS * 7 - 2).rev() {
        let date = yesterday - Days::new(days_left);
        let at = |hour| date.and_time(NaiveTime::MIN).and_utc() + chrono::Duration::hours(hour);
        let night = Night { days_left, purpose: Purpose::Measure, sample: 0 };
        if days_left < FLEET_DAYS {
            demo.night("fleet", "fleet/", at(20), night)?;
        }
        if days_left % 7 < WORKING_DAYS {
            demo.night("sglang", "", at(15), night)?;
            demo.night("sglang-accuracy", "accuracy/", at(18), night)?;
        }
        if days_left == simulate::ACCEPTED_DAYS_LEFT {
            let model = plan.names.get(simulate::ACCEPTED_MODEL).map_or("all", |named| &named.model);
            demo.call(&format!(
                "accept {model} --suite sglang --reason 'Simulated: speed traded for memory' --site site"
            ))?;
        }
    }
    let shown = |name: &str| args.out.join(name).display().to_string();
    say::show(&format!(
        "All figures are simulated.\nmatrix:    {}\nreport:    {}\ndashboard: {}\n",
        shown("matrix.json"),
        shown("report/summary.md"),
        shown("site/index.html")
    ))
}
