//! benchgrid plans, runs and judges LLM serving benchmarks on GitHub Actions.
//!
//! The command line is the interface; this library exports only its entry point.
//! `docs/architecture.md` describes the modules.

mod cli;
mod dashboard;
mod doctor;
mod experiment;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod github;
mod history;
mod launch;
mod plan;
mod registry;
mod report;
mod results;
mod series;
mod site;
mod storage;
mod suite;
mod util;
mod verdict;
mod workflow;

pub use cli::main;
