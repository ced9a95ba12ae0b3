//! Merges the levels of a suite: suite, hardware, backend, families, model, variant, overrides.
//! Each level is checked where it was written.

use super::at::At;
use super::origins::Level;
use super::raw::{ClientKeys, Layer, Limits, RawGates, RawWorkload, ServerKeys};
use super::scalars::{Count, Number, Positive, Words};
use super::slurm::SlurmKeys;
use super::{presets, workloads};
use crate::spec::{Container, Env, Gates, ImageSource, ROLE_PLACEHOLDERS, RunsOn};
use crate::util::text::patterns::Patterns;

use super::role_keys::{self, MergedRoles};
use crate::series::{Thresholds, metric};
use crate::util::{limits, text};
use anyhow::Result;

#[derive(Clone, Default)]
pub struct Merged<'a> {
    pub args: Vec<String>,
    pub client_args: Vec<String>,
    pub env: Env,
    pub path: Option<String>,
    pub tp: Option<u32>,
    pub gpus: Option<u32>,
    pub decode_gpus: Option<u32>,
    pub runner: Option<RunsOn>,
    pub timeout_minutes: Option<f64>,
    pub tags: Vec<String>,
    pub workloads: Option<(&'a [RawWorkload], At<'a>)>,
    pub limits: Limits,
    pub prompts: Option<Count>,
    pub warmups: Option<Count>,
    pub ratio: Option<f64>,
    pub repeats: Option<u32>,
    pub server: ServerKeys,
    /// The port that the ready-made server is known by.
    pub usual_port: Option<u16>,
    pub roles: MergedRoles<'a>,
    pub slurm: Option<SlurmKeys>,
    pub client: ClientKeys,
    pub gates: Gates,
    pub thresholds: Thresholds,
    /// Where each threshold was set.
    pub threshold_places: Vec<(String, At<'a>)>,
    /// With the last place that spoke of it.
    pub image: Option<(ImageSource, At<'a>)>,
    /// What the levels beneath the suite add to its container.
    pub container: Option<Container>,
    pub price: Option<f64>,
    pub paths: Vec<String>,
    pub levels: Vec<Level>,
    /// The names of all of the suite's axes, and of its own inputs.
    pub axis_names: &'a [String],
    pub input_names: &'a [String],
}

/// Overwrites each listed field of `$into` that `$from` sets.
macro_rules! overlay {
    ($into:expr, $from:expr, $($field:ident),+) => {{
        $(if $from.$field.is_some() { $into.$field.clone_from(&$from.$field); })+
    }};
}
pub(super) use overlay;

fn append(words: &mut Vec<String>, more: &Option<Option<Words>>) {
    match more {
        Some(Some(more)) => more.append_to(words),
        Some(None) => words.clear(),
        None => {}
    }
}

impl<'a> Merged<'a> {
    pub fn with(mut self, layer: Layer<'a>, at: &At<'a>) -> Result<Self> {
        self.levels.push(Level::new(layer, at));
        append(&mut self.args, layer.args);
        append(&mut self.client_args, layer.client_args);
        if let Some(None) = layer.env {
            self.env.clear();
        }
        for (name, value) in layer.env.iter().flatten().flatten() {
            at.key("env").key(name).variable(name)?;
            match value {
                Some(value) => self.env.insert(name.clone(), value.clone()),
                None => self.env.shift_remove(name),
            };
        }
        overlay!(self, layer, path, gpus, prompts, warmups);
        self.tp = layer.tp.map(|tp| tp.0).or(self.tp);
        self.decode_gpus = layer.decode_gpus.map(|gpus| gpus.0).or(self.decode_gpus);
        if let Some(Positive(repeats)) = *layer.repeats {
            if repeats > limits::REPEATS {
                return Err(at.key("repeats").error(format!("found {repeats}; expected at most {}", limits::REPEATS)));
            }
            self.repeats = Some(repeats);
        }
        self.runner = at.runner(layer.runner)?.or(self.runner);
        self.ratio = at.key("ratio").share(*layer.ratio)?.or(self.ratio);
        self.timeout_minutes = at.key("timeout_minutes").minutes(*layer.timeout_minutes)?.or(self.timeout_minutes);
        self.tags.extend(layer.tags.iter().flat_map(|tags| tags.0.clone()));
        if let Some(workloads) = layer.workloads {
            self.workloads = Some((workloads, at.clone()));
        }
        match layer.limits {
            Some(Some(limits)) => {
                workloads::check_limits(limits, &at.key("limits"))?;
                overlay!(
                    self.limits,
                    limits,
                    min_concurrency,
                    max_concurrency,
                    concurrency,
                    concurrency_by_workload,
                    only,
                    skip
                );
            }
            Some(None) => self.limits = Limits::default(),
            None => {}
        }
        self.merge_gates(layer.gates, &at.key("gates"))?;
        for (name, threshold) in layer.thresholds.iter().flatten() {
            self.thresholds.insert(name.into(), threshold.0);
            self.threshold_places.push((name.clone(), at.key("thresholds").key(name)));
        }
        self.merge_metrics(layer, at)?;
        self.merge_placement(layer, at)?;
        layer.server.iter().try_for_each(|server| self.merge_server(&server.0, &at.key("server")))?;
        self.merge_roles(layer, at)?;
        layer.client.iter().try_for_each(|client| self.merge_client(&client.0, &at.key("client")))?;
        Ok(self)
    }

    fn merge_metrics(&mut self, layer: Layer<'a>, at: &At<'a>) -> Result<()> {
        for (name, own) in layer.metrics.iter().flatten() {
            let at = at.key("metrics").key(name);
            at.id(name)?;
            if metric::is_standard(name) || name == metric::VALUE {
                return Err(at.error(format!("`{name}` is a metric of benchgrid's own; choose another name")));
            }
            self.gates.metrics.insert(name.clone(), own.clone());
        }
        if self.gates.metrics.len() > limits::METRICS {
            return Err(at.key("metrics").error(format!("passes the limit of {} metrics", limits::METRICS)));
        }
        for (name, Number(bound)) in layer.latency_target.iter().flatten() {
            let at = at.key("latency_target").key(name);
            if !metric::is_standard(name) || !name.ends_with("_ms") {
                let known = metric::KNOWN.iter().map(|known| known.name).filter(|name| name.ends_with("_ms"));
                return Err(at.error(format!("unknown latency `{name}`; {}", text::suggest(name, known))));
            }
            if *bound <= 0.0 {
                return Err(at.error(format!("found {bound}; expected milliseconds, above 0")));
            }
            self.gates.latency_target.insert(name.clone(), *bound);
        }
        Ok(())
    }

    /// `servers` and the command of a `server` take each other's place.
    fn merge_roles(&mut self, layer: Layer<'a>, at: &At<'a>) -> Result<()> {
        let names_server =
            layer.server.as_ref().is_some_and(|keys| keys.0.command.is_some() || keys.0.preset.is_some());
        match layer.servers {
            Some(Some(_)) if names_server => {
                return Err(at.key("servers").error("`server` has a command too; keep one"));
            }
            Some(Some(typed)) => {
                self.server.command = None;
                role_keys::merge(&mut self.roles, typed, self.axis_names, &at.key("servers"))?;
            }
            Some(None) => self.roles.clear(),
            None if names_server => self.roles.clear(),
            None => {}
        }
        match layer.slurm {
            Some(Some(keys)) => self.slurm.get_or_insert_default().merge(keys, &at.key("slurm"))?,
            Some(None) => self.slurm = None,
            None => {}
        }
        Ok(())
    }

    fn merge_placement(&mut self, layer: Layer<'a>, at: &At<'a>) -> Result<()> {
        if let Some(keys) = layer.image {
            let mut image = self.image.take().map(|(image, _)| image).unwrap_or_default();
            image.merge(&keys.0, &[self.axis_names, self.input_names].concat(), &at.key("image"))?;
            self.image = Some((image, at.key("image")));
        }
        if let Some(container) = layer.container.as_ref().filter(|_| !at.path.is_empty()) {
            container.secrets.iter().try_for_each(|name| at.key("container.secrets").variable(name))?;
            self.container.get_or_insert_default().add(container);
        }
        if let Some(Number(price)) = *layer.price {
            if !(0.0..=1e9).contains(&price) {
                return Err(at.key("price").error(format!("found {price}; expected the price of one GPU for an hour")));
            }
            self.price = Some(price);
        }
        self.paths.extend(layer.paths.iter().flat_map(|paths| paths.0.clone()));
        Ok(())
    }

    /// Checks a level by itself, since no model may use it, and since many may.
    pub fn check(&self, layer: Layer<'a>, at: &At<'a>) -> Result<()> {
        if let Some(paths) = layer.paths {
            Patterns::new(&paths.0).map_err(|error| at.key("paths").error(error))?;
        }
        Self { axis_names: self.axis_names, input_names: self.input_names, ..Default::default() }
            .with(layer, at)
            .map(drop)
    }

    /// The texts in which an axis fills its placeholder.
    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let commands = [&mut self.server.command, &mut self.client.command].into_iter().flatten();
        let runner = self.runner.iter_mut().flat_map(RunsOn::names_mut);
        let arguments = self.args.iter_mut().chain(&mut self.client_args).chain(self.env.values_mut());
        let arguments = arguments.chain(self.roles.values_mut().flat_map(|(keys, _)| keys.texts_mut()));
        arguments.chain(commands.flat_map(|command| command.words_mut())).chain(&mut self.path).chain(runner)
    }

    /// A misspelt metric would leave its threshold silently unused. External benchmarks name their own metrics.
    pub fn check_threshold_names(&self) -> Result<()> {
        match self
            .threshold_places
            .iter()
            .find(|(name, _)| !metric::is_standard(name) && !self.gates.metrics.contains_key(name))
        {
            Some((name, at)) => Err(at.error(format!(
                "unknown metric `{name}`; {}",
                text::suggest(name, metric::KNOWN.iter().map(|m| m.name))
            ))),
            None => Ok(()),
        }
    }

    /// These settings with a workload's own on top, if it has any.
    pub fn with_workload(&self, workload: &RawWorkload, at: &At) -> Result<Option<Self>> {
        let RawWorkload { client, args, timeout_minutes, gates, .. } = workload;
        if client.is_none() && args.is_none() && timeout_minutes.is_none() && gates.is_none() {
            return Ok(None);
        }
        let mut own = self.clone();
        if let Some(args) = args {
            args.append_to(&mut own.args);
        }
        own.timeout_minutes = at.key("timeout_minutes").minutes(*timeout_minutes)?.or(own.timeout_minutes);
        own.merge_gates(gates, &at.key("gates"))?;
        if let Some(client) = client {
            if client.0.command.is_some() {
                own.client.result = None;
            }
            own.merge_client(&client.0, &at.key("client"))?;
            if self.client.command.is_some() && own.client.command != self.client.command {
                own.client_args.clear();
            }
        }
        Ok(Some(own))
    }

    fn merge_gates(&mut self, gates: &Option<Option<RawGates>>, at: &At) -> Result<()> {
        if let Some(None) = gates {
            let Gates { metrics, latency_target, .. } = std::mem::take(&mut self.gates);
            self.gates = Gates { metrics, latency_target, ..Default::default() };
        }
        let Some(Some(gates)) = gates else { return Ok(()) };
        self.gates.accuracy = at.key("accuracy").share(gates.accuracy)?.or(self.gates.accuracy);
        self.gates.failed_requests = gates.failed_requests.map(|share| share.0).or(self.gates.failed_requests);
        self.gates.token_lengths = gates.token_lengths.map(|percent| percent.0).or(self.gates.token_lengths);
        self.gates.min.extend(gates.min.iter().map(|(name, bound)| (name.clone(), bound.0)));
        self.gates.max.extend(gates.max.iter().map(|(name, bound)| (name.clone(), bound.0)));
        self.gates.fields.extend(gates.fields.clone());
        self.gates.show.extend(gates.show.clone());
        if let Some(files) = &gates.files {
            self.gates.files.clone_from(files);
        }
        Ok(())
    }

    fn merge_server(&mut self, keys: &ServerKeys, at: &At) -> Result<()> {
        at.command(&keys.command, &[self.axis_names, &ROLE_PLACEHOLDERS.map(String::from)].concat())?;
        at.key("ready_minutes").minutes(keys.ready_minutes)?;
        at.key("health").health(&keys.health)?;
        if let Some(name) = &keys.preset {
            let preset = presets::server(name).map_err(|error| at.error(error))?;
            self.server.tp_flag.clone_from(&preset.tp_flag);
            self.server.command.clone_from(&preset.command);
            self.server.profile_args.clone_from(&preset.profile_args);
            self.server.spanning_args.clone_from(&preset.spanning_args);
            self.server.follower_args.clone_from(&preset.follower_args);
            self.server.exclusive = self.server.exclusive.or(preset.exclusive);
            self.usual_port = preset.port.map(u16::from);
        }
        overlay!(self.server, keys, command, port, health, ready_minutes, shared, exclusive, profile_args, tp_flag);
        overlay!(self.server, keys, spanning_args, follower_args);
        Ok(())
    }

    fn merge_client(&mut self, keys: &ClientKeys, at: &At) -> Result<()> {
        at.command(&keys.command, self.axis_names)?;
        at.key("timeout_minutes").minutes(keys.timeout_minutes)?;
        if let Some(name) = &keys.preset {
            let preset = presets::client(name).map_err(|error| at.error(error))?;
            self.client.command.clone_from(&preset.command);
            self.client.result.clone_from(&preset.result);
        }
        overlay!(self.client, keys, command, result, target, timeout_minutes);
        Ok(())
    }
}
