//! A suite in the making, in which every variant still has all of its own settings.

use crate::spec::Env;
use crate::util::text;
use crate::util::text::json::Json;
use anyhow::{Context, Result, anyhow};
use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value, json};

/// The arguments, variables and other keys of one level of a draft.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    /// Each is a flag with its values.
    pub options: Vec<Vec<String>>,
    pub env: Env,
    /// The other keys, as a suite writes them.
    pub keys: Map<String, Value>,
}

impl Settings {
    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        let value = value.into();
        let is_empty = value.is_null() || value == "" || value == json!([]) || value == json!({});
        if !is_empty {
            self.keys.insert(key.into(), value);
        }
    }

    pub fn add_words(&mut self, words: impl IntoIterator<Item = String>) {
        for word in words {
            let is_flag = word.starts_with('-') && word.parse::<f64>().is_err();
            match self.options.last_mut() {
                Some(option) if !is_flag => option.push(word),
                _ => self.options.push(vec![word]),
            }
        }
    }

    pub fn add_args(&mut self, args: &str) -> Result<()> {
        self.add_words(text::split_words(args).map_err(|error| anyhow!(error))?);
        Ok(())
    }

    /// Reads `KEY=VALUE` lines.
    pub fn add_env(&mut self, lines: &str) -> Result<()> {
        for line in lines.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let (name, value) =
                line.split_once('=').with_context(|| format!("env_vars holds `{line}`; expected KEY=VALUE"))?;
            self.env.insert(name.trim_start_matches("export ").trim().into(), value.into());
        }
        Ok(())
    }

    /// The keys that all of ATOM's catalogs have.
    pub fn read_common(&mut self, entry: &Json) -> Result<()> {
        self.set("runner", entry.get("runner").to_serde());
        self.set("client_args", entry.get("bench_args").text());
        self.add_env(entry.get("env_vars").text().unwrap_or_default())
    }
}

/// One way to serve a model of a draft.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variant {
    pub suffix: String,
    pub label: String,
    pub dashboard_name: Option<String>,
    pub settings: Settings,
}

impl Variant {
    pub fn suffixed(suffix: String, settings: Settings) -> Self {
        Self { label: suffix.replace('-', " ").trim().to_uppercase(), suffix, settings, dashboard_name: None }
    }

    /// These tell it from the others of its suffix.
    pub fn has_axes(&self) -> bool {
        self.settings.keys.contains_key("matrix")
    }
}

/// One model of a draft.
#[derive(Clone, Debug, Default)]
pub struct Model {
    pub id: String,
    pub name: String,
    pub families: Vec<String>,
    pub settings: Settings,
    pub variants: Vec<Variant>,
    pub comments: Vec<String>,
}

impl Model {
    pub fn single(id: String, name: String, dashboard_name: Option<String>, settings: Settings) -> Self {
        Self {
            id,
            name,
            variants: vec![Variant { dashboard_name, settings, ..Default::default() }],
            ..Default::default()
        }
    }
}

/// A suite that an importer is filling in.
#[derive(Debug, Default)]
pub struct Draft {
    pub backends: IndexSet<&'static str>,
    pub models: Vec<Model>,
    /// Those that the catalog itself names.
    pub families: IndexMap<String, Settings>,
    /// What every model's client gets, before the model's own.
    pub client_args: Option<&'static str>,
    /// From `nightly_params.json`.
    pub workloads: Option<Value>,
    pub is_local: bool,
    /// From InferenceX's catalogs, which become models once all of them are read.
    pub rows: Vec<Row>,
    /// `hardware`, `backends` and `overrides`.
    pub axes: Map<String, Value>,
    pub warnings: Vec<String>,
    /// Warnings that also head the suite.
    pub notes: Vec<String>,
    /// The catalog keys that have no place in a suite.
    pub left_out: IndexSet<String>,
}

pub fn required(entry: &Json, keys: &[&str]) -> Result<String> {
    let found = keys.iter().find_map(|key| entry.get(key).string());
    found.with_context(|| {
        format!(
            "`{}` is {}; expected text",
            keys[0],
            if entry.has(keys[0]) { entry.get(keys[0]).describe() } else { "missing".into() }
        )
    })
}

/// Calls `read` on each entry, adding its place to any error.
pub fn each(entries: &[Json], mut read: impl FnMut(&Json) -> Result<()>) -> Result<()> {
    let place = |index: usize, entry: &Json| {
        let name = entry
            .first(&["prefix", "model_name", "test_name", "choice_label"])
            .text()
            .map(|name| format!(" (`{name}`)"));
        format!("entry {}{}", index + 1, name.unwrap_or_default())
    };
    entries.iter().enumerate().try_for_each(|(index, entry)| read(entry).with_context(|| place(index, entry)))
}

