//! GitHub's names for what starts a run, and the inputs that a run is given.

pub const MANUAL: &str = "workflow_dispatch";
pub const CALL: &str = "workflow_call";
pub const SCHEDULE: &str = "schedule";
pub const PUSH: &str = "push";
pub const PULL_REQUEST: &str = "pull_request";

pub const MODELS: &str = "models";
pub const PARAM_LISTS: &str = "param_lists";
pub const ARGS: &str = "args";
pub const RUNNER: &str = "runner";
pub const PROFILE: &str = "profile";
pub const PUBLISH: &str = "publish_to_dashboard";

/// The variable in which a job's steps find a field of its row.
pub fn variable_of_field(field: &str) -> String {
    format!("BENCHGRID_{}", field.to_uppercase())
}

/// One input of a run, from the form or from `--input`.
#[derive(Clone, Debug)]
pub struct Input {
    pub name: String,
    pub value: String,
    /// Given as a flag, so that an unknown name is a mistake. An event file also holds the user's own inputs.
    pub is_explicit: bool,
}

impl Input {
    /// The input `models`, as a flag gives it.
    pub fn models(selector: &str) -> Self {
        Self { name: MODELS.into(), value: selector.into(), is_explicit: true }
    }
}
