//! GitHub: the runner's files and variables, and the REST API.

pub mod api;
pub mod artifacts;
pub mod runner;
pub mod threads;
