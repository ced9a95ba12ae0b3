//! A baseline from a folder, for teams with no site: earlier reports if it holds any, and else plain results.

use crate::history::{self, RUN_FILE};
use crate::results::{Assessed, Collected, Found};
use crate::series::{Origin, Outcome, Run, RunInfo, Status};
use crate::verdict::Ledger;
use foldhash::HashSet;

/// `cells` are the folder's plain results. With no plan to say what is missing, the baseline does, in `current`.
pub fn ledger(
    run: &Run,
    folder: &Found,
    cells: Collected,
    current: &mut Collected,
    warnings: &mut Vec<String>,
) -> Ledger {
    let mut earlier = earlier_runs(run, folder, warnings);
    if earlier.is_empty() {
        let usable = cells.cells.into_iter().filter(|cell| cell.outcome.passed() && !cell.details.forbids_publishing);
        let info = RunInfo { id: "baseline".into(), time: run.info.time, on_main: true, ..Default::default() };
        // The plan's image and arguments are tonight's, and say nothing of what the baseline ran on.
        let cells = usable.map(|cell| Outcome {
            setup: if run.origin == Origin::Planned { Default::default() } else { cell.outcome.setup },
            ..cell.outcome
        });
        earlier.push(Run { info, policy: run.policy.clone(), cells: cells.collect(), ..Default::default() });
    }
    if earlier.iter().all(|run| run.cells.is_empty()) {
        warnings.push("The baseline folder holds no passed result, so there is no baseline.".into());
    }
    if let Some(latest) = earlier.last().filter(|_| run.origin != Origin::Planned) {
        let present: HashSet<_> = current.cells.iter().map(|cell| &cell.outcome.series).collect();
        let missing: Vec<_> =
            latest.cells.iter().filter(|cell| cell.passed() && !present.contains(&cell.series)).map(missing).collect();
        current.cells.extend(missing);
    }
    let mut ledger = Ledger::default();
    earlier.iter().for_each(|run| drop(ledger.judge(run)));
    // The process ends with the report, and freeing thousands of cells piece by piece would only delay it.
    std::mem::forget(earlier);
    ledger
}

fn missing(cell: &Outcome) -> Assessed {
    let mut outcome = Outcome::new(cell.id.clone(), cell.series.clone(), cell.name.clone());
    outcome.set_status(Status::Missing, "the baseline has this cell, and these results do not");
    Assessed::new(outcome, None)
}

/// The suite's other runs on main, in order.
fn earlier_runs(run: &Run, folder: &Found, warnings: &mut Vec<String>) -> Vec<Run> {
    let read = |path| {
        history::read_run(path).map_err(|error| warnings.push(format!("Skipped in the baseline: {error:#}"))).ok()
    };
    let mut runs: Vec<Run> = folder.named(RUN_FILE).filter_map(read).map(|(run, _)| run).collect();
    runs.retain(|other| other.suite == run.suite && other.info.id != run.info.id && other.moves_baseline());
    runs.sort_by_cached_key(|run| (run.info.order(), run.info.attempt));
    runs
}
