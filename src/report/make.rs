//! From result files to a finished report.

use super::finished::Report;
use super::folder::Folder;
use crate::history::Judged;
use crate::results::unplanned::{self, Reader};
use crate::results::{Collected, Details, Found, KnownSeries, continue_series, planned};
use crate::series::{Origin, Rule, Run, RunInfo};
use crate::site::Location;
use crate::spec::Plan;
use crate::util::clock;
use crate::util::text::format::{count, list};
use crate::verdict::SuiteState;
use anyhow::{Result, bail};
use chrono::{DateTime, Utc};
use std::path::{Path, PathBuf};

/// Which results to report on, and what to compare them with.
pub struct Request<'a> {
    pub results: &'a [PathBuf],
    pub source: Source<'a>,
    pub against: Against<'a>,
    pub rule: Rule,
}

/// What says which cells there are.
pub enum Source<'a> {
    /// `reruns` hold plain results of a rerun of suspects.
    Plan {
        plan: &'a Plan,
        reruns: &'a [PathBuf],
    },
    Results(Unplanned<'a>),
}

/// What is known of a run that has no plan.
pub struct Unplanned<'a> {
    /// The run that is going on. The records of `run`, where there are any, name their own.
    pub present: RunInfo,
    pub attempt: Option<u32>,
    pub suite: Option<&'a str>,
    pub default_backend: &'a str,
}

/// Where the baseline comes from.
pub enum Against<'a> {
    Nothing,
    Folder(&'a Path),
    Site(&'a Location),
}

/// The run with no cells yet, its cells, and those of the baseline folder.
struct Gathered {
    run: Run,
    current: Collected,
    baseline: Collected,
}

pub fn make(request: &Request) -> Result<Report> {
    let baseline_path = if let Against::Folder(path) = request.against { Some(path.to_path_buf()) } else { None };
    // With a plan, a folder that was never made means that every job failed, which gets a report.
    let required = if let Source::Results(_) = request.source { request.results } else { &[] };
    if let Some(path) = baseline_path.iter().chain(required).find(|path| !path.exists()) {
        bail!("{} does not exist", path.display());
    }
    let (found, earlier) = rayon::join(
        || Found::under(request.results),
        || baseline_path.as_ref().map(|path| Found::under(std::slice::from_ref(path))),
    );
    let Gathered { mut run, current, baseline } = gather(&request.source, &found, earlier.as_ref());
    let now = clock::now()?;
    run.policy.rule = request.rule;
    run.reported = Some(now);

    let folder = earlier.as_ref().map(|earlier| Folder::new(&run, earlier, baseline)).transpose()?;
    let mut details: Vec<Details>;
    (run.cells, details) = current.cells.into_iter().map(|cell| (cell.outcome, cell.details)).unzip();
    if let Some(folder) = folder.as_ref().filter(|_| run.origin != Origin::Planned) {
        folder.line_up(&mut run.cells, &mut details);
    }
    let has_chosen_baseline = folder.as_ref().is_some_and(Folder::was_chosen);
    let Judged { verdicts, findings, news, warnings } = match (folder, &request.against) {
        (Some(folder), _) => folder.judge(&run, now)?,
        (None, Against::Site(site)) => against_site(site, &mut run, &details, now)?,
        (None, _) => Judged { verdicts: SuiteState::default().judge(&run), ..Default::default() },
    };

    let mut report = Report { run, details, verdicts, findings, news, strays: current.strays, ..Default::default() };
    report.withhold_what_must_not_be_published();
    report.has_chosen_baseline = has_chosen_baseline;
    report.learn_what_the_branch_holds();
    report.warn_of_patterns();
    report.warnings.extend(warnings);
    if !found.undownloaded.is_empty() {
        let artifacts = count(found.undownloaded.len(), "artifact");
        let names = list(&found.undownloaded, 10);
        report
            .warnings
            .push(format!("{artifacts} could not be downloaded: {names}. Re-run the report job to add those results."));
    }
    if let Source::Plan { plan, .. } = request.source {
        report.suite_file = Some(plan.suite_file.clone());
        report.issue_routes.clone_from(&plan.issue_routes);
        report.param_lists.clone_from(&plan.param_lists);
        report.logo_base64.clone_from(&plan.logo_base64);
    }
    Ok(report)
}

fn gather(source: &Source, found: &Found, earlier: Option<&Found>) -> Gathered {
    let unplanned = match source {
        Source::Results(unplanned) => unplanned,
        Source::Plan { plan, reruns } => {
            let current = planned::of_run(plan, found, &Found::under(reruns));
            let baseline = earlier.map(|earlier| planned::of_any_run(plan, earlier)).unwrap_or_default();
            return Gathered { run: plan.empty_run(), current, baseline };
        }
    };
    let mut run = unplanned::recorded_run(found).unwrap_or_else(|| Run {
        suite: "default".into(),
        info: unplanned.present.clone(),
        publish: unplanned.present.on_main,
        ..Default::default()
    });
    run.suite = unplanned.suite.map_or(run.suite, str::to_string);
    run.info.attempt = unplanned.attempt.unwrap_or(run.info.attempt);
    let reader = Reader { default_backend: unplanned.default_backend, attempt: run.info.attempt };
    let (current, baseline) = match earlier {
        Some(earlier) => reader.with_baseline(found, earlier),
        None => (reader.alone(found), Collected::default()),
    };
    Gathered { run, current, baseline }
}

fn against_site(location: &Location, run: &mut Run, details: &[Details], now: DateTime<Utc>) -> Result<Judged> {
    location.read(|site| {
        let own_id = site.store().own_id_for(run)?;
        let given_id = own_id.clone().map(|id| std::mem::replace(&mut run.info.id, id));
        let before = site.before(run, now)?;
        if run.origin != Origin::Planned {
            let known =
                before.suite_state().series().map(|(series, lengths)| KnownSeries { series: series.clone(), lengths });
            continue_series(&mut run.cells, details, &known.collect::<Vec<_>>());
        }
        let has_history = before.suite_state().series().next().is_some();
        let mut judged = before.judge(run);
        if let Some(given_id) = given_id {
            run.info.id = given_id;
        }
        if let Some(id) = own_id {
            judged.warnings.push(format!("This attempt has another image than the first, so it is filed as run {id}."));
        }
        if !has_history {
            judged.warnings.push("The site holds no history yet of this suite, so there is no baseline.".into());
        }
        judged.warnings.append(&mut site.warnings);
        Ok(judged)
    })
}
