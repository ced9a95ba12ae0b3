//! What is known of a sample before it is taken.

use super::commands::Launcher;
use super::gpus::Inventory;
use super::values::SampleRequest;
use crate::results::Record;
use crate::series::{FaultKind, Image, Purpose};
use crate::spec::Setup;
use crate::spec::plan_file::StoredCell;

/// The record of a sample that has not been taken yet.
pub fn blank_record(launcher: &Launcher, request: &SampleRequest) -> Record {
    let plan = launcher.plan;
    let cell = request.cell;
    let setup = Setup::of(cell);
    let mut record = Record {
        version: Default::default(),
        suite: plan.suite.clone(),
        run: launcher.run_of(request),
        publish: plan.publish,
        is_confirmation: request.purpose != Purpose::Measure,
        is_control: request.purpose == Purpose::Control,
        cell: StoredCell::new(cell, 0).without_secrets(),
        gates: cell.gates().clone(),
        setup_digest: setup.digest(),
        edits: request.edits.clone(),
        setup: setup.published().parts.as_deref().cloned(),
        runner: std::env::var("RUNNER_NAME").ok().filter(|name| !name.is_empty()),
        driver: None,
        image: Image { reference: cell.image.clone(), ..plan.image.clone() },
        image_id: None,
        server_command: None,
        servers: Vec::new(),
        queued: None,
        client_command: Vec::new(),
        server_start_seconds: None,
        client_seconds: None,
        gpu_name: None,
        gpu_count: None,
        gpus_used: Vec::new(),
        power: None,
        result: None,
        failure: None,
        faults: Vec::new(),
        log_tail: None,
        observed: Default::default(),
    };
    // This stands if the process is killed outright.
    record.set_failure(Some(&FaultKind::Killed.into()));
    record
}

pub fn note_machine(record: &mut Record, inventory: Option<&Inventory>) {
    let Some(Inventory { driver, gpus, .. }) = inventory else { return };
    record.driver.clone_from(driver);
    record.gpu_name = gpus.first().map(|gpu| gpu.name.clone()).filter(|name| !name.is_empty());
    record.gpu_count = Some(gpus.len() as u32);
}
