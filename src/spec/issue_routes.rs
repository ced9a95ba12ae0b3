//! Who hears of a finding's issue.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The labels and the assignees of an issue.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct IssueRoute {
    pub labels: Vec<String>,
    pub assignees: Vec<String>,
}

/// The routes of a suite. They name people, so they go into plans and reports, and never onto the site.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct IssueRoutes {
    /// Also for a slow machine, which is no model's.
    pub of_suite: IssueRoute,
    /// By variant id, where it is not the suite's.
    pub of_variants: BTreeMap<String, IssueRoute>,
}

impl IssueRoutes {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn of_variant(&self, id: &str) -> &IssueRoute {
        self.of_variants.get(id).unwrap_or(&self.of_suite)
    }
}
