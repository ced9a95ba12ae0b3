//! The roles of `servers`, resolved: their sizes, the order in which they start, and the one that the client talks to.

use super::client::ClientKeys;
use super::role_keys::{MergedRoles, RoleKeys};
use super::server::{ServerKeys, require_same_tp};
use crate::spec::parallelism::{self, DEFAULT_TP_FLAG};
use crate::spec::peers::{self, FIELDS, Reference};
use crate::spec::{Phase, Process, Slurm, braced_names, nodes_for};
use crate::suite::at::At;
use crate::suite::scalars::{Words, set_variables};
use crate::util::text::format::list;
use crate::util::{limits, text};
use anyhow::Result;

/// The model's settings that its roles depend on.
pub struct RoleContext<'a> {
    pub roles: &'a MergedRoles<'a>,
    pub args: &'a [String],
    pub client_args: &'a [String],
    pub tp: Option<u32>,
    pub gpus: Option<u32>,
    /// It gives each role its default `health` and `ready_minutes`.
    pub server: &'a ServerKeys,
    pub client: &'a ClientKeys,
    pub slurm: Option<&'a Slurm>,
}

/// The GPUs of all instances of these roles.
pub fn gpus_of<'a>(roles: impl Iterator<Item = &'a Process>) -> Option<u32> {
    Some(roles.map(|role| role.count * role.gpus).sum()).filter(|gpus| *gpus > 0)
}

/// Such as `prefill2x8-decode1x8`. It ends a variant's id, so that another shape is another series.
pub fn shape(roles: &[Process]) -> String {
    let mut telling: Vec<&Process> = roles.iter().filter(|role| role.gpus > 0 || role.count > 1).collect();
    telling.sort_by_key(|role| (role.phase != Some(Phase::Prefill), &role.name));
    let word = |role: &&Process| match role.gpus {
        0 => format!("{}{}", role.name, role.count),
        gpus => format!("{}{}x{gpus}", role.name, role.count),
    };
    telling.iter().map(word).collect::<Vec<_>>().join("-")
}

/// Sets `tp` and `gpus`, and adds the flag for `tp` where nothing else tells the server.
fn size(role: &mut Process, keys: &RoleKeys, model: &RoleContext, at: &At) -> Result<()> {
    let gpus = keys.gpus.or(model.gpus.filter(|_| keys.tp.is_none()));
    if gpus == Some(0) {
        role.tp = 1;
        return Ok(());
    }
    match (keys.tp, model.tp) {
        (Some(own), _) => require_same_tp(own.0, &role.args, at)?,
        (None, Some(tp)) if parallelism::tensor_size(&role.args).is_none() => require_same_tp(tp, model.args, at)?,
        _ => {}
    }
    let args = [model.args, &role.args].concat();
    let has_placeholder = role.command.uses("tp") || args.iter().any(|word| word.contains("{tp}"));
    let in_args = parallelism::tensor_size(&args);
    let mut tp = keys.tp.map(|tp| tp.0).or(model.tp.filter(|_| parallelism::tensor_size(&role.args).is_none()));
    if tp.is_none() && (has_placeholder || (keys.preset.is_some() && in_args.is_none())) {
        tp = gpus.map(|gpus| (gpus / parallelism::of(&args).gpus).max(1));
    }
    role.tp = tp.or(in_args).unwrap_or(1);
    if tp.is_some() && !has_placeholder && in_args != tp {
        role.args.extend([keys.tp_flag.clone().unwrap_or(DEFAULT_TP_FLAG.into()), role.tp.to_string()]);
    }
    let filled: Vec<String> =
        model.args.iter().chain(&role.args).map(|word| word.replace("{tp}", &role.tp.to_string())).collect();
    role.gpus = gpus.unwrap_or(parallelism::of(&filled).gpus.max(role.tp));
    role.serves_model = true;
    Ok(())
}

fn role(name: &str, keys: &RoleKeys, model: &RoleContext, at: &At) -> Result<Process> {
    let by_name = [("prefill", Phase::Prefill), ("decode", Phase::Decode)];
    let by_name = by_name.into_iter().find(|(word, _)| name.to_lowercase().starts_with(word)).map(|(_, phase)| phase);
    let mut role = Process {
        name: name.into(),
        count: keys.count.map_or(1, |count| count.0),
        phase: keys.phase.or(by_name),
        command: keys.command.clone().unwrap_or_default(),
        args: Words::of(&keys.args),
        profile_args: Words::of(&keys.profile_args),
        versions: keys.versions.clone(),
        env: set_variables(&keys.env),
        image: keys.image.clone(),
        port: keys.port.map(u16::from),
        health: keys.health.clone().unwrap_or(model.server.health()),
        ready_minutes: keys.ready_minutes.map_or(model.server.ready_minutes(), |minutes| minutes.0),
        fatal_log: keys.fatal_log.iter().chain(&model.server.fatal_log).flat_map(|own| own.0.clone()).collect(),
        needs: keys.needs.clone().unwrap_or_default().0,
        ..Default::default()
    };
    size(&mut role, keys, model, at)?;
    if role.gpus > limits::INSTANCE_GPUS {
        return Err(at.error(format!("has {} GPUs; the limit is {}", role.gpus, limits::INSTANCE_GPUS)));
    }
    role.nodes = nodes_for(role.gpus, keys.nodes.map(|nodes| nodes.0), model.slurm).map_err(|error| at.error(error))?;
    if role.nodes > 1 {
        role.spanning_args = Words::of(&keys.spanning_args);
        role.follower_args = Words::of(&keys.follower_args);
    }
    if model.client.command.is_none() {
        return Ok(role);
    }
    if keys.command.is_none() {
        return Err(at.error("missing key `command`, or else `preset`"));
    }
    let tells_port = |text: &String| braced_names(text).any(|name| name == "port" || name == "url");
    if role.port.is_none() && !role.command.words().chain(role.texts()).any(tells_port) {
        return Err(at.error("nothing tells it which port to listen on; expected `{port}` in its command, or `port`"));
    }
    Ok(role)
}

