//! The inputs of a manual run: the checkboxes that a suite has, and what the user put in them.

use super::{Suite, secret_input};
use crate::series::RunInfo;
use crate::series::axes::{BACKEND, HARDWARE};
use crate::series::selector::{Selection, terms};
use crate::spec::events::{self, Input, MODELS, PARAM_LISTS, PUBLISH};
use crate::spec::{Values, placeholders};
use crate::util::text::format::{clip, list};
use crate::util::{limits, text};
use anyhow::{Result, anyhow, bail};
use indexmap::IndexMap;
use std::collections::{BTreeSet, HashSet};

/// What a checkbox selects.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Covers {
    Model,
    Family,
    Group,
}

/// One checkbox of the form.
#[derive(Debug)]
pub struct Checkbox {
    /// A name that GitHub accepts.
    pub input: String,
    /// The name as the suite has it.
    pub id: String,
    pub label: String,
    pub covers: Covers,
    pub members: Selection,
}

/// GitHub takes letters, digits, `-` and `_`, and no digit first.
pub fn input_name(id: &str) -> String {
    let name = id.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    if name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') { name } else { format!("_{name}") }
}

/// The axes that have an input of their own.
pub fn narrowing_axes(suite: &Suite) -> Vec<&'static str> {
    [HARDWARE, BACKEND].into_iter().filter(|axis| !suite.values_of(axis).is_empty()).collect()
}

/// Every checkbox that a form could show. GitHub ignores case in names, so these differ by more than that.
pub fn checkboxes(suite: &Suite) -> Vec<Checkbox> {
    let mut models: IndexMap<&String, (String, BTreeSet<String>)> = IndexMap::new();
    for variant in &suite.variants {
        models
            .entry(&variant.named.model)
            .or_insert((variant.model_name.clone(), BTreeSet::new()))
            .1
            .insert(variant.named.id());
    }
    let models =
        models.into_iter().map(|(id, (label, members))| (id.clone(), label, Covers::Model, Selection::of(members)));
    let jobs = suite.jobs.iter().filter_map(|job| {
        Some((job.checkbox.clone()?, job.name.clone(), Covers::Model, Selection::of([job.id.clone()])))
    });
    let by_tag = suite.by_tag();
    let families = suite.families.iter().map(|name| {
        let members = by_tag.get(&name.to_ascii_lowercase()).cloned().unwrap_or_default();
        (format!("family-{name}"), format!("Family {name}"), Covers::Family, Selection::of(members))
    });
    let groups = suite.schedule.iter().flat_map(|schedule| &schedule.groups).filter_map(|group| {
        let name = group.name.as_ref()?;
        Some((format!("group-{name}"), format!("Group {name}"), Covers::Group, group.members.clone()))
    });
    let all: Vec<_> = models.chain(jobs).chain(families).chain(groups).collect();
    let mut taken: HashSet<String> =
        [MODELS, PARAM_LISTS, PUBLISH, "image", suite.image_input.as_str()].map(str::to_lowercase).into();
    taken.extend(suite.inputs.keys().cloned().chain(narrowing_axes(suite).into_iter().map(String::from)));
    if suite.workflow.on.contains_key(events::CALL) {
        taken.insert("called".into());
    }
    // An id that is valid as it stands keeps its name, even when an altered id that comes first wants it too.
    let keeps_name: Vec<bool> =
        all.iter().map(|(id, ..)| input_name(id) == *id && taken.insert(id.to_lowercase())).collect();
    let name = |((id, label, covers, members), keeps_name): ((String, _, _, _), bool)| {
        let mut input = input_name(&id);
        while !keeps_name && !taken.insert(input.to_lowercase()) {
            input.push('_');
        }
        Checkbox { input, id, label, covers, members }
    };
    all.into_iter().zip(keeps_name).map(name).collect()
}

