//! `report`.

use super::site_flags::SiteFlags;
use super::trigger_flags::RunFlags;
use super::{Ending, matrix, say};
use crate::files;
use crate::github::runner;
use crate::history::RUN_FILE;
use crate::plan::Plan;
use crate::report::{self, FailOn, Report, baseline, fit, markdown};
use crate::results::{self, Collected, Found};
use crate::series::{Rule, Run, Verdict};
use crate::verdict::Ledger;
use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use rayon::prelude::*;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

pub const SUMMARY_FILE: &str = "summary.md";
const FULL_SUMMARY_FILE: &str = "summary-full.md";

/// Turn result files into a summary, verdicts and a record to publish
#[derive(clap::Args, Default)]
#[command(after_help = "\
Examples:
  benchgrid report results --plan plan.json --site site --out report --fail-on failed,missing
  benchgrid report after --baseline before --rule fixed --out report")]
pub struct Args {
    /// Files, folders or artifact zips
    #[arg(required = true)]
    pub results: Vec<PathBuf>,
    /// Gets summary.md, results.csv, report.json and run.json
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// The plan from `matrix`; with it, a cell that left no result is reported too
    #[arg(long, value_name = "FILE")]
    pub plan: Option<PathBuf>,
    /// Compare with another folder of results, or of earlier reports
    #[arg(long, value_name = "DIR", conflicts_with_all = ["site", "remote"])]
    pub baseline: Option<PathBuf>,
    /// Results of a rerun of suspects, as extra samples; those of `benchgrid run` need no flag
    #[arg(long = "rerun", value_name = "RESULTS", requires = "plan")]
    pub reruns: Vec<PathBuf>,
    #[arg(long, default_value = "adaptive")]
    pub rule: Rule,
    /// Exit 1 if any cell is one of these
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub fail_on: Vec<FailOn>,
    /// The summary's heading
    #[arg(long, value_name = "TEXT")]
    pub title: Option<String>,
    /// Where findings link to [default: the site's page]
    #[arg(long, value_name = "URL")]
    pub dashboard_url: Option<String>,
    /// Also write ATOM's regression_report.json
    #[arg(long)]
    pub atom_report: bool,
    /// Also write benchmark-action.json, the input of github-action-benchmark
    #[arg(long)]
    pub action_list: bool,
    /// Write no step summary, outputs or annotations
    #[arg(long)]
    pub quiet: bool,
    /// Without a plan: the backend of results that name none
    #[arg(long, value_name = "NAME", default_value = "", hide_default_value = true)]
    pub default_backend: String,
    /// Without a plan: the suite to file the run under
    #[arg(long, value_name = "NAME", conflicts_with = "plan")]
    pub suite: Option<String>,
    /// Without a plan: the branch that publishes
    #[arg(long, value_name = "NAME", default_value = "main")]
    pub main_branch: String,
    #[command(flatten)]
    pub site: SiteFlags,
    #[command(flatten)]
    pub run: RunFlags,
}

/// The run that results belong to when there is no plan: that of `run`'s records, or else the one going on.
fn unplanned_run(args: &Args, found: &Found) -> Run {
    let trigger = args.run.trigger();
    let on_main = trigger.is_on(&args.main_branch);
    let present = || Run {
        suite: "default".into(),
        info: crate::series::RunInfo { on_main, ..trigger.run },
        publish: on_main,
        ..Default::default()
    };
    let mut run = results::recorded_run(found).unwrap_or_else(present);
    run.suite = args.suite.clone().unwrap_or(run.suite);
    run
}

/// The run, its cells, and the baseline folder's cells.
fn collect(
    args: &Args,
    plan: Option<&Plan>,
    found: &Found,
    earlier: Option<&Found>,
) -> (Run, Collected, Option<Collected>) {
    let Some(plan) = plan else {
        let (current, baseline) = results::cells_without_plan(found, earlier, &args.default_backend);
        return (unplanned_run(args, found), current, baseline);
    };
    let baseline = earlier.map(|earlier| results::walk_plan(plan, earlier, &Found::default(), true));
    (plan.empty_run(), results::walk_plan(plan, found, &Found::under(&args.reruns), false), baseline)
}

fn build(args: &Args, plan: Option<&Plan>) -> Result<Report> {
    if let Some(path) =
        args.baseline.iter().chain(args.results.iter().filter(|_| plan.is_none())).find(|path| !path.exists())
    {
        bail!("{} does not exist", path.display());
    }
    let find_results = || Found::under(&args.results);
    let (earlier, found) = match &args.baseline {
        Some(path) => rayon::join(|| Some(Found::under(std::slice::from_ref(path))), find_results),
        None => (None, find_results()),
    };
    let (mut run, mut collected, baseline_cells) = collect(args, plan, &found, earlier.as_ref());
    run.policy.rule = args.rule;
    run.info.attempt = args.run.attempt.unwrap_or(run.info.attempt);
    let (mut warnings, mut open_findings) = (Vec::new(), None);
    let mut ledger = match earlier.as_ref().zip(baseline_cells) {
        Some((earlier, cells)) => baseline::ledger(&run, earlier, cells, &mut collected, &mut warnings),
        None => Ledger::default(),
    };
    let mut report = Report::new(run, collected.cells, |run| {
        if !args.site.is_given() {
            return Ok(ledger.judge(run));
        }
        args.site.read(|site| {
            warnings.extend(
                site.is_empty()
                    .then(|| format!("{} holds no history yet, so there is no baseline.", args.site.describe())),
            );
            let mut before = site.before(run)?;
            warnings.append(&mut site.warnings);
            let judgements = before.judge(run);
            open_findings = (before.is_newest && run.moves_baseline()).then(|| before.ledger.open_findings());
            Ok(judgements)
        })
    })?;
    // Not worth freeing, like the report itself.
    std::mem::forget(ledger);
    report.warnings.extend(warnings);
    (report.strays, report.open_findings, report.title) = (collected.strays, open_findings, args.title.clone());
    report.dashboard_url = args
        .dashboard_url
        .clone()
        .or_else(|| args.site.pages_url())
        .or_else(|| local_page(args.site.site.as_ref()?, &args.out));
    report.suite_file = plan.map(|plan| plan.suite_file.clone());
    report.param_lists = plan.and_then(|plan| plan.param_lists.clone());
    Ok(report)
}

