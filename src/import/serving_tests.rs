//! vLLM's `serving-tests.json`, and SGLang's copy of it. Tests with the same server become the workloads of one variant.

use super::draft::{Draft, Model, Settings, Variant, each, required, slug};
use super::flags::{flags, listed};
use crate::spec::parallelism::is_tensor_flag;
use crate::util::text;
use crate::util::text::json::Json;
use anyhow::{Result, bail};
use compact_str::CompactString;
use indexmap::IndexMap;
use serde_json::{Value, json};

const KEYS: [&str; 7] = [
    "test_name",
    "qps_list",
    "max_concurrency_list",
    "server_parameters",
    "client_parameters",
    "server_environment_variables",
    "description",
];

struct Test<'a> {
    own: &'a Json,
    defaults: &'a Json,
}

struct Served {
    settings: Settings,
    workloads: Vec<Value>,
}

impl Test<'_> {
    /// The defaults' keys and then the test's own. The files spell a key with `-` or `_` alike.
    fn section(&self, name: &str, spell: fn(&str) -> String) -> Json {
        let entries = self.defaults.get(name).entries().iter().chain(self.own.get(name).entries());
        let merged: IndexMap<CompactString, Json> =
            entries.map(|(key, value)| (spell(key).into(), value.clone())).collect();
        Json::Object(merged.into_iter().collect())
    }

    fn parameters(&self, name: &str) -> Json {
        self.section(name, |key| key.replace('-', "_"))
    }

    fn list(&self, name: &str) -> &[Json] {
        listed(if self.own.has(name) { self.own.get(name) } else { self.defaults.get(name) })
    }
}

fn flags_but(parameters: &Json, others: &[&str]) -> Vec<String> {
    flags(parameters.entries().iter().filter(|(key, _)| !others.contains(&key.as_str())))
}

fn server(test: &Test, engine: &str) -> Result<Settings> {
    let parameters = test.parameters("server_parameters");
    let mut settings = Settings::default();
    settings.set("path", required(&parameters, &["model", "model_path"])?);
    settings.set("server", json!({"preset": engine, "shared": true}));
    let is_sglangs =
        test.parameters("client_parameters").get("backend").text().is_some_and(|name| name.starts_with("sglang"));
    settings.set("client", if is_sglangs { "sglang" } else { "vllm" });
    settings.set("warmups", 0);
    settings.add_words(flags_but(&parameters, &["model", "model_path", "host", "port"]));
    for (name, value) in test.section("server_environment_variables", str::to_string).entries() {
        settings.env.insert(name.to_string(), value.describe());
    }
    Ok(settings)
}

/// `earlier` are those of the tests before it on the same server.
fn workloads(test: &Test, test_name: &str, earlier: &[Value]) -> Result<Vec<Value>> {
    let client = test.parameters("client_parameters");
    let kind = client.get("dataset_name").text().unwrap_or("random");
    let lengths = client.get("random_input_len").positive().zip(client.get("random_output_len").positive());
    // The clients differ in what their ratio means, so it stays a flag, and the lengths are fixed where there is none.
    let lengths = lengths.filter(|_| kind == "random" && !client.has("random_range_ratio"));
    let mut carried =
        vec!["model", "host", "port", "dataset_name", "dataset_path", "num_prompts", "num_warmups", "max_concurrency"];
    let mut keys = Settings::default();
    if let Some((isl, osl)) = lengths {
        carried.extend(["random_input_len", "random_output_len"]);
        if earlier.iter().any(|other| other["isl"] == isl && other["osl"] == osl) {
            keys.set("name", slug(test_name));
        }
        for (key, value) in [("isl", isl), ("osl", osl), ("ratio", 1)] {
            keys.set(key, value);
        }
    } else {
        let is_taken = kind == "random" || earlier.iter().any(|other| other["name"] == slug(kind));
        keys.set("name", slug(if is_taken { test_name } else { kind }));
        keys.set("dataset_name", kind);
        keys.set("dataset", client.get("dataset_path").text());
    }
    let mut concurrency = Vec::new();
    for value in test.list("max_concurrency_list").iter().chain(listed(client.get("max_concurrency"))) {
        match value.positive() {
            Some(number) => concurrency.push(number),
            None => bail!("the concurrency is {}; expected a whole number above 0", value.describe()),
        }
    }
    keys.set("concurrency", concurrency);
    keys.set("prompts", client.get("num_prompts").positive().unwrap_or(1000));
    keys.set("warmups", client.get("num_warmups").whole());
    keys.set("client_args", text::join_words(flags_but(&client, &carried)));

    let mut rates = Vec::new();
    let mut is_unlimited = test.list("qps_list").is_empty();
    for rate in test.list("qps_list") {
        match rate.number().filter(|rate| rate.is_finite()) {
            Some(rate) => rates.push(Json::Number(rate).to_serde()),
            None if matches!(rate, Json::Number(_)) || rate.describe().to_lowercase().starts_with("inf") => {
                is_unlimited = true
            }
            None => bail!("`qps_list` holds {}; expected a number or \"inf\"", rate.describe()),
        }
    }
    let mut all = Vec::new();
    if !rates.is_empty() {
        let mut limited = keys.clone();
        limited.set("rate", if rates.len() == 1 { rates.remove(0) } else { rates.into() });
        all.push(limited.keys.into());
    }
    all.extend(is_unlimited.then(|| keys.keys.into()));
    Ok(all)
}

