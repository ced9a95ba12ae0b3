//! The chats that benchgrid can post to.

use serde::{Deserialize, Serialize};

/// The form of message that an address takes.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChatFormat {
    /// For Slack's incoming webhooks
    Slack,
    /// An Adaptive Card, for a Teams workflow or incoming webhook
    Teams,
    /// The news as report.json has it, and its text
    Json,
}
