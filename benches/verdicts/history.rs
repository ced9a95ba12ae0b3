//! A real history, model by model, with what hindsight says of each night.

use anyhow::Result;
use benchgrid::for_benchmarks::{OUTPUT_THROUGHPUT, Run, Series, TPOT, TTFT, median, read_csv};
use indexmap::IndexMap;
use std::ops::Range;
use std::path::Path;

/// The throughput, the TPOT and the TTFT of one result.
pub type Figures = [f64; 3];
pub const METRICS: [&str; 3] = [OUTPUT_THROUGHPUT, TPOT, TTFT];

/// One variant's runs, which are judged apart from all others.
pub struct Model {
    /// The letters that its name starts with.
    pub family: String,
    pub runs: Vec<Run>,
    pub cells: IndexMap<Series, Vec<Measured>>,
}

/// One passed result.
pub struct Measured {
    /// A place in the model's runs.
    pub night: usize,
    pub figures: Figures,
    /// Absent unless five results came before it and three after.
    pub hindsight: Option<Hindsight>,
}

/// What the results around a night say of it.
#[derive(Clone, Copy)]
pub struct Hindsight {
    /// The next results are worse than the last five, so an alert was not false.
    pub stays_worse: bool,
    /// This is the first night of a lasting loss of 5%.
    pub begins_a_drop: bool,
    /// It and the next four are within 2% of the last five, so a slowdown can be put in here.
    pub is_steady: bool,
}

/// The median of each figure over those of these places that exist.
pub fn middle(results: &[Measured], places: Range<usize>) -> Figures {
    let some = &results[places.start..places.end.min(results.len())];
    [0, 1, 2].map(|metric| median(&mut Vec::from_iter(some.iter().map(|result| result.figures[metric]))).unwrap_or(1.0))
}

fn add_hindsight(results: &mut [Measured]) {
    let mut was_down = false;
    for place in 5..results.len().saturating_sub(3) {
        let before = middle(results, place - 5..place);
        let losses = |places: Range<usize>| {
            let [throughput, tpot, ttft] = middle(results, places);
            [1.0 - throughput / before[0], tpot / before[1] - 1.0, ttft / before[2] - 1.0]
        };
        let after = losses(place + 1..place + 6);
        let is_down = after[0] >= 0.05 && losses(place..place + 1)[0] >= 0.05;
        let is_level = losses(place..place + 5)[..2].iter().all(|loss| loss.abs() < 0.02);
        results[place].hindsight = Some(Hindsight {
            stays_worse: after[0] >= 0.02 || after[1] >= 0.02 || after[2] >= 0.1,
            begins_a_drop: is_down && !was_down,
            is_steady: is_level && place + 5 <= results.len(),
        });
        was_down = is_down;
    }
}

pub fn read(path: &Path) -> Result<Vec<Model>> {
    let history = read_csv(path)?;
    let mut models: IndexMap<(&String, String), Model> = IndexMap::new();
    for suite in history.suites() {
        for mut run in history.runs(suite) {
            for cell in std::mem::take(&mut run.cells).into_iter().filter(|cell| cell.passed()) {
                let [Some(&throughput), Some(&tpot), Some(&ttft)] = METRICS.map(|name| cell.metrics().get(name)) else {
                    continue;
                };
                let family = cell.name.chars().take_while(char::is_ascii_alphabetic).collect();
                let new_model = || Model { family, runs: Vec::new(), cells: IndexMap::new() };
                let model = models.entry((suite, cell.series.variant_key())).or_insert_with(new_model);
                if model.runs.last().is_none_or(|last| last.info.id != run.info.id) {
                    model.runs.push(run.clone());
                }
                let night = model.runs.len() - 1;
                let measured = Measured { night, figures: [throughput, tpot, ttft], hindsight: None };
                model.cells.entry(cell.series.clone()).or_default().push(measured);
                model.runs[night].cells.push(cell);
            }
        }
    }
    for results in models.values_mut().flat_map(|model| model.cells.values_mut()) {
        add_hindsight(results);
    }
    Ok(models.into_values().collect())
}
