//! The history CSV: one row for each passed cell of each run.

use super::spreadsheet::{Conventions, Table, clean};
use super::{Import, NewFile};
use crate::series::metric::{self, HEADLINE};
use crate::series::{ImageMode, Load, Origin, Outcome, Real, Run, RunInfo, Series, Status, Unit, Workload};
use crate::text::escape::{from_spreadsheet, spreadsheet};
use crate::text::format::clip;
use anyhow::{Result, anyhow, bail};
use chrono::{DateTime, SecondsFormat, Utc};
use compact_str::CompactString;
use indexmap::IndexMap;

const IDENTITY: [&str; 10] =
    ["suite", "run", "date", "commit", "backend", "model", "gpus", "isl", "osl", "concurrency"];
const ADDED: [&str; 9] =
    ["ratio", "cell_id", "rate", "kind", "workload", "fewshot", "moves_baseline", "unit", "filter"];
const MORE_METRICS: [&str; 4] = [metric::ACCURACY, metric::ACCURACY_STDERR, "mean_audio_rtf", metric::VALUE];
const METRIC_COLUMNS: usize = HEADLINE.len() + MORE_METRICS.len();

fn metric_columns() -> impl Iterator<Item = &'static str> {
    HEADLINE.into_iter().chain(MORE_METRICS)
}

pub fn header() -> Vec<&'static str> {
    [&IDENTITY[..], &HEADLINE, &ADDED, &MORE_METRICS].concat()
}

