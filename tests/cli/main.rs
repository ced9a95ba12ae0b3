//! Drives the real executable in scratch folders. Every figure in these tests is made up.

mod api;
mod catalogs;
mod compatibility;
mod faults;
mod formats;
mod gates;
mod generate;
mod history;
mod limits;
mod matrix;
mod mock;
mod registry;
mod remote;
mod report;
mod run;
mod site;
mod suites;
mod support;
mod verdicts;