/// The roles that these texts name.
fn named_in<'t>(texts: impl Iterator<Item = &'t String>, model: &RoleContext, at: &At) -> Result<Vec<String>> {
    let mut named = Vec::new();
    for Reference { role, field } in texts.flat_map(|text| peers::references(text)) {
        let problem = match (model.roles.contains_key(role), FIELDS.contains(&field)) {
            (true, true) => {
                named.push(role.to_string());
                continue;
            }
            (true, false) => text::suggest(field, FIELDS),
            // Other braces with a dot in them may be a script's own.
            (false, _) if !field.starts_with("url") => continue,
            (false, _) => text::suggest(role, model.roles.keys()),
        };
        return Err(at.error(format!("unknown placeholder `{{{role}.{field}}}`; {problem}")));
    }
    Ok(named)
}

/// Each role comes after those that it needs.
pub fn resolve(model: &RoleContext) -> Result<Vec<Process>> {
    let mut waiting = Vec::new();
    let mut processes = 0u32;
    for (name, merged) in model.roles {
        let at = &merged.at;
        let mut role = role(name, &merged.keys(), model, at)?;
        if let Some(unknown) = role.needs.iter().find(|needed| !model.roles.contains_key(*needed)) {
            let advice = text::suggest(unknown, model.roles.keys());
            return Err(at.key("needs").error(format!("unknown role `{unknown}`; {advice}")));
        }
        role.needs.extend(named_in(role.command.words().chain(role.texts()), model, at)?);
        role.needs.retain(|needed| needed != name);
        role.needs.sort();
        role.needs.dedup();
        processes = processes.saturating_add(role.count.saturating_mul(role.nodes));
        if processes > limits::PROCESSES {
            return Err(at.error(format!("the roles pass the limit of {} server processes", limits::PROCESSES)));
        }
        waiting.push(role);
    }
    let mut ordered: Vec<Process> = Vec::new();
    while let Some(first) = waiting.first() {
        let is_placed = |name: &String| ordered.iter().any(|role| role.name == *name);
        let Some(next) = waiting.iter().position(|role| role.needs.iter().all(is_placed)) else {
            let names = list(waiting.iter().map(|role| &role.name), 10);
            return Err(model.roles[&first.name].at.error(format!("{names} wait for each other, so none can start")));
        };
        ordered.push(waiting.remove(next));
    }
    Ok(ordered)
}

/// The role that the client talks to.
pub fn target(model: &RoleContext, roles: &[Process], at: &At) -> Result<Option<String>> {
    let Some(command) = model.client.command.as_ref().filter(|_| !roles.is_empty()) else { return Ok(None) };
    named_in(command.words().chain(model.client_args), model, at)?;
    let is_named = |role: &&Process| roles.iter().any(|other| other.needs.contains(&role.name));
    let fitting: Vec<&Process> = match &model.client.target {
        Some(name) => roles.iter().filter(|role| role.name == *name).collect(),
        None => roles.iter().filter(|role| !is_named(role)).collect(),
    };
    let names_instances = command.words().chain(model.client_args).any(|word| !peers::references(word).is_empty());
    match fitting[..] {
        // The others would be idle, and their GPUs counted.
        [role] if role.count > 1 && !names_instances && model.client.target.is_none() => Err(at.error(format!(
            "the client would talk to one of {} instances of `{1}`; add a router that names `{{{1}.urls}}`",
            role.count, role.name
        ))),
        [role] => Ok(Some(role.name.clone())),
        [] => {
            let name = model.client.target.as_deref().unwrap_or_default();
            Err(at.error(format!(
                "`client.target` is the unknown role `{name}`; {}",
                text::suggest(name, model.roles.keys())
            )))
        }
        _ => {
            let names = list(fitting.iter().map(|role| &role.name), 10);
            Err(at.error(format!("the client could talk to any of {names}; name one in `client.target`")))
        }
    }
}
