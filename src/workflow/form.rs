//! The inputs of a run: the form's, a calling workflow's, and those that other triggers get from the suite.

use super::passthrough::literal;
use crate::spec::events::{self, ARGS, Input, MODELS, PARAM_LISTS, PUBLISH, RUNNER};
use crate::suite::choices::{self, Checkbox, DROPDOWNS};
use crate::suite::{NothingTicked, Suite, inputs};
use crate::util::text::format::clip;
use crate::util::text::{self, yaml};
use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::{Map, Value, json};

const MOST_INPUTS: usize = 25;
/// The suite's own sections make these triggers.
const OWN_TRIGGERS: [&str; 4] = [events::MANUAL, events::SCHEDULE, events::PULL_REQUEST, "pull_request_target"];

/// The inputs of a generated workflow, as lines of YAML.
#[derive(Serialize)]
pub struct Form {
    /// Each is a line of YAML.
    by_hand: Vec<String>,
    /// The same for `workflow_call`, if the suite has that trigger.
    by_call: Option<Vec<String>>,
    /// The flags of `matrix` for a call, and for the other added triggers, as YAML scalars.
    call_flags: Vec<String>,
    other_flags: Vec<String>,
}

fn lines(fields: &Map<String, Value>) -> Vec<String> {
    fields.iter().map(|(name, field)| format!("{}: {}", text::escape::yaml(name), literal(field))).collect()
}

/// All but the checkboxes and the dropdowns of models.
fn fields(suite: &Suite) -> Result<Map<String, Value>> {
    let mut fields = Map::new();
    let mut text =
        |name: &str, help: String| fields.insert(name.into(), json!({"description": help, "type": "string"}));
    let all_by_default = if suite.manual.nothing_ticked == NothingTicked::All { " (nothing chosen: all)" } else { "" };
    text(MODELS, format!("Model or cell ids, patterns, tags or groups, separated by commas, or all{all_by_default}"));
    if suite.takes_param_lists() {
        let empty =
            suite.manual.param_lists.as_ref().map_or("empty".into(), |sets| format!("empty: {}; all", clip(sets, 80)));
        text(PARAM_LISTS, format!("isl,osl,concurrency,ratio sets, separated by ; ({empty}: the suite's workloads)"));
    }
    if suite.images().next().is_some() {
        let name = suite.image_input.as_str();
        if choices::input_name(name) != name {
            bail!("image.input is `{name}`; expected letters, digits, `-` and `_`, not starting with a digit");
        }
        let what =
            if suite.has_several_images() { "Images, as BACKEND=REF or HARDWARE/BACKEND=REF" } else { "Image to use" };
        text(name, format!("{what} (empty: the latest, or a build of this branch)"));
    }
    for axis in suite.narrowing_axes() {
        let options: Vec<String> =
            ["all".into()].into_iter().chain(suite.values_of(axis).into_iter().cloned()).collect();
        fields.insert(axis.into(), choice(&format!("Only on this {axis}"), &options));
    }
    fields.extend(optional_fields(suite));
    for (name, own) in &suite.inputs {
        let mut field =
            json!({"description": own.description.as_ref().unwrap_or(name), "type": "string", "default": own.default});
        if !own.options.is_empty() {
            field["type"] = json!("choice");
            field["options"] = json!(own.options);
        }
        fields.insert(name.clone(), field);
    }
    if suite.publishes() {
        let help = "Publish (only ever from the main branch)";
        fields.insert(PUBLISH.into(), json!({"description": help, "type": "boolean", "default": true}));
    }
    Ok(fields)
}

/// The models' checkboxes if they fit, and otherwise dropdowns.
fn model_fields(suite: &Suite, room: usize) -> Map<String, Value> {
    let mut fields = Map::new();
    let checkboxes = choices::checkboxes(suite);
    if checkboxes.len() <= room {
        for Checkbox { input, label, .. } in checkboxes {
            fields.insert(input, json!({"description": label, "type": "boolean", "default": false}));
        }
        return fields;
    }
    let options: Vec<String> = choices::dropdown_options(suite).into_keys().collect();
    for (number, name) in (1..).zip(DROPDOWNS).take(room) {
        fields.insert(name.into(), choice(&format!("Model {number}"), &options));
    }
    fields
}