pub fn field<T: ToString>(value: Option<T>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

pub fn row(run: &Run, cell: &Outcome) -> Vec<String> {
    let text = |text: &str| spreadsheet(text).into_owned();
    let Series { backend, workload, load, .. } = &cell.series;
    let kind = match workload {
        Workload::Synthetic { .. } => "synthetic",
        Workload::Dataset { .. } => "dataset",
        Workload::Evaluation { .. } => "evaluation",
        Workload::External { .. } => "external",
    };
    let (isl, osl) = workload.lengths().unzip();
    let date = run.info.time.to_rfc3339_opts(SecondsFormat::Secs, true);
    let mut row = vec![
        text(&run.suite),
        text(&run.info.id),
        date,
        field(run.info.commit.as_deref().map(text)),
        text(backend),
        text(&cell.name),
    ];
    row.extend([cell.conditions.gpus, isl, osl, load.concurrency].map(field));
    row.extend(HEADLINE.map(|name| field(cell.metrics.get(name))));
    row.extend([
        field(workload.ratio()),
        text(&cell.id),
        field(load.rate),
        kind.into(),
        field(workload.name().map(text)),
    ]);
    row.extend([field(cell.conditions.fewshot), run.moves_baseline().to_string()]);
    row.extend(
        [cell.units.get(metric::VALUE).map(|unit| &unit.unit), cell.conditions.filter.as_ref()]
            .map(|value| field(value.map(|v| text(v)))),
    );
    row.extend(MORE_METRICS.map(|name| field(cell.metrics.get(name))));
    row
}

/// A parsed row, kept small because a history can have millions.
struct Row {
    backend: CompactString,
    model: CompactString,
    workload: Workload,
    load: Load,
    gpus: Option<u32>,
    fewshot: Option<u32>,
    /// NaN where nothing was measured.
    values: [f64; METRIC_COLUMNS],
    unit_and_filter: Option<Box<(String, String)>>,
}

struct Rows {
    time: DateTime<Utc>,
    commit: Option<String>,
    moves_baseline: bool,
    rows: Vec<Row>,
}

/// A whole file: each suite's runs, by id.
pub struct CsvHistory {
    suites: IndexMap<String, IndexMap<String, Rows>>,
}

impl CsvHistory {
    pub fn parse(text: &str) -> Result<Self> {
        let required: Vec<_> =
            IDENTITY.into_iter().filter(|name| !["commit", "gpus", "backend"].contains(name)).chain(HEADLINE).collect();
        let table = Table::find(text, &required)?;
        let names = header();
        let indexes: Vec<Option<usize>> = names.iter().map(|name| table.column(name)).collect();
        let numeric: Vec<usize> =
            metric_columns().chain(["ratio", "rate"]).filter_map(|name| table.column(name)).collect();
        let date = table.column("date").unwrap_or_default();
        let mut conventions = Conventions::default();
        table.each_row(|_, record| {
            numeric
                .iter()
                .filter_map(|index| record.get(*index))
                .for_each(|field| conventions.observe_number(clean(field)));
            conventions.observe_date(clean(record.get(date).unwrap_or_default()));
            Ok(())
        })?;
        let needed = required.iter().filter_map(|name| table.column(name)).max().unwrap_or(0) + 1;
        let mut history = Self { suites: IndexMap::new() };
        table.each_row(|line, record| {
            let has_surplus = record.iter().skip(table.columns.len()).any(|field| !clean(field).is_empty());
            if record.len() < needed || has_surplus {
                bail!("line {line}: has {} fields; expected {}, as in the header", record.len(), table.columns.len());
            }
            let text = |name: &str| {
                let index = names.iter().position(|known| *known == name).and_then(|position| indexes[position]);
                index.and_then(|index| record.get(index)).map_or("", |field| from_spreadsheet(clean(field)))
            };
            history
                .add(&Fields { text: &text, conventions: &conventions })
                .map_err(|error| anyhow!("line {line}: {error}"))
        })?;
        Ok(history)
    }

    fn add(&mut self, fields: &Fields) -> Result<(), String> {
        let (suite, id) = (fields.required("suite")?, &fields.conventions.id(fields.required("run")?));
        if id.to_uppercase().contains("E+") && id.replace(',', ".").parse::<f64>().is_ok() {
            return Err(fields.problem(
                "run",
                "was rounded by a spreadsheet, so runs cannot be told apart; format that column as text",
            ));
        }
        let row = fields.row()?;
        if !self.suites.contains_key(suite) {
            self.suites.insert(suite.into(), IndexMap::new());
        }
        let runs = &mut self.suites[suite];
        let time = fields.conventions.time((fields.text)("date")).map_err(|why| fields.problem("date", &why))?;
        if !runs.contains_key(id) {
            let commit = Some((fields.text)("commit"))
                .filter(|commit| !commit.is_empty())
                .map(|commit| clip(&fields.conventions.id(commit), 64));
            let moves_baseline = crate::text::flag((fields.text)("moves_baseline")).unwrap_or(true);
            runs.insert(id.into(), Rows { time, commit, moves_baseline, rows: Vec::new() });
        }
        let run = &mut runs[id];
        run.time = run.time.min(time);
        run.rows.push(row);
        Ok(())
    }

    pub fn suites(&self) -> impl Iterator<Item = &String> {
        self.suites.keys()
    }

    /// One suite's runs in order, each with the number of its rows that a later row replaced.
    pub fn runs<'a>(&'a self, suite: &'a str) -> impl Iterator<Item = (Run, usize)> + 'a {
        let mut runs: Vec<_> = self.suites.get(suite).into_iter().flatten().collect();
        runs.sort_by_cached_key(|(id, rows)| crate::series::RunOrder::new(rows.time.timestamp(), id));
        runs.into_iter().map(move |(id, rows)| {
            let by_series: IndexMap<_, &Row> =
                rows.rows.iter().map(|row| ((&row.backend, &row.model, &row.workload, row.load), row)).collect();
            let info = RunInfo {
                id: id.clone(),
                attempt: 1,
                time: rows.time,
                commit: rows.commit.clone(),
                on_main: true,
                ..Default::default()
            };
            let mut run =
                Run { suite: suite.into(), info, origin: Origin::Imported, publish: true, ..Default::default() };
            run.image.mode = if rows.moves_baseline { ImageMode::Latest } else { ImageMode::Specified };
            run.cells = by_series.values().map(|row| row.outcome()).collect();
            (run, rows.rows.len() - by_series.len())
        })
    }

    pub fn import(&self, suite_name: Option<&str>, default_backend: Option<&str>) -> Result<Import> {
        let mut import = Import::default();
        for (mut run, replaced) in self.suites().flat_map(|suite| self.runs(suite)) {
            import.runs += 1;
            import.points += run.cells.len() + replaced;
            if replaced > 0 {
                *import.dropped.entry("were followed by another row for the same cell and run").or_default() +=
                    replaced;
            }
            run.suite = suite_name.map_or(run.suite, str::to_string);
            for cell in &mut run.cells {
                metric::add_per_gpu(&mut cell.metrics, cell.conditions.gpus, None);
                if cell.series.backend.is_empty() {
                    cell.series.backend = default_backend.unwrap_or_default().into();
                }
            }
            import.files.push(NewFile::of_run(&run, &[])?);
        }
        Ok(import)
    }
}

impl Row {
    fn outcome(&self) -> Outcome {
        let (backend, model) = (self.backend.to_string(), self.model.to_string());
        let series = Series {
            backend,
            model: model.clone(),
            variant: String::new(),
            workload: self.workload.clone(),
            load: self.load,
        };
        let mut cell = Outcome::new(series.cell_id(true), series, model);
        cell.metrics.extend(
            metric_columns()
                .zip(self.values)
                .filter(|(_, value)| !value.is_nan())
                .map(|(name, value)| (name.into(), value)),
        );
        (cell.conditions.gpus, cell.conditions.fewshot) = (self.gpus, self.fewshot);
        let (unit, filter) = self.unit_and_filter.as_deref().cloned().unwrap_or_default();
        cell.conditions.filter = Some(filter).filter(|filter| !filter.is_empty());
        if cell.metrics.contains_key(metric::VALUE) {
            cell.units.insert(metric::VALUE.into(), Unit::infer(&cell.name, &unit));
        }
        if cell.metrics.is_empty() {
            cell.set_status(Status::Failed, "nothing was measured");
        }
        cell
    }
}

/// One row's fields, by column name.
struct Fields<'a> {
    text: &'a dyn Fn(&str) -> &'a str,
    conventions: &'a Conventions,
}

