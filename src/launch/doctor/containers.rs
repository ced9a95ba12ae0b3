//! The container engine, its images, and what the containers are given.

use super::{Check, machine};
use crate::launch::{Engine, Launcher, expand};
use crate::plan::registry;
use crate::spec::{Container, Process};
use crate::util::machine::is_installed;
use indexmap::IndexMap;
use std::path::Path;

/// Serving images are tens of gigabytes.
const IMAGE_ROOM_GIB: u32 = 50;

pub fn examine(launcher: &Launcher) -> Vec<Check> {
    let mut engines = IndexMap::new();
    for cell in &launcher.plan.cells {
        // A suite that only plans has no process, and still has its image.
        let blank = Process::default();
        for process in cell.settings.recipe.processes().chain(cell.settings.recipe.client.is_none().then_some(&blank)) {
            engines.extend(cell.image_of(process).cloned().zip(launcher.engine(cell, process)));
        }
    }
    let Some(first) = engines.values().next() else { return Vec::new() };
    let program = &first.program;
    let mut checks = Vec::new();
    let is_here =
        |cell| launcher.deployment(cell).is_ok_and(|deployment| launcher.client_node(cell, &deployment).is_here());
    let runs_here = launcher.plan.cells.iter().any(is_here);
    if !runs_here {
        checks.push(Check::ok("engine", "none is needed on this machine"));
    } else if !is_installed(program) {
        let mend = "install docker or podman, or run with --no-container";
        checks.push(Check::lacking("engine", format!("{program} is not installed"), mend));
    } else if let Some(storage) = first.storage_folder() {
        checks.push(Check::ok("engine", format!("{program} answers")));
        checks.extend(machine::disk("images", &storage, IMAGE_ROOM_GIB));
    } else {
        let mend = format!("`{program} info` says why; start its service, or add this user to its group");
        checks.push(Check::lacking("engine", format!("{program} does not answer"), mend));
    }
    for (_, engine) in engines.iter().filter(|(name, _)| !launcher.plan.builds_image(name)) {
        checks.push(image(engine));
    }
    for check in launcher.plan.containers().iter().filter(|_| runs_here).flat_map(paths) {
        if checks.iter().all(|told| told.found != check.found) {
            checks.push(check);
        }
    }
    checks
}

fn image(engine: &Engine) -> Check {
    let name = &engine.image;
    let program = &engine.program;
    if engine.image_id().is_some() {
        return Check::ok("image", format!("{name} is on this machine"));
    }
    match registry::find(name) {
        Ok(()) => Check::ok("image", format!("{name} is in its registry")),
        // The engine may hold a login, or know a mirror.
        Err(_) if engine.finds_manifest() => Check::ok("image", format!("{name} is in its registry")),
        Err(error) => {
            Check::lacking("image", format!("{name}: {error:#}"), format!("check the name, or run `{program} login`"))
        }
    }
}

fn paths(container: &Container) -> Vec<Check> {
    let mut checks = Vec::new();
    for device in container.devices.iter().filter_map(|device| device.split(':').next()) {
        if device.starts_with('/') && !Path::new(device).exists() {
            checks.push(Check::lacking("device", format!("{device} does not exist"), "load the GPU's driver"));
        }
    }
    for mount in &container.mounts {
        match expand(mount) {
            Err(error) => checks.push(Check::lacking("mount", error.to_string(), "export it")),
            Ok(mount) => {
                let source = mount.split(':').next().unwrap_or_default();
                if source.contains('/') && !Path::new(source).exists() {
                    checks.push(Check::doubtful(
                        "mount",
                        format!("{source} does not exist"),
                        "create it; Podman will not",
                    ));
                }
            }
        }
    }
    checks
}
