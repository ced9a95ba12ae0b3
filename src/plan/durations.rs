//! How long cells will take, from their own past or from their neighbours'.

use super::PastRuns;
use crate::series::{Load, Series, Workload, median};
use crate::spec::CellSpec;
use std::collections::HashMap;

const SAMPLES_OF_A_FIRST_SEARCH: f64 = 10.0;

/// How near another cell is, from the nearest to the farthest.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Neighbourhood<'a> {
    ModelAndShape(&'a str, &'a Workload, Load),
    Variant(String),
    Shape(&'a Workload, Load),
}

impl<'a> Neighbourhood<'a> {
    fn all_of(series: &'a Series) -> [Self; 3] {
        [
            Self::ModelAndShape(&series.model, &series.workload, series.load),
            Self::Variant(series.variant_id()),
            Self::Shape(&series.workload, series.load),
        ]
    }
}

#[derive(Clone, Copy)]
struct Measured {
    concurrency: u32,
    seconds: f64,
}

/// Estimates of how long cells take.
pub struct Durations<'a> {
    past: &'a PastRuns,
    /// The loads of one workload of one variant, in order.
    sweeps: HashMap<(String, &'a Workload), Vec<Measured>>,
    clients: HashMap<Neighbourhood<'a>, f64>,
    starts: HashMap<Neighbourhood<'a>, f64>,
}

/// What the cells of one job take together.
#[derive(Clone, Copy, Default)]
pub struct Spending {
    pub seconds: f64,
    pub gpu_hours: f64,
    /// Of those, what rests on other cells, or on the time limit.
    pub guessed_gpu_hours: f64,
    pub is_time_limit: bool,
}

fn medians(lists: HashMap<Neighbourhood, Vec<f64>>) -> HashMap<Neighbourhood, f64> {
    lists.into_iter().filter_map(|(key, mut seconds)| Some((key, median(&mut seconds)?))).collect()
}

impl<'a> Durations<'a> {
    pub fn new(past: &'a PastRuns) -> Self {
        let mut sweeps: HashMap<_, Vec<Measured>> = HashMap::new();
        let (mut clients, mut starts): (HashMap<_, Vec<f64>>, HashMap<_, Vec<f64>>) = Default::default();
        for (series, spent) in &past.cells {
            let Some(seconds) = spent.client_seconds() else { continue };
            if series.load.is_searched {
                continue;
            }
            let measured = Measured { concurrency: series.load.concurrency.unwrap_or(u32::MAX), seconds };
            sweeps.entry((series.variant_id(), &series.workload)).or_default().push(measured);
            for neighbourhood in Neighbourhood::all_of(series) {
                starts.entry(neighbourhood.clone()).or_default().extend(spent.start_seconds());
                clients.entry(neighbourhood).or_default().push(seconds);
            }
        }
        for sweep in sweeps.values_mut() {
            sweep.sort_by_key(|measured| measured.concurrency);
        }
        Self { past, sweeps, clients: medians(clients), starts: medians(starts) }
    }

    /// The mean of the loads on either side of it, or else what the nearest other cells take.
    fn guess_of_a_sample(&self, series: &Series) -> Option<f64> {
        let Some(sweep) = self.sweeps.get(&(series.variant_id(), &series.workload)) else {
            return Neighbourhood::all_of(series).iter().find_map(|near| self.clients.get(near)).copied();
        };
        let above =
            sweep.partition_point(|measured| measured.concurrency < series.load.concurrency.unwrap_or(u32::MAX));
        let beside = sweep.iter().take(above + 1).skip(above.saturating_sub(1));
        median(&mut beside.map(|measured| measured.seconds).collect::<Vec<_>>())
    }

    fn guess(&self, series: &Series) -> Option<f64> {
        Some(self.guess_of_a_sample(series)? * if series.load.is_searched { SAMPLES_OF_A_FIRST_SEARCH } else { 1.0 })
    }

    fn start(&self, cell: &CellSpec) -> f64 {
        if !cell.settings.recipe.has_server() {
            return 0.0;
        }
        let [of_model, of_variant, of_shape] = Neighbourhood::all_of(&cell.series);
        let near = [of_variant, of_model, of_shape].iter().find_map(|near| self.starts.get(near)).copied();
        self.past.cells.get(&cell.series).and_then(|spent| spent.start_seconds()).or(near).unwrap_or(0.0)
    }

    /// One cell of a job. Of those that share a server, only the first starts it.
    pub fn of_cell(&self, cell: &CellSpec, is_first: bool) -> Option<Spending> {
        let own = self.past.cells.get(&cell.series).and_then(|spent| spent.client_seconds());
        let repeats = f64::from(cell.settings.repeats);
        let starts = if cell.settings.recipe.shares_servers { f64::from(is_first) } else { repeats };
        let seconds = own.or_else(|| self.guess(&cell.series))? * repeats + self.start(cell) * starts;
        let gpu_hours = gpus(cell) * seconds / 3600.0;
        Some(Spending {
            seconds,
            gpu_hours,
            guessed_gpu_hours: if own.is_some() { 0.0 } else { gpu_hours },
            is_time_limit: false,
        })
    }

    pub fn of_job(&self, cells: &[CellSpec]) -> Spending {
        let mut sum = Spending::default();
        for (place, cell) in cells.iter().enumerate() {
            let Some(spending) = self.of_cell(cell, place == 0) else {
                let seconds = cells.iter().map(|cell| cell.settings.timeout_minutes * 60.0).fold(0.0, f64::max);
                let gpu_hours = cells.iter().map(gpus).fold(0.0, f64::max) * seconds / 3600.0;
                return Spending { seconds, gpu_hours, guessed_gpu_hours: gpu_hours, is_time_limit: true };
            };
            sum.seconds += spending.seconds;
            sum.gpu_hours += spending.gpu_hours;
            sum.guessed_gpu_hours += spending.guessed_gpu_hours;
        }
        sum
    }
}

fn gpus(cell: &CellSpec) -> f64 {
    f64::from(cell.settings.gpus.unwrap_or(0))
}
