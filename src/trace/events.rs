//! Streams one trace, and keeps 16 bytes for each thing that the GPU did.

use super::kernels::Work;
use crate::util::limits;
use crate::util::text::json::Json;
use crate::util::text::scanner::Scanner;
use anyhow::{Result, bail, ensure};
use compact_str::CompactString;
use indexmap::{IndexMap, IndexSet};
use std::io::{BufRead, BufReader, Read};

const GZIP_START: [u8; 2] = [0x1f, 0x8b];
/// Far beyond any clock, and small enough that no sum overflows.
const LARGEST_MICROSECONDS: f64 = 1e19;
const NAME_CHARS: usize = 1000;

/// One run of a kernel or a copy. Times are in microseconds.
#[derive(Clone, Copy)]
pub struct Event {
    pub start: f64,
    pub duration: f32,
    /// A place in the trace's `kernels`.
    pub kernel: u16,
    pub stream: u16,
}

impl Event {
    pub fn end(&self) -> f64 {
        self.start + f64::from(self.duration)
    }
}

/// A range that the program gave a name.
pub struct Annotation {
    pub name: CompactString,
    pub start: f64,
    pub end: f64,
}

/// What is kept of one process's trace. The lists are in order of their start.
#[derive(Default)]
pub struct Trace {
    pub rank: Option<u32>,
    pub kernels: IndexMap<CompactString, Work, foldhash::fast::RandomState>,
    pub events: Vec<Event>,
    pub on_gpu: Vec<Annotation>,
    pub on_host: Vec<Annotation>,
}

/// The fields of one entry of `traceEvents` that matter.
#[derive(Default)]
struct Entry {
    cat: Json,
    name: Json,
    ts: Json,
    dur: Json,
    tid: Json,
}

struct Reader {
    trace: Trace,
    streams: IndexSet<u64, foldhash::fast::RandomState>,
    is_wanted: fn(&str) -> bool,
}

fn entry(scanner: &mut Scanner) -> Result<Entry> {
    let mut entry = Entry::default();
    scanner.object(|scanner, key| {
        match key.as_str() {
            "cat" => entry.cat = scanner.value()?,
            "name" => entry.name = scanner.value()?,
            "ts" => entry.ts = scanner.value()?,
            "dur" => entry.dur = scanner.value()?,
            "tid" => entry.tid = scanner.value()?,
            _ => scanner.skip_value()?,
        }
        Ok(())
    })?;
    scanner.release_memory();
    Ok(entry)
}

impl Entry {
    fn start_and_duration(&self) -> Result<(f64, f64)> {
        let time = |field: &Json| field.number().filter(|time| time.abs() < LARGEST_MICROSECONDS);
        match (time(&self.ts), time(&self.dur)) {
            (Some(start), Some(duration)) => Ok((start, duration.max(0.0))),
            _ => bail!(
                "an event has `ts` {} and `dur` {}; expected microseconds",
                self.ts.to_serde(),
                self.dur.to_serde()
            ),
        }
    }

    fn name(&self) -> &str {
        let name = self.name.text().unwrap_or("unnamed");
        if name.len() <= NAME_CHARS {
            return name;
        }
        name.char_indices().nth(NAME_CHARS).map_or(name, |(end, _)| &name[..end])
    }
}

impl Reader {
    fn read_events(&mut self, scanner: &mut Scanner) -> Result<()> {
        scanner.list(|scanner| {
            let entry = entry(scanner)?;
            self.take_in(&entry).map_err(|error| anyhow::anyhow!("line {}: {error}", scanner.line()))
        })
    }

    fn take_in(&mut self, entry: &Entry) -> Result<()> {
        // The capitals are those of PyTorch before 1.13.
        match entry.cat.text().unwrap_or_default() {
            "kernel" | "Kernel" => self.add_event(entry, Work::of_kernel),
            "gpu_memcpy" | "gpu_memset" | "Memcpy" | "Memset" => self.add_event(entry, |_| Work::Memory),
            "gpu_user_annotation" if (self.is_wanted)(entry.name()) => annotate(&mut self.trace.on_gpu, entry),
            "user_annotation" if (self.is_wanted)(entry.name()) => annotate(&mut self.trace.on_host, entry),
            _ => Ok(()),
        }
    }

    fn add_event(&mut self, entry: &Entry, work_of: fn(&str) -> Work) -> Result<()> {
        let Trace { kernels, events, .. } = &mut self.trace;
        ensure!(events.len() < limits::TRACE_EVENTS, too_many(limits::TRACE_EVENTS, "GPU events"));
        let (start, duration) = entry.start_and_duration()?;
        let name = entry.name();
        let kernel = kernels.get_index_of(name).unwrap_or_else(|| kernels.insert_full(name.into(), work_of(name)).0);
        let stream = self.streams.insert_full(entry.tid.number().unwrap_or_default().to_bits()).0;
        ensure!(kernel.max(stream) < limits::TRACE_KERNELS, too_many(limits::TRACE_KERNELS, "kernels or streams"));
        events.push(Event { start, duration: duration as f32, kernel: kernel as u16, stream: stream as u16 });
        Ok(())
    }
}

fn too_many(limit: usize, what: &str) -> String {
    format!("it has more than the limit of {limit} {what}; profile fewer requests")
}

fn annotate(annotations: &mut Vec<Annotation>, entry: &Entry) -> Result<()> {
    ensure!(annotations.len() < limits::TRACE_STEPS, too_many(limits::TRACE_STEPS, "steps"));
    let (start, duration) = entry.start_and_duration()?;
    annotations.push(Annotation { name: entry.name().into(), start, end: start + duration });
    Ok(())
}

/// Keeps the annotations whose name `is_wanted`.
pub fn read(source: impl Read, is_wanted: fn(&str) -> bool) -> Result<Trace> {
    let mut source = BufReader::with_capacity(1 << 16, source);
    let is_packed = source.fill_buf()?.starts_with(&GZIP_START);
    let text: Box<dyn Read> =
        if is_packed { Box::new(flate2::bufread::MultiGzDecoder::new(source)) } else { Box::new(source) };
    let mut scanner = Scanner::new(text, limits::RESULT_MEMORY).reading_at_most(limits::TRACE_BYTES);
    let mut reader = Reader { trace: Trace::default(), streams: IndexSet::default(), is_wanted };
    if scanner.peek_token()? == Some(b'[') {
        reader.read_events(&mut scanner)?;
    } else {
        scanner.object(|scanner, key| {
            match key.as_str() {
                "traceEvents" => reader.read_events(scanner)?,
                "distributedInfo" => reader.trace.rank = scanner.value()?.get("rank").whole(),
                _ => scanner.skip_value()?,
            }
            Ok(())
        })?;
    }
    scanner.expect_end()?;
    let mut trace = reader.trace;
    trace.events.sort_unstable_by(|a, b| a.start.total_cmp(&b.start).then(a.kernel.cmp(&b.kernel)));
    trace.on_gpu.sort_by(|a, b| a.start.total_cmp(&b.start));
    trace.on_host.sort_by(|a, b| a.start.total_cmp(&b.start));
    Ok(trace)
}
