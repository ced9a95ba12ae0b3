//! GitHub: the runner's files and variables, and the REST API.

pub mod api;
pub mod artifacts;
pub mod issue_text;
pub mod issues;
pub mod queue;
pub mod replies;
pub mod runner;
pub mod runs;
pub mod threads;
