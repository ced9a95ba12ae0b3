//! Moves what is shared upward: from variants to their model, and from models to the suite and to families.
//! Arguments keep their order, so only a common beginning can move.

use super::draft::{Model, Settings, intersection, subtract};
use super::families::{Families, form_families};
use crate::spec::parallelism::is_tensor_flag;
use indexmap::IndexMap;
use serde_json::{Map, Value, json};

/// Keys that a lower level replaces whole, so that the commonest value can be a default.
const REPLACED: [&str; 4] = ["server", "client", "runner", "workloads"];

/// Returns the suite's own settings and its families.
pub fn factor(models: &mut [Model], named: Families) -> (Settings, Families) {
    let mut all: Vec<&mut Settings> =
        models.iter_mut().flat_map(|model| &mut model.variants).map(|variant| &mut variant.settings).collect();
    let mut suite = Settings::default();
    REPLACED.iter().for_each(|key| suite.set(key, hoist_default(&mut all, key)));
    suite.set("limits", hoist_max_concurrency(&mut all).map(|most| json!({"max_concurrency": most})));
    all.into_iter().for_each(mask_tp);
    for model in models.iter_mut() {
        let mut variants: Vec<_> = model.variants.iter_mut().map(|variant| &mut variant.settings).collect();
        let path = hoist_default(&mut variants, "path");
        let axes = hoist_axes(&mut variants);
        model.settings = hoist(&mut variants, |_| true);
        model.settings.set("matrix", axes);
        model.settings.set("path", path);
    }
    // What moved to the suite would come before the families that the catalog names.
    if models.len() > 1 && named.is_empty() {
        let shared =
            hoist(&mut models.iter_mut().map(|model| &mut model.settings).collect::<Vec<_>>(), |key| key != "path");
        suite.options = shared.options;
        suite.env = shared.env;
        suite.keys.extend(
            shared
                .keys
                .into_iter()
                .map(|(key, value)| (key.clone(), overlay(suite.keys.get(&key), value)))
                .collect::<Vec<_>>(),
        );
    }
    let families = form_families(models, named);
    models.iter_mut().for_each(unmask_tp);
    (suite, families)
}

fn overlay(under: Option<&Value>, over: Value) -> Value {
    match (under, over) {
        (Some(Value::Object(under)), Value::Object(over)) => under.clone().into_iter().chain(over).collect(),
        (_, over) => over,
    }
}

fn commonest(values: Vec<Option<&Value>>) -> Option<Value> {
    let mut counts: IndexMap<&Value, usize> = IndexMap::new();
    values.into_iter().try_for_each(|value| value.map(|value| *counts.entry(value).or_default() += 1))?;
    counts.into_iter().rev().max_by_key(|(_, count)| *count).map(|(value, _)| value.clone())
}

fn hoist_default(all: &mut [&mut Settings], key: &str) -> Option<Value> {
    let usual = commonest(all.iter().map(|settings| settings.keys.get(key)).collect())?;
    all.iter_mut().for_each(|settings| settings.keys.retain(|own, value| own != key || *value != usual));
    Some(usual)
}

/// The axes that all of a model's variants have alike.
fn hoist_axes(all: &mut [&mut Settings]) -> Map<String, Value> {
    let axes_of =
        |settings: &Settings| settings.keys.get("matrix").and_then(Value::as_object).cloned().unwrap_or_default();
    let mut shared = all.first().map(|first| axes_of(first)).unwrap_or_default();
    shared.retain(|axis, values| all.iter().all(|settings| axes_of(settings).get(axis) == Some(values)));
    for settings in all {
        let mut own = axes_of(settings);
        own.retain(|axis, _| !shared.contains_key(axis));
        settings.keys.shift_remove("matrix");
        settings.set("matrix", own);
    }
    shared
}

fn hoist_max_concurrency(all: &mut [&mut Settings]) -> Option<Value> {
    let usual = commonest(all.iter().map(|settings| settings.keys.get("limits")?.get("max_concurrency")).collect())?;
    for settings in all {
        let mut limits =
            settings.keys.shift_remove("limits").and_then(|limits| limits.as_object().cloned()).unwrap_or_default();
        limits.retain(|key, value| key != "max_concurrency" || *value != usual);
        settings.set("limits", limits);
    }
    Some(usual)
}

/// Lets models that differ only in their tensor-parallel size share their arguments.
pub fn mask_tp(settings: &mut Settings) {
    let mut sized = settings.options.iter_mut().filter(|option| is_tensor_flag(&option[0]));
    if let (Some([_, size]), None) = (sized.next().map(Vec::as_mut_slice), sized.next())
        && let Some(tp) = size.parse::<u32>().ok().filter(|tp| *tp > 0 && tp.to_string() == *size)
    {
        *size = "{tp}".into();
        settings.keys.insert("tp".into(), tp.into());
    }
}

/// Where the placeholder stayed beside its value, the plain number reads better.
fn unmask_tp(model: &mut Model) {
    for settings in
        std::iter::once(&mut model.settings).chain(model.variants.iter_mut().map(|variant| &mut variant.settings))
    {
        if let Some(word) = settings.options.iter_mut().flatten().find(|word| *word == "{tp}")
            && let Some(tp) = settings.keys.shift_remove("tp")
        {
            *word = tp.to_string();
        }
    }
}

/// Takes what all of these have in common out of them.
fn hoist(all: &mut [&mut Settings], may_move: impl Fn(&str) -> bool) -> Settings {
    let mut shared =
        all.iter().map(|settings| (**settings).clone()).reduce(|a, b| intersection(&a, &b)).unwrap_or_default();
    shared.keys.retain(|key, _| may_move(key));
    all.iter_mut().for_each(|settings| subtract(settings, &shared));
    shared
}
