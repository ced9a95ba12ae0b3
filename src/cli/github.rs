//! `github`: the commands that use the API.

use super::site_flags::SiteFlags;
use super::{matrix, say, trigger_flags};
use crate::experiment::{self, Heading};
use crate::github::api::{Api, ApiError, Settings};
use crate::github::issue_text::Standing;
use crate::github::issues::Changed;
use crate::github::runs::Workflow;
use crate::github::threads::{About, Threads};
use crate::github::{artifacts, queue, runner};
use crate::plan::{self, Trigger};
use crate::report::saved::SavedReport;
use crate::report::{self, SUMMARY_FILE};
use crate::results::{UNSTARTED_FILE, Unstarted};
use crate::series::Series;
use crate::spec::events;
use crate::util::machine::variable;
use crate::util::text::format::count;
use crate::util::{clock, files, limits};
use anyhow::{Context, Result, bail};
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// How to reach GitHub's API.
#[derive(clap::Args)]
#[command(next_help_heading = "The API (the token is GITHUB_TOKEN or GH_TOKEN)")]
pub struct ApiFlags {
    /// [default: GITHUB_REPOSITORY]
    #[arg(long, value_name = "OWNER/NAME")]
    repo: Option<String>,
    /// [default: GITHUB_API_URL, else https://api.github.com]
    #[arg(long, value_name = "URL")]
    api_url: Option<String>,
    /// How long to wait for an answer
    #[arg(long, value_name = "SECONDS", default_value_t = 30)]
    timeout: u32,
    /// How long to wait for a rate limit to end
    #[arg(long, value_name = "SECONDS", default_value_t = 300)]
    max_wait: u32,
}

/// Work with artifacts, comments, issues and Pages through GitHub's API
#[derive(clap::Subcommand)]
pub enum Command {
    /// Download a run's artifacts, the newest of each name
    #[command(after_help = "Example:\n  benchgrid github artifacts --run 123456 --pattern 'result-*' --out results")]
    Artifacts {
        /// [default: GITHUB_RUN_ID]
        #[arg(long, value_name = "ID")]
        run: Option<u64>,
        /// Only the names that match
        #[arg(long, default_value = "*")]
        pattern: String,
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        #[command(flatten)]
        api: ApiFlags,
    },
    /// Download earlier runs on main, for `report --baseline`
    #[command(
        after_help = "Example:\n  benchgrid github baseline --workflow sglang.yml --plan plan.json --out baseline"
    )]
    Baseline(Baseline),
    /// Keep one comment with a report or a comparison on a pull request, or with a bisection on its finding's issue
    #[command(after_help = "Example:\n  benchgrid github comment report --pr 42")]
    Comment {
        #[arg(value_name = "REPORT_DIR")]
        report: PathBuf,
        /// [default: the event's]
        #[arg(long, value_name = "NUMBER")]
        pr: Option<u32>,
        #[command(flatten)]
        api: ApiFlags,
    },
    /// Keep one issue for each regression, and close it on recovery
    #[command(
        after_help = "Examples:\n  benchgrid github issues report --remote origin\n  benchgrid github issues --suite sglang --remote origin"
    )]
    Issues(Issues),
    /// Fail if a later run of a workflow has succeeded on this branch
    #[command(after_help = "Example:\n  benchgrid github newest --workflow release.yml")]
    Newest {
        #[command(flatten)]
        workflow: Workflow,
        #[command(flatten)]
        api: ApiFlags,
    },
    /// End as the previous run of this pull request's commit does, once that has ended
    #[command(after_help = "Example:\n  benchgrid github verdict --workflow sglang.yml")]
    Verdict {
        #[command(flatten)]
        workflow: Workflow,
        #[command(flatten)]
        api: ApiFlags,
    },
    /// Give the later steps a job's fields, as BENCHGRID_MODEL_PATH and so on
    #[command(after_help = "Example:\n  benchgrid github fields --plan plan.json --job r1-1024-1024-4-0.8")]
    Fields {
        #[arg(long, value_name = "FILE")]
        plan: PathBuf,
        /// [default: what all of the plan's jobs have alike]
        #[arg(long, value_name = "ID")]
        job: Option<String>,
    },
    /// Cancel the runs that are past a deadline and only wait for runners, so that they get their report
    #[command(after_help = "Example:\n  benchgrid github deadline --workflow fleet.yml --hours 8")]
    Deadline {
        #[command(flatten)]
        workflow: Workflow,
        #[arg(long, value_name = "N")]
        hours: f64,
        #[command(flatten)]
        api: ApiFlags,
    },
    /// Note beside the results which of this run's cells no runner took, for `report`
    #[command(after_help = "Example:\n  benchgrid github unstarted --plan plan.json --out results")]
    Unstarted {
        #[arg(long, value_name = "FILE")]
        plan: PathBuf,
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        #[command(flatten)]
        api: ApiFlags,
    },
    /// Ask for a Pages build
    #[command(after_help = "Example:\n  benchgrid github pages")]
    Pages {
        #[command(flatten)]
        api: ApiFlags,
    },
}

