//! The comparison that two runs make, by the noise that the history knows of each cell.

use super::comparison::{ComparedCell, ComparedMetric, Comparison, LoneCell, Method, Subject};
use crate::dashboard::commands::Command;
use crate::history::Lookup;
use crate::series::renames::Declarations;
use crate::series::{CellResult, Origin, Run, Series, Verdict, metric};
use crate::site::Site;
use crate::util::text::format::{change, field, figure, list, short_commit};
use crate::verdict::{Judgement, Note, SuiteState};
use anyhow::Result;
use indexmap::IndexSet;
use std::collections::{HashMap, HashSet};

/// What the history knows at the time of a run.
pub struct Background {
    pub state: SuiteState,
    pub declared: Declarations,
    /// How a person names the site in a command.
    pub site_flags: String,
}

impl Background {
    pub fn before(site: &mut Site, run: &Run, site_flags: String) -> Result<Self> {
        let (state, declared) = site.state_before(run)?;
        Ok(Self { state, declared, site_flags })
    }
}

/// Compares two runs of a site, by their names.
pub fn of_stored(site: &mut Site, suite: &str, names: [&str; 2], site_flags: String) -> Result<Comparison> {
    let lookup = Lookup::new(site.store(), suite)?;
    let base = lookup.find(names[0])?;
    let head = lookup.find(names[1])?;
    anyhow::ensure!(base.info.id != head.info.id, "`{}` and `{}` are both run {}", names[0], names[1], base.info.id);
    let later = if base.info.order() > head.info.order() { &base } else { &head };
    let background = Background::before(site, later, site_flags)?;
    Ok(between(base, head, &background))
}

pub fn between(mut base: Run, mut head: Run, background: &Background) -> Comparison {
    for run in [&mut base, &mut head] {
        background.declared.resolver().resolve(run);
        for cell in run.cells.iter_mut().filter(|cell| cell.excluded.is_some()) {
            cell.samples = Default::default();
        }
    }
    let verdicts = background.state.judge_between(&base, &head);
    let of_base: HashMap<&Series, &CellResult> = base.cells.iter().map(|cell| (&cell.series, cell)).collect();
    let mut cells = Vec::new();
    for (place, now) in head.cells.iter().enumerate() {
        let Some(then) = of_base.get(&now.series) else { continue };
        let mut cell = cell_of(then, now, verdicts.judgements[place].as_ref());
        if verdicts.are_quiet[place] {
            cell.known_issue = head.policy.known_issues.get(&now.series.variant_id()).map(|issue| issue.reason.clone());
        }
        let suite_file = head.look.suite_file.as_ref().filter(|_| head.origin == Origin::Planned && head.publish);
        cell.reproduce =
            suite_file.map(|file| Command::reproduce(file, &head.info.id, &now.id).line(&background.site_flags));
        cells.push(cell);
    }
    Comparison {
        suite: head.suite.clone(),
        run: head.info.clone(),
        method: Method::NightlyNoise,
        base: subject(&base, &head),
        head: subject(&head, &base),
        cells,
    }
}

/// Why a cell has no figures to compare, if it has none.
fn problem(cell: &CellResult) -> Option<String> {
    if let Some(reason) = &cell.excluded {
        return Some(format!("was withdrawn: {reason}"));
    }
    (!cell.passed()).then(|| format!("failed: {}", cell.result().reason_text().unwrap_or(cell.status().name().into())))
}

fn subject(run: &Run, other: &Run) -> Subject {
    let mut parts = vec![format!("run {} of {}", run.info.id, run.info.time.format("%Y-%m-%d %H:%M UTC"))];
    parts.extend(run.info.release.as_ref().map(|release| format!("release {release}")));
    parts.extend(run.info.commit.as_deref().map(|commit| format!("commit {}", short_commit(commit))));
    let images: IndexSet<&str> = run.images().into_values().chain(run.image.reference.as_deref()).collect();
    if !images.is_empty() {
        parts.push(format!("image {}", list(images, 4)));
    }
    parts.extend(run.image.versions.iter().chain(&run.info.inputs).map(|(name, value)| format!("{name} {value}")));
    let shared: HashSet<&Series> = other.cells.iter().map(|cell| &cell.series).collect();
    let lone = |cell: &CellResult| {
        let figure = metric::headline(cell.metrics()).map(|(name, value)| {
            let unit = metric::unit_of(name, &cell.result().units).unit;
            format!("{} {} {unit}", metric::label(name), figure(value)).trim_end().to_string()
        });
        LoneCell { id: cell.id.clone(), result: problem(cell).or(figure).unwrap_or("passed".into()) }
    };
    Subject {
        description: parts.join(", "),
        url: run.info.url.clone(),
        own_cells: run.cells.iter().filter(|cell| !shared.contains(&cell.series)).map(lone).collect(),
    }
}

fn cell_of(then: &CellResult, now: &CellResult, judgement: Option<&Judgement>) -> ComparedCell {
    let mut cell = ComparedCell::new(&now.id, &now.name, &now.series);
    cell.base = then.samples.clone();
    cell.head = now.samples.clone();
    let of_base = problem(then).map(|problem| format!("base {problem}"));
    let Some(judgement) = judgement.filter(|_| of_base.is_none()) else {
        // Only what is wrong with head makes the cell a failure.
        let has_head_failed = !now.passed() && now.excluded.is_none();
        cell.verdict = (!has_head_failed).then_some(Verdict::Incomparable);
        let problems = problem(now).map(|problem| format!("head {problem}")).into_iter().chain(of_base);
        cell.sentence = Vec::from_iter(problems).join("; ");
        cell.reason = Some(cell.sentence.clone());
        return cell;
    };
    cell.verdict = Some(judgement.verdict);
    for own in &judgement.comparisons {
        let measured = ComparedMetric::new(&own.metric, &cell, own.change, own.verdict);
        cell.metrics.extend(measured.map(|measured| ComparedMetric {
            interval: own.interval,
            noise: own.noise,
            ..measured
        }));
    }
    cell.reason = judgement.notes.iter().find_map(|note| match note {
        Note::NotComparable(_) => Some(note.to_string()),
        Note::Vanished(name) => Some(format!("head has no {}", metric::label(name))),
        _ => None,
    });
    cell.sentence = sentence(&cell);
    cell
}

fn sentence(cell: &ComparedCell) -> String {
    let Some(lead) = cell.lead().filter(|_| cell.verdict != Some(Verdict::Incomparable)) else {
        return cell.reason.clone().unwrap_or("it has no metric that is judged on both sides".into());
    };
    let bounds = field(lead.interval.map(|interval| format!(" ({})", interval.bounds())));
    let figures = format!("{} went from {} to {}", metric::label(&lead.name), figure(lead.base), figure(lead.head));
    let judged = match lead.verdict {
        Verdict::Regressed => "worse",
        Verdict::Improved => "better",
        Verdict::Undecided => "worse, though its noise could explain that",
        _ => "no real change",
    };
    format!("{figures}, {}{bounds}, which is {judged}", change(lead.change))
}
