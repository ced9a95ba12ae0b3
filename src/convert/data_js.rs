//! Imports github-action-benchmark's `data.js`. Authors and commit messages are never kept.

use super::import::{Import, given_name};
use crate::history::NewFile;
use crate::series::points::{self, Point};
use crate::series::{Better, Metrics, Origin, Run, RunInfo, Series};
use crate::util::text::escape::web_url;
use crate::util::text::format::clip;
use crate::util::text::json::Json;
use crate::util::text::scanner::Scanner;
use crate::util::{files, limits};
use anyhow::{Result, anyhow, bail};
use chrono::{DateTime, Utc};
use indexmap::IndexMap;
use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::sync::Arc;

pub const PREFIX: &str = "window.BENCHMARK_DATA =";
/// The action's name for a suite when none is given.
pub const DEFAULT_SUITE: &str = "Benchmark";

const UNREADABLE: &str = "had no name or no numeric value";
const UNMEASURED: &str = "were a zero throughput or latency, which means not measured";
const ALWAYS_ZERO: &str = "were 0 under a name that never has another value";
const REPUBLISHED: &str = "repeated a point that the same run had already published";

/// All entries of one workflow run.
struct Gathered {
    info: RunInfo,
    direction: Option<Better>,
    /// The distinct values that each name had, in order.
    points: IndexMap<String, Vec<Value>>,
}

/// A point less its name. Many points share one `extra`.
#[derive(Clone)]
struct Value {
    number: f64,
    unit: compact_str::CompactString,
    extra: Arc<str>,
    is_unmeasured: bool,
}

#[derive(Default)]
struct Reader {
    runs: IndexMap<(String, String), Gathered>,
    entry_digests: HashSet<String>,
    extras: HashSet<Arc<str>>,
    /// The names that have had a value other than 0.
    measured_names: HashSet<String>,
    census: Census,
    import: Import,
}

/// Refuses a history with more series, or more metrics of one, than a site can hold.
#[derive(Default)]
struct Census {
    /// The place in `metrics` of each name's series.
    series_of: HashMap<String, usize>,
    metrics: IndexMap<Series, usize>,
}

impl Census {
    fn count(&mut self, point: &Point) -> Result<()> {
        if self.series_of.contains_key(&point.name) {
            return Ok(());
        }
        let entry = self.metrics.entry(point.series());
        self.series_of.insert(point.name.clone(), entry.index());
        let metrics = entry.and_modify(|metrics| *metrics += 1).or_insert(1);
        if *metrics > limits::METRICS {
            bail!("the cell of `{}` passes the limit of {} metrics", clip(&point.name, 100), limits::METRICS);
        }
        anyhow::ensure!(self.metrics.len() <= limits::SERIES, "the file passes the limit of {} series", limits::SERIES);
        Ok(())
    }
}

/// `suite` replaces the name under which the runs are stored; `default_backend` labels names that have no prefix.
pub fn import(source: impl Read, suite: Option<&str>, default_backend: Option<&str>) -> Result<Import> {
    let mut scanner = Scanner::new(source, limits::ENTRY_MEMORY);
    let mut reader = Reader::default();
    let mut repository_url = None;
    let mut has_entries = false;
    if scanner.peek_token()? != Some(b'{') {
        scanner.expect(PREFIX)?;
    }
    scanner.object(|scanner, key| {
        if key != "entries" {
            let value = scanner.value()?;
            repository_url = value.string().filter(|_| key == "repoUrl").or(repository_url.take());
            return Ok(());
        }
        has_entries = true;
        scanner.object(|scanner, name| {
            scanner.list(|scanner| {
                let entry = scanner.value()?;
                scanner.release_memory();
                reader
                    .add_entry(&name, &entry)
                    .map_err(|error| anyhow!("the entry that ends on line {}: {error}", scanner.line()))
            })
        })
    })?;
    scanner.eat(b';')?;
    scanner.expect_end()?;
    if !has_entries {
        bail!("has no `entries`; expected the data.js of github-action-benchmark");
    }
    reader.finish(suite, default_backend, repository_url.as_deref().and_then(web_url).filter(|url| !url.contains('@')))
}

fn entry_time(entry: &Json) -> Result<DateTime<Utc>> {
    let date = entry.get("date");
    let time = date.number().filter(|ms| *ms >= 0.0).and_then(|ms| DateTime::from_timestamp_millis(ms as i64));
    let time = time.or_else(|| date.text()?.parse().ok());
    time.ok_or_else(|| anyhow!("`date` is {}; expected milliseconds since 1970", clip(&date.describe(), 40)))
}