/// The inputs of a run, checked and sorted by what they do.
#[derive(Debug, Default)]
pub struct Inputs {
    /// The ticked checkboxes' ids, with what each covers.
    pub ticked: IndexMap<String, Selection>,
    pub models: Option<String>,
    pub param_lists: Option<String>,
    pub image: Option<String>,
    /// For `hardware` and `backend`, the values to keep.
    pub axes: IndexMap<&'static str, Vec<String>>,
    pub publish_is_off: bool,
    /// The suite's own, where they differ from their default.
    pub changed: Values,
}

/// Sorts out the inputs. Of two with one name, the later counts.
pub fn read(suite: &Suite, given: &[Input]) -> Result<Inputs> {
    let checkboxes = checkboxes(suite);
    let axes = narrowing_axes(suite);
    let mut inputs = Inputs::default();
    for Input { name, value, is_explicit } in given {
        let text = Some(value.trim().to_string()).filter(|text| !text.is_empty());
        let flag = |default: bool| match &text {
            Some(text) => text::flag(text).ok_or_else(|| anyhow!("input `{name}` is `{text}`; expected true or false")),
            None => Ok(default),
        };
        let is = |other: &str| name.eq_ignore_ascii_case(other);
        if let Some((name, own)) = suite.inputs.get_key_value(&name.to_lowercase()) {
            match text.filter(|text| *text != own.default) {
                Some(text) => inputs.changed.insert(name.clone(), checked(name, text, &own.options)?),
                None => inputs.changed.remove(name),
            };
            continue;
        }
        if let Some(axis) = axes.iter().find(|axis| is(axis)) {
            match text.filter(|text| !text.eq_ignore_ascii_case("all")) {
                Some(text) => inputs.axes.insert(axis, terms(&text)),
                None => inputs.axes.shift_remove(axis),
            };
            continue;
        }
        let checkbox =
            checkboxes.iter().find(|checkbox| is(&checkbox.input)).or_else(|| checkboxes.iter().find(|c| is(&c.id)));
        match checkbox {
            _ if is(MODELS) => inputs.models = text,
            _ if is(PARAM_LISTS) => inputs.param_lists = text,
            _ if is(PUBLISH) => inputs.publish_is_off = !flag(true)?,
            _ if is(suite.image_input.as_str()) || (*is_explicit && is("image")) => inputs.image = text,
            Some(checkbox) if flag(false)? => drop(inputs.ticked.insert(checkbox.id.clone(), checkbox.members.clone())),
            Some(checkbox) => drop(inputs.ticked.shift_remove(&checkbox.id)),
            None if *is_explicit => {
                let known = checkboxes
                    .iter()
                    .map(|checkbox| checkbox.id.as_str())
                    .chain([MODELS, PARAM_LISTS, PUBLISH, suite.image_input.as_str()])
                    .chain(axes)
                    .chain(suite.inputs.keys().map(String::as_str));
                bail!("{}: unknown input `{name}`; {}", suite.file, text::suggest(name, known));
            }
            None => {}
        }
    }
    Ok(inputs)
}

fn checked(name: &str, value: String, options: &[String]) -> Result<String> {
    if let Some(refusal) = secret_input(name, &value) {
        bail!(refusal);
    }
    let shown = clip(&value, 80);
    if !options.is_empty() && !options.contains(&value) {
        bail!("input `{name}` is `{shown}`; expected one of {}", list(options, 20));
    }
    // A build fills these after the inputs.
    if value.len() > limits::INPUT_BYTES || ["{base}", "{image}"].iter().any(|later| value.contains(later)) {
        bail!(
            "input `{name}` is `{shown}`; expected up to {} bytes, with no {{base}} or {{image}}",
            limits::INPUT_BYTES
        );
    }
    Ok(value)
}

/// The value of each of the suite's own inputs.
pub fn input_values(suite: &Suite, run: &RunInfo) -> Values {
    suite
        .inputs
        .iter()
        .map(|(name, input)| (name.clone(), run.inputs.get(name).unwrap_or(&input.default).clone()))
        .collect()
}

/// For images' names, build arguments and plain jobs.
pub fn run_values(suite: &Suite, run: &RunInfo) -> Values {
    placeholders::of_run(run).into_iter().chain(input_values(suite, run)).collect()
}
