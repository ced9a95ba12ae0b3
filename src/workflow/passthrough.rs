//! The suite's own GitHub syntax: steps, and jobs' keys.

use crate::spec::events;
use crate::suite::workflow::{Access, JobKeys, Step};
use crate::suite::workflow_secrets::EXPRESSION;
use crate::util::text::format::clip;
use crate::util::text::yaml;
use anyhow::{Result, bail};
use indexmap::IndexMap;
use regex::{Captures, Regex};
use serde::Serialize;
use serde_json::{Map, Value};
use std::sync::LazyLock;

/// GitHub evaluates `${{ }}` wherever it stands, even in quotes.
pub fn without_expressions(text: &str) -> String {
    text.replace("${{", "$ {{")
}

/// One line of YAML in which nothing is evaluated.
pub fn literal(value: &impl Serialize) -> String {
    without_expressions(&yaml::inline(&serde_json::to_value(value).unwrap_or_default()))
}

/// `key: value` lines for each value that is set, with no line break at the end.
pub fn entries(mut map: Map<String, Value>, indent: usize) -> String {
    map.retain(|_, value| !value.is_null());
    yaml::entries(&map, indent).trim_end_matches('\n').into()
}

/// What steps get unless they say otherwise.
#[derive(Default)]
pub struct Defaults {
    pub condition: Option<&'static str>,
    pub env: Map<String, Value>,
    /// Whether the job's fields are in the environment. The matrix itself holds only a few.
    pub has_fields: bool,
}

/// Makes each expression in `value` read the job's fields from the environment.
fn read_fields_from_env(value: &mut Value, is_an_expression: bool) {
    static FIELD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"'[^']*'|\.\w+|\bmatrix\.(\w+)").expect("a fixed pattern"));
    let replace = |expression: &str| {
        let variable = |found: &Captures| match found.get(1) {
            Some(field) => format!("env.{}", events::variable_of_field(field.as_str())),
            None => found[0].to_string(),
        };
        FIELD.replace_all(expression, variable).into_owned()
    };
    match value {
        Value::String(text) if is_an_expression => *text = replace(text),
        Value::String(text) => *text = EXPRESSION.replace_all(text, |found: &Captures| replace(&found[0])).into_owned(),
        Value::Object(map) => map.values_mut().for_each(|item| read_fields_from_env(item, false)),
        _ => {}
    }
}

/// What GitHub calls a step that has no name.
fn usual_name(step: &Step) -> String {
    let text = step.get("run").or(step.get("uses")).and_then(Value::as_str).unwrap_or_default();
    format!("Run {}", clip(text.trim().lines().next().unwrap_or_default(), 60))
}

/// Each step as YAML, with no line break at its end.
pub fn steps(key: &str, steps: &[Step], defaults: &Defaults) -> Result<Vec<String>> {
    let mut written = Vec::new();
    for (index, step) in steps.iter().enumerate() {
        if step.get("run").and_then(Value::as_str).is_some_and(|script| script.contains("${{")) {
            bail!(
                "workflow.steps.{key}[{index}]: `run` holds `${{{{ }}}}`, which is pasted into the script; pass the \
                 value through `env`"
            );
        }
        if step.contains_key("run") == step.contains_key("uses") {
            bail!("workflow.steps.{key}[{index}]: expected either `run` or `uses`");
        }
        let name = ("name".to_string(), usual_name(step).into());
        let mut step: Map<_, _> = [name].into_iter().chain(step.clone()).collect();
        for (key, value) in step.iter_mut().filter(|_| defaults.has_fields) {
            read_fields_from_env(value, key == "if");
        }
        if let Some(condition) = defaults.condition {
            step.entry("if").or_insert(condition.into());
        }
        if !defaults.env.is_empty() {
            let mut env = defaults.env.clone();
            env.extend(step.get("env").and_then(Value::as_object).cloned().unwrap_or_default());
            step.insert("env".into(), env.into());
        }
        written.push(yaml::block_item(&step, 6).trim_end_matches('\n').to_string());
    }
    Ok(written)
}

/// A job's keys as YAML, with the permissions that it `needs` among its own.
pub fn job_keys(keys: &JobKeys, needs: &[(&str, Access)], usual_minutes: Option<u32>) -> String {
    let mut permissions: IndexMap<String, Access> =
        needs.iter().map(|(scope, access)| (scope.to_string(), *access)).collect();
    for (scope, access) in &keys.permissions {
        let granted = permissions.entry(scope.clone()).or_insert(*access);
        *granted = (*access).max(*granted);
    }
    let timeout_minutes = keys.timeout_minutes.or(usual_minutes);
    let keys = serde_json::to_value(JobKeys { permissions, timeout_minutes, ..keys.clone() }).unwrap_or_default();
    entries(keys.as_object().cloned().unwrap_or_default(), 4)
}
