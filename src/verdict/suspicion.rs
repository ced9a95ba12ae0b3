//! Tells from one night and the history whether a machine is to blame for slow samples.
//!
//! Most samples on the machine must be slow, and most others must not. That could be chance, so one of these must hold too:
//! 1. several models are slow there, and each has been at its level elsewhere;
//! 2. several cells are slow there, and at their level in a rerun elsewhere;
//! 3. one cell was slow there, then at its level elsewhere, and is slow there again.

use super::conditions_state::Visit;
use super::judgement::Cause;
use super::sighting::Sighting;
use crate::series::{MachineName, Series, median};
use indexmap::IndexMap;
use std::collections::HashSet;

/// A machine, and tonight's slow samples on it.
pub struct Suspicion<'s, 'a> {
    pub machine: MachineName,
    pub slow: Vec<&'s Sighting<'a>>,
}

fn is_most(some: usize, all: usize) -> bool {
    3 * some >= 2 * all
}

/// The machine that explains the most samples. Of equals, a runner comes before its driver and its GPU.
pub fn strongest<'s, 'a>(sightings: &'s [Sighting<'a>]) -> Option<Suspicion<'s, 'a>> {
    let mut by_machine: IndexMap<MachineName, Vec<&Sighting>> = IndexMap::new();
    for sighting in sightings {
        for name in sighting.machine.names() {
            by_machine.entry(name).or_default().push(sighting);
        }
    }
    let suspicions = by_machine.into_iter().filter_map(|(machine, there)| examine(machine, there, sightings));
    suspicions.rev().max_by_key(|suspicion| suspicion.slow.len())
}

fn examine<'s, 'a>(
    machine: MachineName,
    mut there: Vec<&'s Sighting<'a>>,
    all: &[Sighting],
) -> Option<Suspicion<'s, 'a>> {
    // A cell that was already slow on another machine tells nothing of this one.
    there.retain(|sighting| {
        sighting.state.visits().last().is_none_or(|last| !last.is_slow || !last.machine.is_other_than(&machine))
    });
    let size = median(&mut there.iter().map(|sighting| sighting.shift).collect::<Vec<_>>())?;
    let margin = median(&mut there.iter().map(|sighting| sighting.margin).collect::<Vec<_>>())?;
    if size <= margin {
        return None;
    }
    let is_slow = |sighting: &Sighting| sighting.shift > size / 2.0;
    let (slow_elsewhere, fine_elsewhere): (Vec<&Sighting>, Vec<&Sighting>) =
        all.iter().filter(|sighting| sighting.machine.is_other_than(&machine)).partition(|sighting| is_slow(sighting));
    let slow_anywhere: HashSet<&Series> = slow_elsewhere.iter().map(|sighting| sighting.series()).collect();
    let is_owed_to_it = |sighting: &&Sighting| {
        is_slow(sighting) && sighting.cause != Some(Cause::Image) && !slow_anywhere.contains(sighting.series())
    };
    let slow: Vec<&Sighting> = there.iter().copied().filter(is_owed_to_it).collect();
    if !is_most(slow.len(), there.len()) || !is_most(fine_elsewhere.len(), fine_elsewhere.len() + slow_elsewhere.len())
    {
        return None;
    }

    let has_been_elsewhere =
        |sighting: &&&Sighting| sighting.state.machines().iter().any(|other| other.is_other_than(&machine));
    let models: HashSet<&String> =
        slow.iter().filter(has_been_elsewhere).map(|sighting| &sighting.series().model).collect();
    let fine_tonight: HashSet<&Series> = fine_elsewhere.iter().map(|sighting| sighting.series()).collect();
    let cleared = slow.iter().filter(|sighting| fine_tonight.contains(sighting.series())).count();
    let has_come_again = |sighting: &&Sighting| {
        let visits: Vec<Visit> = sighting.state.visits().collect();
        has_alternated(&visits, &machine, fine_tonight.contains(sighting.series()))
    };
    let is_blamed =
        (models.len() >= 2 && !fine_elsewhere.is_empty()) || cleared >= 2 || slow.iter().any(has_come_again);
    is_blamed.then_some(Suspicion { machine, slow })
}

/// Whether a cell has been slow on this machine before, and since then slow only there and at its level only elsewhere.
fn has_alternated(visits: &[Visit], machine: &MachineName, is_fine_elsewhere_tonight: bool) -> bool {
    let since_it_was_fine_there =
        visits.rsplit(|visit| visit.machine.is(machine) && !visit.is_slow).next().unwrap_or_default();
    let Some(first) = since_it_was_fine_there.iter().position(|visit| visit.machine.is(machine)) else { return false };
    let mut elsewhere = since_it_was_fine_there[first..].iter().filter(|visit| visit.machine.is_other_than(machine));
    (is_fine_elsewhere_tonight || elsewhere.clone().next().is_some()) && elsewhere.all(|visit| !visit.is_slow)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::{Machine, Part};

    #[test]
    fn a_cell_blames_a_runner_once_it_is_slow_there_and_nowhere_else() {
        let on = |runner: &str| Machine { runner: Some(runner.into()), ..Default::default() };
        let machines = [on("a"), on("b")];
        // A capital letter is a slow result on that runner.
        for (history, expected) in
            [("aAb", true), ("Abb", true), ("bbb", false), ("bAA", false), ("ABb", false), ("Abab", false)]
        {
            let visit = |letter: char| Visit {
                machine: &machines[usize::from(letter.eq_ignore_ascii_case(&'b'))],
                is_slow: letter.is_uppercase(),
            };
            let visits: Vec<Visit> = history.chars().map(visit).collect();
            assert_eq!(has_alternated(&visits, &machines[0].name(Part::Runner), false), expected, "{history}");
        }
    }
}
