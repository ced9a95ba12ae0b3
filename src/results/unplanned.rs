//! With no plan, every record found is a cell of its own, named after what the file says of itself.

use super::assess::{self, assess_record};
use super::discover::{Found, ResultFile};
use super::measurement::Measurement;
use super::planned::outside_records;
use super::reading::{self, Content};
use super::{Assessed, Collected, RECORD_FILE, Record, Stray};
use crate::files;
use crate::series::{Load, Outcome, Real, Run, Series, Status, Workload, metric, points};
use crate::text::format::clip;
use foldhash::{HashMap, HashMapExt, HashSet};
use indexmap::IndexMap;
use rayon::prelude::*;

/// Reads a run's results and, if there is one, its baseline. They are named together so that their cells pair up.
pub fn cells_without_plan(
    found: &Found,
    baseline: Option<&Found>,
    default_backend: &str,
) -> (Collected, Option<Collected>) {
    let files = outside_records(found);
    let earlier_files = baseline.map(outside_records).unwrap_or_default();
    let all = [files.as_slice(), &earlier_files].concat();
    let mut read = all.par_iter().map(|file| read_file(file, default_backend)).collect::<Vec<_>>().into_iter();
    let mut current = collect(found, read.by_ref().take(files.len()));
    let mut earlier = baseline.map(|found| collect(found, read));
    let mut sets: Vec<&mut Collected> = std::iter::once(&mut current).chain(&mut earlier).collect();
    let shared: HashSet<Series> = sets.iter().flat_map(|set| repeated_series(&set.cells)).collect();
    sets.iter_mut().for_each(|set| tell_apart(&mut set.cells, &shared));
    (current, earlier)
}

fn collect(found: &Found, files: impl Iterator<Item = FileCells>) -> Collected {
    let mut collected = Collected { cells: Vec::with_capacity(found.files.len()), strays: found.strays.clone() };
    collect_records(found, &mut collected);
    let mut aggregates = Vec::new();
    for read in files {
        collected.cells.extend(read.cells);
        collected.strays.extend(read.stray);
        aggregates.extend(read.aggregates);
    }
    aggregates.into_iter().for_each(|aggregate| merge_aggregate(&mut collected.cells, aggregate));
    collected
}

/// The run that `run`'s records belong to, if there are any. Of several, the latest.
pub fn recorded_run(found: &Found) -> Option<Run> {
    let records =
        found.named(RECORD_FILE).filter_map(|path| files::read_stored::<Record>(path, "a cell's record").ok());
    let Record { suite, run, publish, image, .. } =
        records.max_by_key(|record| (record.run.time, record.run.attempt))?;
    Some(Run { suite, info: run, publish, image, ..Default::default() })
}

/// `run`'s records carry their own identity.
fn collect_records(found: &Found, collected: &mut Collected) {
    let mut records = Vec::new();
    for file in found.files.iter().filter(|file| file.name() == RECORD_FILE) {
        match files::read_stored::<Record>(&file.path, "a cell's record") {
            Ok(record) => records.push((record, file)),
            Err(error) => collected.strays.push(Stray { file: file.shown.clone(), reason: format!("{error:#}") }),
        }
    }
    records.sort_by_key(|(record, _)| (record.is_confirmation, record.run.time, record.run.attempt));
    let mut cells: IndexMap<Series, Assessed> = IndexMap::new();
    for (record, file) in records {
        let later = assess_record(&record, file.folder()).found_in(file);
        match cells.get_mut(&later.outcome.series) {
            Some(first) if record.is_confirmation => {
                first.outcome.reruns.extend(later.outcome.passed().then_some(later.outcome.metrics))
            }
            Some(earlier) if !later.outcome.replaces(&earlier.outcome) => {}
            _ => drop(cells.insert(later.outcome.series.clone(), later)),
        }
    }
    collected.cells.extend(cells.into_values());
}

#[derive(Default)]
struct FileCells {
    cells: Vec<Assessed>,
    aggregates: Vec<Assessed>,
    stray: Option<Stray>,
}

fn read_file(file: &ResultFile, default_backend: &str) -> FileCells {
    let mut read = FileCells::default();
    let stray = |reason: String| Some(Stray { file: file.shown.clone(), reason });
    let broken = |error: &str| {
        let mut cell = cell(file, Measurement::default(), default_backend);
        cell.outcome.set_status(Status::Failed, format!("unreadable result: {}", assess::without_content(error)));
        cell
    };
    match reading::may_hold_results(file).then(|| reading::read(&file.path, false)) {
        Some(Content::Records(records, error)) => {
            read.cells.reserve_exact(records.len());
            for found in records {
                read.stray = found.lost_points().and_then(stray).or(read.stray);
                let into = if found.is_aggregate { &mut read.aggregates } else { &mut read.cells };
                match found.points.as_slice() {
                    [] => into.push(cell(file, found, default_backend)),
                    points => {
                        let cells = points::into_cells(points, None, default_backend).into_iter();
                        into.extend(cells.map(|outcome| Assessed::new(outcome, None).found_in(file)));
                    }
                }
            }
            read.cells.extend(error.as_deref().map(broken));
        }
        Some(Content::Unreadable(error)) if file.json_stem().is_some() => read.cells.push(broken(&error)),
        Some(Content::Unknown(why) | Content::Unreadable(why)) => read.stray = stray(assess::without_content(&why)),
        None if !reading::is_companion(file) => read.stray = stray("unknown form: not JSON".into()),
        None | Some(Content::Derived) => {}
    }
    read
}

