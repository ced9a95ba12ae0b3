//! GPUs, ports, disks and secrets.

use super::Check;
use crate::launch::servers::{health, port};
use crate::launch::{Inventory, Launcher, Node, disk};
use crate::spec::{CellSpec, Plan};
use crate::util::machine::variable;
use crate::util::text::format::{count, list};
use std::collections::BTreeSet;
use std::path::Path;

const GPUS: &str = "GPUs";

fn is_served_here(cell: &CellSpec) -> bool {
    cell.settings.recipe.has_server() && cell.settings.recipe.slurm.is_none()
}

fn needed(cell: &CellSpec) -> u32 {
    if is_served_here(cell) { cell.settings.gpus.unwrap_or(0) } else { 0 }
}

pub fn gpus(launcher: &Launcher) -> Vec<Check> {
    let mut cells: Vec<&CellSpec> = launcher.plan.cells.iter().filter(|cell| needed(cell) > 0).collect();
    cells.sort_by_key(|cell| std::cmp::Reverse(needed(cell)));
    let Some(largest) = cells.first() else {
        return vec![Check::ok(
            GPUS,
            if launcher.uses_slurm() { "none are needed on this machine" } else { "none are needed" },
        )];
    };
    let Some(inventory) = Inventory::on(&Node::here()) else {
        let found = format!("{} needs {}, and neither nvidia-smi nor rocm-smi shows one", largest.id, needed(largest));
        return vec![Check::lacking(
            GPUS,
            found,
            "install the driver and its tool, or set `gpus: 0` for a server that needs none",
        )];
    };
    let name = inventory.gpus.first().map_or("", |gpu| &gpu.name);
    let driver = inventory.driver.as_deref().unwrap_or("unknown");
    let mut checks = vec![Check::ok(GPUS, format!("{} x {name}, driver {driver}", inventory.gpus.len()))];
    let users = inventory.maker.users(&Node::here());
    for cell in cells.iter().filter(|cell| !cell.settings.recipe.shares_gpus) {
        let Some(visible) = inventory.visible(&crate::launch::filled_env(&cell.settings.recipe.env)) else { continue };
        let busy: Vec<_> =
            visible.gpus.iter().filter(|gpu| gpu.is_busy(&users)).map(|gpu| gpu.why_busy(&users)).collect();
        if let Some(problem) = visible.too_few(needed(cell)) {
            checks.push(Check::lacking(
                GPUS,
                format!("{}: {problem}", cell.id),
                "run it on a larger machine, or lower its `tp`",
            ));
        } else if visible.gpus.len() - busy.len() < needed(cell) as usize {
            let found = format!("{} needs {}: {}", cell.id, count(needed(cell) as usize, "free GPU"), list(busy, 4));
            checks.push(Check::lacking(GPUS, found, "end that process, or wait for it"));
        } else {
            continue;
        }
        break;
    }
    checks
}

pub fn ports(plan: &Plan) -> Vec<Check> {
    let roles = plan.cells.iter().filter(|cell| is_served_here(cell)).flat_map(|cell| &cell.settings.recipe.servers);
    let fixed: BTreeSet<u16> = roles.filter_map(|role| role.port).collect();
    let here = Node::here();
    let check = |number: u16| {
        if health::is_listening(&here.host, number) {
            Check::lacking(
                "port",
                port::taken(number, &here),
                "end that process, or leave `server.port` out to get a free one",
            )
        } else {
            Check::ok("port", format!("{number} is free"))
        }
    };
    fixed.into_iter().map(check).collect()
}

/// Less than a GiB is too little for anything, and less than `wanted_gib` is doubtful.
pub fn disk(purpose: &str, folder: &Path, wanted_gib: u32) -> Option<Check> {
    let free = disk::free_bytes(folder)? as f64 / f64::from(1 << 30);
    let found = format!("{free:.1} GiB free for {purpose}, at {}", folder.display());
    let mend = "make room on that disk";
    Some(match free {
        ..1.0 => Check::lacking("disk", found, mend),
        _ if free < f64::from(wanted_gib) => Check::doubtful("disk", found, mend),
        _ => Check::ok("disk", found),
    })
}

pub fn secrets(plan: &Plan) -> Vec<Check> {
    let check = |name: &String| match variable(name) {
        Some(_) => Check::ok("secret", format!("{name} is set")),
        None => Check::lacking(
            "secret",
            format!("{name} is not set"),
            format!("export {name} here; a workflow takes it from the repository's secret of that name"),
        ),
    };
    plan.secrets().iter().map(check).collect()
}
