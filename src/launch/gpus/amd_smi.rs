//! amd-smi. Its JSON is a list with an entry for each GPU, which ROCm 7 puts under `gpu_data`.

use super::Inventory;
use super::gpu::{AmdTool, Draw, Gpu, Maker, PATIENCE, User, number};
use crate::launch::places::Node;
use serde_json::Value;
use std::collections::BTreeMap;

/// Each GPU's entry, by its number.
fn query(node: &Node, words: &[&str]) -> BTreeMap<u32, Value> {
    let output = node.ask(&[&["amd-smi"], words, &["--json"]].concat(), PATIENCE).unwrap_or_default();
    // Warnings come before it, and may hold brackets of their own.
    let mut starts = output.match_indices(['[', '{']).map(|(start, _)| &output[start..]);
    let reply = starts.find_map(|text| serde_json::Deserializer::from_str(text).into_iter::<Value>().next()?.ok());
    let reply = reply.unwrap_or_default();
    let entries = reply.get("gpu_data").unwrap_or(&reply).as_array().into_iter().flatten();
    entries.filter_map(|entry| Some((entry["gpu"].as_u64()?.try_into().ok()?, entry.clone()))).collect()
}

/// A figure stands alone, as text such as `80 W`, or beside its unit.
fn figure(field: &Value) -> Option<f64> {
    let value = field.get("value").unwrap_or(field);
    value.as_f64().or_else(|| number(value.as_str()?))
}

/// Its "MB" are mebibytes.
fn mebibytes(field: &Value) -> Option<f64> {
    let power = ["B", "KB", "MB", "GB"].iter().position(|unit| field["unit"] == *unit).unwrap_or(2);
    Some(figure(field)? * 1024f64.powi(power as i32 - 2))
}

fn text(field: &Value) -> Option<String> {
    field.as_str().filter(|text| *text != "N/A").map(String::from)
}

pub fn inventory(node: &Node) -> Option<Inventory> {
    let described = query(node, &["static", "--asic", "--driver"]);
    let driver = text(&described.values().next()?["driver"]["version"]);
    let memory = query(node, &["metric", "--mem-usage"]);
    let mut gpus = Vec::new();
    for (index, entry) in &described {
        let mib = |key: &str| memory.get(index).and_then(|own| mebibytes(&own["mem_usage"][key])).unwrap_or(0.0);
        gpus.push(Gpu {
            index: *index,
            uuid: String::new(),
            name: text(&entry["asic"]["market_name"]).unwrap_or_default(),
            used_mib: mib("used_vram"),
            total_mib: mib("total_vram"),
        });
    }
    // HIP numbers GPUs by their node, and amd-smi by their place on the bus.
    let listed = query(node, &["list"]);
    gpus.sort_by_key(|gpu| (listed.get(&gpu.index).and_then(|entry| entry["node_id"].as_u64()), gpu.index));
    Some(Inventory { maker: Maker::Amd(AmdTool::AmdSmi), driver, gpus })
}

pub fn users(node: &Node) -> Vec<User> {
    let mut users: Vec<User> = Vec::new();
    for entry in query(node, &["process"]).values() {
        for process in entry["process_list"].as_array().into_iter().flatten().map(|item| &item["process_info"]) {
            // An idle GPU has a sentence in this place.
            let Some(pid) = process["pid"].as_u64().map(|pid| pid.to_string()) else { continue };
            let mib = mebibytes(&process["memory_usage"]["vram_mem"]);
            match users.iter_mut().find(|user| user.pid == pid) {
                Some(known) => known.mib = known.mib.zip(mib).map(|(one, other)| one + other),
                None => users.push(User { pid, name: text(&process["name"]).unwrap_or_default(), mib, uuid: None }),
            }
        }
    }
    users
}

pub fn draws() -> Vec<Draw> {
    let mut draws = Vec::new();
    for (index, entry) in query(&Node::here(), &["metric", "--power"]) {
        let power = &entry["power"];
        let throttled_by = if power["throttle_status"] == "THROTTLED" { vec!["its driver"] } else { Vec::new() };
        draws.push(Draw { index, watts: figure(&power["socket_power"]), throttled_by });
    }
    draws
}