impl Reader {
    fn add_entry(&mut self, suite: &str, entry: &Json) -> Result<()> {
        let Json::List(benches) = entry.get("benches") else {
            bail!("`benches` is {}; expected a list", entry.get("benches").describe())
        };
        let time = entry_time(entry)?;
        let commit = entry.at("commit.id").text().or(entry.get("commit").text()).map(|commit| clip(commit, 64));
        let points: Vec<Point> = benches.iter().filter_map(Point::from_json).collect();
        self.import.points += benches.len();
        self.import.count_dropped(UNREADABLE, benches.len() - points.len());

        let url = points
            .iter()
            .find_map(|point| web_url(point.label("Run")?))
            .map(|url| url.split("/attempts/").next().unwrap_or(url));
        let run_id =
            url.and_then(|url| url.split_once("/runs/")?.1.split(['/', '?', '#']).next()).filter(|id| !id.is_empty());
        // A few equal figures can be chance; a whole entry of them on one commit was published twice.
        let figures: Vec<_> = points.iter().map(|point| (&point.name, point.value)).collect();
        let is_repeat = !self.entry_digests.insert(files::digest(&serde_json::to_vec(&(suite, &commit, figures))?));
        if is_repeat && (run_id.is_none() || points.len() >= 8) {
            self.import.count_dropped(REPUBLISHED, points.len());
            return Ok(());
        }
        let id = run_id.map_or_else(|| format!("entry-{}", time.timestamp_millis()), str::to_string);
        let info = RunInfo {
            id: id.clone(),
            attempt: 1,
            time,
            commit,
            url: url.map(str::to_string),
            on_main: true,
            ..Default::default()
        };
        let direction = entry.get("tool").text().map(|tool| {
            if ["customBiggerIsBetter", "benchmarkjs", "pytest"].contains(&tool) {
                Better::Higher
            } else {
                Better::Lower
            }
        });
        let run = self.runs.entry((suite.into(), id)).or_insert(Gathered { info, direction, points: IndexMap::new() });
        run.info.time = run.info.time.min(time);
        let mut unmeasured = 0;
        let mut republished = 0;
        for point in points {
            let is_unmeasured = point.is_unmeasured();
            if (point.value != 0.0 || point.is_score()) && !self.measured_names.contains(&point.name) {
                self.measured_names.insert(point.name.clone());
            }
            if run.points.get(&point.name).is_some_and(|values| values.len() >= limits::REPEATS as usize) {
                bail!("`{}` has more than the limit of {} values in one run", clip(&point.name, 100), limits::REPEATS);
            }
            if !run.points.contains_key(&point.name) {
                self.census.count(&point)?;
            }
            let values = run.points.entry(point.name).or_default();
            if is_unmeasured {
                unmeasured += 1;
            } else if values.iter().any(|known| known.number == point.value && !known.is_unmeasured) {
                republished += 1;
            }
            // An unmeasured zero stays only where it is all there is, to show that the cell failed.
            if !is_unmeasured || values.is_empty() {
                values.retain(|known| known.number != point.value && !known.is_unmeasured);
                let extra = self.extras.get(point.extra.as_str()).cloned().unwrap_or_else(|| point.extra.into());
                self.extras.insert(extra.clone());
                values.reserve_exact(1);
                values.push(Value { number: point.value, unit: point.unit.into(), extra, is_unmeasured });
            }
        }
        self.import.count_dropped(UNMEASURED, unmeasured);
        self.import.count_dropped(REPUBLISHED, republished);
        Ok(())
    }

    fn finish(
        mut self,
        suite: Option<&str>,
        default_backend: Option<&str>,
        repository_url: Option<&str>,
    ) -> Result<Import> {
        let mut superseded = 0;
        let sources = self.runs.keys().map(|(source, _)| source).collect::<HashSet<_>>().len();
        for ((source, _), mut gathered) in self.runs {
            let names = gathered.points.len();
            gathered.points.retain(|name, values| {
                self.measured_names.contains(name) || values.iter().any(|value| value.is_unmeasured)
            });
            self.import.count_dropped(ALWAYS_ZERO, names - gathered.points.len());
            if gathered.points.is_empty() {
                continue;
            }
            let own_name =
                if source == DEFAULT_SUITE { "imported".into() } else { format!("imported-{}", clip(&source, 80)) };
            let mut run = Run {
                suite: suite.map_or(own_name, |given| given_name(given, &source, sources)),
                info: RunInfo { repository_url: repository_url.map(str::to_string), ..gathered.info },
                origin: Origin::Imported,
                imported_from: Some(source),
                publish: true,
                ..Default::default()
            };
            superseded += gathered.points.values().map(|values| values.len().saturating_sub(1)).sum::<usize>();
            // Where a run gave a name several values, each is kept, as an attempt.
            let mut earlier: IndexMap<_, Metrics> = IndexMap::new();
            let series_of = |name: &String| self.census.series_of.get(name);
            let mut attempts: HashMap<_, usize> = HashMap::new();
            for (name, values) in &gathered.points {
                attempts
                    .entry(series_of(name))
                    .and_modify(|most| *most = values.len().max(*most))
                    .or_insert(values.len());
            }
            let mut left: Vec<_> = gathered.points.iter().collect();
            for attempt in 0..attempts.values().copied().max().unwrap_or(0) {
                left.retain(|(name, _)| attempts[&series_of(name)] > attempt);
                let point = |(name, values): (&String, &Vec<Value>)| {
                    let Value { number, unit, extra, .. } = values.get(attempt).or(values.last())?;
                    Some(Point { name: name.clone(), unit: unit.to_string(), value: *number, extra: extra.to_string() })
                };
                let points: Vec<Point> = left.iter().copied().filter_map(point).collect();
                run.info.attempt = attempt as u32 + 1;
                let backend = default_backend.unwrap_or_default();
                run.cells = points::into_cells(&points, gathered.direction, backend, run.info.attempt);
                run.cells.retain(|cell| {
                    earlier.insert(cell.series.clone(), cell.metrics().clone()).as_ref() != Some(cell.metrics())
                });
                self.import.files.extend(NewFile::of_run(&run, &[])?);
            }
            self.import.runs += 1;
        }
        if superseded > 0 {
            self.import.notes.push(format!(
                "{superseded} of the kept points were followed by another value in the \
                same run, and are stored as earlier attempts"
            ));
        }
        Ok(self.import)
    }
}
