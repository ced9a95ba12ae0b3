//! benchgrid plans, runs and judges LLM serving benchmarks on GitHub Actions.
//!
//! The command line is the interface; this library exports only its entry point.
//! `docs/architecture.md` describes the modules.

mod cli;
mod clock;
mod dashboard;
mod doctor;
mod experiment;
mod files;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod github;
mod history;
mod http;
mod launch;
mod limits;
mod machine;
mod outputs;
mod plan;
mod registry;
mod report;
mod results;
mod secrets;
mod series;
mod site;
mod storage;
mod suite;
mod text;
mod verdict;
mod versioned;
mod workflow;

pub use cli::main;
