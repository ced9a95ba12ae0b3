//! Follows a server's log for lines that end the cell, and for the numbers that the suite asks for.

use crate::launch::processes::log_reader::LogReader;
use crate::spec::Gates;
use anyhow::{Context, Result};
use regex::{Regex, RegexSet};
use std::collections::BTreeMap;
use std::path::Path;

/// The most that one look reads, so that a flood of lines cannot keep a time limit from being noticed.
const BYTES_AT_A_TIME: u64 = 16 << 20;

struct LogMetric {
    name: String,
    pattern: Regex,
}

/// What has been found in one log.
pub struct LogWatch {
    reader: LogReader,
    fatal: RegexSet,
    metrics: Vec<LogMetric>,
    /// The first line that matched a fatal pattern.
    pub fatal_line: Option<String>,
    /// Each metric's last value since the sample began.
    pub values: BTreeMap<String, f64>,
}

impl LogWatch {
    pub fn new(log: &Path, fatal_log: &[String]) -> Result<Self> {
        Ok(Self {
            reader: LogReader::open(log, 0).with_context(|| format!("cannot read {}", log.display()))?,
            fatal: RegexSet::new(fatal_log).context("`fatal_log`")?,
            metrics: Vec::new(),
            fatal_line: None,
            values: BTreeMap::new(),
        })
    }

    /// Forgets the numbers so far, and looks for those that `gates` names. Returns the offset that it has come to.
    pub fn begin_sample(&mut self, gates: &Gates) -> Result<u64> {
        self.metrics.clear();
        self.catch_up();
        self.values.clear();
        for (name, own) in &gates.metrics {
            if let Some(pattern) = &own.log {
                let pattern = Regex::new(pattern).with_context(|| format!("`metrics.{name}.log`"))?;
                self.metrics.push(LogMetric { name: name.clone(), pattern });
            }
        }
        Ok(self.reader.offset())
    }

    /// Reads some of what is new.
    pub fn look(&mut self) {
        self.read(BYTES_AT_A_TIME);
    }

    /// Reads all that has been written so far.
    pub fn catch_up(&mut self) {
        self.read(self.reader.backlog());
    }

    fn read(&mut self, most: u64) {
        let Self { reader, fatal, metrics, fatal_line, values } = self;
        reader.read(most, &mut |line| {
            if fatal_line.is_none() && !fatal.is_empty() && fatal.is_match(line) {
                *fatal_line = Some(line.into());
            }
            for LogMetric { name, pattern } in metrics.iter().filter(|metric| metric.pattern.is_match(line)) {
                let numbers =
                    pattern.captures_iter(line).filter_map(|found| found.get(1)?.as_str().trim().parse().ok());
                if let Some(value) = numbers.filter(|value: &f64| value.is_finite()).last() {
                    values.insert(name.clone(), value);
                }
            }
        });
    }
}