impl<'a> Fields<'a> {
    fn problem(&self, name: &str, why: &str) -> String {
        format!("{name} `{}` {why}", clip((self.text)(name), 60))
    }

    fn required(&self, name: &str) -> Result<&'a str, String> {
        Some((self.text)(name))
            .filter(|text| !text.is_empty())
            .ok_or_else(|| format!("{name} is empty; expected a value"))
    }

    fn number(&self, name: &str) -> Result<Option<f64>, String> {
        let text = (self.text)(name);
        let number = if text.is_empty() {
            None
        } else {
            self.conventions.number(text).map_err(|why| self.problem(name, &why))?
        };
        match number {
            Some(number) if (number < 0.0 && name != metric::VALUE) || !metric::is_plausible(number) => {
                Err(self.problem(name, "is negative or out of range"))
            }
            _ => Ok(number),
        }
    }

    fn whole(&self, name: &str) -> Result<Option<u32>, String> {
        let whole = |number| {
            crate::text::json::Json::Number(number).whole().ok_or_else(|| self.problem(name, "is not a whole number"))
        };
        self.number(name)?.map(whole).transpose()
    }

    fn row(&self) -> Result<Row, String> {
        let name = || (self.text)("workload").to_string();
        let workload = match (self.whole("isl")?.zip(self.whole("osl")?), (self.text)("kind").to_lowercase().as_str()) {
            (Some((isl, osl)), _) => Workload::Synthetic { isl, osl, ratio: self.number("ratio")?.map(Real) },
            (None, "evaluation") => Workload::Evaluation { name: name() },
            (None, "external") => Workload::External { name: name() },
            (None, _) => Workload::Dataset { name: name() },
        };
        let mut values = [f64::NAN; METRIC_COLUMNS];
        for (value, name) in values.iter_mut().zip(metric_columns()) {
            let may_be_zero = [metric::ACCURACY, metric::VALUE].contains(&name);
            *value = self.number(name)?.filter(|number| *number != 0.0 || may_be_zero).unwrap_or(f64::NAN);
        }
        let (unit, filter) = ((self.text)("unit"), (self.text)("filter"));
        Ok(Row {
            backend: (self.text)("backend").into(),
            model: self.required("model")?.into(),
            load: Load { concurrency: self.whole("concurrency")?, rate: self.number("rate")?.map(Real) },
            gpus: self.whole("gpus")?.filter(|gpus| *gpus > 0),
            fewshot: self.whole("fewshot")?,
            unit_and_filter: (!unit.is_empty() || !filter.is_empty()).then(|| Box::new((unit.into(), filter.into()))),
            workload,
            values,
        })
    }
}
