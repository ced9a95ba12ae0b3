//! The ways to a first suite: from another project's catalogs, or from the starter.

mod accuracy;
mod atom_scripts;
mod conflicts;
mod draft;
mod factor;
mod families;
mod flags;
mod inferencex;
mod native;
mod omni;
mod plugin;
mod serving_tests;
pub mod starter;
mod templates;
mod write;

use crate::util::limits;
use crate::util::text::format::{clip, list};
use crate::util::text::json::Json;
use crate::util::text::scanner;
use anyhow::{Context, Result, bail};
use draft::Draft;
use std::path::Path;

/// The text of an imported suite, and what a person should check in it.
pub struct Imported {
    pub text: String,
    pub warnings: Vec<String>,
}

/// Takes each catalog's name and text. The result is checked as if it stood at `out`.
pub fn import(catalogs: &[(String, String)], out: &Path) -> Result<Imported> {
    let mut draft = Draft::default();
    for (file, text) in catalogs {
        let json = parse(file, text)?;
        read(&mut draft, file, &json).with_context(|| file.clone())?;
    }
    inferencex::finish(&mut draft);
    if draft.models.is_empty() {
        bail!("the files hold no model; give a model catalog too");
    }
    if draft.models.iter().map(|model| model.variants.len()).sum::<usize>() > limits::VARIANTS {
        bail!("the catalogs pass the limit of {} variants in a suite", limits::VARIANTS);
    }
    draft.fill_workloads();
    conflicts::resolve(&mut draft);
    let sources: Vec<_> = catalogs.iter().map(|(file, _)| file.rsplit('/').next().unwrap_or_default()).collect();
    let text = write::suite(&mut draft, &sources.join(", "));
    let suite = crate::suite::parse(out, &text).context("the catalog does not make a valid suite")?;
    let is_dead =
        |variant: &&crate::suite::Variant| variant.shapes.iter().all(|shape| variant.limits.refuses(shape).is_some());
    draft.warnings.extend(
        suite
            .variants
            .iter()
            .filter(is_dead)
            .map(|variant| format!("`{}` has limits that leave it no cell", variant.named.id())),
    );
    Ok(Imported { text, warnings: draft.warnings })
}

fn parse(file: &str, text: &str) -> Result<Json> {
    if text.trim_start().starts_with(['[', '{']) {
        return scanner::parse(text).with_context(|| file.to_string());
    }
    let (mut yaml, _): (serde_yaml::Value, _) = crate::suite::yaml::parse(file, text)?;
    yaml.apply_merge().with_context(|| file.to_string())?;
    scanner::parse(&serde_json::to_string(&yaml).with_context(|| file.to_string())?).with_context(|| file.to_string())
}

fn read(draft: &mut Draft, file: &str, json: &Json) -> Result<()> {
    let entries =
        ["models", "tests"].iter().find(|key| json.has(key)).map_or(json.items(), |key| json.get(key).items());
    if entries.len().max(json.entries().len()) > limits::VARIANTS {
        bail!("it has more entries than the limit of {} variants in a suite", limits::VARIANTS);
    }
    let any_has = |keys: &[&str]| entries.iter().any(|entry| keys.iter().any(|key| entry.has(key)));
    // Many files have a `prefix` or `args`. ATOM's also say where each model is.
    let is_atoms = any_has(&["path", "model_path", "prefix"]);
    match json {
        _ if json.entries().iter().any(|(_, entry)| inferencex::is_entry(entry)) => inferencex::read(draft, json),
        _ if any_has(&["server_parameters"]) || json.at("defaults.server_parameters").has("model") => {
            serving_tests::read(draft, file, entries, json.get("defaults"))
        }
        _ if any_has(&["server_params", "benchmark_params"]) => omni::read(draft, entries),
        _ if json.has("families") => plugin::read_families(draft, file, json),
        _ if is_atoms && any_has(&["model_name"]) => accuracy::read(draft, file, entries),
        _ if json.has("default_scenarios") || (is_atoms && any_has(&["config", "variants"])) => {
            native::read_nested(draft, json, entries)
        }
        _ if is_atoms && any_has(&["args", "suffix"]) => native::read_flat(draft, entries),
        _ if is_atoms && any_has(&["prefix"]) => plugin::read_flat(draft, file, entries, json.get("templates")),
        Json::List(_) if any_has(&["isl"]) => {
            native::scenarios(draft, json).map(|workloads| draft.workloads = Some(workloads))
        }
        _ => {
            let keys = entries.first().unwrap_or(json).entries().iter().map(|(key, _)| clip(key, 40));
            let keys =
                Some(list(keys, 6)).filter(|keys| !keys.is_empty()).map(|keys| format!(", with keys such as {keys}"));
            bail!(
                "a catalog of an unknown kind{}; expected ATOM's benchmark or accuracy catalog or nightly_params.json, \
                 vllm-omni's perf JSON, InferenceX's master catalog, or vLLM's or SGLang's serving-tests.json",
                keys.unwrap_or_default()
            )
        }
    }
}
