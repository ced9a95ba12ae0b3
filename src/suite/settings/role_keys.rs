//! `servers` as it is typed, and how the levels of a suite merge it.

use super::presets::{self, PRESET_OR_KEYS};
use super::server::ServerKeys;
use crate::spec::{Phase, ROLE_PLACEHOLDERS, Template};
use crate::suite::at::{At, Placeholders};
use crate::suite::scalars::{EnvKeys, Number, Positive, Words, replace};
use crate::util::limits;
use crate::util::text::flexible::{Labels, maybe_whole, scalar_map, text_or_keys};
use anyhow::Result;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;

/// One role of `servers`.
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
    pub env: EnvKeys,
    /// Its own image, in place of the cell's. It is pinned like that one, and no branch builds it.
    pub image: Option<String>,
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
    /// A command, run where it runs, that prints `name==version` lines.
    pub versions: Option<Template>,
    /// Patterns of its log, in place of its preset's. A line that matches one ends the cell.
    pub fatal_log: Option<Labels>,
}

text_or_keys!(RawRole, RoleKeys, preset, PRESET_OR_KEYS);

/// One role over the levels so far. Its preset is kept apart, so that a later preset leaves nothing of an earlier one.
#[derive(Clone)]
pub struct MergedRole<'a> {
    preset: RoleKeys,
    typed: RoleKeys,
    /// The last place that spoke of it.
    pub at: At<'a>,
}

/// The roles by name.
pub type MergedRoles<'a> = IndexMap<String, MergedRole<'a>>;

/// A ready-made role is a ready-made server, or builds on one.
fn preset_of(name: &str) -> Result<RoleKeys, String> {
    presets::find::<IgnoredAny>("role", name, &["roles", "servers"])?;
    let role: RoleKeys =
        presets::find("role", name, &["roles"]).unwrap_or(RoleKeys { preset: Some(name.into()), ..Default::default() });
    let Some(base) = &role.preset else { return Ok(role) };
    let ServerKeys { command, tp_flag, spanning_args, follower_args, profile_args, versions, fatal_log, .. } =
        presets::find("server", base, &["servers"])?;
    Ok(RoleKeys { command, tp_flag, spanning_args, follower_args, profile_args, versions, fatal_log, ..role })
}

pub fn merge<'a>(
    roles: &mut MergedRoles<'a>,
    typed: &IndexMap<String, Option<RawRole>>,
    names: Placeholders,
    at: &At<'a>,
) -> Result<()> {
    let placeholders: Vec<String> =
        ROLE_PLACEHOLDERS.map(String::from).into_iter().chain(names.axes.to_vec()).collect();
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
        at.env(&keys.env)?;
        for pattern in keys.fatal_log.iter().flat_map(|patterns| &patterns.0) {
            at.key("fatal_log").pattern(pattern)?;
        }
        at.key("image").image(&keys.image, names)?;
        if roles.len() == limits::ROLES && !roles.contains_key(name) {
            return Err(at.error(format!("passes the limit of {} roles", limits::ROLES)));
        }
        let blank = MergedRole { preset: RoleKeys::default(), typed: RoleKeys::default(), at: at.clone() };
        let role = roles.entry(name.clone()).or_insert(blank);
        if let Some(preset) = &keys.preset {
            role.preset = preset_of(preset).map_err(|error| at.error(error))?;
            // These were written for another engine.
            role.typed = RoleKeys {
                command: None,
                tp_flag: None,
                profile_args: None,
                spanning_args: None,
                follower_args: None,
                ..role.typed.clone()
            };
        }
        role.typed.add(keys.clone());
        role.at = at;
    }
    Ok(())
}

impl RoleKeys {
    fn add(&mut self, later: Self) {
        let Self {
            args,
            env,
            image,
            preset,
            count,
            gpus,
            tp,
            nodes,
            command,
            port,
            health,
            ready_minutes,
            needs,
            phase,
            tp_flag,
            spanning_args,
            follower_args,
            profile_args,
            versions,
            fatal_log,
        } = later;
        replace(&mut self.fatal_log, fatal_log);
        replace(&mut self.preset, preset);
        replace(&mut self.count, count);
        replace(&mut self.image, image);
        replace(&mut self.gpus, gpus);
        replace(&mut self.tp, tp);
        replace(&mut self.nodes, nodes);
        replace(&mut self.command, command);
        replace(&mut self.port, port);
        replace(&mut self.health, health);
        replace(&mut self.ready_minutes, ready_minutes);
        replace(&mut self.needs, needs);
        replace(&mut self.phase, phase);
        replace(&mut self.tp_flag, tp_flag);
        replace(&mut self.spanning_args, spanning_args);
        replace(&mut self.follower_args, follower_args);
        replace(&mut self.profile_args, profile_args);
        replace(&mut self.versions, versions);
        Words::add(&mut self.args, &args);
        self.env.extend(env);
    }
}

impl MergedRole<'_> {
    /// The preset with the typed keys on top.
    pub fn keys(&self) -> RoleKeys {
        let mut keys = self.preset.clone();
        keys.add(self.typed.clone());
        keys
    }

    /// The texts in which an axis fills its placeholder.
    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let RoleKeys { args, spanning_args, follower_args, env, command, image, .. } = &mut self.typed;
        let words =
            [args, spanning_args, follower_args].into_iter().flatten().flat_map(|words| words.0.iter_mut().flatten());
        words.chain(env.values_mut().flatten()).chain(command.iter_mut().flat_map(Template::words_mut)).chain(image)
    }
}
