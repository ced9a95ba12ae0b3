//! The suite's own GitHub syntax: steps, and jobs' keys.

use crate::suite::workflow::{Access, JobKeys, Step};
use crate::util::text::yaml;
use anyhow::{Result, bail};
use indexmap::IndexMap;

use serde::Serialize;
use serde_json::{Map, Value};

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
        let mut step: Map<_, _> = step.clone().into_iter().collect();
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
pub fn job_keys(keys: &JobKeys, needs: &[(&str, Access)]) -> String {
    let mut permissions: IndexMap<String, Access> =
        needs.iter().map(|(scope, access)| (scope.to_string(), *access)).collect();
    for (scope, access) in &keys.permissions {
        let granted = permissions.entry(scope.clone()).or_insert(*access);
        *granted = (*access).max(*granted);
    }
    let keys = serde_json::to_value(JobKeys { permissions, ..keys.clone() }).unwrap_or_default();
    entries(keys.as_object().cloned().unwrap_or_default(), 4)
}
