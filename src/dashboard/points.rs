//! What a run adds to the charts. There are millions of points, so theirs is the one form that goes without names.

use super::data::{Digits, Shown, per_mille, script};
use super::drawn::DrawnCell;
use super::streams::shelf;
use crate::series::metric::Name;
use crate::series::{Part, Verdict};
use crate::verdict::{CellState, Note};
use indexmap::IndexSet;
use serde::Serialize;

const IMAGE_CHANGED: u8 = 1;
const SETUP_CHANGED: u8 = 2;
const GIVEN_IMAGE: u8 = 4;
/// Beyond this, the level cannot be told from the value and its rounded change.
const LARGE_CHANGE: f64 = 0.1;

#[derive(Serialize)]
#[serde(untagged)]
enum Reading {
    Unjudged(Shown),
    /// The value, and in thousandths its change from the level and its margin.
    Ok(Shown, i64, i64),
    /// With its state and the level.
    Notable(Shown, i64, i64, u8, Shown),
    /// With the rule that confirmed its drop.
    Dropped(Shown, i64, i64, u8, Shown, u8),
}

#[derive(Serialize)]
struct Extras {
    #[serde(skip_serializing_if = "Option::is_none")]
    gate: Option<f64>,
    /// The least and the greatest of the repeats, for each reading.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    spread: Vec<Option<[Shown; 2]>>,
}

/// The cell's place in its stream, its state, its marks, and a reading for each metric of the line.
#[derive(Serialize)]
#[serde(untagged)]
enum Point {
    Plain(u32, u8, u8, Vec<Option<Reading>>),
    WithExtras(u32, u8, u8, Vec<Option<Reading>>, Extras),
}

fn reading(drawn: &DrawnCell, name: &Name) -> Option<Reading> {
    let value = *drawn.figures.get(name)?;
    let Some(compared) = drawn.judgement.and_then(|found| found.comparisons.iter().find(|own| own.metric == name))
    else {
        return Some(Reading::Unjudged(Digits(value)));
    };
    let level = compared.baseline * drawn.latest.factor(drawn.cell, name);
    let change = if level > 0.0 { value / level - 1.0 } else { value };
    let value = Digits(value);
    let margin = per_mille(compared.margin);
    let state = CellState::from(compared.verdict) as u8;
    Some(if compared.verdict == Verdict::Ok && change.abs() < LARGE_CHANGE && level > 0.0 {
        Reading::Ok(value, per_mille(change), margin)
    } else if let Some(rule) = compared.onset.as_ref().and_then(|onset| onset.confirmed_by) {
        Reading::Dropped(value, per_mille(change), margin, state, Digits(level), rule as u8)
    } else {
        Reading::Notable(value, per_mille(change), margin, state, Digits(level))
    })
}

fn point(drawn: &DrawnCell, names: &IndexSet<&Name>, is_given: bool) -> Point {
    let mut marks = if is_given { GIVEN_IMAGE } else { 0 };
    for note in drawn.judgement.iter().flat_map(|found| &found.notes) {
        match note {
            Note::Changed(change) if change.part == Part::Image => marks |= IMAGE_CHANGED,
            Note::Changed(_) | Note::NotComparable(_) => marks |= SETUP_CHANGED,
            _ => {}
        }
    }
    let readings = names.iter().map(|name| reading(drawn, name)).collect();
    let range = |name: &&Name| {
        let range = drawn.cell.samples.range(name)?;
        let factor = drawn.latest.factor(drawn.cell, name);
        Some([range.start(), range.end()].map(|value| Digits(value * factor)))
    };
    let spread =
        if drawn.cell.samples.measurements().len() > 1 { names.iter().map(range).collect() } else { Vec::new() };
    let place = drawn.latest.slot.place;
    let state = drawn.state as u8;
    let gate = drawn.cell.accuracy_gate;
    if gate.is_none() && spread.is_empty() {
        Point::Plain(place, state, marks, readings)
    } else {
        Point::WithExtras(place, state, marks, readings, Extras { gate, spread })
    }
}

/// The run whose points are being added.
pub struct Night<'a> {
    pub number: u32,
    pub time: i64,
    pub is_given: bool,
    pub metrics: &'a IndexSet<Name>,
}

/// One run of one stream's cells, on one shelf.
pub fn line(night: &Night, cells: &[&DrawnCell], on_shelf: usize) -> String {
    let names: IndexSet<&Name> =
        cells.iter().flat_map(|drawn| drawn.figures.keys()).filter(|name| shelf(name) == on_shelf).collect();
    let numbers: Vec<Option<usize>> = names.iter().map(|name| night.metrics.get_index_of(*name)).collect();
    let points: Vec<Point> = cells.iter().map(|drawn| point(drawn, &names, night.is_given)).collect();
    script(&(night.number, night.time, numbers, points))
}

pub fn acceptance(time: i64, reason: &str, places: &[u32]) -> String {
    script(&serde_json::json!({"time": time, "reason": reason, "places": places}))
}
