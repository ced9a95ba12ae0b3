//! The ready-made server and client commands, which are data in `templates/commands.yaml`.

use super::raw::{ClientKeys, ServerKeys};
use super::role_keys::RoleKeys;
use crate::util::text;
use indexmap::IndexMap;
use serde::Deserialize;
use std::sync::LazyLock;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Presets {
    servers: IndexMap<String, ServerKeys>,
    roles: IndexMap<String, RoleKeys>,
    clients: IndexMap<String, ClientKeys>,
}

static PRESETS: LazyLock<Result<Presets, String>> = LazyLock::new(|| {
    let parsed = super::yaml::parse("commands.yaml", include_str!("../../templates/commands.yaml"));
    parsed.map(|(presets, _)| presets).map_err(|error| error.to_string())
});

fn find<T>(noun: &str, name: &str, table: fn(&Presets) -> &IndexMap<String, T>) -> Result<&'static T, String> {
    let table = table(PRESETS.as_ref()?);
    table.get(name).ok_or_else(|| format!("unknown {noun} `{name}`; {}", text::suggest(name, table.keys())))
}

pub fn server(name: &str) -> Result<&'static ServerKeys, String> {
    find("server", name, |presets| &presets.servers)
}

pub fn client(name: &str) -> Result<&'static ClientKeys, String> {
    find("client", name, |presets| &presets.clients)
}

/// A ready-made role is a ready-made server, or builds on one.
pub fn role(name: &str) -> Result<RoleKeys, String> {
    let Presets { servers, roles, .. } = PRESETS.as_ref()?;
    let mut role = match roles.get(name) {
        Some(role) => role.clone(),
        None if servers.contains_key(name) => RoleKeys { preset: Some(name.into()), ..Default::default() },
        None => {
            return Err(format!("unknown role `{name}`; {}", text::suggest(name, roles.keys().chain(servers.keys()))));
        }
    };
    if let Some(base) = &role.preset {
        let ServerKeys { command, tp_flag, spanning_args, follower_args, profile_args, .. } = server(base)?.clone();
        role = RoleKeys { command, tp_flag, spanning_args, follower_args, profile_args, ..role };
    }
    Ok(role)
}
