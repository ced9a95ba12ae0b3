//! benchgrid plans, runs and judges LLM serving benchmarks on GitHub Actions.
//!
//! The command line is the interface; this library exports only its entry point.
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
mod util;
mod verdict;
mod workflow;

pub use cli::main;
