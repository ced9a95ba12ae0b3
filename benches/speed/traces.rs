//! `explain` against Python's `json.load`, and against Holistic Trace Analysis.

use crate::measure::{benchgrid, compare};
use crate::{Bench, no_reset};
use anyhow::Result;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

const MB: usize = 1_000_000;
const KERNELS: usize = 400;

/// Without its collector Python is at its fastest.
const JSON_LOAD: &str = "\
import gc, json, sys
gc.disable()
for path in sys.argv[1:]:
    with open(path) as file:
        json.load(file)";

const HTA: &str = "\
from hta.trace_diff import DeviceType, TraceDiff
table = TraceDiff.compare_traces('base', 'head', device_type=DeviceType.GPU)
assert len(table) > 0";

/// One launch as PyTorch writes it: the operator, the call, the kernel and the arrow between them.
fn launch(number: usize, time: usize, duration: usize) -> String {
    let kernel = number % KERNELS % 37;
    format!(
        r#",
  {{
    "ph": "X", "cat": "cpu_op", "name": "aten::mm", "pid": 672, "tid": 672,
    "ts": {time}.125, "dur": 6.619,
    "args": {{
      "External id": {number}, "Record function id": 0, "Ev Idx": {number}
    }}
  }},
  {{
    "ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "pid": 672, "tid": 672,
    "ts": {time}.313, "dur": 3.89,
    "args": {{
      "External id": {number}, "cbid": 211, "correlation": {number}
    }}
  }},
  {{
    "ph": "X", "cat": "kernel", "name": "void simulated::kernel_{kernel}<c10::BFloat16, float, true>(int, float, c10::BFloat16 const*, float*)", "pid": 0, "tid": 7,
    "ts": {time}.589, "dur": {duration}.776,
    "args": {{
      "External id": {number}, "queued": 0, "device": 0, "context": 1, "stream": 7, "correlation": {number},
      "registers per thread": 27, "shared memory": 24, "blocks per SM": 0.242424, "warps per SM": 0.969697,
      "grid": [32, 1, 1], "block": [32, 4, 1], "est. achieved occupancy %": 2
    }}
  }},
  {{
    "ph": "f", "id": {number}, "pid": 0, "tid": 7, "ts": {time}.589, "cat": "ac2g", "name": "ac2g", "bp": "e"
  }}"#
    )
}

/// Every 37th kernel takes `slow` microseconds.
fn write_trace(folder: &Path, bytes: usize, slow: usize) -> Result<()> {
    fs::create_dir_all(folder)?;
    let mut file = BufWriter::new(File::create(folder.join("trace.json"))?);
    write!(
        file,
        r#"{{"schemaVersion": 1, "distributedInfo": {{"rank": 0}}, "traceEvents": [{{"ph": "M", "name": "process_name"}}"#
    )?;
    let mut time = 7_522_098_719_381;
    let mut written = 0;
    let mut step = 0;
    while written < bytes {
        let start = time;
        for place in 0..KERNELS {
            let duration = if place % 37 == 0 { slow } else { 8 };
            let text = launch(1 + step * KERNELS + place, time, duration);
            file.write_all(text.as_bytes())?;
            written += text.len();
            time += duration + 2;
        }
        let range =
            format!(r#""name": "ProfilerStep#{step}", "pid": 672, "tid": 672, "ts": {start}, "dur": {}"#, time - start);
        write!(file, r#", {{"ph": "X", "cat": "user_annotation", {range}, "args": {{"External id": 0}}}}"#)?;
        step += 1;
    }
    file.write_all(b"]}")?;
    Ok(file.flush()?)
}

impl Bench {
    fn write_traces(&self, bytes: usize) -> Result<()> {
        write_trace(&self.folder.join("base"), bytes, 8)?;
        write_trace(&self.folder.join("head"), bytes, 80)
    }

    /// `HTA_PYTHON` may name an interpreter that has HolisticTraceAnalysis.
    pub fn traces(&mut self) -> Result<()> {
        let explain = benchgrid("explain base head --out out");
        self.write_traces(1000 * MB)?;
        let load = [&self.python, "-I", "-S", "-c", JSON_LOAD, "base/trace.json", "head/trace.json"];
        let [ours, python] = compare(&self.folder, 1, [&explain, &load], no_reset)?;
        let ratios = [("time", ours.milliseconds / python.milliseconds, 0.25), ("MiB", ours.mebibytes, 190.0)];
        self.row("explain, two traces of 1 GB", ours, python, &ratios);
        self.write_traces(100 * MB)?;
        if let Ok(python) = std::env::var("HTA_PYTHON") {
            let [ours, hta] = compare(&self.folder, 1, [&explain, &[&python, "-c", HTA]], no_reset)?;
            let ratios = [("time", ours.milliseconds / hta.milliseconds, 0.05)];
            self.row("explain, two traces of 100 MB, against HTA", ours, hta, &ratios);
        }
        Ok(())
    }
}
