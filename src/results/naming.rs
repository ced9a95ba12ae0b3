//! With no plan, a result's cell is named after what its file says of itself.

use super::discover::ResultFile;
use super::measurement::Measurement;
use super::model_name;
use crate::series::{Load, Outcome, Real, Samples, Series, Workload};
use crate::text::format::clip;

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
pub fn cell(file: &ResultFile, found: &Measurement, default_backend: &str) -> Outcome {
    let stem = file.json_stem().unwrap_or(file.name());
    let atom = from_atom_name(stem, found);
    let from_path = found.model.as_deref().map(model_name::of);
    let named = atom.as_ref().map(|atom| atom.model).or(found.name.as_deref()).or(from_path);
    // inference-perf names its files after a stage's position, which says nothing of what was run.
    let of_file = if stem.ends_with("_lifecycle_metrics") { "inference-perf" } else { undated(stem) };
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
        load: Load { concurrency: found.concurrency, rate: found.rate.flatten() },
    };
    let id = if atom.is_some() { stem.to_string() } else { series.cell_id(true) };
    let name = found.name.as_deref().map_or(model, |name| clip(name, 200));
    let name = if marks.is_empty() { name } else { format!("{name} {}", marks.join(" ")) };
    Outcome::new(id, series, name, Samples::default())
}

/// Makes a cell a variant of its own.
pub fn set_apart(cell: &mut Outcome, mark: &str) {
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
