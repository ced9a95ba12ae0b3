//! `report`.

use super::ending::Ending;
use super::site_flags::SiteFlags;
use super::trigger_flags::{RunFlags, read_event};
use super::{matrix, say};
use crate::github::runner;
use crate::plan::Branch;
use crate::report::{self, Against, Extras, Report, Request, SUMMARY_FILE, Source, Unplanned};
use crate::series::{FailOn, Rule, RunInfo, Verdict};
use crate::util::text::format::list;
use crate::verdict::{FindingKind, Stage};
use anyhow::{Result, bail};
use std::path::{Path, PathBuf};

/// Turn result files into a summary, verdicts and a record to publish
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  benchgrid report results --plan plan.json --site site --out report --fail-on failed,missing
  benchgrid report after --baseline before --rule fixed --out report")]
pub struct Args {
    /// Files, folders or artifact zips
    #[arg(required = true)]
    results: Vec<PathBuf>,
    /// Gets summary.md, results.csv, report.json and run.json
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The plan from `matrix`; with it, a cell that left no result is reported too
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Compare with another folder of results, or of earlier reports
    #[arg(long, value_name = "DIR", conflicts_with_all = ["site", "remote"])]
    baseline: Option<PathBuf>,
    /// Results of a rerun of suspects, as extra samples; those of `benchgrid run` need no flag
    #[arg(long = "rerun", value_name = "RESULTS", requires = "plan")]
    reruns: Vec<PathBuf>,
    #[arg(long, default_value = "adaptive")]
    rule: Rule,
    /// Exit 1 if any cell is one of these
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    fail_on: Vec<FailOn>,
    /// The summary's heading
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    /// Where findings link to [default: the site's page]
    #[arg(long, value_name = "URL")]
    dashboard_url: Option<String>,
    /// Also write ATOM's regression_report.json
    #[arg(long)]
    atom_report: bool,
    /// Also write benchmark-action.json, the input of github-action-benchmark
    #[arg(long)]
    action_list: bool,
    /// Write no step summary, outputs or annotations
    #[arg(long)]
    quiet: bool,
    /// Without a plan: the backend of results that name none
    #[arg(long, value_name = "NAME", default_value = "", hide_default_value = true)]
    default_backend: String,
    /// Without a plan: the suite to file the run under
    #[arg(long, value_name = "NAME", conflicts_with = "plan")]
    suite: Option<String>,
    /// Without a plan: the branch that publishes
    #[arg(long, value_name = "NAME", default_value = "main", value_parser = crate::util::text::branch_name)]
    main_branch: String,
    #[command(flatten)]
    site: SiteFlags,
    #[command(flatten)]
    run: RunFlags,
}

/// Tells of a written report: on the terminal, and to the Actions runner.
pub fn announce(report: &Report, summary: &str) -> Result<()> {
    let mut errors = Vec::new();
    let mut warnings = report.warnings.clone();
    // A failure's cells are listed one by one below.
    for finding in report.verdicts.findings.iter().filter(|finding| finding.kind == FindingKind::Drop) {
        let level = if finding.verdict == Verdict::Regressed { &mut errors } else { &mut warnings };
        level.push(format!("{}: {}: {}", finding.label(), finding.name, finding.summary));
    }
    for cell in report.rows().filter(|row| !row.is_quiet).map(|row| row.cell) {
        if let Some(reason) = &cell.result().reason {
            errors.push(format!("{} {}: {reason}", cell.id, cell.status().name()));
        }
    }
    for known in report.verdicts.known_issues.iter().filter(|known| known.stage != Stage::Quiet) {
        warnings.push(format!("the known issue of {}: {}", known.name, known.describe_stage()));
    }
    warnings.extend(report.strays.iter().map(|stray| format!("{}: {}", stray.file, stray.reason)));
    say::at_most_ten(say::error, &errors, SUMMARY_FILE);
    say::at_most_ten(say::warning, &warnings, SUMMARY_FILE);

    let mut outputs: Vec<_> = report.counts().map(|count| (count.name, count.cells.to_string())).collect();
    let has = |verdict: Verdict| report.rows().any(|row| row.verdict() == Some(verdict) && !row.is_quiet).to_string();
    outputs.extend([
        ("has_regressions", has(Verdict::Regressed)),
        ("has_suspects", has(Verdict::Suspect)),
        ("publish", report.run.publish.to_string()),
    ]);
    runner::set_outputs(&outputs)?;
    runner::add_summary(summary, "the report's folder")
}

fn say_headline(report: &Report, out: &Path) {
    say::progress(&format!("{}: {}. See {}", report.run.suite, report.headline(), out.join(SUMMARY_FILE).display()));
}

pub fn run(args: &Args) -> Result<Ending> {
    let mut plan = args.plan.as_deref().map(matrix::read_plan).transpose()?;
    let source = match &mut plan {
        Some(plan) => {
            plan.run.attempt = args.run.attempt.unwrap_or(plan.run.attempt);
            Source::Plan { plan, reruns: &args.reruns }
        }
        None => {
            let mut trigger = args.run.trigger()?;
            read_event(&mut trigger, None)?;
            Source::Results(Unplanned {
                present: RunInfo { on_main: trigger.branch(&args.main_branch) == Branch::Main, ..trigger.run },
                attempt: args.run.attempt,
                suite: args.suite.as_deref(),
                default_backend: &args.default_backend,
            })
        }
    };
    let site = args.site.optional()?;
    let against = match (&args.baseline, &site) {
        (Some(folder), _) => Against::Folder(folder),
        (None, Some(site)) => Against::Site(site),
        (None, None) => Against::Nothing,
    };
    let mut report = report::make(&Request { results: &args.results, source, against, rule: args.rule })?;
    report.title.clone_from(&args.title);
    report.link_to_dashboard(args.dashboard_url.clone().or_else(|| args.site.page_url(&args.out)));
    report.site_flags = args.site.as_typed();
    let summary =
        report::write(&report, &args.out, Extras { atom_report: args.atom_report, action_list: args.action_list })?;
    if !args.quiet {
        announce(&report, &summary)?;
    }
    say_headline(&report, &args.out);
    if plan.is_none() && report.run.cells.is_empty() {
        bail!("no result was found in {}", list(args.results.iter().map(|path| path.display().to_string()), 5));
    }
    let tripped = report.tripped(&args.fail_on);
    for gate in &tripped {
        say::progress(gate);
    }
    Ok(Ending::unless(!tripped.is_empty()))
}
