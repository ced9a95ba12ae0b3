//! The noise of real nights: how far each result lay from the median of the seven around it.

use crate::history::{Figures, Model, middle};
use benchgrid::for_benchmarks::{Series, median};
use fastrand::Rng;

/// Real nights are drawn in runs of this many, so that a dip of two nights stays one.
const BLOCK: usize = 4;
const MOST_CELLS: usize = 10;
const FEWEST_NIGHTS: usize = 12;

/// The noise of one real model.
pub struct Noise {
    pub cells: Vec<Series>,
    /// For each night and cell, the logarithm of each figure over its usual one.
    nights: Vec<Vec<Figures>>,
}

impl Noise {
    /// None if its cells ran together on too few nights.
    pub fn of(model: &Model) -> Option<Self> {
        let mut cells = Vec::from_iter(&model.cells);
        cells.sort_by_key(|(_, results)| std::cmp::Reverse(results.len()));
        cells.truncate(MOST_CELLS);
        let of_night = |night: usize| -> Option<Vec<Figures>> {
            let mut residuals = Vec::new();
            for (_, results) in &cells {
                let place = results.iter().position(|result| result.night == night)?;
                let usual = middle(results, place.saturating_sub(3)..place + 4);
                residuals.push([0, 1, 2].map(|metric| (results[place].figures[metric] / usual[metric]).ln()));
            }
            Some(residuals)
        };
        let nights: Vec<Vec<Figures>> = (0..model.runs.len()).filter_map(of_night).collect();
        (nights.len() >= FEWEST_NIGHTS)
            .then(|| Self { cells: cells.into_iter().map(|(series, _)| series.clone()).collect(), nights })
    }

    /// Places of real nights, for so many simulated ones.
    pub fn draw_nights(&self, count: usize, random: &mut Rng) -> Vec<usize> {
        let starts = std::iter::repeat_with(|| random.usize(..self.nights.len()));
        starts.flat_map(|start| (start..start + BLOCK).map(|night| night % self.nights.len())).take(count).collect()
    }

    pub fn any_night(&self, random: &mut Rng) -> usize {
        random.usize(..self.nights.len())
    }

    pub fn of_cell(&self, night: usize, cell: usize) -> Figures {
        self.nights[night][cell]
    }

    /// What all of the model's cells had in common that night, with a cell's own part drawn afresh.
    pub fn again(&self, night: usize, cell: usize, random: &mut Rng) -> Figures {
        let common = |night: usize, metric: usize| {
            median(&mut Vec::from_iter(self.nights[night].iter().map(|figures| figures[metric]))).unwrap_or(0.0)
        };
        let other = self.any_night(random);
        [0, 1, 2].map(|metric| common(night, metric) + self.nights[other][cell][metric] - common(other, metric))
    }
}
