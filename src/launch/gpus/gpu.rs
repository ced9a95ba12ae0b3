//! What a maker's tool tells of GPUs, whichever tool it is.

use crate::util::text::format::list;
use std::time::Duration;

/// A GPU tool can hang when its driver does.
pub const PATIENCE: Duration = Duration::from_secs(20);

/// Monitors and display servers hold a little memory on every GPU.
pub const SMALL_USER_MIB: f64 = 64.0;

/// A driver keeps some memory for itself.
pub const IDLE_MIB: f64 = 1024.0;

/// Whose tool tells about the GPUs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Maker {
    Nvidia,
    Amd(AmdTool),
}

/// ROCm has shipped two tools, and its newest versions only the second.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AmdTool {
    RocmSmi,
    AmdSmi,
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
pub fn number(field: &str) -> Option<f64> {
    field.split_whitespace().next()?.parse().ok().filter(|number: &f64| number.is_finite())
}

impl Gpu {
    pub fn is_busy(&self, users: &[User]) -> bool {
        let is_here = |user: &User| user.uuid.as_ref() == Some(&self.uuid);
        self.used_mib > IDLE_MIB.max(self.total_mib / 100.0)
            || users.iter().any(|user| is_here(user) && user.mib.is_some_and(|mib| mib >= SMALL_USER_MIB))
    }

    pub fn holders(&self, users: &[User]) -> Vec<String> {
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
