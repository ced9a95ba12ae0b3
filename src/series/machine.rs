//! Where a sample was taken.

use super::identity::short_digest;
use super::public;
use super::setup::{Change, Changes, Part};
use serde::{Deserialize, Serialize};
use std::fmt;

/// What is known of the machine that took a sample.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    pub runner: Option<String>,
    pub gpu: Option<String>,
    pub driver: Option<String>,
}

/// One thing that the machines of several samples can have in common: a runner, a driver or a kind of GPU.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MachineName {
    pub part: Part,
    /// Empty for a runner that has no name.
    pub value: String,
}

impl Machine {
    pub fn describe_gpu(&self) -> Option<String> {
        let driver = self.driver.as_ref().map(|driver| format!(" (driver {driver})"));
        Some(format!("{}{}", self.gpu.as_ref()?, driver.unwrap_or_default()))
    }

    /// Its runner and its GPU, as far as they are known.
    pub fn describe(&self) -> Option<String> {
        let parts: Vec<String> = self.runner.clone().into_iter().chain(self.describe_gpu()).collect();
        (!parts.is_empty()).then(|| parts.join(", "))
    }

    pub fn changes_since(&self, earlier: &Self) -> Vec<Change> {
        let mut changes = Changes::default();
        changes.of_known(Part::Gpu, earlier.gpu.as_ref(), self.gpu.as_ref());
        changes.of_known(Part::Driver, earlier.driver.as_ref(), self.driver.as_ref());
        changes.of_known(Part::Runner, earlier.runner.as_ref(), self.runner.as_ref());
        changes.0
    }

    fn value_of(&self, part: Part) -> Option<&str> {
        match part {
            Part::Driver => self.driver.as_deref(),
            Part::Gpu => self.gpu.as_deref(),
            _ => self.runner.as_deref(),
        }
    }

    pub fn name(&self, part: Part) -> MachineName {
        MachineName { part, value: self.value_of(part).unwrap_or_default().into() }
    }

    /// The narrowest comes first.
    pub fn names(&self) -> impl Iterator<Item = MachineName> {
        let parts = [Part::Runner, Part::Driver, Part::Gpu].into_iter();
        parts.filter(|part| self.value_of(*part).is_some()).map(|part| self.name(part))
    }

    pub fn is(&self, name: &MachineName) -> bool {
        public::is_same(self.value_of(name.part).unwrap_or_default(), &name.value)
    }

    /// Whether it is known to be another than `name`.
    pub fn is_other_than(&self, name: &MachineName) -> bool {
        self.value_of(name.part).is_some() && !self.is(name)
    }

    pub fn is_same_runner(&self, other: &Self) -> bool {
        self.runner.is_some() && other.is(&self.name(Part::Runner))
    }
}

impl MachineName {
    /// The same whether its name is known, or only that name's fingerprint.
    pub fn key(&self) -> String {
        short_digest(&serde_json::json!([self.part, public::private(&self.value)]))
    }
}

impl fmt::Display for MachineName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.value.is_empty() {
            f.write_str("the runner")
        } else {
            write!(f, "{} {}", self.part.label(), self.value)
        }
    }
}
