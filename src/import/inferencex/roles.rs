//! The shapes for several machines: workers of each phase, and their router.

use super::engines::{self, ENGINES};
use crate::import::draft::Settings;
use crate::util::text::join_words;
use crate::util::text::json::Json;
use anyhow::{Context, Result, bail};
use serde_json::{Map, Value, json};

pub const PHASES: [&str; 3] = ["prefill", "decode", "worker"];
pub const GPUS_PER_NODE: u32 = 8;

/// The engine of a backend for several machines, if benchgrid has ready-made roles for it.
pub fn ready_made(backend: &str) -> Option<&str> {
    let engine = backend.strip_suffix("-disagg").or(backend.strip_suffix("-multinode"))?;
    ["sglang", "vllm"].contains(&engine).then_some(engine)
}

/// One role's keys. What tells it from a plain worker of its size is added to `words`.
fn role(
    backend: &str,
    name: &str,
    worker: &Json,
    speculates: bool,
    words: &mut Vec<String>,
) -> Result<Map<String, Value>> {
    let count = positive(worker, "num-worker")?;
    let tp = positive(worker, "tp")?;
    let mut keys = Settings::default();
    let mut flags = Settings::default();
    let mut env = Map::new();
    let engine = ENGINES.iter().find(|engine| backend.split('-').any(|word| word == engine.name));
    let mut own_words = engines::parallelism(engine.map_or(backend, |engine| engine.name), worker, &mut flags);
    if worker.get("dp-attn").flag() == Some(true) {
        own_words.push("dpa".into());
        flags.add_args(engine.map_or("", |engine| engine.dp_attention))?;
    }
    keys.set(
        "preset",
        ready_made(backend).map(|engine| if name == "worker" { engine.into() } else { format!("{engine}-{name}") }),
    );
    keys.set("count", Some(count).filter(|count| *count > 1));
    keys.set("tp", tp);
    let mut steps = 1;
    for setting in worker.get("additional-settings").items().iter().filter_map(Json::text) {
        let (variable, value) =
            setting.split_once('=').with_context(|| format!("found `{setting}`; expected KEY=VALUE"))?;
        match (variable, value.parse::<u32>()) {
            ("PREFILL_NODES" | "DECODE_NODES", Ok(all)) => {
                let nodes = all / count;
                keys.set(
                    "nodes",
                    Some(nodes).filter(|_| nodes > tp.div_ceil(GPUS_PER_NODE) && tp.is_multiple_of(nodes)),
                );
            }
            ("DECODE_MTP_SIZE", Ok(size)) => steps = size.max(1),
            _ => drop(env.insert(variable.into(), value.into())),
        }
    }
    if speculates {
        flags.add_args(&engine.map_or(String::new(), |engine| engine.mtp_of(steps)))?;
        own_words.extend((steps > 1).then(|| format!("{steps}steps")));
    }
    keys.set("args", join_words(flags.options.concat()).replace("'{tp}'", "{tp}"));
    keys.set("env", env);
    words.extend(own_words.iter().map(|word| format!("{}{word}", &name[..1])));
    Ok(keys.keys)
}

/// Sets `servers`, and returns the words that tell this shape from a plain one of its size.
pub fn read(backend: &str, shape: &Json, settings: &mut Settings) -> Result<Vec<String>> {
    let is_used = |phase: &&str| shape.has(phase) && shape.get(phase).get("num-worker").number() != Some(0.0);
    let used: Vec<&str> = PHASES.into_iter().filter(is_used).collect();
    let speculates = shape.get("spec-decoding").text() == Some("mtp");
    let mut servers = Map::new();
    let mut words = Vec::new();
    let router = match used[..] {
        [_] => "router",
        ["prefill", "decode"] => "pd-router",
        _ => bail!("expected `prefill` and `decode`, or one kind of worker"),
    };
    for phase in &used {
        let name = if used.len() == 1 { "worker" } else { phase };
        let keys =
            role(backend, name, shape.get(phase), speculates, &mut words).with_context(|| format!("`{phase}`"))?;
        servers.insert(name.into(), keys.into());
    }
    if let Some(engine) = ready_made(backend) {
        let preset = format!("{engine}-{router}");
        // vLLM's image does not hold its router.
        let keys = if engine == "vllm" {
            json!({"preset": preset, "image": "vllm/vllm-router:nightly"})
        } else {
            preset.into()
        };
        servers.insert("router".into(), keys);
    }
    settings.set("servers", servers);
    Ok(words)
}

/// Equal for shapes whose cells would get the same ids.
pub fn sizes(settings: &Settings) -> Vec<Value> {
    let roles = settings.keys.get("servers").and_then(Value::as_object).into_iter().flatten();
    roles.map(|(name, role)| json!([name, role.get("count"), role.get("tp")])).collect()
}

pub fn positive(entry: &Json, key: &str) -> Result<u32> {
    let found = if entry.has(key) { entry.get(key).describe() } else { "missing".into() };
    entry.get(key).positive().with_context(|| format!("`{key}` is {found}; expected a whole number above 0"))
}