#[derive(clap::Args)]
pub struct Issues {
    /// Without a site, the issues follow this report's findings, which may be out of date
    #[arg(value_name = "REPORT_DIR", required_unless_present = "suite")]
    report: Option<PathBuf>,
    /// With no report: bring this suite's issues up to date with the site, and open no new one
    #[arg(long, value_name = "NAME", conflicts_with = "report")]
    suite: Option<String>,
    #[command(flatten)]
    site: SiteFlags,
    #[command(flatten)]
    api: ApiFlags,
}

#[derive(clap::Args)]
pub struct Baseline {
    #[command(flatten)]
    workflow: Workflow,
    /// Go back until each of this plan's cells has a result [default: stop at the first run that has any]
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// The artifacts that hold a run's report or results
    #[arg(long, default_value = "benchgrid-report")]
    pattern: String,
    /// [default: the plan's, else main]
    #[arg(long, value_name = "NAME", value_parser = crate::util::text::branch_name)]
    main_branch: Option<String>,
    /// The most runs to look at
    #[arg(long, value_name = "N", default_value_t = 20)]
    runs: usize,
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    api: ApiFlags,
}

impl ApiFlags {
    fn connect(&self) -> Result<Api> {
        Api::new(Settings {
            api_url: self
                .api_url
                .clone()
                .or_else(|| variable("GITHUB_API_URL"))
                .unwrap_or("https://api.github.com".into()),
            repository: self
                .repo
                .clone()
                .or_else(|| variable("GITHUB_REPOSITORY"))
                .context("which repository? Pass --repo OWNER/NAME")?,
            timeout: Duration::from_secs(self.timeout.into()),
            max_wait: Duration::from_secs(self.max_wait.into()),
            warn: say::warning,
        })
    }
}

/// A read-only token, as a fork's pull request gets, or a repository without issues, is no reason to fail the run.
fn if_allowed(what: &str, permission: &str, outcome: Result<String>) -> Result<()> {
    match outcome {
        Ok(message) => say::progress(&message),
        Err(error) if ApiError::has_status(&error, &[403, 410]) => {
            say::warning(&format!("cannot {what}, which needs `{permission}`: {error:#}"))
        }
        Err(error) => return Err(error),
    }
    Ok(())
}

