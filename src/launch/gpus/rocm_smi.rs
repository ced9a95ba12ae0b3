//! rocm-smi. Its JSON holds every value as text, under keys that have changed between versions.

use super::Inventory;
use super::gpu::{AmdTool, Draw, Gpu, Maker, PATIENCE, User, number};
use crate::launch::places::Node;
use indexmap::IndexMap;

const MIB: f64 = (1 << 20) as f64;

type Fields = IndexMap<String, serde_json::Value>;

fn query(node: &Node, flags: &[&str]) -> Option<IndexMap<String, Fields>> {
    let output = node.ask(&[&["rocm-smi"], flags, &["--json"]].concat(), PATIENCE)?;
    // Warnings come before it, and sometimes after.
    serde_json::Deserializer::from_str(&output[output.find('{')?..]).into_iter().next()?.ok()
}

fn field<'a>(fields: &'a Fields, keys: &[&str]) -> Option<&'a str> {
    let value = |key: &&str| fields.iter().find(|(own, _)| own.eq_ignore_ascii_case(key))?.1.as_str();
    keys.iter().filter_map(value).find(|value| !matches!(*value, "" | "N/A"))
}

fn cards(reply: &IndexMap<String, Fields>) -> Vec<(u32, &Fields)> {
    reply.iter().filter_map(|(key, fields)| Some((key.strip_prefix("card")?.parse().ok()?, fields))).collect()
}

pub fn inventory(node: &Node) -> Option<Inventory> {
    let reply = query(node, &["--showproductname", "--showdriverversion", "--showmeminfo", "vram"])?;
    let mut cards = cards(&reply);
    // HIP numbers GPUs by their node, and rocm-smi by their place on the bus.
    cards.sort_by_key(|(index, card)| (field(card, &["Node ID"]).and_then(|node| node.parse::<u32>().ok()), *index));
    let mut gpus = Vec::new();
    for (index, card) in cards {
        let mib = |key: &str| field(card, &[key]).and_then(number).unwrap_or(0.0) / MIB;
        gpus.push(Gpu {
            index,
            uuid: String::new(),
            name: field(card, &["Card Series", "Device Name", "Card Model"]).unwrap_or_default().into(),
            used_mib: mib("VRAM Total Used Memory (B)"),
            total_mib: mib("VRAM Total Memory (B)"),
        });
    }
    let driver = reply.get("system").and_then(|system| field(system, &["Driver version"])).map(str::to_string);
    Some(Inventory { maker: Maker::Amd(AmdTool::RocmSmi), driver, gpus })
}

/// Each process is `"PID123": "name, GPUs, bytes of VRAM, ..."`.
pub fn users(node: &Node) -> Vec<User> {
    let mut users = Vec::new();
    for (key, value) in
        query(node, &["--showpids"]).and_then(|mut reply| reply.swap_remove("system")).unwrap_or_default()
    {
        let parts: Vec<&str> = value.as_str().unwrap_or_default().split(',').collect();
        if let (Some(pid), [name, _, bytes, ..]) = (key.strip_prefix("PID"), &parts[..]) {
            let mib = number(bytes).map(|bytes| bytes / MIB);
            users.push(User { pid: pid.trim().into(), name: name.trim().into(), mib, uuid: None });
        }
    }
    users
}

pub fn draws() -> Vec<Draw> {
    let reply = query(&Node::here(), &["--showpower", "--showmaxpower"]).unwrap_or_default();
    let mut draws = Vec::new();
    for (index, card) in cards(&reply) {
        let keys = ["Current Socket Graphics Package Power (W)", "Average Graphics Package Power (W)"];
        let watts = field(card, &keys).and_then(number);
        let cap = field(card, &["Max Graphics Package Power (W)"]).and_then(number).filter(|cap| *cap > 0.0);
        let is_capped = watts.zip(cap).is_some_and(|(watts, cap)| watts >= 0.99 * cap);
        draws.push(Draw { index, watts, throttled_by: if is_capped { vec!["its power cap"] } else { Vec::new() } });
    }
    draws
}