/// ATOM names its files `<model>-<isl>-<osl>-<concurrency>-<ratio>`, and older ones say these nowhere else.
fn from_atom_name<'a>(stem: &'a str, found: &Measurement) -> Option<(&'a str, (u32, u32), Real)> {
    let [ratio, concurrency, osl, isl, model] = stem.rsplitn(5, '-').collect::<Vec<_>>()[..] else { return None };
    let lengths = (isl.parse().ok()?, osl.parse().ok()?);
    let ratio = ratio.parse().ok().filter(|ratio| (0.0..=1.0).contains(ratio))?;
    let concurrency: u32 = concurrency.parse().ok()?;
    let agrees =
        found.concurrency.is_none_or(|own| own == concurrency) && found.lengths.is_none_or(|own| own == lengths);
    agrees.then_some((model, lengths, Real(ratio)))
}

fn cell(file: &ResultFile, found: Measurement, default_backend: &str) -> Assessed {
    let stem = file.json_stem().unwrap_or(file.name());
    let atom_name = from_atom_name(stem, &found);
    // A model can be named by a folder of the runner, of which only the last part may be published.
    let from_path = found.model.as_deref().and_then(|path| path.trim_end_matches('/').rsplit('/').next());
    let named = atom_name.map(|(model, ..)| model).or(found.name.as_deref()).or(from_path);
    let model = clip(named.unwrap_or_else(|| undated(stem)), 200);
    let ratio = atom_name.map(|(.., ratio)| ratio).or(found.ratio);
    let workload = match (&found.evaluation, found.lengths.or(atom_name.map(|(_, lengths, _)| lengths))) {
        (Some(evaluated), _) => Workload::Evaluation { name: clip(&evaluated.task, 100) },
        (None, Some((isl, osl))) => Workload::Synthetic { isl, osl, ratio },
        (None, None) => Workload::Dataset { name: clip(found.dataset.as_deref().unwrap_or_default(), 100) },
    };
    let series = Series {
        backend: clip(found.backend.as_deref().unwrap_or(default_backend), 100),
        model: model.clone(),
        variant: String::new(),
        workload,
        load: Load { concurrency: found.concurrency, rate: found.rate.flatten() },
    };
    let id = if atom_name.is_some() { stem.to_string() } else { series.cell_id(true) };
    let name = found.name.as_deref().map_or(model, |name| clip(name, 200));
    let mut assessed = Assessed::new(Outcome::new(id, series, name), found.model.clone()).found_in(file);
    assess::take_in(&mut assessed, found, (None, None));
    assessed
}

/// A file's name less any time stamp, so that it is the same from run to run.
fn undated(stem: &str) -> &str {
    let is_year = |digits: &[u8]| digits.starts_with(b"202") || digits.starts_with(b"203");
    let is_date = |rest: &[u8]| is_year(rest) && rest.iter().take(10).filter(|byte| byte.is_ascii_digit()).count() >= 8;
    let start =
        (1..stem.len()).find(|&at| matches!(stem.as_bytes()[at - 1], b'-' | b'_') && is_date(&stem.as_bytes()[at..]));
    start.map_or(stem, |at| &stem[..at - 1])
}

/// An aggregate repeats its raw result. The raw one keeps its counts, and gains the lengths and GPUs.
fn merge_aggregate(cells: &mut Vec<Assessed>, aggregate: Assessed) {
    let is_same_run = |raw: &&mut Assessed| {
        let agrees = |name| {
            raw.outcome
                .metrics
                .get(name)
                .zip(aggregate.outcome.metrics.get(name))
                .is_some_and(|(a, b)| (a / b - 1.0).abs() < 1e-9)
        };
        raw.outcome.series.load.concurrency == aggregate.outcome.series.load.concurrency
            && agrees(metric::TTFT)
            && agrees(metric::TPOT)
    };
    let Some(raw) = cells.iter_mut().find(is_same_run) else { return cells.push(aggregate) };
    let (from, into) = (aggregate.outcome, &mut raw.outcome);
    (into.id, into.series, into.conditions, into.setup) = (from.id, from.series, from.conditions, from.setup);
    let own = std::mem::replace(&mut into.metrics, from.metrics);
    into.metrics.absorb(own);
}

fn repeated_series(cells: &[Assessed]) -> Vec<Series> {
    let mut files: HashMap<&Series, &Option<String>> = HashMap::with_capacity(cells.len());
    let repeats = cells.iter().filter(|cell| {
        files.insert(&cell.outcome.series, &cell.details.file).is_some_and(|other| *other != cell.details.file)
    });
    repeats.map(|cell| cell.outcome.series.clone()).collect()
}

/// Records that say the same of themselves are told apart by their file's name, and then by their order.
fn tell_apart(cells: &mut [Assessed], shared: &HashSet<Series>) {
    let mut seen: HashMap<Series, usize> = HashMap::with_capacity(cells.len());
    let mut ids: HashMap<String, usize> = HashMap::with_capacity(cells.len());
    for Assessed { outcome, details } in cells {
        let mut marks = Vec::new();
        if shared.contains(&outcome.series) {
            let name = details.file.as_deref().unwrap_or_default().rsplit('/').next().unwrap_or_default();
            marks.push(undated(name.rsplit_once('.').map_or(name, |(stem, _)| stem)).to_string());
            outcome.series.variant = format!("-{}", marks[0]);
        }
        let ordinal = *seen.entry(outcome.series.clone()).and_modify(|count| *count += 1).or_insert(1);
        if ordinal > 1 {
            marks.push(ordinal.to_string());
            outcome.series.variant += &format!("-{ordinal}");
        }
        if !marks.is_empty() {
            outcome.name += &format!(" ({})", marks.join(", "));
            outcome.id = outcome.series.cell_id(true);
        }
        let repeat = *ids.entry(outcome.id.clone()).and_modify(|count| *count += 1).or_insert(1);
        if repeat > 1 {
            outcome.id += &format!("-{repeat}");
        }
    }
}
