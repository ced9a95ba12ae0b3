//! Fills the workflow templates.

use super::context::WorkflowContext;
use super::passthrough;
use crate::suite::Suite;
use crate::util::text;
use anyhow::Result;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, UndefinedBehavior, Value, context};
use serde::Serialize;

/// How every generated file starts.
pub const HEADER: &str = "# Written by `benchgrid generate";

const TEMPLATES: [(&str, &str); 7] = [
    ("parts", include_str!("../../templates/workflows/parts.yml.j2")),
    ("main", include_str!("../../templates/workflows/main.yml.j2")),
    ("jobs", include_str!("../../templates/workflows/jobs.yml.j2")),
    ("experiment-parts", include_str!("../../templates/workflows/experiment-parts.yml.j2")),
    ("experiment-job", include_str!("../../templates/workflows/experiment-job.yml.j2")),
    ("experiments", include_str!("../../templates/workflows/experiments.yml.j2")),
    ("decisions", include_str!("../../templates/workflows/decisions.yml.j2")),
];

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
    for (name, text) in TEMPLATES {
        environment.add_template(name, text)?;
    }
    Ok(environment)
}

/// `shared` is what a form for all suites knows of them. It takes its own settings from `context`.
pub fn render(template: &str, context: &WorkflowContext, shared: Option<impl Serialize>) -> Result<String> {
    let mut environment = environment()?;
    // As globals, they reach the macros too.
    environment.add_global("w", Value::from(Serde(context)));
    environment.add_global("is_form", shared.is_some());
    Ok(environment.get_template(template)?.render(context! { shared => Value::from(Serde(shared)) })?)
}

/// The names of a suite's workflow, and of the one that it calls for each shard.
pub fn files_of(suite: &Suite) -> [String; 2] {
    [format!("{}.yml", suite.name), format!("{}-jobs.yml", suite.name)]
}

pub fn for_suite(suite: &Suite, context: &WorkflowContext) -> Result<[Workflow; 2]> {
    let [main, jobs] = files_of(suite);
    Ok([
        Workflow { file: main, text: render("main", context, None::<()>)? },
        Workflow { file: jobs, text: render("jobs", context, None::<()>)? },
    ])
}