pub fn run(command: &Command) -> Result<()> {
    match command {
        Command::Artifacts { run, pattern, out, api } => {
            let run = run
                .map(|id| id.to_string())
                .or_else(|| variable("GITHUB_RUN_ID"))
                .context("which run? Pass --run ID")?;
            let got = artifacts::download(&api.connect()?, &run, pattern, out)?;
            say::progress(&format!(
                "saved {} in {}; {} expired",
                count(got.saved, "artifact"),
                out.display(),
                got.expired
            ));
            anyhow::ensure!(got.failed.is_empty(), "{} could not be downloaded", count(got.failed.len(), "artifact"));
            Ok(())
        }
        Command::Baseline(args) => baseline(args),
        Command::Comment { report, pr, api } => comment(report, *pr, api),
        Command::Issues(args) => issues(args),
        Command::Newest { workflow, api } => newest(workflow, &api.connect()?),
        Command::Verdict { workflow, api } => verdict(workflow, &api.connect()?),
        Command::Fields { plan, job } => fields(plan, job.as_deref()),
        Command::Deadline { workflow, hours, api } => {
            anyhow::ensure!(*hours > 0.0, "--hours is {hours}; expected a number above 0");
            let runs = queue::give_up(&api.connect()?, workflow, *hours, clock::now()?)?;
            for run in &runs {
                say::warning(&format!("gave up run {run}, which only waited for runners after {hours} hours"));
            }
            say::progress(&format!("{} given up", count(runs.len(), "run")));
            Ok(())
        }
        Command::Unstarted { plan, out, api } => {
            let plan = matrix::read_plan(plan)?;
            let jobs = queue::unstarted(&api.connect()?, &plan.run.id, &plan)?;
            say::progress(&format!("{} never got a runner", count(jobs.len(), "job")));
            let cells = jobs.into_iter().flat_map(|job| job.cells.clone()).collect();
            files::write_json(&out.join(UNSTARTED_FILE), &Unstarted { version: Default::default(), cells })
        }
        Command::Pages { api } => {
            let api = api.connect()?;
            // A second build does no harm, so an unclear answer is simply tried again.
            match api.create("pages/builds", None, || Ok(false)) {
                Ok(()) => say::progress("asked for a Pages build"),
                Err(_) if api.lacks_pages() => say::progress("Pages is off, so there is nothing to build"),
                Err(error) => say::warning(&format!(
                    "no Pages build was started ({error:#}); in Settings > Pages, deploy from the site's branch"
                )),
            }
            Ok(())
        }
    }
}

fn comment(folder: &Path, pr: Option<u32>, api: &ApiFlags) -> Result<()> {
    let mut trigger = Trigger::default();
    trigger_flags::read_event(&mut trigger, None)?;
    let mut number = pr.or(trigger.pull_request.number).map(u64::from);
    let (about, finding) = match experiment::Heading::read(folder)? {
        Some((kind, Heading { suite, run, finding, .. })) => (About { kind, suite, run }, finding),
        None => SavedReport::read(folder)
            .map(|SavedReport { suite, run, .. }| (About { kind: "report", suite, run }, None))?,
    };
    anyhow::ensure!(number.is_some() || finding.is_some(), "which pull request? Pass --pr NUMBER");
    let summary = files::read_text(&folder.join(SUMMARY_FILE), limits::DATA_BYTES)?;
    let api = api.connect()?;
    let threads = Threads::new(&api);
    if let Some(key) = finding.filter(|_| number.is_none()) {
        number = threads.issue_about(&about.suite, &key)?;
    }
    let Some(number) = number else {
        say::progress("this cell has no open issue to comment on");
        return Ok(());
    };
    if_allowed("comment", "pull-requests: write", threads.comment(number, &about, &summary).map(str::to_string))
}

fn newest(workflow: &Workflow, api: &Api) -> Result<()> {
    let (run, branch) =
        variable("GITHUB_RUN_ID").zip(variable("GITHUB_REF_NAME")).context("this works only in Actions")?;
    for other in workflow.finished_runs(api, &branch, Some(&run), 20)? {
        if other.id > run.parse()? && other.conclusion.as_deref() == Some("success") {
            bail!("run {} has succeeded since this one, which would undo it; start a new run instead", other.id);
        }
    }
    Ok(())
}

fn verdict(workflow: &Workflow, api: &Api) -> Result<()> {
    let commit = runner::event(None)?.and_then(|event| event.at("pull_request.head.sha").string());
    let (run, commit) = variable("GITHUB_RUN_ID").zip(commit).context("this works only in a pull request's run")?;
    let Some(previous) = workflow.wait_for_previous(api, &commit, run.parse()?)? else {
        bail!("this commit has had no run yet; push to the pull request, or close and reopen it");
    };
    let conclusion = previous.conclusion.unwrap_or_default();
    if conclusion != "success" {
        bail!("run {} of this commit ended in `{conclusion}`; once it has passed, run this job again", previous.id);
    }
    say::progress(&format!("run {} of this commit passed", previous.id));
    Ok(())
}