/// A dropdown that starts at its first option.
fn choice(description: &str, options: &[String]) -> Value {
    json!({"description": description, "type": "choice", "default": options.first(), "options": options})
}

/// A suite that starts no server has nothing to give arguments to, or to profile.
fn optional_fields(suite: &Suite) -> Map<String, Value> {
    let has_server = suite.variants.iter().any(|variant| variant.settings.recipe.has_server());
    let mut fields = Map::new();
    for name in inputs::optional_inputs(suite) {
        let field = match name {
            RUNNER => {
                let mut options = vec![inputs::USUAL_RUNNER.to_string()];
                options.extend(suite.manual.runners.iter().flat_map(|runners| runners.0.clone()));
                choice("Runner (with another, the run moves no baseline)", &options)
            }
            _ if !has_server => continue,
            ARGS => json!({"description": "More server arguments (the run moves no baseline)", "type": "string"}),
            _ => json!({"description": "Keep a trace of each cell too", "type": "boolean", "default": false}),
        };
        fields.insert(name.into(), field);
    }
    fields
}

fn other_flags(suite: &Suite) -> Result<Vec<String>> {
    let on = &suite.workflow.on;
    let mut with = suite.workflow.with.clone();
    if let Some(trigger) = on.keys().find(|trigger| OWN_TRIGGERS.contains(&trigger.as_str())) {
        bail!("workflow.on has `{trigger}`; that comes from the suite's `manual`, `schedule` or `pull_request`");
    }
    let Some(trigger) = on.keys().find(|trigger| *trigger != events::CALL) else {
        anyhow::ensure!(with.is_empty(), "workflow.with is for a trigger in workflow.on, other than workflow_call");
        return Ok(Vec::new());
    };
    if suite.manual.nothing_ticked == NothingTicked::All {
        with.entry(MODELS.into()).or_insert("all".into());
    }
    if !with.contains_key(MODELS) {
        bail!("workflow.on has `{trigger}`, so workflow.with must say which `models` it runs");
    }
    let names = with.keys().map(|name| Input { name: name.clone(), value: String::new(), is_explicit: true });
    inputs::read(suite, &names.collect::<Vec<_>>())?;
    Ok(with.iter().map(|(name, value)| yaml::inline(&format!("--input={name}={value}").into())).collect())
}

impl Form {
    pub fn of(suite: &Suite) -> Result<Self> {
        let mut fields = fields(suite)?;
        let most = suite.workflow.max_inputs.map_or(MOST_INPUTS, |most| MOST_INPUTS.min(most as usize));
        // A suite's own inputs come before those that it did not ask for.
        for name in inputs::optional_inputs(suite).into_iter().rev() {
            if fields.len() > most {
                fields.shift_remove(name);
            }
        }
        if !suite.inputs.is_empty() && fields.len() > most {
            bail!("the form would have {} inputs; GitHub allows {most}", fields.len());
        }
        let by_hand = [lines(&model_fields(suite, most.saturating_sub(fields.len()))), lines(&fields)].concat();
        let mut form = Self { by_hand, by_call: None, call_flags: Vec::new(), other_flags: other_flags(suite)? };
        let Some(call) = suite.workflow.on.get(events::CALL) else { return Ok(form) };
        if call.as_object().is_some_and(|keys| !keys.is_empty()) {
            bail!("workflow.on.workflow_call has keys; expected none, since its inputs are the suite's own");
        }
        for (name, field) in &mut fields {
            form.call_flags.push(yaml::inline(&format!("--input={name}=${{{{ inputs.{name} }}}}").into()));
            // A call has no `choice`. Planning checks the value.
            if field.as_object_mut().and_then(|field| field.shift_remove("options")).is_some() {
                field["type"] = "string".into();
            }
        }
        form.by_call = Some(lines(&fields));
        Ok(form)
    }
}
