//! Merges the levels of a suite: suite, families, model, variant. Each level is checked where it was written.

use super::command::CELL_PLACEHOLDERS;
use super::raw::{ClientKeys, Layer, Limits, RawGates, RawWorkload, ServerKeys};
use super::scalars::{Count, Env, Labels, Number, Words};
use super::yaml::{Source, join};
use super::{Gates, Template, presets, workloads};
use crate::series::{Thresholds, metric};
use crate::text;
use anyhow::Result;

/// Where something was written.
#[derive(Clone)]
pub struct At<'a> {
    pub source: &'a Source,
    pub path: String,
}

impl At<'_> {
    pub fn key(&self, key: &str) -> Self {
        Self { source: self.source, path: join(&self.path, key) }
    }

    pub fn item(&self, key: &str, index: usize) -> Self {
        self.key(&format!("{key}[{index}]"))
    }

    pub fn error(&self, message: impl std::fmt::Display) -> anyhow::Error {
        self.source.error(&self.path, message)
    }

    pub fn place(&self) -> String {
        self.source.place(&self.path)
    }

    /// Checks a name that becomes part of file names, artifact names and tags.
    pub fn id(&self, id: &str) -> Result<()> {
        let is_valid = id.starts_with(|c: char| c.is_ascii_alphanumeric())
            && id.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
            && id.len() <= crate::limits::ID_CHARS;
        let expected = "letters, digits, `.`, `_` and `-`, starting with a letter or digit";
        if is_valid {
            Ok(())
        } else {
            Err(self.error(format!("found `{id}`; expected up to {} {expected}", crate::limits::ID_CHARS)))
        }
    }

    pub fn variable(&self, name: &str) -> Result<()> {
        let is_valid = name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if is_valid {
            Ok(())
        } else {
            Err(self.error(format!("found `{name}`; expected a variable's name, such as HF_HOME")))
        }
    }

    pub fn minutes(&self, minutes: Option<Number>) -> Result<Option<f64>> {
        match minutes {
            Some(Number(minutes)) if minutes <= 0.0 || minutes > 7200.0 => {
                Err(self.error(format!("found {minutes}; expected minutes above 0 and up to 7200, GitHub's five days")))
            }
            _ => Ok(minutes.map(|minutes| minutes.0)),
        }
    }

    pub fn share(&self, share: Option<Number>) -> Result<Option<f64>> {
        match share {
            Some(Number(share)) if !(0.0..=1.0).contains(&share) => {
                Err(self.error(format!("found {share}; expected a number from 0 to 1")))
            }
            _ => Ok(share.map(|share| share.0)),
        }
    }

    pub fn runner(&self, runner: &Option<Labels>) -> Result<Option<Labels>> {
        match runner {
            Some(Labels(labels)) if labels.is_empty() || labels.iter().any(|label| label.trim().is_empty()) => {
                Err(self.key("runner").error("is empty; expected a runner's label"))
            }
            _ => Ok(runner.clone()),
        }
    }

    pub fn repository(&self, name: &Option<String>) -> Result<()> {
        let is_valid = |name: &str| {
            name.split('/').count() == 2 && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-/".contains(c))
        };
        match name {
            Some(name) if !is_valid(name) => {
                Err(self.key("repository").error(format!("found `{name}`; expected owner/name")))
            }
            _ => Ok(()),
        }
    }

    fn command(&self, command: &Option<Template>) -> Result<()> {
        command
            .iter()
            .try_for_each(|command| command.check(CELL_PLACEHOLDERS))
            .map_err(|e| self.key("command").error(e))
    }
}

#[derive(Clone, Default)]
pub struct Merged<'a> {
    pub args: Vec<String>,
    pub client_args: Vec<String>,
    pub env: Env,
    pub path: Option<String>,
    pub tp: Option<u32>,
    pub gpus: Option<u32>,
    pub decode_gpus: Option<u32>,
    pub runner: Option<Labels>,
    pub timeout_minutes: Option<f64>,
    pub tags: Vec<String>,
    pub workloads: Option<(&'a [RawWorkload], At<'a>)>,
    pub limits: Limits,
    pub prompts: Option<Count>,
    pub warmups: Option<Count>,
    pub ratio: Option<f64>,
    pub server: ServerKeys,
    pub client: ClientKeys,
    pub gates: Gates,
    pub thresholds: Thresholds,
    /// Where each threshold was set.
    pub threshold_places: Vec<(String, At<'a>)>,
}

/// Overwrites each listed field of `$into` that `$from` sets.
macro_rules! overlay {
    ($into:expr, $from:expr, $($field:ident),+) => {{
        $(if $from.$field.is_some() { $into.$field.clone_from(&$from.$field); })+
    }};
}

fn append(words: &mut Vec<String>, more: &Option<Option<Words>>) {
    match more {
        Some(Some(more)) => more.append_to(words),
        Some(None) => words.clear(),
        None => {}
    }
}

impl<'a> Merged<'a> {
    pub fn with(mut self, layer: Layer<'a>, at: &At<'a>) -> Result<Self> {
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
        match layer.gates {
            Some(Some(gates)) => self.merge_gates(gates, &at.key("gates"))?,
            Some(None) => self.gates = Gates::default(),
            None => {}
        }
        for (name, threshold) in layer.thresholds.iter().flatten() {
            self.thresholds.insert(name.into(), threshold.0);
            self.threshold_places.push((name.clone(), at.key("thresholds").key(name)));
        }
        layer.server.iter().try_for_each(|server| self.merge_server(&server.0, &at.key("server")))?;
        layer.client.iter().try_for_each(|client| self.merge_client(&client.0, &at.key("client")))?;
        Ok(self)
    }

    /// A misspelt metric would leave its threshold silently unused. External benchmarks name their own metrics.
    pub fn check_threshold_names(&self) -> Result<()> {
        match self.threshold_places.iter().find(|(name, _)| !metric::is_standard(name)) {
            Some((name, at)) => Err(at.error(format!(
                "unknown metric `{name}`; {}",
                text::suggest(name, metric::KNOWN.iter().map(|m| m.name))
            ))),
            None => Ok(()),
        }
    }

    fn merge_gates(&mut self, gates: &RawGates, at: &At) -> Result<()> {
        self.gates.accuracy = at.key("accuracy").share(gates.accuracy)?.or(self.gates.accuracy);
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
        at.command(&keys.command)?;
        at.key("ready_minutes").minutes(keys.ready_minutes)?;
        if let Some(health) =
            keys.health.as_ref().filter(|h| !h.starts_with('/') || !h.chars().all(|c| c.is_ascii_graphic()))
        {
            return Err(at.key("health").error(format!("found `{health}`; expected a path such as /health")));
        }
        if let Some(name) = &keys.preset {
            let preset = presets::server(name).map_err(|error| at.error(error))?;
            self.server.tp_flag.clone_from(&preset.tp_flag);
            self.server.command.clone_from(&preset.command);
            self.server.port = self.server.port.or(preset.port);
        }
        overlay!(self.server, keys, command, port, health, ready_minutes, shared, tp_flag);
        Ok(())
    }

    fn merge_client(&mut self, keys: &ClientKeys, at: &At) -> Result<()> {
        at.command(&keys.command)?;
        at.key("timeout_minutes").minutes(keys.timeout_minutes)?;
        if let Some(name) = &keys.preset {
            let preset = presets::client(name).map_err(|error| at.error(error))?;
            self.client.command.clone_from(&preset.command);
            self.client.result.clone_from(&preset.result);
        }
        overlay!(self.client, keys, command, result, timeout_minutes);
        Ok(())
    }
}
