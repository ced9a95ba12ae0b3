//! The latest state of every cell of a suite, from which the overview and the badge are drawn.

use super::chunks::{charted, month};
use super::{DataFile, FOLDER, badge, data_file};
use crate::files;
use crate::history::NewFile;
use crate::series::metric::{self, Name};
use crate::series::names::fold;
use crate::series::{Acceptance, Look, Metrics, Origin, Run, Series, Status, Units, Verdict, Workload};
use crate::verdict::{Finding, Judgement};
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

const SPARKLINE_POINTS: usize = 24;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Board {
    /// Absent while the suite has only imported runs.
    look: Option<Look>,
    max_age_days: i64,
    updated: i64,
    months: BTreeSet<String>,
    /// The months in which each variant has data, by its key.
    variant_months: BTreeMap<String, BTreeSet<String>>,
    /// By variant id. Backends describe one model in their own words, and share this name.
    dashboard_names: BTreeMap<String, String>,
    units: Units,
    #[serde(with = "indexmap::map::serde_seq")]
    cells: IndexMap<Series, Latest>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Latest {
    id: String,
    name: String,
    /// When the cell last ran, and when it last gave figures.
    time: i64,
    measured: Option<i64>,
    status: Status,
    verdict: Option<Verdict>,
    reason: Option<String>,
    metrics: Metrics,
    unit: Option<crate::series::Unit>,
    gpus: Option<u32>,
    hardware: Option<String>,
    gate: Option<f64>,
    sparkline: Vec<f64>,
    /// Known only from runs on a given image.
    is_provisional: bool,
}

impl Latest {
    fn headline(&self) -> Option<(&Name, f64)> {
        self.metrics.iter().min_by_key(|(name, _)| metric::rank(name)).map(|(name, value)| (name, *value))
    }
}

impl Board {
    pub fn add_run(&mut self, run: &Run, judgements: &[Option<Judgement>]) {
        let (time, month) = (run.info.time.timestamp_millis(), month(run.info.time));
        if run.origin != Origin::Imported {
            self.look = Some(run.look.clone());
        }
        (self.updated, self.max_age_days) = (time, run.policy.max_baseline_age_days());
        let variants: IndexMap<_, &Series> =
            run.cells.iter().map(|cell| (cell.series.variant_fields(), &cell.series)).collect();
        variants
            .values()
            .for_each(|series| _ = self.variant_months.entry(series.variant_key()).or_default().insert(month.clone()));
        self.months.insert(month);
        self.dashboard_names
            .extend(run.names.iter().filter_map(|named| Some((named.id(), named.dashboard_name.clone()?))));
        for (cell, judgement) in run.cells.iter().zip(judgements) {
            self.units.extend(
                cell.units.clone().into_iter().filter(|(name, _)| !name.starts_with('_') && name != metric::VALUE),
            );
            let earlier = self.cells.get(&cell.series).filter(|earlier| !earlier.is_provisional);
            if earlier.is_some() && !run.moves_baseline() {
                continue;
            }
            let mut latest = Latest {
                id: cell.id.clone(),
                name: cell.name.clone(),
                time,
                measured: Some(time),
                status: cell.status,
                verdict: judgement.as_ref().map(|judgement| judgement.verdict),
                reason: cell.reason.clone(),
                metrics: charted(cell).map(|(name, value)| (name.into(), value)).collect(),
                unit: cell.units.get(metric::VALUE).cloned(),
                gpus: cell.conditions.gpus,
                hardware: cell.setup.hardware.clone().or(earlier.and_then(|earlier| earlier.hardware.clone())),
                gate: cell.accuracy_gate,
                sparkline: earlier.map(|earlier| earlier.sparkline.clone()).unwrap_or_default(),
                is_provisional: !run.moves_baseline(),
            };
            // A score under its gate is a true figure. A partial run's figures flatter it, so the last good ones stay.
            if cell.passed() || cell.metrics.contains_key(metric::ACCURACY) {
                latest.sparkline.extend(latest.headline().map(|(_, value)| value));
                latest.sparkline.drain(..latest.sparkline.len().saturating_sub(SPARKLINE_POINTS));
            } else {
                (latest.metrics, latest.measured) =
                    earlier.map(|earlier| (earlier.metrics.clone(), earlier.measured)).unwrap_or_default();
            }
            self.cells.insert(cell.series.clone(), latest);
        }
    }

    pub fn accept(&mut self, acceptance: &Acceptance) -> Vec<DataFile> {
        for series in &acceptance.series {
            self.cells
                .get_mut(series)
                .into_iter()
                .for_each(|latest| latest.verdict = latest.verdict.map(|_| Verdict::Ok));
        }
        super::chunks::acceptance_chunks(acceptance, |variant| self.variant_months.get(variant)?.last())
    }

    /// The suite's summary, its list of cells, and its badge.
    pub fn files(&self, suite: &str, findings: &[Finding]) -> [DataFile; 3] {
        let folder = files::safe_name(suite);
        let mut variants: BTreeMap<_, Vec<(&Series, &Latest)>> = BTreeMap::new();
        self.cells
            .iter()
            .for_each(|(series, latest)| variants.entry(series.variant_fields()).or_default().push((series, latest)));
        variants.values_mut().for_each(|cells| cells.sort_by_key(|(series, _)| *series));
        let described: Vec<Value> = variants.values().filter_map(|cells| self.variant(cells, findings)).collect();
        let names: BTreeSet<&Name> = self.cells.values().flat_map(|latest| latest.metrics.keys()).collect();
        let mut names: Vec<_> = names.into_iter().collect();
        names.sort_by_key(|name| metric::rank(name));
        let describe_metric = |name: &Name| {
            let unit = metric::unit_of(name, &self.units);
            json!({"name": name, "label": metric::label(name), "unit": unit.unit, "better": unit.better})
        };
        let look = self.look.clone().unwrap_or_default();
        let summary = json!({
            "name": suite, "folder": folder, "title": look.title, "logo": look.logo.as_deref().map(NewFile::logo_path),
            "updated": self.updated, "maxAgeDays": self.max_age_days, "months": self.months,
            "metrics": names.iter().copied().map(describe_metric).collect::<Value>(),
            "findings": findings.iter().map(describe_finding).collect::<Value>(), "variants": described,
        });
        let cells: Value =
            variants.values().flatten().map(|(series, latest)| describe_cell(series, latest, &names)).collect();
        // A model that has left the suite does not keep the badge red.
        let is_current = |variant: &&Value| {
            variant["ran"].as_i64().is_some_and(|ran| self.updated - ran <= self.max_age_days * 86_400_000)
        };
        let states: Vec<&str> =
            described.iter().filter(is_current).filter_map(|variant| variant["state"].as_str()).collect();
        let badge = (format!("{FOLDER}/badges/{folder}.svg"), badge::render(suite, &states));
        [data_file(&format!("{folder}/cells"), &cells), data_file(&format!("{folder}/summary"), &summary), badge]
    }

    fn variant(&self, cells: &[(&Series, &Latest)], findings: &[Finding]) -> Option<Value> {
        let (series, newest) = *cells.iter().max_by_key(|(_, latest)| latest.time)?;
        let key = series.variant_key();
        let pairing = fold(self.dashboard_names.get(&series.variant_id()).unwrap_or(&newest.name));
        let measured = cells.iter().filter_map(|(_, latest)| latest.measured).max();
        let current: Vec<_> =
            cells.iter().filter(|(_, latest)| newest.time - latest.time <= self.max_age_days * 86_400_000).collect();
        let failing = current.iter().filter(|(_, latest)| latest.status != Status::Passed).count();
        let state = match findings.iter().filter(|finding| finding.key == key).map(|finding| finding.verdict).min() {
            Some(Verdict::Regressed) => "regressed",
            _ if failing > 0 => "failing",
            flagged => flagged
                .or(current.iter().filter_map(|(_, latest)| latest.verdict).filter(|v| !v.is_flagged()).min())
                .unwrap_or(Verdict::Ok)
                .name(),
        };
        let kinds: IndexSet<_> = current.iter().copied().chain(cells).map(|(series, _)| kind(series)).collect();
        let of_main_kind = current.iter().filter(|(series, _)| kinds.first() == Some(&kind(series)));
        let headlines = of_main_kind.filter_map(|(series, latest)| Some((series, latest, latest.headline()?)));
        let best =
            headlines.max_by(|(.., a), (.., b)| metric::rank(b.0).cmp(&metric::rank(a.0)).then(a.1.total_cmp(&b.1)));
        let headline = best.map(|(series, latest, (name, value))| {
            json!({
                "cell": series.key(), "shape": series.shape_label(), "metric": name, "value": value,
                "unit": latest.unit.as_ref().map(|unit| &unit.unit), "sparkline": latest.sparkline,
            })
        });
        let distinct = |of: fn(&Series, &Latest) -> Option<String>| {
            cells.iter().filter_map(|(s, l)| of(s, l)).filter(|text| !text.is_empty()).collect::<IndexSet<_>>()
        };
        Some(json!({
            "key": key, "pairing": pairing, "name": newest.name, "backend": series.backend,
            "hue": self.hue(&pairing, &series.backend), "kinds": kinds,
            "state": state, "failing": failing, "cells": current.len(), "ran": newest.time, "measured": measured,
            "headline": headline,
            "months": self.variant_months.get(&key),
            "workloads": distinct(|series, _| Some(series.workload.label())),
            "concurrencies": distinct(|series, _| Some(series.load.concurrency?.to_string())),
            "hardware": distinct(|_, latest| latest.hardware.clone()),
        }))
    }

    /// From the name alone, so that a model keeps its colour. An imported backend has no suite to give its offset.
    fn hue(&self, name: &str, backend: &str) -> i64 {
        let number = |text: &str| i64::from_str_radix(&files::digest(text.as_bytes())[..6], 16).unwrap_or(0);
        let offset = self.look.as_ref().map_or(number(backend) % 60 - 30, |look| look.hue_offset.into());
        (number(name) + offset).rem_euclid(360)
    }
}

fn kind(series: &Series) -> &'static str {
    match series.workload {
        Workload::Synthetic { .. } | Workload::Dataset { .. } => "serving",
        Workload::Evaluation { .. } => "evaluation",
        Workload::External { .. } => "external",
    }
}

