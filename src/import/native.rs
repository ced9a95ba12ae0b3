//! ATOM's own `models.json`, flat and nested, and its `nightly_params.json`.

use super::atom_scripts::{self, Pipeline};
use super::draft::{Draft, Model, Settings, Variant, each, required};
use crate::util::text::json::Json;
use anyhow::{Context, Result};
use serde_json::{Value, json};

/// The nested catalog's limit for a variant that states none.
const USUAL_MAX_CONCURRENCY: u32 = 256;

pub fn scenarios(draft: &mut Draft, list: &Json) -> Result<Value> {
    let mut workloads = Vec::new();
    each(list.items(), |scenario| {
        draft.note_unknown_keys(scenario, &["isl", "osl", "concurrency", "random_range_ratio"]);
        let whole = |key: &str, value: &Json| {
            value
                .positive()
                .with_context(|| format!("`{key}` is {}; expected a whole number above 0", value.describe()))
        };
        let listed = scenario.get("concurrency");
        let concurrencies =
            if let Json::List(items) = listed { items.as_slice() } else { std::slice::from_ref(listed) };
        let concurrency =
            concurrencies.iter().map(|c| whole("concurrency", c)).collect::<Result<indexmap::IndexSet<_>>>()?;
        let mut workload = json!({
            "isl": whole("isl", scenario.get("isl"))?, "osl": whole("osl", scenario.get("osl"))?,
            "concurrency": concurrency,
        });
        if let Some(ratio) = scenario.get("random_range_ratio").number().filter(|ratio| *ratio != 0.8) {
            workload["ratio"] = Json::Number(ratio).to_serde();
        }
        workloads.push(workload);
        Ok(())
    })?;
    Ok(workloads.into())
}

fn base_settings(draft: &mut Draft, entry: &Json) -> Result<Settings> {
    let mut settings = Settings::default();
    settings.set("path", required(entry, &["path"])?);
    Pipeline::Native.add_server(draft, &mut settings);
    atom_scripts::add_client(draft, &mut settings);
    settings.read_common(entry)?;
    Ok(settings)
}

/// One entry for each variant; those with one prefix are one model.
pub fn read_flat(draft: &mut Draft, entries: &[Json]) -> Result<()> {
    let first_new = draft.models.len();
    each(entries, |entry| {
        draft.note_unknown_keys(entry, &["args", "suffix"]);
        let mut settings = base_settings(draft, entry)?;
        settings.add_args(entry.get("args").text().unwrap_or_default())?;
        let id = required(entry, &["prefix"])?;
        let suffix = entry.get("suffix").string().unwrap_or_default();
        let dashboard_name = entry.get("display").string();
        let variant = Variant { suffix, dashboard_name, settings, ..Default::default() };
        match draft.models[first_new..].iter_mut().find(|model| model.id == id) {
            Some(model) => model.variants.push(variant),
            None => draft.models.push(Model { id, variants: vec![variant], ..Default::default() }),
        }
        Ok(())
    })?;
    for model in &mut draft.models[first_new..] {
        let plainest = model.variants.iter().min_by_key(|variant| variant.suffix.len());
        model.name = plainest.and_then(|variant| variant.dashboard_name.clone()).unwrap_or(model.id.clone());
        for variant in &mut model.variants {
            let rest = variant
                .dashboard_name
                .as_ref()
                .and_then(|display| display.strip_prefix(&model.name))
                .filter(|rest| rest.is_empty() || rest.starts_with(' '));
            variant.label =
                rest.map_or_else(|| variant.suffix.replace('-', " ").to_uppercase(), str::to_string).trim().into();
        }
    }
    if draft.models.len() > first_new {
        draft.warnings.push(
            "concurrency limits live in the workflow's `exclude:` list, not in this catalog; add them under `limits`"
                .into(),
        );
    }
    Ok(())
}

pub fn read_nested(draft: &mut Draft, catalog: &Json, entries: &[Json]) -> Result<()> {
    each(entries, |entry| {
        draft.note_unknown_keys(entry, &["config", "variants", "scenarios", "conc_min", "conc_max"]);
        let config = entry.get("config");
        draft.note_unknown_keys(config, &["tp", "kv_cache_dtype", "trust_remote_code"]);
        let mut base = base_settings(draft, entry)?;
        base.add_words(["--kv_cache_dtype", config.get("kv_cache_dtype").text().unwrap_or("fp8")].map(String::from));
        base.add_words(config.get("tp").positive().into_iter().flat_map(|tp| ["-tp".into(), tp.to_string()]));
        base.add_words(config.get("trust_remote_code").flag().unwrap_or(false).then(|| "--trust-remote-code".into()));
        base.add_args(config.get("extra_args").text().unwrap_or_default())?;
        let id = required(entry, &["prefix"])?;
        let mut model = Model { name: entry.get("display").string().unwrap_or(id.clone()), id, ..Default::default() };
        let listed = entry.get("variants").items();
        each(if listed.is_empty() { &[Json::Null] } else { listed }, |variant| {
            draft.note_unknown_keys(variant, &["label", "suffix", "conc_min", "conc_max", "scenarios"]);
            let mut settings = base.clone();
            settings.read_common(variant)?;
            settings.set("path", variant.get("path").text());
            settings.add_args(variant.get("extra_args").text().unwrap_or_default())?;
            let mut limits = serde_json::Map::new();
            limits.extend(
                variant
                    .get("conc_min")
                    .whole()
                    .filter(|min| *min > 1)
                    .map(|min| ("min_concurrency".into(), min.into())),
            );
            limits.insert(
                "max_concurrency".into(),
                variant.get("conc_max").positive().unwrap_or(USUAL_MAX_CONCURRENCY).into(),
            );
            settings.set("limits", limits);
            let own = [variant.get("scenarios"), entry.get("scenarios"), catalog.get("default_scenarios")]
                .into_iter()
                .find(|list| !list.items().is_empty());
            settings.set("workloads", own.map(|list| scenarios(draft, list)).transpose()?);
            let text = |key| variant.get(key).string().unwrap_or_default();
            model.variants.push(Variant {
                suffix: text("suffix"),
                label: text("label"),
                dashboard_name: None,
                settings,
            });
            Ok(())
        })?;
        draft.models.push(model);
        Ok(())
    })
}
