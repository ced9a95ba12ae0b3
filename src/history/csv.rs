//! Reads the history CSV.

use super::csv_columns::{IDENTITY, METRIC_COLUMNS, header, metric_columns};
use super::entry::NewFile;
use super::import::{Import, given_name};
use super::spreadsheet::{Conventions, Table, clean};
use crate::series::metric::{self, HEADLINE};
use crate::series::names::pool_by_series;
use crate::series::{Better, ImageMode, Load, Origin, Outcome, Real, Run, RunInfo, RunOrder};
use crate::series::{FaultKind, Reason, Sample, Samples, Series, Status, Unit, Workload};
use crate::text::escape::from_spreadsheet;
use crate::text::format::clip;
use anyhow::{Result, anyhow, bail};
use chrono::{DateTime, Utc};
use compact_str::CompactString;
use indexmap::IndexMap;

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
    rare: Option<Box<Rare>>,
}

/// What few rows have.
#[derive(Clone, Default, PartialEq)]
struct Rare {
    unit: String,
    better: Option<Better>,
    filter: Option<String>,
    /// Absent for a pass.
    status: Option<Status>,
    reason: Option<String>,
    excluded: Option<String>,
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

    /// One suite's runs in order. Several rows for one cell are its samples.
    pub fn runs<'a>(&'a self, suite: &'a str) -> impl Iterator<Item = Run> + 'a {
        let mut runs: Vec<_> = self.suites.get(suite).into_iter().flatten().collect();
        runs.sort_by_cached_key(|(id, rows)| RunOrder::new(rows.time.timestamp(), id));
        runs.into_iter().map(move |(id, rows)| {
            let commit = rows.commit.clone();
            let info =
                RunInfo { id: id.clone(), attempt: 1, time: rows.time, commit, on_main: true, ..Default::default() };
            let mut run =
                Run { suite: suite.into(), info, origin: Origin::Imported, publish: true, ..Default::default() };
            run.image.mode = if rows.moves_baseline { ImageMode::Latest } else { ImageMode::Specified };
            run.cells = pool_by_series(rows.rows.iter().map(Row::outcome).collect());
            run
        })
    }

    /// Gives the rows that name no backend this one.
    pub fn set_default_backend(&mut self, backend: &str) {
        for row in self.suites.values_mut().flat_map(|runs| runs.values_mut()).flat_map(|run| &mut run.rows) {
            if row.backend.is_empty() {
                row.backend = backend.into();
            }
        }
    }

    pub fn import(&self, given: Option<&str>) -> Result<Import> {
        let mut import = Import::default();
        for (suite, runs) in &self.suites {
            import.points += runs.values().map(|run| run.rows.len()).sum::<usize>();
            for mut run in self.runs(suite) {
                if let Some(given) = given {
                    run.suite = given_name(given, suite, self.suites.len());
                }
                import.runs += 1;
                import.files.push(NewFile::of_run(&run, &[])?);
            }
        }
        Ok(import)
    }
}

impl Row {
    fn outcome(&self) -> Outcome {
        let rare = self.rare.as_deref().cloned().unwrap_or_default();
        let mut sample = Sample {
            attempt: 1,
            status: rare.status.unwrap_or(Status::Passed),
            reason: rare.reason.as_deref().map(Reason::of_text),
            ..Default::default()
        };
        (sample.conditions.gpus, sample.conditions.fewshot) = (self.gpus, self.fewshot);
        sample.conditions.filter = rare.filter;
        let figures = metric_columns().zip(self.values).filter(|(_, value)| !value.is_nan());
        sample.metrics.extend(figures.map(|(name, value)| (name.into(), value)));
        metric::add_per_gpu(&mut sample.metrics, self.gpus, None, None);
        if let Some(score) = sample.metrics.remove(metric::ACCURACY) {
            sample.set_score(score, rare.better);
        }
        if sample.metrics.contains_key(metric::VALUE) {
            let unit = Unit::infer(&self.model, &rare.unit, None);
            sample.units.insert(metric::VALUE.into(), Unit { better: rare.better.or(unit.better), ..unit });
        }
        if sample.metrics.is_empty() && sample.passed() {
            sample.set_status(Status::Failed, FaultKind::NothingMeasured);
        }
        let series = Series {
            backend: self.backend.to_string(),
            model: self.model.to_string(),
            variant: String::new(),
            workload: self.workload.clone(),
            load: self.load,
        };
        let outcome = Outcome::new(series.cell_id(true), series, self.model.to_string(), Samples::one(sample));
        Outcome { excluded: rare.excluded, ..outcome }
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

    fn optional(&self, name: &str) -> Option<String> {
        let text = (self.text)(name);
        if text.is_empty() { None } else { Some(clip(text, 2000)) }
    }

    fn one_of<T: Copy>(&self, name: &str, choices: &[T], name_of: fn(T) -> &'static str) -> Result<Option<T>, String> {
        let text = (self.text)(name);
        match choices.iter().find(|choice| name_of(**choice).eq_ignore_ascii_case(text)) {
            None if !text.is_empty() => {
                let advice = crate::text::suggest(text, choices.iter().map(|choice| name_of(*choice)));
                Err(self.problem(name, &format!("is unknown; {advice}")))
            }
            found => Ok(found.copied()),
        }
    }

    fn rare(&self) -> Result<Rare, String> {
        Ok(Rare {
            unit: (self.text)("unit").into(),
            better: self.one_of("better", &[Better::Higher, Better::Lower], Better::name)?,
            filter: self.optional("filter"),
            status: self.one_of("status", &Status::ALL, Status::name)?.filter(|status| *status != Status::Passed),
            reason: self.optional("reason"),
            excluded: self.optional("excluded"),
        })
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
        let rare = self.rare()?;
        Ok(Row {
            backend: (self.text)("backend").into(),
            model: self.required("model")?.into(),
            load: Load { concurrency: self.whole("concurrency")?, rate: self.number("rate")?.map(Real) },
            gpus: self.whole("gpus")?.filter(|gpus| *gpus > 0),
            fewshot: self.whole("fewshot")?,
            rare: if rare == Rare::default() { None } else { Some(Box::new(rare)) },
            workload,
            values,
        })
    }
}
