//! The catalogs of ATOM's vLLM and SGLang plugins: flat, in families, and with templates.

use super::draft::{Draft, Model, Settings, each, required, slug};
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

/// The backend's label and the server. No catalog says which engine it is for, so its name and settings must.
pub fn engine(file: &str, entries: &[Json]) -> Option<(&'static str, &'static str)> {
    let name = file.rsplit('/').next().unwrap_or_default().to_lowercase();
    let text = entries.iter().map(|entry| entry.to_serde().to_string()).collect::<String>();
    if name.contains("sglang")
        || (!name.contains("oot") && (text.contains("SGLANG_") || text.contains("--mem-fraction-static")))
    {
        Some(("ATOM-SGLang", "sglang"))
    } else {
        (name.contains("oot") || name.contains("vllm") || !text.contains("--kv_cache_dtype"))
            .then_some(("ATOM-vLLM", "vllm"))
    }
}

/// A string or a list of parts, in which a template's name stands for its text.
fn expand(draft: &mut Draft, value: &Json, templates: &Json, separator: &str) -> String {
    let parts = if let Json::List(items) = value { items.as_slice() } else { std::slice::from_ref(value) };
    let mut expand_part = |part: &str| match templates.get(part) {
        Json::Null => {
            if !templates.entries().is_empty() && !part.starts_with('-') && !part.contains([' ', '=']) {
                draft.warnings.push(format!(
                    "`{part}` looks like a template's name, but there is none by that name; it is kept as text"
                ));
            }
            part.to_string()
        }
        Json::List(items) => items.iter().filter_map(Json::text).collect::<Vec<_>>().join(separator),
        template => template.text().unwrap_or_default().to_string(),
    };
    parts.iter().filter_map(Json::text).map(&mut expand_part).collect::<Vec<_>>().join(separator)
}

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

fn read_entry(
    draft: &mut Draft,
    entry: &Json,
    templates: &Json,
    (backend, server): (&'static str, &'static str),
) -> Result<()> {
    draft.backends.insert(backend);
    draft.note_unknown_keys(entry, KNOWN);
    let path = required(entry, &["source_path", "path"])?;
    let mut settings = Settings::default();
    settings.set("path", path.as_str());
    settings.set("server", server);
    settings.set("client", "atom");
    settings.set("runner", entry.get("runner").to_serde());
    settings.set("client_args", entry.get("bench_args").text());
    settings.set("tags", entry.get("nightly_group").text().map(|group| format!("nightly-{}", slug(group))));
    settings.set("limits", limits(entry));
    settings.add_args(&expand(draft, entry.get("extra_args"), templates.get("extra_args"), " "))?;
    settings.add_env(&expand(draft, entry.get("env_vars"), templates.get("env_vars"), "\n"))?;
    let id = required(entry, &["prefix"])?;
    // With no name of its own, ATOM's dashboard uses the last part of the model's path.
    let cached = entry.get("path").text().unwrap_or(&path);
    let dashboard_name = entry.get("dashboard_model").text().or(cached.rsplit('/').next()).map(str::to_string);
    let mut model = Model::single(id.clone(), entry.get("display").string().unwrap_or(id), dashboard_name, settings);
    model.comments.extend(
        (cached != path).then(|| format!("The runners keep these weights at {cached}; see container.model_dirs.")),
    );
    draft.models.push(model);
    Ok(())
}

pub fn read_flat(draft: &mut Draft, file: &str, entries: &[Json], templates: &Json) -> Result<()> {
    let engine = engine(file, &[entries, std::slice::from_ref(templates)].concat()).unwrap_or(("ATOM-vLLM", "vllm"));
    each(entries, |entry| read_entry(draft, entry, templates, engine))
}

/// A variant's keys replace its family's.
pub fn read_families(draft: &mut Draft, file: &str, catalog: &Json) -> Result<()> {
    let families = catalog.get("families").items();
    let engine = engine(file, families).unwrap_or(("ATOM-vLLM", "vllm"));
    each(families, |family| {
        each(family.get("variants").items(), |variant| {
            let merged = Json::Object([family.entries(), variant.entries()].concat());
            read_entry(draft, &merged, catalog.get("templates"), engine)
        })
    })
}
