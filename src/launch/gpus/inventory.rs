//! Asks the right tool about a machine's GPUs, and tells which of them a server may use.

use super::gpu::{AmdTool, Draw, Gpu, Inventory, Maker, User};
use super::{amd_smi, nvidia, rocm_smi};
use crate::launch::places::Node;
use crate::spec::Env;

impl Maker {
    /// The variables that narrow the GPUs which a program sees. Each counts within those that the one before leaves.
    pub fn variables(self) -> &'static [&'static str] {
        match self {
            Self::Nvidia => &["CUDA_VISIBLE_DEVICES"],
            Self::Amd(_) => &["ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"],
        }
    }

    pub fn inventory(self, node: &Node) -> Option<Inventory> {
        let inventory = match self {
            Self::Nvidia => nvidia::inventory(node),
            Self::Amd(AmdTool::RocmSmi) => rocm_smi::inventory(node),
            Self::Amd(AmdTool::AmdSmi) => amd_smi::inventory(node),
        };
        inventory.filter(|inventory| !inventory.gpus.is_empty())
    }

    pub fn users(self, node: &Node) -> Vec<User> {
        match self {
            Self::Nvidia => nvidia::users(node),
            Self::Amd(AmdTool::RocmSmi) => rocm_smi::users(node),
            Self::Amd(AmdTool::AmdSmi) => amd_smi::users(node),
        }
    }

    pub fn draws(self) -> Vec<Draw> {
        match self {
            Self::Nvidia => nvidia::draws(),
            Self::Amd(AmdTool::RocmSmi) => rocm_smi::draws(),
            Self::Amd(AmdTool::AmdSmi) => amd_smi::draws(),
        }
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
        let makers = [Maker::Nvidia, Maker::Amd(AmdTool::RocmSmi), Maker::Amd(AmdTool::AmdSmi)];
        makers.into_iter().find_map(|maker| maker.inventory(node))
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
