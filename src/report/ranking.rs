//! Ranks the configurations that serve the same weights on the same workload.

use super::finished::{Report, Row};
use crate::series::axes::Axes;
use crate::series::metric::{COST, OUTPUT_PER_GPU, OUTPUT_THROUGHPUT};
use crate::series::{LatencyTarget, VariantNames, Workload, median};
use crate::verdict::{CellState, SEARCH_ERROR};
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use std::collections::HashMap;

/// A difference within so many standard deviations is noise.
const DEVIATIONS: f64 = 2.0;

/// The configurations of one model on one workload.
#[derive(Serialize)]
pub struct Ranking<'a> {
    pub path: &'a str,
    pub workload: String,
    /// The best cell of each configuration that has one, best first.
    cells: Vec<&'a str>,
    /// It is for each GPU, unless no configuration has any.
    pub metric: &'static str,
    /// In the same order, and then those that have no such cell.
    pub configurations: Vec<Configuration<'a>>,
    /// Whether the first two cannot be told apart. Null while their noise is unknown.
    pub is_within_noise: Option<bool>,
    pub axes: Vec<AxisEffect<'a>>,
}

/// One variant in a ranking.
#[derive(Serialize)]
pub struct Configuration<'a> {
    variant: String,
    pub name: &'a str,
    pub target: &'a LatencyTarget,
    /// The worst trouble of any of its cells in this run, on any workload.
    pub state: Option<CellState>,
    pub best: Option<BestCell<'a>>,
    /// Why it has no best cell.
    pub reason: Option<String>,
    #[serde(skip)]
    names: Option<&'a VariantNames>,
}

/// Of a configuration's passed cells that meet its target, the one with the most throughput.
#[derive(Serialize)]
pub struct BestCell<'a> {
    cell: &'a str,
    pub load: String,
    pub gpus: Option<u32>,
    pub value: f64,
    pub cost_per_million_tokens: Option<f64>,
    noise: Option<f64>,
}

/// What one value of an axis does, against the first, between configurations that differ in nothing else.
#[derive(Serialize)]
pub struct AxisEffect<'a> {
    pub axis: &'a str,
    pub from: &'a str,
    pub to: &'a str,
    /// The median over the pairs. Null if there is none in which both meet the target.
    pub change: Option<f64>,
    pub pairs: usize,
}

impl Configuration<'_> {
    fn value(&self) -> Option<f64> {
        self.best.as_ref().map(|best| best.value)
    }
}

/// From the cell's history, or else from its repeats.
fn noise_of(row: &Row) -> Option<f64> {
    let of_history = row.judgement.and_then(|judgement| judgement.throughput_noise());
    let of_repeats = row.cell.samples.range(OUTPUT_THROUGHPUT).map(|range| (range.end() / range.start()).ln() / 2.0);
    let noise = of_history.or(of_repeats)?;
    Some(if row.cell.series.load.is_searched { noise.hypot(SEARCH_ERROR) } else { noise })
}

fn best_cell<'a>(rows: &[Row<'a>], metric: &str) -> Option<BestCell<'a>> {
    let fitting = rows.iter().filter(|row| row.miss().is_none());
    let figures = fitting.filter_map(|row| Some((row, *row.cell.metrics().get(metric)?)));
    let (row, value) = figures.max_by(|(_, a), (_, b)| a.total_cmp(b))?;
    Some(BestCell {
        cell: &row.cell.id,
        load: row.cell.measured_load().label(),
        gpus: row.cell.result().conditions.gpus,
        value,
        cost_per_million_tokens: row.cell.metrics().get(COST).copied(),
        noise: noise_of(row),
    })
}

/// What keeps the lightest load of a configuration out of the ranking.
fn why_unranked(rows: &[Row]) -> String {
    if rows.iter().any(|row| row.miss().is_none()) {
        return "it has no throughput for each GPU".into();
    }
    let lightest = rows.iter().min_by_key(|row| row.cell.measured_load().weight());
    lightest.and_then(Row::miss).unwrap_or_default()
}

