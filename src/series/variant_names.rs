//! The names of one variant.

use super::axes::{self, Axes};
use super::{LatencyTarget, Load, Series, Workload};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// All that a variant is called and selected by, now and formerly.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct VariantNames {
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
    /// `variant` and `name` end with these.
    #[serde(default, skip_serializing_if = "Axes::is_empty")]
    pub axes: Axes,
    /// Its model's display name, where that is not its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model_name: Option<String>,
    /// Its tags, its families' names and its axes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// The schedule's groups that hold all of it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
    /// Of one GPU for an hour.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub price: Option<f64>,
    #[serde(default, skip_serializing_if = "LatencyTarget::is_empty")]
    pub latency_target: LatencyTarget,
}

impl VariantNames {
    pub fn id(&self) -> String {
        [self.model.as_str(), &self.variant].concat()
    }

    /// The id less its axes.
    pub fn stem(&self) -> String {
        let id = self.id();
        id.strip_suffix(&axes::suffix(&self.axes)).unwrap_or(&id).to_string()
    }

    /// Whether `id` is what this variant would be called without some of its axes.
    pub fn has_more_axes_than(&self, id: &str) -> bool {
        let stem = self.stem();
        let Some(mut rest) = id.strip_prefix(&stem).filter(|_| id != self.id()) else { return false };
        for word in axes::words(&self.axes) {
            let after = rest.strip_prefix('-').and_then(|rest| rest.strip_prefix(&word));
            rest = after.filter(|after| after.is_empty() || after.starts_with('-')).unwrap_or(rest);
        }
        rest.is_empty()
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

/// Where a variant's results stood before it was renamed, or moved to another suite.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FormerVariant {
    pub suite: String,
    /// Its key at that time.
    pub key: String,
}
