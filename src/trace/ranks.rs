//! Reads each side's traces, one for each rank, and chooses the rank to explain.

use super::attribution;
use super::events::{self, Trace};
use super::explanation::{Explanation, Phases, SlowestRank};
use super::kernels::Work;
use super::steps::{self, FEWEST_STEPS};
use crate::results::files_under;
use crate::series::median;
use crate::util::limits;
use crate::util::text::format::count;
use anyhow::{Context, Result, bail, ensure};
use std::fs::File;
use std::path::{Path, PathBuf};

/// What is left of a trace once its events are dropped.
struct Rank {
    number: u32,
    phases: Phases,
}

impl Rank {
    fn of(trace: &Trace, place: usize, pacemaker: Option<&str>) -> Result<Self> {
        let steps = steps::of(trace, pacemaker);
        ensure!(
            steps.len() >= FEWEST_STEPS,
            "found {}; expected at least {FEWEST_STEPS}, so profile for longer",
            count(steps.len(), "whole step")
        );
        Ok(Self { number: trace.rank.unwrap_or(place as u32), phases: attribution::by_phase(trace, &steps) })
    }

    fn steps(&self) -> usize {
        self.phases.values().map(|breakdown| breakdown.steps.len()).sum()
    }

    /// Ranks end a step together, so the one that holds up the others is the one that waits least in collectives.
    fn own_time(&self) -> f64 {
        let mut total = 0.0;
        for breakdown in self.phases.values() {
            total += [Work::Compute, Work::Memory, Work::Idle].map(|work| breakdown.time_of(work)).iter().sum::<f64>();
        }
        total / self.steps() as f64
    }
}

/// One side's files that are not read yet.
struct Unread(std::vec::IntoIter<PathBuf>);

impl Unread {
    fn at(path: &Path) -> Result<Self> {
        if !path.is_dir() {
            return Ok(Self(vec![path.to_path_buf()].into_iter()));
        }
        let mut files = files_under(path);
        files.retain(|(name, _)| name.to_lowercase().trim_end_matches(".gz").ends_with(".json"));
        ensure!(!files.is_empty(), "{} holds no trace; expected .json or .json.gz files", path.display());
        ensure!(
            files.len() <= limits::TRACE_FILES,
            "{} holds {} traces; expected at most {}",
            path.display(),
            files.len(),
            limits::TRACE_FILES
        );
        // So that rank 10 comes after rank 9.
        files.sort_by_key(|(name, _)| name.len());
        Ok(Self(Vec::from_iter(files.into_iter().map(|(_, path)| path)).into_iter()))
    }

    /// Passes over a trace with no GPU events, such as that of vLLM's front end.
    fn next_trace(&mut self) -> Result<Option<(PathBuf, Trace)>> {
        for path in &mut self.0 {
            let file = File::open(&path).with_context(|| format!("cannot read {}", path.display()))?;
            let trace = events::read(file, steps::names_a_step).map_err(|error| told_of(&path, error))?;
            if !trace.events.is_empty() {
                return Ok(Some((path, trace)));
            }
        }
        Ok(None)
    }

    /// Holds one trace at a time.
    fn into_ranks(mut self, first: (PathBuf, Trace), pacemaker: Option<&str>) -> Result<Vec<Rank>> {
        let mut ranks = Vec::new();
        let mut next = Some(first);
        while let Some((path, trace)) = next {
            ranks.push(Rank::of(&trace, ranks.len(), pacemaker).with_context(|| path.display().to_string())?);
            drop(trace);
            next = self.next_trace()?;
        }
        Ok(ranks)
    }
}

fn told_of(path: &Path, error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref::<std::io::Error>() {
        Some(_) => error.context(format!("{} is cut off or damaged", path.display())),
        None => error.context(path.display().to_string()),
    }
}

fn open(path: &Path) -> Result<(Unread, (PathBuf, Trace))> {
    let mut unread = Unread::at(path)?;
    let Some(first) = unread.next_trace()? else {
        bail!("{} has no GPU events; expected a trace of PyTorch's profiler with the GPU's activity on", path.display())
    };
    Ok((unread, first))
}

fn slowest(ranks: &[Rank]) -> Result<&Rank> {
    ranks.iter().max_by(|a, b| a.own_time().total_cmp(&b.own_time())).context("there is no rank")
}

fn of_ranks(base: &[Rank], head: &[Rank]) -> Result<Explanation> {
    let after = slowest(head)?;
    let before = base.iter().find(|rank| rank.number == after.number).map_or_else(|| slowest(base), Ok)?;
    let mut others: Vec<f64> = head.iter().filter(|rank| !std::ptr::eq(*rank, after)).map(Rank::own_time).collect();
    let slowest_rank = median(&mut others).map(|usual| SlowestRank {
        rank: after.number,
        ranks: head.len(),
        lag: if usual > 0.0 { after.own_time() / usual - 1.0 } else { 0.0 },
    });
    Explanation::between(&before.phases, &after.phases, slowest_rank)
}

/// Each side is a trace, or a folder with one for each rank.
pub fn explain(base: &Path, head: &Path) -> Result<Explanation> {
    let (base, head) = rayon::join(|| open(base), || open(head));
    let (base_unread, base_first) = base?;
    let (head_unread, head_first) = head?;
    let pacemaker = steps::shared_pacemaker(&base_first.1, &head_first.1);
    let (base, head) = rayon::join(
        || base_unread.into_ranks(base_first, pacemaker.as_deref()),
        || head_unread.into_ranks(head_first, pacemaker.as_deref()),
    );
    of_ranks(&base?, &head?)
}

/// The fuzzer's way in.
#[cfg(any(test, fuzzing))]
pub fn explain_bytes(base: &[u8], head: &[u8]) -> Result<Explanation> {
    let base = events::read(base, steps::names_a_step)?;
    let head = events::read(head, steps::names_a_step)?;
    let pacemaker = steps::shared_pacemaker(&base, &head);
    of_ranks(&[Rank::of(&base, 0, pacemaker.as_deref())?], &[Rank::of(&head, 0, pacemaker.as_deref())?])
}
