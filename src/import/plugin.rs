//! The catalogs of ATOM's vLLM and SGLang plugins: flat, in families, and with templates.

use super::atom_scripts::{self, Pipeline};
use super::draft::{Draft, Model, Settings, each, required, slug};
use super::templates;
use crate::util::text::json::Json;
use anyhow::Result;
use serde_json::{Map, Value};

const KNOWN: &[&str] = &[
    "source_path",
    "dashboard_model",
    "nightly_group",
    "choice_label",
    "variants",
    "tp_size",
    "dp_size",
    "ep_size",
    "workload_label",
    "supported_input_output_pairs",
    "excluded_input_output_pairs",
    "supported_concurrency_values",
    "supported_concurrency_values_by_pair",
];

fn limits(entry: &Json) -> Map<String, Value> {
    let numbers = |list: &Json| list.items().iter().filter_map(Json::positive).collect::<Value>();
    let by_pair =
        entry.get("supported_concurrency_values_by_pair").entries().iter().filter(|(_, list)| !list.items().is_empty());
    let limits = [
        ("only", entry.get("supported_input_output_pairs").items().iter().map(Json::to_serde).collect()),
        ("skip", entry.get("excluded_input_output_pairs").items().iter().map(Json::to_serde).collect()),
        ("concurrency", numbers(entry.get("supported_concurrency_values"))),
        ("concurrency_by_workload", by_pair.map(|(pair, list)| (pair.to_string(), numbers(list))).collect()),
    ];
    let mut settings = Settings::default();
    limits.into_iter().for_each(|(key, value): (_, Value)| settings.set(key, value));
    settings.keys
}

fn read_entry(draft: &mut Draft, entry: &Json, templates: &Json, pipeline: Pipeline) -> Result<()> {
    draft.note_unknown_keys(entry, KNOWN);
    let path = required(entry, &["source_path", "path"])?;
    let mut settings = Settings::default();
    settings.set("path", path.as_str());
    atom_scripts::add_client(draft, &mut settings);
    settings.set("runner", entry.get("runner").to_serde());
    settings.set("client_args", entry.get("bench_args").text());
    settings.set("tags", entry.get("nightly_group").text().map(|group| format!("nightly-{}", slug(group))));
    settings.set("limits", limits(entry));
    let arguments = templates::parts(draft, entry.get("extra_args"), templates.get("extra_args"), " ");
    let variables = templates::parts(draft, entry.get("env_vars"), templates.get("env_vars"), "\n");
    variables.iter().try_for_each(|part| settings.add_env(&part.text))?;
    pipeline.add_server(draft, &mut settings);
    let mut families = templates::take_arguments(draft, &arguments, &mut settings)?;
    families.extend(templates::take_variables(draft, &variables, &mut settings)?);
    let id = required(entry, &["prefix"])?;
    // With no name of its own, ATOM's dashboard uses the last part of the model's path.
    let cached = entry.get("path").text().unwrap_or(&path);
    let dashboard_name = entry.get("dashboard_model").text().or(cached.rsplit('/').next()).map(str::to_string);
    let mut model = Model::single(id.clone(), entry.get("display").string().unwrap_or(id), dashboard_name, settings);
    model.families = families;
    model.comments.extend(
        (cached != path).then(|| format!("The runners keep these weights at {cached}; see container.model_dirs.")),
    );
    draft.models.push(model);
    Ok(())
}

pub fn read_flat(draft: &mut Draft, file: &str, entries: &[Json], templates: &Json) -> Result<()> {
    let pipeline = Pipeline::of_plugin(file, &[entries, std::slice::from_ref(templates)].concat());
    each(entries, |entry| read_entry(draft, entry, templates, pipeline))
}

/// A variant's keys replace its family's.
pub fn read_families(draft: &mut Draft, file: &str, catalog: &Json) -> Result<()> {
    let families = catalog.get("families").items();
    let pipeline = Pipeline::of_plugin(file, families);
    each(families, |family| {
        each(family.get("variants").items(), |variant| {
            let merged = Json::Object([family.entries(), variant.entries()].concat());
            read_entry(draft, &merged, catalog.get("templates"), pipeline)
        })
    })
}