fn is_within_noise(configurations: &[Configuration]) -> Option<bool> {
    let first = configurations.first()?.best.as_ref()?;
    let second = configurations.get(1)?.best.as_ref()?;
    Some((first.value / second.value).ln() <= DEVIATIONS * first.noise?.hypot(second.noise?))
}

/// `configurations` are in the suite's order, which gives each axis its first value.
fn axis_effects<'a>(configurations: &[Configuration<'a>]) -> Vec<AxisEffect<'a>> {
    let named: Vec<(&VariantNames, Option<f64>)> =
        configurations.iter().filter_map(|own| Some((own.names?, own.value()))).collect();
    let by_axes: HashMap<(String, &Axes), Option<f64>> =
        named.iter().map(|(names, value)| ((names.stem(), &names.axes), *value)).collect();
    let mut first_values: HashMap<(String, &str), &String> = HashMap::new();
    let mut changes: IndexMap<(&str, &str, &str), Vec<f64>> = IndexMap::new();
    for (names, value) in &named {
        for (axis, to) in &names.axes {
            let from = *first_values.entry((names.stem(), axis)).or_insert(to);
            let mut of_twin = names.axes.clone();
            of_twin.insert(axis.clone(), from.clone());
            if let Some(before) = by_axes.get(&(names.stem(), &of_twin)).filter(|_| from != to) {
                let change = value.zip(*before).map(|(value, before)| value / before - 1.0);
                changes.entry((axis, from, to)).or_default().extend(change);
            }
        }
    }
    changes.sort_by(|(a, ..), _, (b, ..), _| a.cmp(b));
    let effect = |((axis, from, to), mut changes): (_, Vec<f64>)| AxisEffect {
        axis,
        from,
        to,
        change: median(&mut changes),
        pairs: changes.len(),
    };
    changes.into_iter().map(effect).collect()
}

pub fn of(report: &Report) -> Vec<Ranking<'_>> {
    let mut troubles: HashMap<_, CellState> = HashMap::new();
    let mut groups: IndexMap<(&str, &Workload), IndexMap<_, Vec<Row>>> = IndexMap::new();
    for row in report.rows() {
        let series = &row.cell.series;
        let state = CellState::of(row.cell, row.judgement);
        if state.trouble().is_some() {
            troubles.entry(series.variant_fields()).and_modify(|worst| *worst = state.min(*worst)).or_insert(state);
        }
        if let Some(path) = row.details.model_path.as_deref().filter(|path| !path.is_empty()) {
            groups.entry((path, &series.workload)).or_default().entry(series.variant_fields()).or_default().push(row);
        }
    }
    groups.retain(|_, variants| variants.len() > 1);
    let names: HashMap<String, &VariantNames> = report.run.names.iter().map(|named| (named.id(), named)).collect();
    let mut rankings = Vec::new();
    for ((path, workload), variants) in groups {
        let has = |metric: &&str| variants.values().flatten().any(|row| row.cell.metrics().contains_key(metric));
        let Some(metric) = [OUTPUT_PER_GPU, OUTPUT_THROUGHPUT].into_iter().find(has) else { continue };
        let mut configurations = Vec::new();
        for (fields, rows) in &variants {
            let variant = rows[0].cell.series.variant_id();
            let best = best_cell(rows, metric);
            configurations.push(Configuration {
                name: &rows[0].cell.name,
                target: &rows[0].details.latency_target,
                state: troubles.get(fields).copied(),
                reason: best.is_none().then(|| why_unranked(rows)),
                best,
                names: names.get(&variant).copied(),
                variant,
            });
        }
        let axes = axis_effects(&configurations);
        configurations.sort_by(|a, b| b.value().unwrap_or(-1.0).total_cmp(&a.value().unwrap_or(-1.0)));
        rankings.push(Ranking {
            path,
            workload: workload.label(),
            cells: configurations.iter().filter_map(|own| Some(own.best.as_ref()?.cell)).collect(),
            metric,
            is_within_noise: is_within_noise(&configurations),
            configurations,
            axes,
        });
    }
    rankings
}

impl Ranking<'_> {
    /// Configurations may each have a target of their own.
    pub fn targets(&self) -> IndexSet<String> {
        self.configurations.iter().map(|own| own.target.to_string()).collect()
    }
}
