//! vllm-omni's perf JSON: one server for each test, and sweeps whose lists are zipped, not multiplied.

use super::draft::{Draft, Model, Settings, each, required, slug};
use super::flags::{flags, listed};
use crate::util::text::{self, json::Json};
use anyhow::{Result, bail};
use serde_json::{Map, Value, json};
use std::collections::HashSet;

/// Keys that steer the harness or that the workload holds. All others are the client's flags.
const NOT_FLAGS: &[&str] = &[
    "name",
    "task",
    "enabled",
    "baseline",
    "baseline_tolerance",
    "eval_phase",
    "num_prompts",
    "max_concurrency",
    "request_rate",
    "num_warmups",
    "dataset",
    "dataset_name",
    "dataset_path",
];

/// Pairs each load with its prompt count. A single value on either side is repeated.
fn zip<'a>(key: &str, loads: &'a [Json], prompts: &'a [Json]) -> Result<Vec<(&'a Json, Option<u32>)>> {
    if loads.len() > 1 && prompts.len() > 1 && loads.len() != prompts.len() {
        bail!(
            "`{key}` has {} values and `num_prompts` has {}; expected equally many, or one",
            loads.len(),
            prompts.len()
        );
    }
    let length = if loads.is_empty() { 0 } else { loads.len().max(prompts.len()) };
    Ok((0..length)
        .map(|index| (&loads[index % loads.len()], prompts.get(index % prompts.len().max(1)).and_then(Json::positive)))
        .collect())
}

/// The workloads of one `benchmark_params` entry. `taken` holds the names and lengths that the test has used.
fn workloads(params: &Json, taken: &mut HashSet<String>) -> Result<Vec<Value>> {
    let kind = params.get("dataset_name").text();
    let lengths = params.get("random_input_len").positive().zip(params.get("random_output_len").positive());
    // vLLM's ratio is a spread around the length, so it stays a flag, and the lengths are fixed where there is none.
    let is_fixed = params.get("random_range_ratio").number().is_none_or(|spread| spread == 0.0);
    let lengths = lengths.filter(|_| is_fixed && kind.is_some_and(|kind| kind.starts_with("random")));
    let is_flag = |key: &str| {
        let is_length = ["random_input_len", "random_output_len", "random_range_ratio"].contains(&key);
        !(NOT_FLAGS.contains(&key) || (is_length && lengths.is_some()))
    };
    let subset = params
        .entries()
        .iter()
        .find(|(key, _)| key.ends_with("_subsets"))
        .and_then(|(_, subsets)| listed(subsets).first()?.text());
    let stem =
        slug(params.get("name").text().or(subset).or(kind).or(params.get("dataset").text()).unwrap_or("workload"));
    let is_plain = kind == Some("random") && lengths.is_some_and(|lengths| taken.insert(format!("{lengths:?}")));
    let mut fresh_name = || {
        (1..).map(|n| if n == 1 { stem.clone() } else { format!("{stem}-{n}") }).find(|name| taken.insert(name.clone()))
    };
    let name = if is_plain { None } else { fresh_name() };

    let prompts = listed(params.get("num_prompts"));
    let by_rate = zip("request_rate", listed(params.get("request_rate")), prompts)?
        .into_iter()
        .map(|(rate, count)| (None, rate.number(), count));
    let by_concurrency = zip("max_concurrency", listed(params.get("max_concurrency")), prompts)?
        .into_iter()
        .map(|(c, count)| (c.positive(), None, count));
    let mut points: Vec<_> =
        by_rate.filter(|(_, rate, _)| rate.is_some() || !params.has("max_concurrency")).chain(by_concurrency).collect();
    if points.is_empty() {
        points.push((None, None, prompts.first().and_then(Json::positive)));
    }
    let client_args = text::join_words(flags(params.entries().iter().filter(|(key, _)| is_flag(key))));
    let mut loads = HashSet::new();
    let workload = |(concurrency, rate, count): (Option<u32>, Option<f64>, Option<u32>)| {
        let mut keys = Settings::default();
        keys.set("name", if loads.insert(format!("{concurrency:?}{rate:?}")) { name.clone() } else { fresh_name() });
        if let Some((isl, osl)) = lengths {
            keys.keys.extend(Map::from_iter([
                ("isl".into(), isl.into()),
                ("osl".into(), osl.into()),
                ("ratio".into(), 1.into()),
            ]));
        }
        keys.set("dataset_name", kind.filter(|_| keys.keys.contains_key("name")));
        keys.set("dataset", params.get("dataset_path").text().filter(|_| !is_plain));
        keys.set("concurrency", concurrency);
        keys.set("rate", rate.map(|rate| Json::Number(rate).to_serde()));
        keys.set("prompts", count.or(concurrency.is_none().then_some(10)));
        keys.set("warmups", params.get("num_warmups").whole().unwrap_or(concurrency.unwrap_or(0).max(2)));
        keys.set("client_args", client_args.as_str());
        keys.keys.into()
    };
    Ok(points.into_iter().map(workload).collect())
}

