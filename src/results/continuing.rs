//! With no plan, lets a cell go on with the series that a history has of it, though its name came out otherwise.

use super::found_sample::Details;
use super::mean_lengths::{Likeness, MeanLengths};
use crate::series::{CellResult, Series, Workload};
use foldhash::{HashMap, HashSet};

/// A series of a history, with the mean input and output length of its latest pass.
pub struct KnownSeries {
    pub series: Series,
    pub lengths: Option<(f64, f64)>,
}

/// The series less a workload's name that came from its token totals.
fn without_mean_lengths(series: &Series) -> Series {
    match MeanLengths::of_workload(&series.workload) {
        Some(_) => Series { workload: Workload::Dataset { name: String::new() }, ..series.clone() },
        None => series.clone(),
    }
}

impl KnownSeries {
    fn fits(&self, lengths: Option<MeanLengths>) -> bool {
        let last = self.lengths.map(|(input, output)| MeanLengths::known(input, output));
        match (lengths, last.or(MeanLengths::of_workload(&self.series.workload))) {
            (Some(own), Some(known)) => own.likeness(&known) == Likeness::Same,
            _ => true,
        }
    }
}

/// Mean lengths move a little from night to night, and a failed run has none. A history from before traits were part of
/// a series knows a cell by its plain series.
pub fn continue_series(cells: &mut [CellResult], details: &[Details], known: &[KnownSeries]) {
    let mut by_stem: HashMap<Series, Vec<&KnownSeries>> = HashMap::default();
    for known in known {
        by_stem.entry(without_mean_lengths(&known.series)).or_default().push(known);
    }
    let mut claimants: HashMap<&Series, usize> = HashMap::default();
    for plain in details.iter().flat_map(|details| &details.plain_series) {
        *claimants.entry(plain).or_default() += 1;
    }
    let mut taken: HashSet<Series> = cells.iter().map(|cell| cell.series.clone()).collect();
    for (cell, details) in cells.iter_mut().zip(details) {
        let Some(plain) = &details.plain_series else { continue };
        let lengths = MeanLengths::of(cell.metrics(), cell.result().completed);
        let like = |series: &Series| by_stem.get(series).into_iter().flatten();
        if like(&without_mean_lengths(&cell.series)).any(|known| known.series == cell.series) {
            continue;
        }
        let fitting: Vec<_> = like(&without_mean_lengths(&cell.series)).filter(|known| known.fits(lengths)).collect();
        let continued = match fitting[..] {
            [only] => Some(only),
            [] if claimants[plain] == 1 => like(plain).find(|known| known.series == *plain && known.fits(lengths)),
            _ => None,
        };
        let Some(continued) = continued.filter(|known| taken.insert(known.series.clone())) else { continue };
        if continued.series.variant != cell.series.variant {
            // The series no longer says what this is of, so its conditions must.
            cell.samples.set_traits(&cell.series.variant);
        }
        cell.series = continued.series.clone();
        cell.id = cell.series.cell_id(true);
    }
}
