//! The names of one variant.

use super::{Load, Series, Workload};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Named {
    pub backend: String,
    pub model: String,
    pub variant: String,
    pub name: String,
    /// Its name in github-action-benchmark's files, where that differs.
    pub dashboard_name: Option<String>,
    /// Earlier ids and display names.
    pub former: Vec<String>,
    /// The shape ids of the cells that the suite gives it. Version 1 of the history does not tell.
    #[serde(default)]
    pub shapes: BTreeSet<String>,
}

impl Named {
    pub fn id(&self) -> String {
        [self.model.as_str(), &self.variant].concat()
    }

    /// Every name that leads to this variant, folded.
    pub fn aliases(&self) -> BTreeSet<String> {
        [&self.id(), &self.name]
            .into_iter()
            .chain(&self.dashboard_name)
            .chain(&self.former)
            .map(|name| fold(name))
            .collect()
    }

    pub fn series(&self, workload: Workload, load: Load) -> Series {
        Series {
            backend: self.backend.clone(),
            model: self.model.clone(),
            variant: self.variant.clone(),
            workload,
            load,
        }
    }
}

/// Names are matched without regard to case, and a space equals a hyphen.
pub fn fold(name: &str) -> String {
    name.trim().to_lowercase().replace(' ', "-")
}
