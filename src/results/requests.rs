//! What a result's request counts say of it.

use super::measurement::Measurement;
use crate::series::{FaultKind, Reason, Status, metric};
use crate::util::text::format::percent;

/// Whether all requests of a result completed.
pub enum Requests {
    Complete,
    /// Some failed, within the share that the suite allows. This is the note that says so.
    Tolerated(String),
    Problem(Status, Reason),
}

fn counts(found: &Measurement) -> String {
    match (found.completed, found.requested) {
        (Some(completed), Some(requested)) => format!("{completed} of {requested} requests completed"),
        (Some(completed), None) => format!("{completed} requests completed"),
        (None, _) => "the request count is unknown".into(),
    }
}

fn has_output(found: &Measurement) -> bool {
    let outputs = [metric::OUTPUT_THROUGHPUT, metric::OUTPUT_PER_GPU, metric::OUTPUT_PER_DECODE_GPU];
    outputs.iter().any(|name| found.get(name).is_some())
        || found.has_media()
        || (found.is_offline
            && [metric::TOTAL_THROUGHPUT, metric::INPUT_THROUGHPUT, metric::E2EL]
                .iter()
                .any(|name| found.get(name).is_some()))
        || (found.generates_nothing
            && found.metrics.keys().any(|name| name == "request_throughput" || name.ends_with("_ms")))
}

/// `allowed` is the share of requests that may fail.
pub fn check(found: &Measurement, allowed: f64) -> Requests {
    let counts = || counts(found);
    let figures = || found.completed.zip(found.requested).into_iter().flat_map(|(completed, sent)| [completed, sent]);
    if let Some(name) = &found.impossible {
        let detail = format!("the counts are impossible: {name} is negative, or no whole number");
        return Requests::Problem(Status::Failed, FaultKind::ImpossibleCounts.told(detail));
    }
    if found.completed == Some(0) {
        return Requests::Problem(
            Status::Failed,
            FaultKind::FewRequests.with([0].into_iter().chain(found.requested)).told(counts()),
        );
    }
    if found.has_no_speed || !(found.is_of_unknown_form || has_output(found)) {
        let detail = format!("no tokens or audio were produced ({})", counts());
        return Requests::Problem(Status::Failed, FaultKind::NoOutput.with(figures()).told(detail));
    }
    if found.was_cancelled {
        let detail = format!("the run was cancelled ({})", counts());
        return Requests::Problem(Status::Partial, FaultKind::Cancelled.with(figures()).told(detail));
    }
    if let Some(unfinished) = found.unfinished {
        let detail = format!("{}, and {unfinished} were left unfinished", counts());
        return Requests::Problem(Status::Partial, FaultKind::Unfinished.with([unfinished]).told(detail));
    }
    let completed = found.completed.unwrap_or(0);
    let errors = found.errors.unwrap_or(0);
    let sent = match found.requested {
        Some(requested) if !found.is_timed && found.completed.is_some() => requested,
        _ => completed.saturating_add(errors),
    };
    if completed > sent {
        let detail = format!("the counts are impossible: {}", counts());
        return Requests::Problem(Status::Failed, FaultKind::ImpossibleCounts.told(detail));
    }
    let lost = errors.max(sent - completed);
    if lost == 0 {
        return Requests::Complete;
    }
    let described = if completed.saturating_add(errors) > sent || found.requested.is_none() || found.is_timed {
        format!("{}, and {errors} failed", counts())
    } else {
        counts()
    };
    let few = FaultKind::FewRequests.with([sent.saturating_sub(lost), sent]);
    if allowed == 0.0 {
        return Requests::Problem(Status::Partial, few.told(described));
    }
    let share = f64::from(lost) / f64::from(sent);
    // A share that equals the bound passes, whichever way each was rounded.
    if share <= allowed * (1.0 + 1e-9) {
        Requests::Tolerated(format!("{described}, within the {} that may fail", percent(allowed)))
    } else {
        let reason = format!("{described}: {} failed, and {} may", percent(share), percent(allowed));
        Requests::Problem(Status::Partial, few.told(reason))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_counts_decide_the_status() {
        for (completed, requested, errors, is_timed, allowed, expected) in [
            (40, Some(40), None, false, 0.0, "complete"),
            (39, Some(40), None, false, 0.0, "partial"),
            (40, Some(40), Some(1), false, 0.0, "partial"),
            (0, Some(40), None, false, 0.0, "failed"),
            (41, Some(40), None, false, 0.0, "failed"),
            (39, Some(40), None, false, 0.025, "tolerated"),
            (38, Some(40), None, false, 0.025, "partial"),
            (39, None, None, false, 0.0, "complete"),
            (30, Some(40), None, true, 0.0, "complete"),
            (30, Some(40), Some(2), true, 0.0, "partial"),
        ] {
            let mut found =
                Measurement { completed: Some(completed), requested, errors, is_timed, ..Default::default() };
            found.metrics.insert(metric::OUTPUT_THROUGHPUT.into(), 1.0);
            let outcome = match check(&found, allowed) {
                Requests::Complete => "complete",
                Requests::Tolerated(_) => "tolerated",
                Requests::Problem(status, _) => status.name(),
            };
            assert_eq!(outcome, expected, "{completed} of {requested:?}, with {errors:?} errors");
        }
    }
}