fn server_settings(draft: &mut Draft, test: &Json) -> Result<Settings> {
    let server = test.get("server_params");
    draft.note_unknown_keys(server, &["model", "extra_cli_args", "serve_args", "stage_overrides", "trust_remote_code"]);
    let mut settings = Settings::default();
    settings.set("path", required(server, &["model"])?);
    settings.set("server", json!({"preset": "vllm-omni", "shared": true}));
    settings.add_words(flags(server.get("serve_args").entries().iter()));
    settings
        .add_words(["serve_args", "extra_cli_args"].iter().flat_map(|key| server.get(key).items()).map(Json::describe));
    settings.add_words(flags(
        server.entries().iter().filter(|(key, _)| key == "stage_overrides" || key == "trust_remote_code"),
    ));
    let marks = listed(test.get("mark"));
    settings.set("tags", marks.iter().filter_map(Json::text).map(slug).collect::<Value>());
    settings.set("gpus", marks.iter().find_map(|mark| mark.at("hardware_marks.num_cards").positive()));
    Ok(settings)
}

pub fn read(draft: &mut Draft, tests: &[Json]) -> Result<()> {
    draft.backends.insert("vllm-omni");
    draft.is_local =
        tests.iter().all(|test| listed(test.get("mark")).iter().any(|mark| mark.text() == Some("local_model")));
    each(tests, |test| {
        draft.note_unknown_keys(test, &["test_name", "description", "mark", "server_params", "benchmark_params"]);
        let name = required(test, &["test_name"])?;
        let mut settings = server_settings(draft, test)?;
        let mut all = Vec::new();
        let mut taken = HashSet::new();
        let mut is_diffusion = false;
        each(listed(test.get("benchmark_params")), |params| {
            draft.left_out.extend(params.has("baseline").then(|| "baseline".into()));
            is_diffusion |= params.has("dataset") && !params.has("dataset_name");
            if params.get("enabled").flag() == Some(false) {
                draft.warnings.push(format!("`{name}`: a workload with `enabled: false` was left out"));
                return Ok(());
            }
            all.extend(workloads(params, &mut taken)?);
            Ok(())
        })?;
        if all.is_empty() {
            draft.warnings.push(format!("`{name}` has no workload, and was left out"));
            return Ok(());
        }
        settings.set("workloads", all);
        settings.set("client", (!is_diffusion).then_some("vllm-omni"));
        let id = slug(name.strip_prefix("test_").unwrap_or(&name));
        let mut model = Model::single(id.clone(), id, None, settings);
        if is_diffusion {
            draft.warnings.push(format!(
                "`{name}` uses the diffusion runner, for which there is no ready-made client; give it a `client`"
            ));
            model.comments.push("Check: give this model a `client` for the diffusion runner.".into());
        }
        draft.models.push(model);
        Ok(())
    })
}
