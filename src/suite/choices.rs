//! How a form offers a suite's models: a checkbox for each, or dropdowns where those do not fit.

use super::Suite;
use crate::series::selector::Selection;
use crate::spec::events::{MODELS, PARAM_LISTS, PUBLISH};
use indexmap::IndexMap;
use std::collections::{BTreeSet, HashSet};

/// The dropdowns' inputs. ATOM's own form has as many.
pub const DROPDOWNS: [&str; 8] =
    ["model_1", "model_2", "model_3", "model_4", "model_5", "model_6", "model_7", "model_8"];
/// What a dropdown shows until something is chosen.
pub const NOTHING: &str = "none";

/// A model with its variants, or a plain job.
#[derive(Debug)]
pub struct Checkbox {
    /// A name that GitHub accepts.
    pub input: String,
    /// The name as the suite has it.
    pub id: String,
    pub label: String,
    pub members: Selection,
}

/// GitHub takes letters, digits, `-` and `_`, and no digit first.
pub fn input_name(id: &str) -> String {
    let name = id.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    if name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') { name } else { format!("_{name}") }
}

/// Every checkbox that a form could show. GitHub ignores case in names, so these differ by more than that.
pub fn checkboxes(suite: &Suite) -> Vec<Checkbox> {
    let mut models: IndexMap<&String, (&String, BTreeSet<String>)> = IndexMap::new();
    for variant in &suite.variants {
        let (_, members) = models.entry(&variant.named.model).or_insert((&variant.model_name, BTreeSet::new()));
        members.insert(variant.named.id());
    }
    let checkbox = |id: &String, label: &String, members: Selection| Checkbox {
        input: input_name(id),
        id: id.clone(),
        label: label.clone(),
        members,
    };
    let mut all: Vec<Checkbox> =
        models.into_iter().map(|(id, (label, members))| checkbox(id, label, Selection::of(members))).collect();
    for job in &suite.jobs {
        all.extend(job.checkbox.iter().map(|id| checkbox(id, &job.name, Selection::of([job.id.clone()]))));
    }

    let mut taken: HashSet<String> =
        [MODELS, PARAM_LISTS, PUBLISH, "image", suite.image_input.as_str()].map(str::to_lowercase).into();
    taken.extend(suite.inputs.keys().cloned().chain(suite.narrowing_axes().into_iter().map(String::from)));
    if suite.is_callable() {
        taken.insert("called".into());
    }
    // An id that is valid as it stands keeps its name, even when an altered id that comes first wants it too.
    let mut to_rename = Vec::new();
    for checkbox in &mut all {
        if checkbox.input != checkbox.id || !taken.insert(checkbox.id.to_lowercase()) {
            to_rename.push(checkbox);
        }
    }
    for checkbox in to_rename {
        while !taken.insert(checkbox.input.to_lowercase()) {
            checkbox.input.push('_');
        }
    }
    all
}

/// What each dropdown offers: the schedule's groups, and then the models, by display name where that is clear.
pub fn dropdown_options(suite: &Suite) -> IndexMap<String, Selection> {
    let checkboxes = checkboxes(suite);
    let mut options = IndexMap::from([(NOTHING.to_string(), Selection::default())]);
    for group in suite.schedule.iter().flat_map(|schedule| &schedule.groups) {
        options.extend(group.name.as_ref().map(|name| (format!("Group {name}"), group.members.clone())));
    }
    let ids: HashSet<String> = checkboxes.iter().map(|checkbox| checkbox.id.clone()).collect();
    for Checkbox { id, label, members, .. } in checkboxes {
        let is_plain = label == label.trim() && !label.contains(char::is_control) && !label.contains("${{");
        let is_free = !label.is_empty() && !options.contains_key(&label) && !ids.contains(&label);
        let mut option = if is_plain && is_free { label } else { id };
        while options.contains_key(&option) {
            option.push('_');
        }
        options.insert(option, members);
    }
    options
}
