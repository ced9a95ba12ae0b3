//! Which pages hold which cell's history. A chart loads a few cells and one kind of metric, so pages are split by both.

use super::data::{Line, PAGE_RUNS, pages_folder};
use crate::series::Series;
use crate::series::metric::{self, TOTAL_PER_GPU, TOTAL_THROUGHPUT};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const STREAM_CELLS: u32 = 12;
/// A stream with fewer cells than this takes in the next variant too, so that single series do not cost a file each.
const FEW_CELLS: u32 = 8;
pub const SHELVES: usize = 4;

/// The kind of page that a metric is on.
pub fn shelf(name: &str) -> usize {
    match name {
        TOTAL_THROUGHPUT | TOTAL_PER_GPU | "request_throughput" => 1,
        _ if name.starts_with(metric::INPUT_THROUGHPUT) => 1,
        _ if name.ends_with("tpot_ms") => 2,
        _ if name.ends_with("ttft_ms") || name.ends_with("e2el_ms") => 3,
        _ if metric::known(name).is_some_and(|known| known.kind.is_none())
            && !name.contains("throughput")
            && name != metric::ACCURACY_STDERR =>
        {
            2
        }
        _ => 0,
    }
}

/// Where a cell's points are: in which stream, and at which place in it.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Slot {
    pub stream: usize,
    pub place: u32,
}

/// The history of a few cells.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stream {
    cells: u32,
    runs: u32,
    /// The day on which each page begins.
    days: Vec<i64>,
    /// The first page of each shelf that is in use. Every later page has it too.
    shelves: [Option<usize>; SHELVES],
    /// Of all pages of each shelf.
    bytes: [u64; SHELVES],
}

/// The streams of a suite, each of which holds the history of a few cells.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Streams {
    pub all: Vec<Stream>,
    /// The last stream of each variant, by its key.
    of_variant: BTreeMap<String, usize>,
}

fn path(suite: &str, page: usize, stream: usize, shelf: usize) -> String {
    format!("{}/{page}/{stream}.{shelf}.js", pages_folder(suite))
}

impl Streams {
    pub fn seat(&mut self, series: &Series) -> Slot {
        let key = series.variant_key();
        let own = self.of_variant.get(&key).copied().filter(|stream| self.all[*stream].cells < STREAM_CELLS);
        let shared = self.all.len().checked_sub(1).filter(|last| self.all[*last].cells < FEW_CELLS);
        let stream = own.or(shared).unwrap_or_else(|| {
            self.all.push(Stream::default());
            self.all.len() - 1
        });
        self.of_variant.insert(key, stream);
        self.all[stream].cells += 1;
        Slot { stream, place: self.all[stream].cells - 1 }
    }

    /// Makes room for one more run. Streams turn their pages on different nights, so that every night costs the same.
    pub fn advance(&mut self, number: usize, day: i64, used: impl Iterator<Item = usize>) {
        let stream = &mut self.all[number];
        if stream.runs == 0 || (stream.runs + (number as u32).wrapping_mul(13) % PAGE_RUNS).is_multiple_of(PAGE_RUNS) {
            stream.days.push(day);
        }
        stream.runs += 1;
        for shelf in used.chain([0]) {
            stream.shelves[shelf].get_or_insert(stream.days.len() - 1);
        }
    }

    /// A line for the last page of each shelf in use.
    pub fn lines(&mut self, suite: &str, number: usize, text: impl Fn(usize) -> String) -> Vec<Line> {
        let stream = &mut self.all[number];
        let mut lines = Vec::new();
        for shelf in (0..SHELVES).filter(|shelf| stream.shelves[*shelf].is_some()) {
            let text = text(shelf);
            stream.bytes[shelf] += text.len() as u64;
            lines.push(Line {
                chain: format!("{number}.{shelf}"),
                path: path(suite, stream.days.len() - 1, number, shelf),
                text,
            });
        }
        lines
    }

    pub fn paths(&self, suite: &str) -> Vec<String> {
        let mut paths = Vec::new();
        for (number, stream) in self.all.iter().enumerate() {
            for (shelf, first) in stream.shelves.iter().enumerate() {
                paths.extend(
                    (first.unwrap_or(usize::MAX)..stream.days.len()).map(|page| path(suite, page, number, shelf)),
                );
            }
        }
        paths
    }
}
