//! Drives the real executable in scratch folders. Every figure in these tests is made up.

mod api;
mod catalogs;
mod compatibility;
mod decisions;
mod faults;
mod findings;
mod formats;
mod gates;
mod generate;
mod history;
mod limits;
mod matrix;
mod mock;
mod names;
mod order;
mod registry;
mod remote;
mod report;
mod run;
mod samples;
mod site;
mod suites;
mod support;
mod validity;
mod verdicts;
