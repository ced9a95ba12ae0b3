//! The machine's GPUs, as their maker's tool tells of them.

mod amd;
mod claim;
mod nvidia;
mod power;

pub use claim::{Claim, claim, wait_until_empty};
pub use power::Meter;

use super::places::Node;
use crate::spec::Env;
use crate::util::text::format::list;
use std::time::Duration;

/// A GPU tool can hang when its driver does.
const PATIENCE: Duration = Duration::from_secs(20);
/// Monitors and display servers hold a little memory on every GPU.
const SMALL_USER_MIB: f64 = 64.0;
/// A driver keeps some memory for itself.
const IDLE_MIB: f64 = 1024.0;

/// Whose tool tells about the GPUs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Maker {
    Nvidia,
    Amd,
}

/// One GPU, and how much of its memory is in use.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gpu {
    /// Its number in the maker's tool.
    pub index: u32,
    pub uuid: String,
    pub name: String,
    pub used_mib: f64,
    pub total_mib: f64,
}

/// A process that holds GPU memory.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct User {
    pub pid: String,
    pub name: String,
    pub mib: Option<f64>,
    /// Which GPU it is on, where the tool tells.
    pub uuid: Option<String>,
}

/// What one GPU draws at one moment.
#[derive(Clone, Debug, PartialEq)]
pub struct Draw {
    pub index: u32,
    pub watts: Option<f64>,
    pub throttled_by: Vec<&'static str>,
}

/// The GPUs of one machine, and their driver.
#[derive(Clone, Debug)]
pub struct Inventory {
    pub maker: Maker,
    pub driver: Option<String>,
    /// In the order in which programs number them.
    pub gpus: Vec<Gpu>,
}

/// The number at the start of a field such as `80.30 W`. `[N/A]` has none.
fn number(field: &str) -> Option<f64> {
    field.split_whitespace().next()?.parse().ok().filter(|number: &f64| number.is_finite())
}

impl Maker {
    /// The variables that narrow the GPUs which a program sees. Each counts within those that the one before leaves.
    fn variables(self) -> &'static [&'static str] {
        match self {
            Self::Nvidia => &["CUDA_VISIBLE_DEVICES"],
            Self::Amd => &["ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"],
        }
    }

    fn inventory(self, node: &Node) -> Option<Inventory> {
        let inventory = if self == Self::Nvidia { nvidia::inventory(node) } else { amd::inventory(node) };
        inventory.filter(|inventory| !inventory.gpus.is_empty())
    }

    pub fn users(self, node: &Node) -> Vec<User> {
        if self == Self::Nvidia { nvidia::users(node) } else { amd::users(node) }
    }

    fn draws(self) -> Vec<Draw> {
        if self == Self::Nvidia { nvidia::draws() } else { amd::draws() }
    }
}

impl Gpu {
    pub fn is_busy(&self, users: &[User]) -> bool {
        let is_here = |user: &User| user.uuid.as_ref() == Some(&self.uuid);
        self.used_mib > IDLE_MIB.max(self.total_mib / 100.0)
            || users.iter().any(|user| is_here(user) && user.mib.is_some_and(|mib| mib >= SMALL_USER_MIB))
    }

    fn holders(&self, users: &[User]) -> Vec<String> {
        let may_be_here = |user: &&User| user.uuid.as_ref().is_none_or(|uuid| *uuid == self.uuid);
        let large = users.iter().filter(may_be_here).filter(|user| user.mib.is_none_or(|mib| mib >= SMALL_USER_MIB));
        large.map(|user| format!("{} (process {})", user.name, user.pid)).collect()
    }

    pub fn why_busy(&self, users: &[User]) -> String {
        let holders = self.holders(users);
        let holders =
            if holders.is_empty() { "a process that cannot be seen from here".into() } else { list(holders, 3) };
        format!("GPU {} has {:.0} MiB in use by {holders}", self.index, self.used_mib)
    }
}

/// The GPUs that a server may use.
pub struct Visible {
    pub gpus: Vec<Gpu>,
    /// The variable that narrowed them, if one did.
    pub narrowed_by: Option<&'static str>,
}

impl Inventory {
    pub fn on(node: &Node) -> Option<Self> {
        Maker::Nvidia.inventory(node).or_else(|| Maker::Amd.inventory(node))
    }

    /// What the suite's `env`, or else the runner's own, leaves. None if it names what is not a whole GPU of this list.
    pub fn visible(&self, env: &Env) -> Option<Visible> {
        let mut visible = Visible { gpus: self.gpus.clone(), narrowed_by: None };
        for variable in self.maker.variables() {
            let Some(value) = env.get(*variable).cloned().or_else(|| std::env::var(variable).ok()) else { continue };
            let mut gpus = Vec::new();
            for name in value.split(',').map(str::trim).filter(|name| !name.is_empty()) {
                match name.parse::<i64>() {
                    Ok(position) => gpus.extend(usize::try_from(position).ok().and_then(|at| visible.gpus.get(at))),
                    Err(_) => gpus.push(visible.gpus.iter().find(|gpu| gpu.uuid.starts_with(name))?),
                }
            }
            // Slurm sets several variables to the same GPUs.
            if visible.narrowed_by.is_none() || !gpus.is_empty() {
                let narrowed_by = visible.narrowed_by.or(Some(variable));
                visible = Visible { gpus: gpus.into_iter().cloned().collect(), narrowed_by };
            }
        }
        Some(visible)
    }
}

impl Visible {
    pub fn too_few(&self, needed: u32) -> Option<String> {
        let whose = self.narrowed_by.map_or("this machine has".into(), |variable| format!("{variable} leaves"));
        let needed_gpus = crate::util::text::format::count(needed as usize, "GPU");
        (self.gpus.len() < needed as usize).then(|| format!("it needs {needed_gpus}, and {whose} {}", self.gpus.len()))
    }
}
