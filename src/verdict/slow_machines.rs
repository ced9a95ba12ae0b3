//! The machines that are known to be slow, and by how much for each cell.
//!
//! A sample from such a machine is judged with that handicap taken off. So the machine is one finding, its samples spoil
//! no level, and a slower image still shows on top of it.

use super::cadence::DAY;
use super::ending::Ending;
use super::judgement::{Cause, DropRule, Onset, RunRef};
use super::sighting::Sighting;
use super::suspicion::{self, Suspicion};
use crate::series::metric::Name;
use crate::series::{MachineName, Metrics, Part, Series, Verdict, median};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// A slowdown is confirmed on this night, and a confirmed one ends after as many good ones.
const CONFIRMING_NIGHTS: u32 = 2;
/// A cell that loses more than this many times what the machine's other cells do has a trouble of its own as well.
const MOST_SENSITIVE: f64 = 1.5;
/// An accepted slowdown is kept for this long after its machine last ran, in case that comes back.
const ACCEPTED_DAYS: i64 = 180;

/// All machines of a suite that are slow, accepted or not.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SlowMachines(Vec<Slowdown>);

/// One machine that is slow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Slowdown {
    pub machine: MachineName,
    pub onset: Onset,
    /// The last good image was as slow there.
    pub is_paired: bool,
    pub is_accepted: bool,
    slow_nights: u32,
    good_nights: u32,
    /// The latest run in which it was slow.
    latest: Arc<RunRef>,
    #[serde(with = "indexmap::map::serde_seq")]
    pub cells: IndexMap<Series, SlowCell>,
}

/// What a slow machine does to one cell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SlowCell {
    pub metric: Name,
    /// That metric's change, as a share.
    pub change: f64,
    shift: f64,
    /// The shift of each metric.
    handicaps: Metrics,
}

impl SlowCell {
    /// `shift` is the part of the sighting's that is owed to the machine.
    fn new(sighting: &Sighting, shift: f64) -> Self {
        let lead = &sighting.lead;
        let handicaps = sighting.shifts.iter().map(|(name, own)| (name.clone(), own * shift / sighting.shift));
        let change = lead.against_level(lead.badness() - shift, 0.0).change;
        Self { metric: lead.name.clone(), change, shift, handicaps: handicaps.collect() }
    }

    fn add(&mut self, further: Self) {
        self.change = (1.0 + self.change) * (1.0 + further.change) - 1.0;
        self.shift += further.shift;
        for (name, shift) in further.handicaps.iter() {
            self.handicaps.insert(name.clone(), shift + self.handicaps.get(name).copied().unwrap_or(0.0));
        }
    }
}

/// What a machine that usually costs `usual` is taken to have cost this sample. One sample is noisier than many.
fn owed_shift(sighting: &Sighting, usual: f64) -> f64 {
    let is_as_usual = (sighting.shift - usual).abs() < sighting.margin;
    if is_as_usual || sighting.shift > MOST_SENSITIVE * usual { usual } else { sighting.shift }
}

impl Slowdown {
    pub fn verdict(&self) -> Verdict {
        if self.slow_nights >= CONFIRMING_NIGHTS { Verdict::Regressed } else { Verdict::Suspect }
    }

    pub fn was_slow_in(&self, run: &str) -> bool {
        self.latest.run == run
    }

    /// Whether it became a suspect in this run, or was confirmed.
    pub fn is_news_in(&self, run: &str) -> bool {
        self.was_slow_in(run) && self.slow_nights <= CONFIRMING_NIGHTS
    }

    fn note_slow(&mut self, run: &Arc<RunRef>) {
        self.slow_nights = self.slow_nights.saturating_add(u32::from(!self.was_slow_in(&run.run)));
        self.good_nights = 0;
        self.latest = run.clone();
    }

    /// Takes in a night's samples, with no handicap on them. Returns why the slowdown is over, if it is.
    fn follow(&mut self, sightings: &[Sighting], all_slow: &[MachineName]) -> Option<Ending> {
        let usual = median(&mut self.cells.values().map(|cell| cell.shift).collect::<Vec<_>>())?;
        let is_slow = |sighting: &Sighting| {
            sighting.shift > self.cells.get(sighting.series()).map_or(usual, |cell| cell.shift) / 2.0
        };
        let there: Vec<&Sighting> = sightings.iter().filter(|sighting| sighting.machine.is(&self.machine)).collect();
        let slow: Vec<&Sighting> = there.iter().copied().filter(|sighting| is_slow(sighting)).collect();
        let is_on_a_sound_machine = |sighting: &Sighting| {
            sighting.machine.is_other_than(&self.machine) && !all_slow.iter().any(|name| sighting.machine.is(name))
        };
        let slow_elsewhere = sightings.iter().filter(|sighting| is_on_a_sound_machine(sighting) && is_slow(sighting));
        let slow_elsewhere: Vec<&Series> = slow_elsewhere.map(Sighting::series).collect();

        if 2 * slow.len() < there.len() {
            self.good_nights += 1;
            if self.good_nights >= self.slow_nights.min(CONFIRMING_NIGHTS) {
                return Some(Ending::Recovered);
            }
        } else if let Some(first) = slow.first() {
            self.note_slow(&first.case.run_ref);
            for sighting in slow {
                let new_cell = || SlowCell::new(sighting, owed_shift(sighting, usual));
                self.cells.entry(sighting.series().clone()).or_insert_with(new_cell);
            }
        }
        if !self.is_paired && !self.is_accepted {
            for series in slow_elsewhere {
                self.cells.shift_remove(series);
            }
        }
        self.cells.is_empty().then_some(Ending::NotTheMachine)
    }
}

