//! Gives a server GPUs that are its own, and empty.

use super::Inventory;
use super::gpu::{Gpu, Maker};
use super::inventory::Visible;
use crate::launch::places::Node;
use crate::launch::processes::{Failure, Supervisor, lease, locks};
use crate::series::FaultKind;
use crate::spec::Env;
use crate::util::text::format::{count, list};
use std::fs::File;
use std::ops::Range;
use std::time::{Duration, Instant};

/// How long memory may stay in use without falling. A process that has ended is no longer named, and may be slow to let go.
const PATIENCE_WITH_HOLDER: Duration = Duration::from_secs(20);
const PATIENCE: Duration = Duration::from_secs(60);

/// The GPUs that a job holds, until it is dropped.
#[derive(Default)]
pub struct Claim {
    pub indexes: Vec<u32>,
    /// What they were chosen from, if they were.
    among: Option<(Inventory, Visible)>,
    _locks: Vec<File>,
}

impl Claim {
    /// No claim at all: the server uses these along with whoever else does.
    pub fn shared(gpus: &[Gpu]) -> Self {
        Self { indexes: gpus.iter().map(|gpu| gpu.index).collect(), ..Default::default() }
    }

    /// What makes a server see this part of the claim and no other GPU. None if nothing was claimed.
    pub fn env(&self, part: &Range<u32>, env: &Env) -> Option<Env> {
        let (inventory, visible) = self.among.as_ref()?;
        Some(narrowing(inventory, visible, self.indexes.get(part.start as usize..part.end as usize)?, env))
    }
}

/// One look at the GPUs.
#[derive(Default)]
struct GpuCheck {
    claim: Claim,
    with_other_jobs: usize,
    busy: Vec<String>,
    busy_mib: f64,
    has_holder: bool,
}

fn look(inventory: &Inventory, visible: &Visible, needed: usize) -> Result<GpuCheck, Failure> {
    let mut look = GpuCheck::default();
    let users = inventory.maker.users(&Node::here());
    for gpu in &visible.gpus {
        if look.claim.indexes.len() == needed {
            break;
        }
        match locks::try_take(&format!("gpu-{}{}", gpu.index, gpu.uuid))? {
            None => look.with_other_jobs += 1,
            Some(_) if gpu.is_busy(&users) => {
                look.busy.push(gpu.why_busy(&users));
                look.busy_mib += gpu.used_mib;
                look.has_holder |= !gpu.holders(&users).is_empty();
            }
            Some(lock) => {
                look.claim.indexes.push(gpu.index);
                look.claim._locks.push(lock);
            }
        }
    }
    Ok(look)
}

fn narrowing(inventory: &Inventory, visible: &Visible, indexes: &[u32], env: &Env) -> Env {
    let mut narrowing = Env::new();
    if indexes.len() == inventory.gpus.len() && visible.narrowed_by.is_none() {
        return narrowing;
    }
    let position = |index: &u32| inventory.gpus.iter().position(|gpu| gpu.index == *index);
    let mut numbers: Vec<usize> = indexes.iter().filter_map(position).collect();
    let usual = if inventory.maker == Maker::Nvidia { "CUDA_VISIBLE_DEVICES" } else { "HIP_VISIBLE_DEVICES" };
    for variable in inventory.maker.variables() {
        let is_set = env.contains_key(*variable) || std::env::var_os(variable).is_some();
        if is_set || (*variable == usual && visible.narrowed_by.is_none()) {
            narrowing.insert(variable.to_string(), numbers.iter().map(usize::to_string).collect::<Vec<_>>().join(","));
            if *variable == "ROCR_VISIBLE_DEVICES" {
                numbers = (0..numbers.len()).collect();
            }
        }
    }
    if inventory.maker == Maker::Nvidia {
        // CUDA's own order is by speed, and nvidia-smi's by bus.
        narrowing.insert("CUDA_DEVICE_ORDER".into(), "PCI_BUS_ID".into());
    }
    narrowing
}

/// Waits for other jobs as long as this one may last, and for a stranger's memory up to `longest`.
pub fn claim(
    maker: Maker,
    needed: u32,
    env: &Env,
    longest: Duration,
    supervisor: &Supervisor,
) -> Result<Claim, Failure> {
    let gpus = count(needed as usize, "GPU");
    let mut least_mib = f64::MAX;
    let mut last_fall = Instant::now();
    let mut stuck = Instant::now();
    loop {
        // One job chooses at a time, so that two cannot each hold half of what both need.
        let Some(request) = locks::try_take("gpu-choice")? else {
            supervisor.pause(&gpus)?;
            continue;
        };
        let inventory = maker
            .inventory(&Node::here())
            .ok_or(Failure::new(FaultKind::Other.told("the GPU driver has stopped answering")))?;
        let Some(visible) = inventory.visible(env) else { return Ok(Claim::default()) };
        if let Some(problem) = visible.too_few(needed) {
            return Err(Failure::new(FaultKind::TooFewGpus.told(format!("too few GPUs: {problem}"))));
        }
        let GpuCheck { mut claim, with_other_jobs, busy, busy_mib, has_holder } =
            look(&inventory, &visible, needed as usize)?;
        let free = claim.indexes.len();
        if free == needed as usize {
            claim.among = Some((inventory, visible));
            return Ok(claim);
        }
        drop((claim, request));
        if free + with_other_jobs >= needed as usize {
            supervisor.say(&format!("waiting for {gpus}: other jobs have {with_other_jobs}"));
            least_mib = f64::MAX;
            stuck = Instant::now();
        } else {
            supervisor.say("waiting for GPU memory to be freed");
            if busy_mib < least_mib {
                least_mib = busy_mib;
                last_fall = Instant::now();
            }
            let patience = if has_holder { PATIENCE_WITH_HOLDER } else { PATIENCE };
            if last_fall.elapsed() > patience || stuck.elapsed() > longest {
                return Err(Failure::new(
                    FaultKind::GpusBusy.told(format!("it needs {gpus}, and has {free} free: {}", list(busy, 2))),
                ));
            }
        }
        lease::sweep();
        // Asking the driver often would disturb the job that is measuring.
        for _ in 0..4 {
            supervisor.pause(&gpus)?;
        }
    }
}

/// Slurm keeps other jobs off these GPUs, but a server that has just been stopped may be slow to let go of them.
pub fn wait_until_empty(maker: Maker, node: &Node, names: &[String], supervisor: &Supervisor) -> Result<(), Failure> {
    let started = Instant::now();
    loop {
        let gpus = maker.inventory(node).map(|found| found.gpus).unwrap_or_default();
        let users = maker.users(node);
        let mut busy = Vec::new();
        for (position, gpu) in gpus.iter().enumerate() {
            if (names.contains(&position.to_string()) || names.contains(&gpu.uuid)) && gpu.is_busy(&users) {
                busy.push(gpu.why_busy(&users));
            }
        }
        if busy.is_empty() {
            return Ok(());
        }
        if started.elapsed() > PATIENCE {
            return Err(Failure::new(FaultKind::GpusBusy.told(format!(
                "the GPUs{} are not free: {}",
                node.on(),
                list(busy, 2)
            ))));
        }
        supervisor.say(&format!("waiting for GPU memory to be freed{}", node.on()));
        for _ in 0..8 {
            supervisor.pause("GPU memory")?;
        }
    }
}