/// What tells a server from the model's others, such as `-tp4` or `-len8192`.
fn suffix(own: &Settings, all: &[Served]) -> String {
    let mut suffix = String::new();
    for option in own.options.iter().filter(|option| !all.iter().all(|other| other.settings.options.contains(option))) {
        let flag = if is_tensor_flag(&option[0]) { "tp" } else { option[0].rsplit('-').next().unwrap_or_default() };
        let flag = if option[0].ends_with("-parallel-size") && flag != "tp" {
            format!("{}p", &option[0][2..].chars().take(1).collect::<String>())
        } else {
            flag.into()
        };
        let value = option.get(1).filter(|value| value.len() <= 8).map_or("", String::as_str);
        suffix += &format!("-{}", slug(&format!("{flag}{value}")));
    }
    suffix.chars().take(28).collect::<String>().trim_end_matches('-').to_lowercase()
}

/// Client arguments that all of a server's workloads have are said once.
fn with_workloads(Served { mut settings, mut workloads }: Served) -> Settings {
    let first = workloads.first().map(|workload| workload["client_args"].clone()).unwrap_or_default();
    if workloads.iter().all(|workload| workload["client_args"] == first) {
        for workload in workloads.iter_mut().filter_map(Value::as_object_mut) {
            workload.shift_remove("client_args");
        }
        settings.set("client_args", first);
    }
    settings.set("workloads", workloads);
    settings
}

pub fn read(draft: &mut Draft, file: &str, tests: &[Json], defaults: &Json) -> Result<()> {
    let is_sglangs = |own: &Json| Test { own, defaults }.parameters("server_parameters").has("model_path");
    let engine = if tests.iter().any(is_sglangs) || file.to_lowercase().contains("sglang") { "sglang" } else { "vllm" };
    draft.backends.insert(engine);
    let mut by_path: IndexMap<String, Vec<Served>> = IndexMap::new();
    each(tests, |own| {
        draft.note_unknown_keys(own, &KEYS);
        let test = Test { own, defaults };
        let name = required(own, &["test_name"])?;
        let settings = server(&test, engine)?;
        let path = settings.keys["path"].as_str().unwrap_or_default().to_string();
        if let Some(other) = test.parameters("client_parameters").get("model").text().filter(|other| *other != path) {
            draft.notes.push(format!("`{name}` serves {path} and asks for {other}, and was left out"));
            return Ok(());
        }
        let servers = by_path.entry(path).or_default();
        let place = servers.iter().position(|served| served.settings == settings).unwrap_or(servers.len());
        if place == servers.len() {
            servers.push(Served { settings, workloads: Vec::new() });
        }
        let more = workloads(&test, name.strip_prefix("serving_").unwrap_or(&name), &servers[place].workloads)?;
        servers[place].workloads.extend(more);
        Ok(())
    })?;
    for (path, servers) in by_path {
        let name = path.trim_end_matches('/').rsplit('/').next().unwrap_or(&path).to_string();
        let suffixes: Vec<String> = servers.iter().map(|served| suffix(&served.settings, &servers)).collect();
        let variant = |(suffix, served): (String, Served)| Variant::suffixed(suffix, with_workloads(served));
        let variants = suffixes.into_iter().zip(servers).map(variant).collect();
        draft.models.push(Model { id: slug(&name).to_lowercase(), name, variants, ..Default::default() });
    }
    Ok(())
}
