//! Bounds on input, far above real use. `docs/reference/limits.md` lists them.

const MIB: u64 = 1 << 20;

/// GitHub caps an event at 25 MB.
pub const EVENT_BYTES: u64 = 32 * MIB;
/// A suite or a catalog.
pub const CONFIG_BYTES: u64 = 4 * MIB;
/// A result, plan, report or history file.
pub const DATA_BYTES: u64 = 512 * MIB;
/// A history CSV, which is held in memory.
pub const CSV_BYTES: u64 = 128 * MIB;

/// Memory for what is kept of one result file. Per-request arrays are skipped and cost nothing.
pub const RESULT_MEMORY: u64 = 96 * MIB;
/// Memory for what is kept of one `data.js` entry.
pub const ENTRY_MEMORY: u64 = 256 * MIB;
pub const LOGO_BYTES: u64 = MIB;
pub const NESTING: usize = 64;
/// Values in a YAML file once its aliases are expanded.
pub const YAML_VALUES: u64 = 500_000;
/// Text in a YAML file once its aliases are expanded.
pub const YAML_TEXT_BYTES: u64 = 16 * MIB;
pub const INCLUDES: usize = 100;
pub const VARIANTS: usize = 5_000;
pub const REPEATS: u32 = 100;
pub const PLAN_CELLS: usize = 50_000;
/// Arguments, environments and commands of a suite's variants, or of a plan's cells, added up.
pub const EXPANDED_BYTES: usize = 128 * MIB as usize;
pub const ID_CHARS: usize = 100;
/// The reason of a known issue.
pub const KNOWN_ISSUE_CHARS: usize = 500;
pub const ZIP_BYTES: u64 = 4096 * MIB;
pub const ZIP_ENTRIES: usize = 100_000;
pub const ZIP_DEPTH: usize = 2;

/// One trace, unpacked. It is streamed.
pub const TRACE_BYTES: u64 = 32_768 * MIB;
/// The GPU events of one trace, which take 16 bytes each.
pub const TRACE_EVENTS: usize = 30_000_000;
/// The names, or the streams, in one trace. An event has 16 bits for each.
pub const TRACE_KERNELS: usize = 50_000;
pub const TRACE_STEPS: usize = 1_000_000;
/// Of one side.
pub const TRACE_FILES: usize = 1024;

pub const THREADS: usize = 4;

pub fn too_large(limit: u64) -> String {
    format!("larger than the limit of {} MiB", limit >> 20)
}
/// The plain jobs that one waits for, directly or not.
pub const NEEDS: usize = 100;
/// The value of a suite's own input.
pub const INPUT_BYTES: usize = 1000;
/// The commits or images that one bisection searches.
pub const CANDIDATES: usize = 20_000;
/// In one matrix.
pub const AXES: usize = 20;
/// Of all of a suite's matrices, before `exclude`.
pub const COMBINATIONS: usize = 20_000;
/// A suite's `overrides`, or the entries of one `exclude`.
pub const CONDITIONS: usize = 1000;
/// Of `servers`.
pub const ROLES: usize = 20;
/// One for each node of each instance of a cell's roles.
pub const PROCESSES: u32 = 256;
pub const INSTANCE_GPUS: u32 = 4096;
/// The results in one file, and the series of one import.
pub const SERIES: usize = 50_000;
/// Of one cell.
pub const METRICS: usize = 2000;
pub const JOBS: usize = 5_000;
/// What a variable costs in memory besides its text.
pub const ENTRY_OVERHEAD: usize = 128;
