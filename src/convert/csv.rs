//! Reads the history CSV.

use super::csv_columns::{IDENTITY, METRIC_COLUMNS, header, metric_columns};
use super::csv_rows::{Differences, Rare, Row, SEPARATOR, find_differences};
use super::import::{Import, given_name};
use super::spreadsheet::{Conventions, Table, clean};
use crate::history::NewFile;
use crate::series::metric::{self, HEADLINE};
use crate::series::renames::pool_by_series;
use crate::series::{Better, ImageMode, Load, Origin, Real, Run, RunInfo, RunOrder, Series, Status, Workload};
use crate::util::text::escape::from_spreadsheet;
use crate::util::text::format::{clip, list};
use anyhow::{Result, anyhow, bail};
use chrono::{DateTime, Utc};
use compact_str::CompactString;
use foldhash::HashMap;
use indexmap::{IndexMap, IndexSet};

/// Other tools' names for the column that holds a GPU's name.
const HARDWARE_COLUMNS: [&str; 4] = ["hardware", "gpu", "gpu_name", "hw"];
const CELL_ID: &str = "cell_id";

struct Rows {
    time: DateTime<Utc>,
    commit: Option<String>,
    moves_baseline: bool,
    rows: Vec<Row>,
}

/// A whole file: each suite's runs, by id.
pub struct CsvHistory {
    suites: IndexMap<String, IndexMap<String, Rows>>,
    /// The columns that an export does not have, and that hold no known metric. A cell's id is among them.
    other_columns: Vec<String>,
    apart: HashMap<Series, Differences>,
}

impl CsvHistory {
    pub fn parse(text: &str) -> Result<Self> {
        let required: Vec<_> =
            IDENTITY.into_iter().filter(|name| !["commit", "gpus", "backend"].contains(name)).chain(HEADLINE).collect();
        let table = Table::find(text, &required)?;
        let mut indexes: HashMap<&str, usize> = HashMap::default();
        for (index, name) in table.columns.iter().enumerate() {
            indexes.entry(name).or_insert(index);
        }
        let known = header();
        let unknown = table.columns.iter().filter(|name| !name.is_empty() && !known.contains(&name.as_str()));
        // Clients write their own setting as `max_concurrency`.
        let is_metric = |name: &String| metric::is_standard(name) && name != metric::MAX_CONCURRENCY;
        let (more_metrics, mut other_columns): (Vec<String>, Vec<String>) = unknown.cloned().partition(is_metric);
        other_columns.extend(table.column(CELL_ID).map(|_| CELL_ID.into()));
        let mut numeric: Vec<usize> =
            metric_columns().chain(["ratio", "rate"]).filter_map(|name| table.column(name)).collect();
        numeric.extend(more_metrics.iter().filter_map(|name| table.column(name)));
        let date = table.column("date").unwrap_or_default();
        let mut conventions = table.conventions();
        table.each_row(|_, record| {
            numeric
                .iter()
                .filter_map(|index| record.get(*index))
                .for_each(|field| conventions.observe_number(clean(field)));
            conventions.observe_date(clean(record.get(date).unwrap_or_default()));
            Ok(())
        })?;
        let needed = required.iter().filter_map(|name| table.column(name)).max().unwrap_or(0) + 1;
        let mut history =
            Self { suites: IndexMap::new(), other_columns: other_columns.clone(), apart: HashMap::default() };
        table.each_row(|line, record| {
            let has_surplus = record.iter().skip(table.columns.len()).any(|field| !clean(field).is_empty());
            if record.len() < needed || has_surplus {
                bail!("line {line}: has {} fields; expected {}, as in the header", record.len(), table.columns.len());
            }
            let text = |name: &str| {
                indexes
                    .get(name)
                    .and_then(|index| record.get(*index))
                    .map_or("", |field| from_spreadsheet(clean(field)))
            };
            let fields = Fields {
                line,
                text: &text,
                conventions: &conventions,
                more_metrics: &more_metrics,
                other_columns: &other_columns,
            };
            history.add(&fields).map_err(|error| anyhow!("line {line}: {error}"))
        })?;
        history.find_differences()?;
        Ok(history)
    }

    fn find_differences(&mut self) -> Result<()> {
        self.apart.clear();
        for (id, run) in self.suites.values().flatten() {
            find_differences(id, &run.rows, &self.other_columns, &mut self.apart)?;
        }
        Ok(())
    }