/// The way from the report's folder to a local site's page. A step summary could not follow it.
fn local_page(site: &Path, out: &Path) -> Option<String> {
    let (site, out) = (std::path::absolute(site).ok()?, std::path::absolute(out).ok()?);
    let shared = site.components().zip(out.components()).take_while(|(a, b)| a == b).count();
    let way: PathBuf = out
        .components()
        .skip(shared)
        .map(|_| std::path::Component::ParentDir)
        .chain(site.components().skip(shared))
        .collect();
    (!runner::is_in_actions()).then(|| way.join(crate::dashboard::INDEX).display().to_string())
}

fn write_summary(out: &Path, summary: &str) -> Result<()> {
    files::write(&out.join(SUMMARY_FILE), fit::fit(summary, fit::SUMMARY_BYTES, FULL_SUMMARY_FILE).as_bytes())?;
    if summary.len() > fit::SUMMARY_BYTES {
        return files::write(&out.join(FULL_SUMMARY_FILE), summary.as_bytes());
    }
    _ = std::fs::remove_file(out.join(FULL_SUMMARY_FILE));
    Ok(())
}

/// Returns the whole summary.
fn write(args: &Args, report: &Report, plan: Option<&Plan>) -> Result<String> {
    files::create_dir(&args.out)?;
    let summary = OnceLock::new();
    // The longest comes first, so that the threads end together.
    let parts: [&(dyn Fn() -> Result<()> + Sync); 4] = [
        &|| files::write_with(&args.out.join("report.json"), |out| report::write_json(report, out)),
        &|| files::write_with(&args.out.join(RUN_FILE), |out| report.write_record(out)),
        &|| write_summary(&args.out, summary.get_or_init(|| markdown::render(report))),
        &|| files::write_with(&args.out.join("results.csv"), |out| report::write_csv(report, out)),
    ];
    parts.par_iter().try_for_each(|part| part())?;
    if let Some((name, logo)) = plan.and_then(|plan| plan.look.logo.as_ref().zip(plan.logo_base64.as_ref())) {
        files::write(&args.out.join(name), &BASE64_STANDARD.decode(logo).context("the plan's logo is damaged")?)?;
    }
    if args.atom_report {
        files::write_json(&args.out.join("regression_report.json"), &report::regression_report(report))?;
    }
    if args.action_list {
        files::write_json(&args.out.join("benchmark-action.json"), &report::action_list(report))?;
    }
    Ok(summary.into_inner().unwrap_or_default())
}

fn announce(report: &Report, summary: &str) -> Result<()> {
    let findings = |verdict| {
        report
            .findings
            .iter()
            .filter(move |f| f.verdict == verdict)
            .map(|f| format!("{}: {}: {}", f.verdict.name(), f.name, f.summary))
    };
    let problems = report
        .run
        .cells
        .iter()
        .filter_map(|cell| Some(format!("{} {}: {}", cell.id, cell.status.name(), cell.reason.as_ref()?)));
    let strays = report.strays.iter().map(|stray| format!("{}: {}", stray.file, stray.reason));
    say::at_most_ten(say::error, &findings(Verdict::Regressed).chain(problems).collect::<Vec<_>>(), SUMMARY_FILE);
    say::at_most_ten(
        say::warning,
        &report.warnings.iter().cloned().chain(findings(Verdict::Suspect)).chain(strays).collect::<Vec<_>>(),
        SUMMARY_FILE,
    );
    let mut outputs: Vec<_> = report.counts().into_iter().map(|(name, number)| (name, number.to_string())).collect();
    let has = |verdict| report.findings.iter().any(|finding| finding.verdict == verdict).to_string();
    outputs.extend([
        ("has_regressions", has(Verdict::Regressed)),
        ("has_suspects", has(Verdict::Suspect)),
        ("publish", report.run.publish.to_string()),
    ]);
    runner::set_outputs(&outputs)?;
    runner::add_summary(summary, "the report's folder")
}

pub fn run(args: &Args) -> Result<Ending> {
    let plan = args.plan.as_deref().map(matrix::read_plan).transpose()?;
    let report = build(args, plan.as_ref())?;
    let summary = write(args, &report, plan.as_ref())?;
    if !args.quiet {
        announce(&report, &summary)?;
    }
    say::progress(&format!(
        "{}: {}. See {}",
        report.run.suite,
        report.headline(),
        args.out.join(SUMMARY_FILE).display()
    ));
    if plan.is_none() && report.run.cells.is_empty() {
        bail!(
            "no result was found in {}",
            crate::text::format::list(args.results.iter().map(|path| path.display().to_string()), 5)
        );
    }
    let tripped = report.tripped(&args.fail_on);
    tripped.iter().for_each(|gate| say::progress(gate));
    // The process is about to end, and freeing a large report piece by piece takes a tenth of its time.
    std::mem::forget((report, plan));
    Ok(Ending::unless(!tripped.is_empty()))
}
