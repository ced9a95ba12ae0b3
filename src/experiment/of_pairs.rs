//! The comparison that the pairs of two arms make.

use super::compare::{Arms, Compared, Problem, Side};
use super::comparison::{ComparedCell, ComparedMetric, Comparison, Method, Subject};
use super::output::phrase;
use crate::series::{Sample, Samples, Verdict, metric};
use crate::spec::Plan;
use crate::util::text::format::{change, count};
use crate::verdict::paired::Pair;

fn reason(Problem { side, reason }: &Problem) -> String {
    match side {
        Some(side) => format!("{} failed: {reason}", if *side == Side::Base { "base" } else { "head" }),
        None => format!("the arms cannot be compared: {reason}"),
    }
}

fn sentence(compared: &Compared) -> String {
    let pairs = count(compared.pairs.len(), "pair");
    if let Some(problem) = &compared.problem {
        return reason(problem);
    }
    let Some((judged, lead)) =
        compared.judged.as_ref().and_then(|judged| Some((judged, judged.lead().or(judged.changes.first())?)))
    else {
        return format!("undecided after {pairs}");
    };
    let figures = format!(
        "{} {}, {}, {pairs}",
        metric::label(&lead.metric),
        change(lead.interval.change),
        lead.interval.bounds()
    );
    match (judged.verdict, judged.more_pairs) {
        (Verdict::Ok, _) => format!("head is no different from base ({figures})"),
        (Verdict::Undecided, _) if lead.needs_more_questions() => {
            format!("undecided ({figures}); that is within the score's standard error, so it needs more questions")
        }
        (Verdict::Undecided, Some(more)) => format!("undecided ({figures}); about {more} more would decide"),
        (Verdict::Undecided, None) => format!("undecided ({figures}); the noise is too large for more pairs to help"),
        _ => format!("head {}, {pairs})", phrase(lead, lead.interval)),
    }
}

fn cell_of(compared: &Compared) -> ComparedCell {
    let of_arm = |pick: fn(&Pair) -> &Sample| Samples::count([compared.pairs.iter().map(pick).cloned().collect()]);
    let spec = compared.cell;
    let is_sound = compared.problem.is_none();
    let mut cell = ComparedCell::new(&spec.id, &spec.name, &spec.series);
    cell.base = of_arm(|pair| &pair.base.sample);
    cell.head = of_arm(|pair| &pair.head.sample);
    cell.verdict = compared.verdict();
    cell.sentence = sentence(compared);
    cell.pairs = compared.pairs.len();
    cell.reason = compared.problem.as_ref().map(reason);
    cell.retried = compared.retried.iter().filter(|_| is_sound).map(reason).collect();
    if let Some(judged) = compared.judged.as_ref().filter(|_| is_sound) {
        cell.more_pairs = judged.more_pairs;
        for own in &judged.changes {
            let measured = ComparedMetric::new(&own.metric, &cell, own.interval.change, own.verdict);
            cell.metrics.extend(measured.map(|measured| ComparedMetric { interval: Some(own.interval), ..measured }));
        }
    }
    cell
}

pub fn comparison(plan: &Plan, arms: &Arms, cells: &[Compared]) -> Comparison {
    let subject = |description: String| Subject { description, ..Default::default() };
    Comparison {
        suite: plan.suite.clone(),
        run: plan.run.clone(),
        method: Method::Pairs,
        base: subject(arms.base.describe()),
        head: subject(arms.head.describe()),
        cells: cells.iter().map(cell_of).collect(),
    }
}
