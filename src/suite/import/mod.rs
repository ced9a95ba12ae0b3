//! Converts other projects' JSON catalogs to a suite.

mod accuracy;
mod conflicts;
mod draft;
mod factor;
mod native;
mod omni;
mod plugin;
mod write;

use crate::text::json::Json;
use crate::text::scanner;
use anyhow::{Context, Result, bail};
use draft::Draft;
use std::path::Path;

pub struct Imported {
    pub text: String,
    pub warnings: Vec<String>,
}

/// Takes each catalog's name and text. The result is checked as if it stood at `out`.
pub fn import(catalogs: &[(String, String)], out: &Path) -> Result<Imported> {
    let mut draft = Draft::default();
    for (file, text) in catalogs {
        scanner::parse(text).and_then(|json| read(&mut draft, file, &json)).with_context(|| file.clone())?;
    }
    if draft.models.is_empty() {
        bail!("the files hold no model; give a model catalog too");
    }
    draft.fill_workloads();
    conflicts::resolve(&mut draft);
    let sources: Vec<_> = catalogs.iter().map(|(file, _)| file.rsplit('/').next().unwrap_or_default()).collect();
    let text = write::suite(&mut draft, &sources.join(", "));
    let suite = super::parse(out, &text).context("the catalog does not make a valid suite")?;
    let is_dead =
        |variant: &&super::Variant| variant.shapes.iter().all(|shape| variant.limits.refuses(shape).is_some());
    draft.warnings.extend(
        suite
            .variants
            .iter()
            .filter(is_dead)
            .map(|variant| format!("`{}` has limits that leave it no cell", variant.named.id())),
    );
    Ok(Imported { text, warnings: draft.warnings })
}

fn read(draft: &mut Draft, file: &str, json: &Json) -> Result<()> {
    let entries = if json.has("models") { json.get("models").items() } else { json.items() };
    let any_has = |keys: &[&str]| entries.iter().any(|entry| keys.iter().any(|key| entry.has(key)));
    match json {
        _ if json.has("families") => plugin::read_families(draft, file, json),
        _ if any_has(&["test_name"]) => omni::read(draft, entries),
        _ if any_has(&["model_name"]) => accuracy::read(draft, file, entries),
        _ if json.has("default_scenarios") || any_has(&["config", "variants"]) => {
            native::read_nested(draft, json, entries)
        }
        _ if any_has(&["args", "suffix"]) => native::read_flat(draft, entries),
        _ if any_has(&["prefix"]) => plugin::read_flat(draft, file, entries, json.get("templates")),
        Json::List(_) if any_has(&["isl"]) => {
            native::scenarios(draft, json).map(|workloads| draft.workloads = Some(workloads))
        }
        _ => bail!(
            "unknown form; expected one of ATOM's benchmark or accuracy catalogs, nightly_params.json, or \
             vllm-omni's perf JSON"
        ),
    }
}
