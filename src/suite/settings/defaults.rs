//! Applies the defaults to the merged levels, which gives a cell's [`Settings`].

use super::level::MergedSettings;
use super::roles::{self, RoleContext};
use super::server::{ServerKeys, takes_any_port};
use super::slurm::SlurmKeys;
use crate::spec::{ImageSource, Phase, Process, Recipe, RunsOn, Settings, Values, fill_known, nodes_for, parallelism};
use crate::suite::at::At;
use anyhow::Result;
use std::sync::Arc;

pub const DEFAULT_TIMEOUT_MINUTES: f64 = 180.0;
pub const DEFAULT_RUNNER: &str = "self-hosted";

impl MergedSettings<'_> {
    /// The roles of `servers`, in the order in which they start, and the one that the client talks to.
    pub fn resolve_roles(&self, at: &At) -> Result<(Vec<Process>, Option<String>)> {
        if self.roles.is_empty() {
            return Ok((Vec::new(), None));
        }
        let slurm = self.slurm.clone().map(SlurmKeys::resolve);
        let context = RoleContext {
            roles: &self.roles,
            args: &self.args,
            client_args: &self.client_args,
            tp: self.tp,
            gpus: self.gpus,
            server: &self.server.keys(),
            client: &self.client,
            slurm: slurm.as_ref(),
        };
        let servers = roles::resolve(&context)?;
        let target = roles::target(&context, &servers, at)?;
        Ok((servers, target))
    }

    /// The port of the one server, unless any free one will do.
    fn fixed_port(&self, server: &ServerKeys) -> Option<u16> {
        let usual_port = self.server.usual_port();
        let (Some(server), Some(client), None) = (&server.command, &self.client.command, server.port) else {
            return Some(usual_port);
        };
        let workloads = self.workloads.iter().flat_map(|(workloads, _)| *workloads);
        let of_workloads =
            workloads.flat_map(|workload| &workload.client_args).flat_map(|words| words.0.iter().flatten());
        let arguments: Vec<&String> = self.args.iter().chain(&self.client_args).chain(of_workloads).collect();
        if takes_any_port([server, client], &arguments, &self.env, usual_port) { None } else { Some(usual_port) }
    }

    /// The settings of a variant whose axes have been filled in.
    pub fn resolve(self, model_id: &str, image: Option<Arc<ImageSource>>, at: &At) -> Result<Settings> {
        let server = self.server.keys();
        let slurm = self.slurm.clone().map(SlurmKeys::resolve);
        let is_volume = |mount: &&String| !mount.starts_with(['/', '.', '~', '$']) && !mount.starts_with("tmpfs:");
        if let Some(mount) = self.container.mounts.iter().find(is_volume)
            && slurm.as_ref().is_some_and(|slurm| slurm.pyxis)
        {
            return Err(at.error(format!(
                "its `container.mounts` has `{mount}`, and pyxis has no named volumes; expected a folder's path"
            )));
        }
        let (mut servers, client_target) = self.resolve_roles(at)?;
        let mut server_args = self.args.clone();
        let mut tp = servers.iter().map(|role| role.tp).max().unwrap_or(1);
        let mut gpus = roles::gpus_of(servers.iter());
        if self.roles.is_empty() {
            server_args = server.args_with_tp(&self.args, self.tp, at)?;
            let size = parallelism::of(&server_args);
            tp = self.tp.unwrap_or(size.tp);
            let count = self.gpus.unwrap_or(size.gpus.max(tp));
            gpus = Some(count).filter(|count| *count > 0);
            let nodes =
                nodes_for(count, None, slurm.as_ref()).map_err(|error| at.error(format!("its server {error}")))?;
            if let Some(process) = server.process(slurm.is_some()) {
                servers.push(Process { gpus: count, tp, nodes, port: self.fixed_port(&server), ..process });
            }
        }

        let mut path = self.path.unwrap_or(model_id.into());
        let mut runner = self.runner.unwrap_or(RunsOn::label(DEFAULT_RUNNER));
        let sizes = Values::from([("tp".into(), tp.to_string()), ("gpus".into(), gpus.unwrap_or(0).to_string())]);
        for (key, text) in runner.names_mut().map(|name| ("runner", name)).chain([("path", &mut path)]) {
            *text = fill_known(text, |name| sizes.get(name).cloned());
            at.filled(key, text)?;
        }

        let gpus_in = |phase: Phase| roles::gpus_of(servers.iter().filter(|role| role.phase == Some(phase)));
        Ok(Settings {
            path,
            runner,
            timeout_minutes: self.timeout_minutes.unwrap_or(DEFAULT_TIMEOUT_MINUTES),
            server_args,
            client_args: self.client_args,
            tp,
            gpus,
            prefill_gpus: gpus_in(Phase::Prefill),
            decode_gpus: gpus_in(Phase::Decode).or(self.decode_gpus),
            repeats: self.repeats.unwrap_or(1),
            image,
            recipe: Arc::new(Recipe {
                servers,
                given_server: server.given_server(),
                stall_seconds: server.stall_seconds(),
                client: self.client.process(),
                client_defaults: self.client.defaults,
                tokenizer: self.tokenizer,
                env: self.env,
                shares_servers: server.shared.unwrap_or(!self.roles.is_empty()),
                shares_gpus: server.exclusive == Some(false),
                usual_port: self.server.usual_port(),
                client_target,
                client_timeout_minutes: self.client.timeout_minutes.map(|minutes| minutes.0),
                result_pattern: self.client.result,
                container: self.container,
                slurm,
                gates: self.gates,
                inputs: Values::new(),
            }),
        })
    }
}