/// The figures are in the order of the suite's `metrics`, and what is unknown is left out, to keep the file small.
fn describe_cell(series: &Series, latest: &Latest, metrics: &[&Name]) -> Value {
    let mut figures: Vec<_> = metrics.iter().map(|name| latest.metrics.get(name)).collect();
    figures.truncate(figures.iter().rposition(Option::is_some).map_or(0, |last| last + 1));
    let mut cell = json!({
        "key": series.key(), "variant": series.variant_key(), "id": latest.id, "kind": kind(series),
        "workload": series.workload.label(), "ratio": series.workload.ratio(), "concurrency": series.load.concurrency,
        "rate": series.load.rate, "gpus": latest.gpus, "hardware": latest.hardware, "measured": latest.measured,
        "state": latest.verdict.map_or(latest.status.name(), Verdict::name), "reason": latest.reason,
        "gate": latest.gate, "unit": latest.unit.as_ref().map(|unit| &unit.unit), "figures": figures,
    });
    cell.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    cell
}

fn describe_finding(finding: &Finding) -> Value {
    let mark = |mark: &crate::verdict::Mark| {
        json!({
            "run": mark.run, "time": mark.time.timestamp_millis(), "commit": mark.commit, "image": mark.image,
        })
    };
    json!({
        "variant": finding.key, "verdict": finding.verdict, "summary": finding.summary,
        "change": super::rounded(finding.change),
        "link": finding.fragment(), "compareUrl": finding.compare_url,
        "lastGood": finding.onset.last_good.as_deref().map(mark), "firstBad": mark(&finding.onset.first_bad),
    })
}
