//! benchgrid plans, runs and judges LLM serving benchmarks on GitHub Actions.
//!
//! The command line is the interface; this library exports its entry point, and what the benchmarks need.
//! `docs/architecture.md` describes the modules.

mod cli;
mod convert;
mod dashboard;
mod experiment;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod github;
mod history;
mod import;
mod launch;
mod plan;
mod report;
mod results;
mod series;
mod site;
mod spec;
mod suite;
mod trace;
mod util;
mod verdict;
mod workflow;

pub use cli::main;

/// What the benchmarks need to play many simulated nights and searches quickly. It is no interface.
#[doc(hidden)]
pub mod for_benchmarks {
    pub use crate::convert::read_csv;
    pub use crate::launch::search::{Bracket, Next};
    pub use crate::series::metric::{OUTPUT_THROUGHPUT, TOTAL_THROUGHPUT, TPOT, TTFT};
    pub use crate::series::{CellResult, Purpose, Rule, Run, Sample, Samples, Series, Status, Verdict, median};
    pub use crate::verdict::{Finding, SuiteState, Tuning, doubts};
}
