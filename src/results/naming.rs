//! With no plan, a result's cell is named after what its file says of itself.

use super::discover::ResultFile;
use super::measurement::Measurement;
use super::model_name;
use super::traits::{Role, Traits};
use crate::series::{CellResult, Load, Real, Samples, Series, Workload};
use crate::util::text::format::clip;

use std::collections::BTreeSet;

const OWNER: &str = "owner";

struct AtomName<'a> {
    model: &'a str,
    lengths: (u32, u32),
    ratio: Real,
}

/// ATOM names its files `<model>-<isl>-<osl>-<concurrency>-<ratio>`, and older ones say these nowhere else.
fn from_atom_name<'a>(stem: &'a str, found: &Measurement) -> Option<AtomName<'a>> {
    let [ratio, concurrency, osl, isl, model] = stem.rsplitn(5, '-').collect::<Vec<_>>()[..] else { return None };
    let lengths = (isl.parse().ok()?, osl.parse().ok()?);
    let ratio = ratio.parse().ok().filter(|ratio| (0.0..=1.0).contains(ratio))?;
    let concurrency: u32 = concurrency.parse().ok()?;
    let agrees =
        found.concurrency.is_none_or(|own| own == concurrency) && found.lengths.is_none_or(|own| own == lengths);
    if agrees { Some(AtomName { model, lengths, ratio: Real(ratio) }) } else { None }
}

/// The cell, with no samples yet.
pub fn cell(file: &ResultFile, found: &Measurement, default_backend: &str) -> CellResult {
    let stem = file.json_stem().unwrap_or(file.name());
    let atom = from_atom_name(stem, found);
    let from_path = found.model.as_deref().map(model_name::of);
    let named = atom.as_ref().map(|atom| atom.model).or(found.name.as_deref()).or(from_path);
    let of_file = nameless_client(stem, found).unwrap_or(undated(stem));
    let model = clip(named.unwrap_or(of_file), 200);
    let marks: Vec<String> = found.marks.iter().map(|mark| clip(mark, 60)).collect();
    let ratio = atom.as_ref().map(|atom| atom.ratio).or(found.ratio);
    let workload = match (&found.evaluation, found.lengths.or(atom.as_ref().map(|atom| atom.lengths))) {
        (Some(evaluated), _) => Workload::Evaluation { name: clip(&evaluated.task, 100) },
        (None, Some((isl, osl))) => Workload::Synthetic { isl, osl, ratio },
        (None, None) => Workload::Dataset { name: clip(found.dataset.as_deref().unwrap_or_default(), 100) },
    };
    let series = Series {
        backend: clip(found.backend.as_deref().unwrap_or(default_backend), 100),
        model: model.clone(),
        variant: marks.iter().map(|mark| format!("-{mark}")).collect(),
        workload,
        load: Load::fixed(found.concurrency, found.rate.flatten()),
    };
    let id = if atom.is_some() { stem.to_string() } else { series.cell_id(true) };
    let name = found.name.as_deref().map_or(model, |name| clip(name, 200));
    let name = if marks.is_empty() { name } else { format!("{name} {}", marks.join(" ")) };
    CellResult::new(id, series, name, Samples::default())
}

/// All of a result's traits: those that its reader found, and those that any result can have.
pub fn traits(file: &ResultFile, found: &Measurement) -> Traits {
    let mut traits = found.traits.clone();
    let model = found.model.as_deref();
    traits.set(OWNER, Role::Identifies, model.and_then(model_name::owner));
    traits.set("model folder", Role::Identifies, model.and_then(model_name::place));
    traits.set("hardware", Role::Identifies, found.hardware.as_ref());
    traits.set("stated backend", Role::Identifies, found.backend.as_ref());
    traits.set("image", Role::Changes, found.image.as_ref());
    traits.set(
        "prompts",
        Role::Changes,
        found.requested.or(found.completed).filter(|_| !found.is_timed).map(|sent| sent.to_string()),
    );
    let stem = file.json_stem().unwrap_or(file.name());
    if nameless_client(stem, found).is_some() {
        // It names no model, so people keep a folder for each.
        let folders = file.shown.rsplit('/').skip(1).map(undated);
        traits.set("folder", Role::Changes, folders.clone().find(|name| !numbers_a_run(name)));
    }
    if found.name.is_some() || found.is_aggregate || from_atom_name(stem, found).is_some() {
        traits.set("model", Role::Changes, model.map(model_name::of));
        traits.let_all_change();
    }
    traits
}

/// inference-perf names its files after a stage's position, which says nothing of what was run.
fn nameless_client(stem: &str, found: &Measurement) -> Option<&'static str> {
    found.nameless_client.or(stem.ends_with("_lifecycle_metrics").then_some("inference-perf"))
}

/// As `3`, `run=3` or `reports-20260101`.
fn numbers_a_run(folder: &str) -> bool {
    let word = folder.trim_end_matches(|last: char| !last.is_alphabetic());
    ["", "run", "repeat", "attempt", "trial", "reports"].contains(&word)
}

/// Puts into a cell's id the traits that identify it, and those that change and `differ` among its like.
pub fn add_traits(cell: &mut CellResult, traits: &Traits, differ: &BTreeSet<String>) {
    let mut keys: Vec<&str> = traits.keys_of(Role::Identifies).chain(differ.iter().map(String::as_str)).collect();
    let owner = keys.extract_if(.., |key| *key == OWNER).last().and_then(|key| traits.value(key));
    for mark in owner.map(String::from).into_iter().chain(traits.digest(keys)) {
        cell.series.variant += &format!("-{mark}");
        cell.id = cell.series.cell_id(true);
    }
}

/// Names a workload that has no name after its mean lengths. One that has gets them as a variant.
pub fn add_lengths(cell: &mut CellResult, lengths_name: String) {
    match &mut cell.series.workload {
        Workload::Dataset { name } if name.is_empty() => *name = lengths_name,
        _ => set_apart(cell, &lengths_name),
    }
    cell.id = cell.series.cell_id(true);
}

/// Makes a cell a variant of its own.
pub fn set_apart(cell: &mut CellResult, mark: &str) {
    cell.series.variant += &format!("-{mark}");
    cell.name += &format!(" ({mark})");
    cell.id = cell.series.cell_id(true);
}

/// A file's name less any time stamp, so that it is the same from run to run.
fn undated(stem: &str) -> &str {
    let is_year = |digits: &[u8]| digits.starts_with(b"202") || digits.starts_with(b"203");
    let is_date = |rest: &[u8]| is_year(rest) && rest.iter().take(10).filter(|byte| byte.is_ascii_digit()).count() >= 8;
    let start =
        (1..stem.len()).find(|&at| matches!(stem.as_bytes()[at - 1], b'-' | b'_') && is_date(&stem.as_bytes()[at..]));
    start.map_or(stem, |at| &stem[..at - 1])
}