    fn add(&mut self, fields: &Fields) -> Result<(), String> {
        let suite = fields.required("suite")?;
        let id = &fields.conventions.id(fields.required("run")?);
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
        let time = row.time;
        let commit = fields.optional("commit").map(|commit| clip(&fields.conventions.id(&commit), 64));
        if !runs.contains_key(id) {
            let moves_baseline = crate::util::text::flag((fields.text)("moves_baseline")).unwrap_or(true);
            runs.insert(id.into(), Rows { time, commit: commit.clone(), moves_baseline, rows: Vec::new() });
        }
        let run = &mut runs[id];
        if let (Some(first), Some(own)) = (&run.commit, &commit)
            && !(first.starts_with(own) || own.starts_with(first))
        {
            let why = format!("is of the commit {own} here, and of {first} above; give each run an id of its own");
            return Err(fields.problem("run", &why));
        }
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
            run.cells =
                pool_by_series(rows.rows.iter().map(|row| row.outcome(&self.other_columns, &self.apart)).collect());
            run
        })
    }

    /// Gives the rows that name no backend this one.
    pub fn set_default_backend(&mut self, backend: &str) -> Result<()> {
        for row in self.suites.values_mut().flat_map(|runs| runs.values_mut()).flat_map(|run| &mut run.rows) {
            if row.backend.is_empty() {
                row.backend = backend.into();
            }
        }
        self.find_differences()
    }

    /// What became of the columns that are not benchgrid's own.
    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        let mut telling: IndexSet<&str> =
            self.apart.values().flat_map(|own| &own.columns).map(String::as_str).collect();
        telling.extend(self.apart.values().any(|own| own.conditions).then_some("gpus, fewshot or filter"));
        telling.sort();
        if !telling.is_empty() {
            notes.push(format!(
                "rows of one run and cell differ in {}, so each kind is a series of its own",
                list(&telling, 10)
            ));
        }
        let is_kept = |name: &str| name == CELL_ID || HARDWARE_COLUMNS.contains(&name) || telling.contains(name);
        let left_out: Vec<&String> = self.other_columns.iter().filter(|name| !is_kept(name)).collect();
        if !left_out.is_empty() {
            notes.push(format!("left out the columns that benchgrid does not know: {}", list(left_out, 20)));
        }
        notes
    }

    pub fn import(&self, given: Option<&str>) -> Result<Import> {
        let mut import = Import { notes: self.notes(), ..Default::default() };
        for (suite, runs) in &self.suites {
            import.points += runs.values().map(|run| run.rows.len()).sum::<usize>();
            for mut run in self.runs(suite) {
                if let Some(given) = given {
                    run.suite = given_name(given, suite, self.suites.len());
                }
                import.runs += 1;
                import.files.extend(NewFile::of_run(&run, &[])?);
            }
        }
        Ok(import)
    }
}

/// One row's fields, by column name.
struct Fields<'a> {
    text: &'a dyn Fn(&str) -> &'a str,
    conventions: &'a Conventions,
    line: u64,
    more_metrics: &'a [String],
    other_columns: &'a [String],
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
            crate::util::text::json::Json::Number(number)
                .whole()
                .ok_or_else(|| self.problem(name, "is not a whole number"))
        };
        self.number(name)?.map(whole).transpose()
    }

    fn load(&self) -> Result<Load, String> {
        if (self.text)("concurrency").eq_ignore_ascii_case(Load::AUTO) {
            return Ok(Load::SEARCHED);
        }
        Ok(Load::fixed(self.whole("concurrency")?, self.number("rate")?.map(Real)))
    }

    fn optional(&self, name: &str) -> Option<String> {
        let text = (self.text)(name);
        if text.is_empty() { None } else { Some(clip(text, 2000)) }
    }

    fn one_of<T: Copy>(&self, name: &str, choices: &[T], name_of: fn(T) -> &'static str) -> Result<Option<T>, String> {
        let text = (self.text)(name);
        match choices.iter().find(|choice| name_of(**choice).eq_ignore_ascii_case(text)) {
            None if !text.is_empty() => {
                let advice = crate::util::text::suggest(text, choices.iter().map(|choice| name_of(*choice)));
                Err(self.problem(name, &format!("is unknown; {advice}")))
            }
            found => Ok(found.copied()),
        }
    }

    fn rare(&self) -> Result<Rare, String> {
        let mut more_metrics = Vec::new();
        for name in self.more_metrics {
            more_metrics.extend(self.number(name)?.filter(|value| *value > 0.0).map(|value| (name.into(), value)));
        }
        Ok(Rare {
            more_metrics,
            hardware: HARDWARE_COLUMNS
                .iter()
                .find_map(|name| self.optional(name))
                .filter(|name| name.parse::<f64>().is_err()),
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
        let mut others = CompactString::default();
        for column in self.other_columns {
            others.push_str((self.text)(column));
            others.push(SEPARATOR);
        }
        Ok(Row {
            line: self.line,
            time: self.conventions.time((self.text)("date")).map_err(|why| self.problem("date", &why))?,
            others,
            backend: (self.text)("backend").into(),
            model: self.required("model")?.into(),
            load: self.load()?,
            gpus: self.whole("gpus")?.filter(|gpus| *gpus > 0),
            fewshot: self.whole("fewshot")?,
            rare: if rare == Rare::default() { None } else { Some(Box::new(rare)) },
            workload,
            values,
        })
    }
}
