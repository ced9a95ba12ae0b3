//! `server`: the one server of a cell, and what all of its servers share.

use super::presets::{self, PRESET_OR_KEYS};
use crate::spec::parallelism::{self, DEFAULT_TP_FLAG};
use crate::spec::{Address, Env, GivenServer, Process, ROLE_PLACEHOLDERS, Template};
use crate::suite::at::At;
use crate::suite::scalars::{EnvKeys, Number, Words, replace, set_variables};
use crate::util::text;
use crate::util::text::flexible::{Flexible, Labels, flexible, maybe_whole, scalar_map, text_or_keys};
use anyhow::Result;
use schemars::{JsonSchema, json_schema};
use serde::Deserialize;

const USUAL_PORT: u16 = 8000;
const STALL_SECONDS: f64 = 600.0;

/// `server` as it is typed.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ServerKeys {
    /// vllm, vllm-omni, sglang, atom or llama.cpp.
    pub preset: Option<String>,
    pub command: Option<Template>,
    /// In place of a command, the address of a server that already runs. It is never ended, and no GPU is claimed.
    pub url: Option<String>,
    /// Default: a free one.
    #[serde(default, deserialize_with = "maybe_whole")]
    pub port: Option<std::num::NonZeroU16>,
    /// The path that answers 200 once the server is ready. Default /health.
    pub health: Option<String>,
    /// How long the server may take to get ready. Default 60.
    pub ready_minutes: Option<Number>,
    /// How long it may have a request open and make no token, or `off`. Default 600.
    pub stall_seconds: Option<Seconds>,
    /// Patterns, added to the inherited ones. A line of its log that matches one ends the cell. `[]` clears them.
    pub fatal_log: Option<Labels>,
    /// One server, and so one job, for all cells of a variant. Default: only with `servers`.
    pub shared: Option<bool>,
    /// Whether the server needs its GPUs to itself, and sees no others. Default true.
    pub exclusive: Option<bool>,
    /// Arguments that switch its profiler on, with `{trace_dir}` for the folder of its traces.
    pub profile_args: Option<Words>,
    /// A command, run where the server runs, that prints `name==version` lines.
    pub versions: Option<Template>,
    /// The flag that `tp` adds. Default --tensor-parallel-size.
    pub tp_flag: Option<String>,
    /// Arguments for a server that spans Slurm's nodes.
    pub spanning_args: Option<Words>,
    /// More of them, for all its nodes but the first.
    pub follower_args: Option<Words>,
    /// Its own variables, which override the model's. Null clears one.
    #[serde(default)]
    #[schemars(schema_with = "scalar_map")]
    pub env: EnvKeys,
}

/// A time limit, or none for `off`.
#[derive(Clone, Copy, Debug)]
pub struct Seconds(Option<f64>);

impl Flexible for Seconds {
    const EXPECTED: &'static str = "seconds above 0, or `off`";

    fn from_text(text: &str) -> Result<Self, String> {
        if text::flag(text) == Some(false) && text != "0" {
            return Ok(Self(None));
        }
        match text.parse::<f64>() {
            Ok(seconds) if seconds > 0.0 && seconds.is_finite() => Ok(Self(Some(seconds))),
            _ => Err(format!("found `{text}`; expected {}", Self::EXPECTED)),
        }
    }
}
flexible!(Seconds, |_| json_schema!({"type": ["number", "string", "boolean"]}));

text_or_keys!(RawServer, ServerKeys, preset, PRESET_OR_KEYS);

/// `server` over the levels so far. The preset is kept apart, so that a later preset leaves nothing of an earlier one.
#[derive(Clone, Default)]
pub struct MergedServer {
    preset: ServerKeys,
    typed: ServerKeys,
}

impl ServerKeys {
    pub fn names_a_command(&self) -> bool {
        self.command.is_some() || self.preset.is_some() || self.url.is_some()
    }

    fn add(&mut self, later: Self) {
        let Self {
            preset,
            command,
            url,
            port,
            health,
            ready_minutes,
            stall_seconds,
            fatal_log,
            shared,
            exclusive,
            profile_args,
            versions,
            tp_flag,
            spanning_args,
            follower_args,
            env,
        } = later;
        replace(&mut self.preset, preset);
        replace(&mut self.command, command);
        replace(&mut self.url, url);
        replace(&mut self.stall_seconds, stall_seconds);
        if let Some(Labels(more)) = fatal_log {
            let patterns = &mut self.fatal_log.get_or_insert_default().0;
            if more.is_empty() {
                patterns.clear();
            }
            patterns.extend(more);
        }
        replace(&mut self.port, port);
        replace(&mut self.health, health);
        replace(&mut self.ready_minutes, ready_minutes);
        replace(&mut self.shared, shared);
        replace(&mut self.exclusive, exclusive);
        replace(&mut self.profile_args, profile_args);
        replace(&mut self.versions, versions);
        replace(&mut self.tp_flag, tp_flag);
        replace(&mut self.spanning_args, spanning_args);
        replace(&mut self.follower_args, follower_args);
        self.env.extend(env);
    }
}