pub fn slug(name: &str) -> String {
    let words: Vec<&str> =
        name.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect();
    Some(words.join("-").trim_start_matches('_').chars().take(70).collect::<String>())
        .filter(|slug| !slug.is_empty())
        .unwrap_or("model".into())
}

impl Draft {
    /// Says something once, however many models it is true of.
    pub fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub fn note_unknown_keys(&mut self, entry: &Json, known: &[&str]) {
        let always = ["display", "prefix", "path", "runner", "env_vars", "bench_args", "extra_args"];
        let is_known = |key: &str| known.contains(&key) || always.contains(&key) || key.starts_with(['_', '$']);
        self.left_out.extend(
            entry
                .entries()
                .iter()
                .filter(|(key, value)| !is_known(key) && !value.is_null())
                .map(|(key, _)| key.to_string()),
        );
    }

    /// Plugin catalogs have no workloads: their workflows hold them. Each variant gets the usual ones, or what its
    /// limits name.
    pub fn fill_workloads(&mut self) {
        const USUAL: [u32; 5] = [4, 8, 16, 32, 64];
        let mut has_guessed = false;
        for Variant { settings, .. } in self.models.iter_mut().flat_map(|model| &mut model.variants) {
            if settings.keys.contains_key("workloads") {
                continue;
            }
            has_guessed |= self.workloads.is_none();
            let limits = settings.keys.get("limits").cloned().unwrap_or_default();
            let allowed =
                |pair: &str| limits["concurrency_by_workload"].get(pair).or(limits.get("concurrency")).cloned();
            let runs_usual = |pair: &&str| {
                let is_listed = |key: &str| limits[key].as_array().map(|pairs| pairs.contains(&json!(pair)));
                let has_load = allowed(pair).is_none_or(|list| {
                    USUAL.iter().any(|c| list.as_array().is_some_and(|list| list.contains(&json!(c))))
                });
                is_listed("only") != Some(false) && is_listed("skip") != Some(true) && has_load
            };
            let mut pairs: IndexMap<&str, Value> = ["1024x1024", "8192x1024"].map(|pair| (pair, json!(USUAL))).into();
            if !pairs.keys().any(runs_usual) {
                let named = limits["only"].as_array().map_or(pairs.keys().copied().collect(), |only| {
                    only.iter().filter_map(Value::as_str).collect::<Vec<_>>()
                });
                pairs = named.into_iter().map(|pair| (pair, allowed(pair).unwrap_or(json!(USUAL)))).collect();
            }
            let workload = |(pair, concurrency): (&str, Value)| {
                let (isl, osl) = pair.split_once('x')?;
                Some(json!({
                    "isl": isl.parse::<u32>().ok()?, "osl": osl.parse::<u32>().ok()?, "concurrency": concurrency,
                }))
            };
            settings.set(
                "workloads",
                self.workloads.clone().unwrap_or_else(|| pairs.into_iter().filter_map(workload).collect()),
            );
        }
        if has_guessed {
            self.warnings.push(
                "the catalog lists no workloads, so the suite starts with 1024/1024 and 8192/1024 at \
                concurrency 4 to 64; check them"
                    .into(),
            );
        }
    }
}

pub fn contains(whole: &Settings, part: &Settings) -> bool {
    whole.options.starts_with(&part.options)
        && part.env.iter().all(|(name, value)| whole.env.get(name) == Some(value))
        && part.keys.iter().all(|(key, value)| whole.keys.get(key) == Some(value))
}

pub fn intersection(a: &Settings, b: &Settings) -> Settings {
    Settings {
        options: a
            .options
            .iter()
            .zip(&b.options)
            .take_while(|(a, b)| a == b)
            .map(|(option, _)| option.clone())
            .collect(),
        env: a
            .env
            .iter()
            .filter(|(name, value)| b.env.get(*name) == Some(value))
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect(),
        keys: a
            .keys
            .iter()
            .filter(|(key, value)| b.keys.get(*key) == Some(value))
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect(),
    }
}

pub fn subtract(whole: &mut Settings, part: &Settings) {
    whole.options.drain(..part.options.len());
    whole.env.retain(|name, _| !part.env.contains_key(name));
    whole.keys.retain(|key, _| !part.keys.contains_key(key));
}

/// One entry of an InferenceX master catalog.
#[derive(Clone, Debug)]
pub struct Row {
    pub model: String,
    pub suffix: String,
    /// The runner's label.
    pub runner: String,
    pub backend: String,
    pub tp: Option<u32>,
    pub image: String,
    pub settings: Settings,
    /// The concurrencies, by input and output length.
    pub loads: IndexMap<(u32, u32), Vec<u32>>,
}
