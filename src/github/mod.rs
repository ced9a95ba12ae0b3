//! GitHub: the runner's files and variables, and the REST API.

pub mod api;
pub mod artifacts;
mod replies;
pub mod runner;
pub mod threads;
