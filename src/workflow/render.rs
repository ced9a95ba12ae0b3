//! Fills the workflow templates for one suite.

use super::context::WorkflowContext;
use super::passthrough;
use crate::suite::Suite;
use crate::util::text;
use anyhow::{Context, Result};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, UndefinedBehavior};

/// How every generated file starts.
pub const HEADER: &str = "# Written by `benchgrid generate";

pub const ACCEPT_FILE: &str = "benchgrid-accept.yml";

pub const EXCLUDE_FILE: &str = "benchgrid-exclude.yml";
const EXPERIMENTS: [&str; 2] = ["compare", "bisect"];

/// One generated workflow file.
pub struct Workflow {
    pub file: String,
    pub text: String,
}

fn environment() -> Result<Environment<'static>> {
    let mut environment = Environment::new();
    // The usual delimiters would eat GitHub's `${{ }}` and bash's `${#a}`.
    let mut syntax = SyntaxConfig::builder();
    syntax.block_delimiters("<%", "%>").variable_delimiters("<<", ">>").comment_delimiters("<#", "#>");
    environment.set_syntax(syntax.trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true).build()?);
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.add_filter("text", |text: &str| text::escape::yaml(&passthrough::without_expressions(text)));
    environment.add_filter("scalar", |text: &str| text::escape::yaml(text).to_string());
    environment.add_template("parts", include_str!("../../templates/workflows/parts.yml.j2"))?;
    environment.add_template("main", include_str!("../../templates/workflows/main.yml.j2"))?;
    environment.add_template("jobs", include_str!("../../templates/workflows/jobs.yml.j2"))?;
    environment.add_template("experiment", include_str!("../../templates/workflows/experiment.yml.j2"))?;
    environment.add_template("deadline", include_str!("../../templates/workflows/deadline.yml.j2"))?;
    environment.add_template("accept", include_str!("../../templates/workflows/accept.yml.j2"))?;
    environment.add_template("exclude", include_str!("../../templates/workflows/exclude.yml.j2"))?;
    Ok(environment)
}

fn render(template: &str, file: String, context: &WorkflowContext) -> Result<Workflow> {
    let mut environment = environment()?;
    // As a global, it reaches the macros of `parts` too.
    environment.add_global("w", minijinja::Value::from(Serde(context)));
    let is_experiment = EXPERIMENTS.contains(&template);
    let text = environment
        .get_template(if is_experiment { "experiment" } else { template })?
        .render(minijinja::context! { kind => template })?;
    Ok(Workflow { file, text })
}

/// A suite's workflow, the one that it calls for each shard, and its experiments. `path` is the suite's place in the
/// repository.
pub fn for_suite(suite: &Suite, path: &str) -> Result<Vec<Workflow>> {
    let context = WorkflowContext::new(suite, path).with_context(|| suite.file.clone())?;
    kinds_of(suite).into_iter().map(|kind| render(kind, file_name(suite, kind), &context)).collect()
}

/// The templates that a suite's own workflows come from.
pub fn kinds_of(suite: &Suite) -> Vec<&'static str> {
    let mut kinds = vec!["main", "jobs"];
    if !suite.variants.is_empty() {
        kinds.extend(EXPERIMENTS);
    }
    kinds.extend(suite.workflow.deadline_hours.map(|_| "deadline"));
    kinds
}

pub fn file_name(suite: &Suite, kind: &str) -> String {
    if kind == "main" { format!("{}.yml", suite.name) } else { format!("{}-{kind}.yml", suite.name) }
}

/// The workflows that run `accept` and `exclude` for any suite, set up like this one.
pub fn for_deciding(suite: &Suite, path: &str) -> Result<[Workflow; 2]> {
    let context = WorkflowContext::new(suite, path).with_context(|| suite.file.clone())?;
    Ok([render("accept", ACCEPT_FILE.into(), &context)?, render("exclude", EXCLUDE_FILE.into(), &context)?])
}