impl MergedServer {
    pub fn merge(&mut self, keys: &ServerKeys, axis_names: &[String], at: &At) -> Result<()> {
        at.command(&keys.command, &[axis_names, &ROLE_PLACEHOLDERS.map(String::from)].concat())?;
        at.key("versions").command(&keys.versions, &[])?;
        at.key("ready_minutes").minutes(keys.ready_minutes)?;
        at.key("health").health(&keys.health)?;
        at.env(&keys.env)?;
        for pattern in keys.fatal_log.iter().flat_map(|patterns| &patterns.0) {
            at.key("fatal_log").pattern(pattern)?;
        }
        if let Some(url) = &keys.url {
            if keys.command.is_some() {
                return Err(at.error("has both `url` and `command`; keep one"));
            }
            if url.contains('@') {
                // The line itself would show the password.
                anyhow::bail!("{}: expected an address with no user or password", at.key("url").place());
            }
            if Address::of_url(url).is_none() {
                return Err(at
                    .key("url")
                    .error(format!("found `{url}`; expected an address such as http://host:8000")));
            }
        }
        if keys.names_a_command() {
            self.typed.url = None;
        }
        if let Some(name) = &keys.preset {
            self.preset = presets::find("server", name, &["servers"]).map_err(|error| at.error(error))?;
            // These were written for another engine.
            self.typed = ServerKeys {
                command: None,
                tp_flag: None,
                profile_args: None,
                spanning_args: None,
                follower_args: None,
                ..self.typed.clone()
            };
        }
        self.typed.add(keys.clone());
        Ok(())
    }

    /// For a level whose `servers` take this server's place.
    pub fn remove_command(&mut self) {
        self.preset = ServerKeys::default();
        self.typed.command = None;
        self.typed.url = None;
    }

    /// The texts in which an axis fills its placeholder.
    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        self.typed.command.iter_mut().flat_map(Template::words_mut).chain(self.typed.env.values_mut().flatten())
    }

    /// The preset with the typed keys on top. A preset's port is only its usual one, so it is left out.
    pub fn keys(&self) -> ServerKeys {
        let mut keys = ServerKeys { port: None, ..self.preset.clone() };
        keys.add(self.typed.clone());
        keys
    }

    pub fn usual_port(&self) -> u16 {
        self.typed.port.or(self.preset.port).map_or(USUAL_PORT, u16::from)
    }
}

impl ServerKeys {
    pub fn health(&self) -> String {
        self.health.clone().unwrap_or("/health".into())
    }

    pub fn ready_minutes(&self) -> f64 {
        self.ready_minutes.map_or(60.0, |minutes| minutes.0)
    }

    pub fn stall_seconds(&self) -> Option<f64> {
        self.stall_seconds.map_or(Some(STALL_SECONDS), |seconds| seconds.0)
    }

    pub fn given_server(&self) -> Option<GivenServer> {
        let url = Address::of_url(self.url.as_ref()?)?.url();
        Some(GivenServer { url, health: self.health(), ready_minutes: self.ready_minutes() })
    }

    /// The server, if one is to be started, less its size and its port.
    pub fn process(&self, is_on_slurm: bool) -> Option<Process> {
        let on_slurm = |words: &Option<Words>| if is_on_slurm { Words::of(words) } else { Vec::new() };
        Some(Process {
            name: Process::SERVER.into(),
            command: self.command.clone().filter(|_| self.url.is_none())?,
            fatal_log: self.fatal_log.clone().unwrap_or_default().0,
            env: set_variables(&self.env),
            serves_model: true,
            count: 1,
            spanning_args: on_slurm(&self.spanning_args),
            follower_args: on_slurm(&self.follower_args),
            profile_args: Words::of(&self.profile_args),
            versions: self.versions.clone(),
            health: self.health(),
            ready_minutes: self.ready_minutes(),
            ..Default::default()
        })
    }

    /// The model's arguments, with `tp` in the place of `{tp}` or else after the server's flag for it.
    pub fn args_with_tp(&self, args: &[String], tp: Option<u32>, at: &At) -> Result<Vec<String>> {
        let has_placeholder = args.iter().any(|word| word.contains("{tp}"));
        let Some(tp) = tp else {
            if has_placeholder {
                return Err(at.error("the arguments hold `{tp}`, but no `tp` is set"));
            }
            return Ok(args.to_vec());
        };
        if has_placeholder {
            return Ok(args.iter().map(|word| word.replace("{tp}", &tp.to_string())).collect());
        }
        require_same_tp(tp, args, at)?;
        if parallelism::tensor_size(args).is_some() {
            return Ok(args.to_vec());
        }
        let flag = self.tp_flag.clone().unwrap_or(DEFAULT_TP_FLAG.into());
        Ok([flag, tp.to_string()].into_iter().chain(args.iter().cloned()).collect())
    }
}

/// A server that is told two sizes takes one, and its GPUs would be counted by the other.
pub fn require_same_tp(tp: u32, args: &[String], at: &At) -> Result<()> {
    if parallelism::tensor_size(args).is_some_and(|other| other != tp) {
        return Err(at
            .key("tp")
            .error(format!("is {tp}, but the arguments say otherwise: {}", text::join_words(args))));
    }
    Ok(())
}

/// Whether the server and the client learn the port from their placeholders alone, so that any free one will do.
pub fn takes_any_port(commands: [&Template; 2], arguments: &[&String], env: &Env, usual_port: u16) -> bool {
    let sets_port =
        |word: &&String| matches!(parallelism::flag_name(word).as_deref(), Some("port" | "server-port" | "base-url"));
    let address = format!(":{usual_port}");
    let mut texts = arguments.iter().copied().chain(env.values()).chain(commands.into_iter().flat_map(Template::words));
    commands.iter().all(|command| command.uses("port") || command.uses("url"))
        && !arguments.iter().any(sets_port)
        && !texts.any(|text| text.contains(&address))
}