impl SlowMachines {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Those that are findings.
    pub fn open(&self) -> impl Iterator<Item = &Slowdown> {
        self.0.iter().filter(|slowdown| !slowdown.is_accepted)
    }

    /// Takes in a night's samples, with no handicap on them. Returns the slowdowns that are over.
    pub fn follow(&mut self, sightings: &[Sighting], now: i64, max_age_days: i64) -> Vec<(MachineName, Ending)> {
        let all_slow: Vec<MachineName> = self.0.iter().map(|slowdown| slowdown.machine.clone()).collect();
        let mut ended = Vec::new();
        self.0.retain_mut(|slowdown| {
            let ending = slowdown.follow(sightings, &all_slow);
            let kept_days = if slowdown.is_accepted { ACCEPTED_DAYS } else { max_age_days };
            let is_gone = now - slowdown.latest.time.timestamp() > kept_days * DAY;
            let Some(ending) = ending.or(is_gone.then_some(Ending::MachineGone)) else { return true };
            ended.push((slowdown.machine.clone(), ending));
            false
        });
        ended
    }

    /// The handicaps of a cell, given its sightings with none on them. A sample that is not slow tonight gets none.
    pub fn handicaps(&self, of_cell: &[Sighting]) -> Vec<(MachineName, Metrics)> {
        let mut handicaps: Vec<(MachineName, Metrics)> = Vec::new();
        for slowdown in &self.0 {
            let Some(sighting) = of_cell.iter().find(|sighting| sighting.machine.is(&slowdown.machine)) else {
                continue;
            };
            let is_slow = |cell: &&SlowCell| sighting.shift > cell.shift / 2.0;
            // A slow runner may also have a slow driver, and each of the two was measured with the other in it.
            let is_covered = handicaps.iter().any(|(name, _)| sighting.machine.is(name));
            if let Some(cell) = slowdown.cells.get(sighting.series()).filter(is_slow).filter(|_| !is_covered) {
                handicaps.push((slowdown.machine.clone(), cell.handicaps.clone()));
            }
        }
        handicaps
    }

    /// Looks for further slowdowns among samples that have their handicaps. Returns whether it found any.
    pub fn detect(&mut self, sightings: &mut Vec<Sighting>) -> bool {
        let all = sightings.len();
        let is_paired =
            |sighting: &&Sighting| sighting.cause == Some(Cause::Machine) && !sighting.is_rerun && sighting.shift > 0.0;
        while let Some(paired) = sightings.iter().find(is_paired) {
            let machine = blamed_by_pairs(paired);
            let is_as_slow = |other: &&Sighting| {
                other.machine.is(&machine) && other.cause != Some(Cause::Image) && other.shift > paired.shift / 2.0
            };
            let slow: Vec<&Sighting> = sightings.iter().filter(is_as_slow).collect();
            let explained = self.blame(Suspicion { machine, slow });
            sightings.retain(|sighting| !explained.contains_key(sighting.series()));
        }
        while let Some(suspicion) = suspicion::strongest(sightings) {
            let explained = self.blame(suspicion);
            sightings.retain(|sighting| !explained.contains_key(sighting.series()));
        }
        sightings.len() < all
    }

    /// Returns the cells that this explains.
    fn blame(&mut self, Suspicion { machine, slow }: Suspicion) -> IndexMap<Series, SlowCell> {
        let usual = median(&mut slow.iter().map(|sighting| sighting.shift).collect::<Vec<_>>()).unwrap_or_default();
        let mut cells: IndexMap<Series, SlowCell> = IndexMap::new();
        for sighting in &slow {
            let shift =
                if sighting.cause == Some(Cause::Machine) { sighting.shift } else { owed_shift(sighting, usual) };
            cells.entry(sighting.series().clone()).or_insert_with(|| SlowCell::new(sighting, shift));
        }
        let Some(first) = slow.first() else { return cells };
        let run = &first.case.run_ref;
        let mut slowdown = Slowdown {
            onset: Onset {
                cause: Some(Cause::Machine),
                confirmed_by: Some(DropRule::SlowMachine),
                ..first.state.onset_at(first.case.cell.result(), run)
            },
            is_paired: slow.iter().any(|sighting| sighting.cause == Some(Cause::Machine)),
            is_accepted: false,
            slow_nights: 1,
            good_nights: 0,
            latest: run.clone(),
            cells: IndexMap::new(),
            machine,
        };
        if let Some(place) = self.0.iter().position(|known| known.machine.key() == slowdown.machine.key()) {
            let known = self.0.remove(place);
            // It has got slower still. If it had been accepted, that is a new finding.
            slowdown = if known.is_accepted {
                Slowdown { cells: known.cells, ..slowdown }
            } else {
                Slowdown { is_paired: known.is_paired || slowdown.is_paired, ..known }
            };
            slowdown.note_slow(run);
        }
        for (series, further) in cells.clone() {
            let has_had_handicap =
                slow.iter().any(|sighting| *sighting.series() == series && sighting.lead.handicap > 0.0);
            match slowdown.cells.get_mut(&series).filter(|_| has_had_handicap) {
                Some(known) => known.add(further),
                None => _ = slowdown.cells.insert(series, further),
            }
        }
        self.0.push(slowdown);
        cells
    }

    pub fn accept(&mut self, machine: &MachineName) {
        for slowdown in self.0.iter_mut().filter(|slowdown| slowdown.machine.key() == machine.key()) {
            slowdown.is_accepted = true;
        }
    }
}

/// A pair shows only that the machine is slow. If its driver or its GPU is new, that is named, and else the runner.
fn blamed_by_pairs(paired: &Sighting) -> MachineName {
    let changes = paired.state.machines().last().map(|last| paired.machine.changes_since(last)).unwrap_or_default();
    paired.machine.name(changes.first().map_or(Part::Runner, |change| change.part))
}
