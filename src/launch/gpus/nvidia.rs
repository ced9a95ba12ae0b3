//! nvidia-smi.

use super::Inventory;
use super::gpu::{Draw, Gpu, Maker, PATIENCE, User, number};
use crate::launch::places::Node;

/// The bits of a clock event that slow a busy GPU. The others mean that it is idle, or set that way.
const THROTTLES: [(u64, &str); 5] =
    [(0x4, "its power cap"), (0x8, "a hardware slowdown"), (0x20, "heat"), (0x40, "heat"), (0x80, "a power brake")];

fn query(node: &Node, what: &str) -> Option<Vec<Vec<String>>> {
    let output = node.ask(&["nvidia-smi", what, "--format=csv,noheader,nounits"], PATIENCE)?;
    let rows = output.lines().filter(|line| line.contains(','));
    Some(rows.map(|row| row.split(',').map(|field| field.trim().to_string()).collect()).collect())
}

pub fn inventory(node: &Node) -> Option<Inventory> {
    let mut inventory = Inventory { maker: Maker::Nvidia, driver: None, gpus: Vec::new() };
    for row in query(node, "--query-gpu=index,uuid,name,driver_version,memory.used,memory.total")? {
        let [index, uuid, name, driver, used, total] = <[String; 6]>::try_from(row).ok()?;
        let used_mib = number(&used).unwrap_or(0.0);
        let total_mib = number(&total).unwrap_or(0.0);
        inventory.gpus.push(Gpu { index: index.parse().ok()?, uuid, name, used_mib, total_mib });
        inventory.driver = Some(driver);
    }
    Some(inventory)
}

pub fn users(node: &Node) -> Vec<User> {
    let mut users = Vec::new();
    for row in query(node, "--query-compute-apps=gpu_uuid,pid,process_name,used_memory").unwrap_or_default() {
        if let [uuid, pid, name @ .., memory] = &row[..] {
            users.push(User { pid: pid.clone(), name: name.join(","), mib: number(memory), uuid: Some(uuid.clone()) });
        }
    }
    users
}

pub fn draws() -> Vec<Draw> {
    // Drivers before 535 know only the second name.
    let rows = query(&Node::here(), "--query-gpu=index,power.draw,clocks_event_reasons.active")
        .or_else(|| query(&Node::here(), "--query-gpu=index,power.draw,clocks_throttle_reasons.active"));
    let mut draws = Vec::new();
    for row in rows.unwrap_or_default() {
        let [index, watts, events] = &row[..] else { continue };
        let Ok(index) = index.parse() else { continue };
        let events = u64::from_str_radix(events.trim_start_matches("0x"), 16).unwrap_or(0);
        let throttled_by = THROTTLES.iter().filter(|(bit, _)| events & bit != 0).map(|(_, cause)| *cause).collect();
        draws.push(Draw { index, watts: number(watts), throttled_by });
    }
    draws
}
