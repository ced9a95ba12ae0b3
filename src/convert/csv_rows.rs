//! The rows of a history CSV, and which of a run's rows are repeats of one cell.

use super::csv_columns::{METRIC_COLUMNS, metric_columns};
use crate::results::{Role, Traits};
use crate::series::metric::{self, Name};
use crate::series::{
    Better, CellResult, Conditions, FaultKind, Load, Reason, Sample, Samples, Series, Status, Unit, Workload,
};
use crate::util::text::format::{clip, list};
use crate::util::text::json::Json;
use anyhow::{Result, bail};
use chrono::{DateTime, Duration, Utc};
use compact_str::CompactString;
use foldhash::HashMap;
use std::collections::BTreeSet;

/// Parts the fields of [`Row::others`].
pub const SEPARATOR: char = '\0';
/// Repeats of one cell follow each other more closely than this.
const REPEATS_APART: Duration = Duration::hours(12);

/// A parsed row, kept small because a history can have millions.
pub struct Row {
    pub line: u64,
    pub time: DateTime<Utc>,
    pub backend: CompactString,
    pub model: CompactString,
    pub workload: Workload,
    pub load: Load,
    pub gpus: Option<u32>,
    pub fewshot: Option<u32>,
    /// NaN where nothing was measured.
    pub values: [f64; METRIC_COLUMNS],
    /// The fields of the columns that may tell two rows apart.
    pub others: CompactString,
    pub rare: Option<Box<Rare>>,
}

/// What few rows have.
#[derive(Clone, Default, PartialEq)]
pub struct Rare {
    pub unit: String,
    pub better: Option<Better>,
    pub filter: Option<String>,
    /// Absent for a pass.
    pub status: Option<Status>,
    pub reason: Option<String>,
    pub excluded: Option<String>,
    pub hardware: Option<String>,
    /// From the columns that an export does not have.
    pub more_metrics: Vec<(Name, f64)>,
}

/// What differs between rows of one series that stand in one run. It then sets that series' rows apart in every run.
#[derive(Default)]
pub struct Differences {
    pub columns: BTreeSet<String>,
    pub conditions: bool,
}

impl Row {
    fn series(&self) -> Series {
        Series {
            backend: self.backend.to_string(),
            model: self.model.to_string(),
            variant: String::new(),
            workload: self.workload.clone(),
            load: self.load,
        }
    }

    fn conditions(&self) -> Conditions {
        let filter = self.rare.as_ref().and_then(|rare| rare.filter.clone());
        Conditions { gpus: self.gpus, fewshot: self.fewshot, filter, ..Default::default() }
    }

    /// `columns` name the fields of `others`.
    fn traits(&self, columns: &[String]) -> Traits {
        let mut traits = Traits::default();
        for (column, field) in columns.iter().zip(self.others.split(SEPARATOR)) {
            let number = field.replace(',', ".").parse().ok().map(Json::Number);
            let mut own = Traits::default();
            own.add_unknown(column, number.as_ref().unwrap_or(&Json::Text(field.into())), Role::Identifies);
            // A number that is no setting is a measurement, which differs between repeats.
            if number.is_none() || own.keys_of(Role::Identifies).next().is_some() {
                traits.set(column, Role::Identifies, own.value(column));
            }
        }
        traits
    }

    fn sample(&self, rare: &Rare) -> Sample {
        let mut sample = Sample {
            attempt: 1,
            status: rare.status.unwrap_or(Status::Passed),
            reason: rare.reason.as_deref().map(Reason::of_text),
            conditions: self.conditions(),
            ..Default::default()
        };
        sample.machine.gpu.clone_from(&rare.hardware);
        let figures = metric_columns().zip(self.values).filter(|(_, value)| !value.is_nan());
        sample
            .metrics
            .extend(figures.map(|(name, value)| (name.into(), value)).chain(rare.more_metrics.iter().cloned()));
        metric::add_per_gpu(&mut sample.metrics, self.gpus, None, None);
        if let Some(score) = sample.metrics.remove(metric::ACCURACY) {
            sample.set_score(score, rare.better);
        }
        if self.load.is_searched
            && let Some(capacity) = sample.metrics.remove(metric::VALUE)
        {
            sample.metrics.insert(metric::MAX_CONCURRENCY.into(), capacity);
        }
        if sample.metrics.contains_key(metric::VALUE) {
            let unit = Unit::infer(&self.model, &rare.unit, None);
            sample.units.insert(metric::VALUE.into(), Unit { better: rare.better.or(unit.better), ..unit });
        }
        if sample.metrics.is_empty() && sample.passed() {
            sample.set_status(Status::Failed, FaultKind::NothingMeasured);
        }
        sample
    }

    pub fn outcome(&self, columns: &[String], apart: &HashMap<Series, Differences>) -> CellResult {
        let rare = self.rare.as_deref().cloned().unwrap_or_default();
        let mut series = self.series();
        let mut name = self.model.to_string();
        if let Some(differences) = apart.get(&series) {
            let traits = self.traits(columns);
            let conditions = differences.conditions.then(|| self.conditions().label());
            let digest = traits.digest(differences.columns.iter().map(String::as_str));
            series.variant = conditions.iter().chain(&digest).map(|mark| format!("-{mark}")).collect();
            let described = differences.columns.iter().filter_map(|column| traits.describe(column));
            let marks: Vec<String> = conditions.into_iter().chain(described).collect();
            if !marks.is_empty() {
                name += &format!(" ({})", list(marks, 4));
            }
        }
        let outcome = CellResult::new(series.cell_id(true), series, name, Samples::one(self.sample(&rare)));
        CellResult { excluded: rare.excluded, ..outcome }
    }
}

/// Notes what differs between the rows that one run has of one series.
pub fn find_differences(
    run: &str,
    rows: &[Row],
    columns: &[String],
    apart: &mut HashMap<Series, Differences>,
) -> Result<()> {
    let mut firsts: HashMap<_, (&Row, Conditions)> = HashMap::default();
    for row in rows {
        let key = (&row.backend, &row.model, &row.workload, row.load);
        let Some((first, known)) = firsts.get_mut(&key) else {
            firsts.insert(key, (row, row.conditions()));
            continue;
        };
        if (row.time - first.time).abs() >= REPEATS_APART {
            let one = first.time.format("%Y-%m-%d");
            let other = row.time.format("%Y-%m-%d");
            bail!(
                "line {}: run `{}` has this cell on {other}, and on {one} in line {}; give each run an id of its own",
                row.line,
                clip(run, 60),
                first.line
            );
        }
        if row.conditions().conflict(known).is_some() {
            apart.entry(row.series()).or_default().conditions = true;
        }
        known.learn(&row.conditions());
        if row.others != first.others {
            let own = row.traits(columns);
            let others = first.traits(columns);
            for column in columns.iter().filter(|column| own.value(column) != others.value(column)) {
                apart.entry(row.series()).or_default().columns.insert(column.clone());
            }
        }
    }
    Ok(())
}
