//! What a job asks of Slurm.

use super::{PATIENCE, tool};
use crate::launch::servers::Layout;
use crate::spec::Slurm;
use crate::util::machine;
use crate::util::text::format::count;

/// So that benchgrid's own time limit, which tells more, comes first.
const SPARE_MINUTES: f64 = 2.0;
const LONGEST_MINUTES: f64 = 365.0 * 24.0 * 60.0;

/// The nodes and GPUs that a job asks Slurm for.
#[derive(Clone, PartialEq)]
pub struct AllocationRequest {
    pub settings: Slurm,
    pub nodes: usize,
    pub gpus_per_node: u32,
}

impl AllocationRequest {
    pub fn of(layout: &Layout) -> Option<Self> {
        Some(Self {
            settings: layout.slurm.clone()?,
            nodes: layout.nodes(),
            gpus_per_node: layout.most_gpus_on_a_node(),
        })
    }

    pub fn covers(&self, other: &Self) -> bool {
        self.settings == other.settings && self.nodes >= other.nodes && self.gpus_per_node >= other.gpus_per_node
    }

    /// `stretch` is how many times `minutes` the job could use, if the partition allows it.
    fn flags(&self, minutes: f64, stretch: u32) -> Vec<String> {
        let Slurm { partition, account, time, exclusive, flags, .. } = &self.settings;
        let mut words = vec![format!("--nodes={}", self.nodes)];
        if self.gpus_per_node > 0 && !flags.iter().any(|flag| flag.starts_with("--gpus") || flag.contains("gpu:")) {
            words.push(format!("--gres=gpu:{}", self.gpus_per_node));
        }
        words.extend(partition.as_ref().map(|name| format!("--partition={name}")));
        words.extend(account.as_ref().map(|name| format!("--account={name}")));
        if *exclusive {
            words.push("--exclusive".into());
            if !flags.iter().any(|flag| flag.starts_with("--mem")) {
                words.push("--mem=0".into());
            }
        }
        let whole = |minutes: f64| (minutes + SPARE_MINUTES).ceil().min(LONGEST_MINUTES).to_string();
        words.push(format!("--time={}", time.clone().unwrap_or(whole(minutes * f64::from(stretch)))));
        if time.is_none() && stretch > 1 {
            words.push(format!("--time-min={}", whole(minutes)));
        }
        words.extend(flags.clone());
        words
    }

    pub fn command(&self, name: &str, minutes: f64, stretch: u32) -> Vec<String> {
        let mut command = tool(&["salloc", "--no-shell"]);
        command.extend(self.flags(minutes, stretch));
        // Last, so that no spelling of a suite's flag can replace it.
        command.push(format!("--job-name={name}"));
        command
    }

    /// Asks whether it could be granted, and queues nothing.
    pub fn try_out(&self, minutes: f64) -> Result<(), String> {
        let mut command = tool(&["sbatch", "--test-only", "--wrap=true"]);
        command.extend(self.flags(minutes, 1));
        let said = machine::capture_errors(&command, PATIENCE)?;
        // Slurm takes a job that is too long for its partition, and then never starts it.
        let partition = said.rsplit(' ').next().unwrap_or_default();
        let limit =
            machine::capture(&tool(&["sinfo", "--noheader", "--format=%l", "--partition", partition]), PATIENCE);
        let asked = self.settings.time.as_deref().map_or(Some(minutes + SPARE_MINUTES), Slurm::minutes);
        match (asked, limit.and_then(|limit| Slurm::minutes(limit.trim()))) {
            (Some(asked), Some(limit)) if asked > limit => {
                Err(format!("the partition allows {limit} minutes, not {asked}"))
            }
            _ => Ok(()),
        }
    }
}

impl std::fmt::Display for AllocationRequest {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&count(self.nodes, "node"))?;
        if self.gpus_per_node > 0 {
            write!(f, " with {}", count(self.gpus_per_node as usize, "GPU"))?;
        }
        match &self.settings.partition {
            Some(partition) => write!(f, " in the partition `{partition}`"),
            None => Ok(()),
        }
    }
}