fn fields(plan: &Path, job: Option<&str>) -> Result<()> {
    let plan = matrix::read_plan(plan)?;
    let jobs = match job {
        Some(id) => vec![plan.job(id)?],
        None => plan.jobs.iter().collect(),
    };
    let mut variables = plan::matrix::fields(&plan, &jobs)?;
    for (name, _) in &mut variables {
        *name = events::variable_of_field(name);
    }
    runner::set_variables(&variables)
}

fn is_own_pages(url: &str, repository: &str) -> bool {
    runner::pages_url(repository).is_some_and(|pages| url.starts_with(&pages))
}

fn issues(args: &Issues) -> Result<()> {
    let mut report = args.report.as_deref().map(SavedReport::read).transpose()?;
    let suite = report.as_ref().map(|report| report.suite.clone()).or(args.suite.clone()).unwrap_or_default();
    let site = if report.is_some() { args.site.optional()? } else { Some(args.site.existing()?) };
    let findings = match (&mut report, site) {
        (Some(report), _) if !report.publish || !report.run.on_main => None,
        (_, Some(site)) => Some(site.read(|site| site.present(&suite))?.state.findings()),
        (report, None) => report.as_mut().and_then(SavedReport::take_findings),
    };
    let Some(findings) = findings else {
        say::progress(
            "issues are left alone: only the newest published run on main, reported against a site, changes them",
        );
        return Ok(());
    };
    let api = args.api.connect()?;
    let may_open = report.is_some();
    let suite_file = report.as_ref().and_then(|report| report.suite_file.clone());
    let routes = report.as_ref().map(|report| report.issue_routes.clone()).unwrap_or_default();
    let site_flags = args.site.as_typed().unwrap_or("--remote origin".into());
    let mut dashboard_url = report.and_then(|report| report.dashboard_url).or_else(|| args.site.pages_url());
    if !findings.open.is_empty()
        && dashboard_url.as_ref().is_some_and(|url| is_own_pages(url, api.repository()))
        && api.lacks_pages()
    {
        dashboard_url = None;
    }
    let changed = Threads::new(&api).sync_issues(&Standing {
        suite,
        suite_file,
        findings,
        dashboard_url,
        site_flags,
        routes,
        may_open,
    });
    let told = changed.map(|Changed { opened, updated, closed }| {
        format!("issues: {opened} opened, {updated} updated, {closed} closed")
    });
    if_allowed("keep issues", "issues: write", told)
}

fn baseline(args: &Baseline) -> Result<()> {
    let plan = args.plan.as_deref().map(matrix::read_plan).transpose()?;
    let api = args.api.connect()?;
    let mut wanted: HashSet<Series> =
        plan.iter().flat_map(|plan| &plan.cells).map(|cell| cell.series.clone()).collect();
    let mut used = 0;
    files::write(&args.out.join(report::OF_MAIN_FILE), b"These are earlier runs of the main branch.\n")?;
    let branch = args.main_branch.as_deref().or(plan.as_ref().map(|plan| plan.main_branch.as_str())).unwrap_or("main");
    for run in args.workflow.finished_runs(&api, branch, variable("GITHUB_RUN_ID").as_deref(), args.runs)? {
        let run = run.id.to_string();
        // Padded, so that folders sort by age.
        let folder = args.out.join(format!("{run:0>20}"));
        artifacts::download(&api, &run, &args.pattern, &folder)?;
        let passed = report::passed_series(&folder, plan.as_ref());
        if !passed.is_empty() {
            used += 1;
        }
        for series in &passed {
            wanted.remove(series);
        }
        if used > 0 && wanted.is_empty() {
            break;
        }
    }
    say::progress(&format!(
        "found a baseline in {}; {} without one",
        count(used, "earlier run"),
        count(wanted.len(), "cell")
    ));
    Ok(())
}
