//! `servers` as it is typed, and how the levels of a suite merge it.

use super::at::At;
use super::layer::overlay;
use super::presets;
use super::raw::RawRole;
use super::scalars::{Number, Positive, Words};
use crate::spec::{Phase, ROLE_PLACEHOLDERS, Template};
use crate::util::limits;
use crate::util::text::flexible::{Labels, maybe_whole, scalar_map};
use anyhow::Result;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RoleKeys {
    /// A ready-made role, such as sglang-prefill, or a ready-made server.
    pub preset: Option<String>,
    /// Its instances. Default 1.
    pub count: Option<Positive>,
    /// Of one instance; 0 means none. By default it is derived from `tp` and the arguments.
    #[serde(default, deserialize_with = "maybe_whole")]
    pub gpus: Option<u32>,
    /// Default: the model's. A ready-made role otherwise uses all of its GPUs.
    pub tp: Option<Positive>,
    /// The nodes that one instance spans. Default: as few as hold its GPUs.
    pub nodes: Option<Positive>,
    pub command: Option<Template>,
    /// Added to the model's, which only a role with GPUs gets.
    pub args: Option<Words>,
    /// Likewise.
    #[serde(default)]
    #[schemars(schema_with = "scalar_map")]
    pub env: IndexMap<String, Option<String>>,
    /// Default: a free one for each instance.
    #[serde(default, deserialize_with = "maybe_whole")]
    pub port: Option<std::num::NonZeroU16>,
    /// The path that answers 200 once it is ready, or `port` if listening is enough. Default /health.
    pub health: Option<String>,
    /// How long it may take to get ready. Default 60.
    pub ready_minutes: Option<Number>,
    /// Roles that must be healthy before it starts, besides those that its command names.
    pub needs: Option<Labels>,
    /// Whose GPUs these count as. Default: what the role's name starts with.
    pub phase: Option<Phase>,
    /// The flag that `tp` adds. Default --tensor-parallel-size.
    pub tp_flag: Option<String>,
    /// Arguments for an instance that spans nodes.
    pub spanning_args: Option<Words>,
    /// More of them, for all its nodes but the first.
    pub follower_args: Option<Words>,
    /// Arguments that switch its profiler on.
    pub profile_args: Option<Words>,
}

/// Each role so far, with the last place that spoke of it.
pub type MergedRoles<'a> = IndexMap<String, (RoleKeys, At<'a>)>;

pub fn merge<'a>(
    roles: &mut MergedRoles<'a>,
    typed: &IndexMap<String, Option<RawRole>>,
    axis_names: &[String],
    at: &At<'a>,
) -> Result<()> {
    let placeholders: Vec<String> =
        ROLE_PLACEHOLDERS.map(String::from).into_iter().chain(axis_names.to_vec()).collect();
    for (name, keys) in typed {
        let at = at.key(name);
        let Some(RawRole(keys)) = keys else {
            roles.shift_remove(name);
            continue;
        };
        at.id(name)?;
        if name.contains('.') || name.eq_ignore_ascii_case("client") {
            return Err(at.error(format!("found `{name}`; expected a name other than `client`, with no `.`")));
        }
        at.command(&keys.command, &placeholders)?;
        at.key("health").health(&keys.health)?;
        at.key("ready_minutes").minutes(keys.ready_minutes)?;
        for variable in keys.env.keys() {
            at.key("env").key(variable).variable(variable)?;
        }
        let mut merged = roles.get(name).map(|(keys, _)| keys.clone()).unwrap_or_default();
        if let Some(preset) = &keys.preset {
            merged.add(&presets::role(preset).map_err(|error| at.error(error))?);
        }
        merged.add(keys);
        roles.insert(name.clone(), (merged, at));
        if roles.len() > limits::ROLES {
            return Err(roles[name].1.error(format!("passes the limit of {} roles", limits::ROLES)));
        }
    }
    Ok(())
}

impl RoleKeys {
    fn add(&mut self, keys: &Self) {
        overlay!(self, keys, preset, count, gpus, tp, nodes, command, port, health, ready_minutes, needs, phase);
        overlay!(self, keys, tp_flag, spanning_args, follower_args, profile_args);
        Words::add(&mut self.args, &keys.args);
        self.env.extend(keys.env.clone());
    }

    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let lists = [&mut self.args, &mut self.spanning_args, &mut self.follower_args].into_iter().flatten();
        let words = lists.flat_map(|words| words.0.iter_mut().flatten());
        words.chain(self.env.values_mut().flatten()).chain(self.command.iter_mut().flat_map(Template::words_mut))
    }
}
