//! The secrets that a suite's own GitHub syntax uses, and the variables that get their values.

use super::workflow::Workflow;
use indexmap::IndexSet;
use regex::Regex;
use serde_json::{Value, json};
use std::sync::LazyLock;

pub static EXPRESSION: LazyLock<Regex> = LazyLock::new(|| regex(r"\$\{\{((?:'[^']*'|[^'])*?)\}\}"));
/// Quoted text and other contexts' properties are matched first, so that they are passed over.
static SECRET: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i)'[^']*'|\.\w+|\bsecrets\s*(?:\.\s*(\w+)|\[\s*'(\w+)'\s*\])"));
/// As `NAME=prefix$OTHER`.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| regex(r"(\w+)=\S*?\$\{?(\w+)"));

fn regex(pattern: &'static str) -> Regex {
    Regex::new(pattern).expect("a fixed pattern")
}

/// The secrets that the expressions anywhere in `value` name. GitHub ignores their case.
pub fn secrets_in(value: &Value, found: &mut IndexSet<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| secrets_in(item, found)),
        Value::Object(map) => map.values().for_each(|item| secrets_in(item, found)),
        Value::String(text) if text.contains("${{") => {
            for expression in EXPRESSION.captures_iter(text) {
                let names = SECRET.captures_iter(&expression[1]).filter_map(|found| found.get(1).or(found.get(2)));
                found.extend(names.map(|name| name.as_str().to_uppercase()));
            }
        }
        _ => {}
    }
}

fn is_a_secret(value: &Value) -> bool {
    let mut names = IndexSet::new();
    secrets_in(value, &mut names);
    !names.is_empty() || value.as_str().is_some_and(|text| text.contains("github.token"))
}

/// Adds the variables that the `env` of a job, a container or a step fills from secrets.
fn add_secret_variables(keys: &Value, found: &mut IndexSet<String>) {
    for (name, value) in keys["env"].as_object().into_iter().flatten() {
        if is_a_secret(value) {
            found.insert(name.clone());
        }
    }
    // A step can hand a secret on to later steps under another name.
    let script = keys["run"].as_str().filter(|script| script.contains("GITHUB_ENV")).unwrap_or_default();
    if script.is_empty() {
        return;
    }
    for assignment in ASSIGNMENT.captures_iter(script) {
        if found.contains(&assignment[2]) {
            found.insert(assignment[1].to_string());
        }
    }
}

impl Workflow {
    /// The variables of the jobs that build and measure whose values come from secrets.
    pub fn secret_variables(&self) -> Vec<String> {
        let mut found = IndexSet::new();
        for job in [&self.jobs.build, &self.jobs.run] {
            add_secret_variables(&json!(job), &mut found);
            add_secret_variables(&json!(job.container), &mut found);
        }
        for step in self.steps.before_checkout.iter().chain(&self.steps.before_build).chain(&self.steps.before_job) {
            add_secret_variables(&json!(step), &mut found);
        }
        found.into_iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_is_secret_by_where_its_value_comes_from() {
        let workflow: Workflow = serde_yaml::from_str(
            r#"
jobs:
  run: { env: { MIRROR: "${{ secrets.A }}", PLAIN: "${{ vars.B }}" }, container: { env: { X: "${{ github.token }}" } } }
steps:
  before_job:
    - env: { FIRST: "${{ secrets['C'] }}" }
      run: printf '%s\n' "SECOND=id:$FIRST" "CACHE=$HOME/c" >> "$GITHUB_ENV"
"#,
        )
        .unwrap();
        assert_eq!(workflow.secret_variables(), ["MIRROR", "X", "FIRST", "SECOND"]);
    }
}
