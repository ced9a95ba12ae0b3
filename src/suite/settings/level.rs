//! The keys that every level of a suite has, and what becomes of them:
//!
//! 1. [`levels`] declares them, on the suite, a family, a model, a variant and so on.
//! 2. [`MergedSettings::with`] checks one level, and merges it over those before it.
//! 3. [`super::defaults`] then makes a cell's settings of them.

use super::client::{ClientKeys, RawClient};
use super::gates::{RawGates, merge_gates, merge_latency_target, merge_metrics};
use super::image::RawImage;
use super::issue::IssueKeys;
use super::known_issue::KnownIssueKeys;
use super::limits::Limits;
use super::role_keys::{self, MergedRole, MergedRoles, RawRole};
use super::server::{MergedServer, RawServer};
use super::slurm::SlurmKeys;
use super::workloads::RawWorkload;
use crate::series::{KnownIssue, Thresholds, metric};
use crate::spec::{Container, Env, Gates, ImageSource, IssueRoute, OwnMetric, RunsOn};
use crate::suite::at::{At, Placeholders};
use crate::suite::origins::Level;
use crate::suite::scalars::{Count, EnvKeys, Number, Percent, Positive, Words, replace};
use crate::util::text::flexible::Labels;
use crate::util::text::patterns::Patterns;
use crate::util::{limits, text};
use anyhow::Result;
use indexmap::IndexMap;

/// Declares structs that have these keys beside their own. The doc comments become the editor's help.
/// `#[serde(flatten)]` would do the same, but it loses line numbers and lets unknown keys through.
macro_rules! levels {
    ($($declarations:tt)*) => {
        $crate::suite::settings::level::with_keys! {
            {
                /// Server arguments, appended to inherited ones. Null clears those.
                #[serde(default, deserialize_with = "nullable")]
                #[schemars(with = "Option<Words>")]
                args: Option<Option<Words>>,
                /// Client arguments, appended to inherited ones. Null clears those.
                #[serde(default, deserialize_with = "nullable")]
                #[schemars(with = "Option<Words>")]
                client_args: Option<Option<Words>>,
                /// Environment variables, merged by name. Null clears one, or all.
                #[serde(default, deserialize_with = "nullable")]
                #[schemars(schema_with = "scalar_map")]
                env: Option<Option<EnvKeys>>,
                /// The model's hub id, folder or GGUF file.
                path: Option<String>,
                /// The hub id or folder of the tokenizer that the client loads. Default: the model's.
                tokenizer: Option<String>,
                /// Tensor-parallel size. It fills `{tp}` in the arguments, or else adds the server's flag.
                tp: Option<Positive>,
                /// GPUs in use. By default it is derived from the arguments; 0 means none.
                #[serde(default, deserialize_with = "maybe_whole")]
                gpus: Option<u32>,
                /// Of those, the GPUs that decode, in disaggregated serving.
                decode_gpus: Option<Positive>,
                /// The runner's label, a list of labels, or `group` and `labels`.
                runner: Option<RunsOn>,
                /// Time limit of one job.
                timeout_minutes: Option<Number>,
                /// Names by which `models` selects, added to inherited ones.
                tags: Option<Labels>,
                /// What to measure. Replaces inherited workloads.
                workloads: Option<Vec<RawWorkload>>,
                /// Narrows the workloads and `param_lists`. Merged by key; null clears.
                #[serde(default, deserialize_with = "nullable")]
                #[schemars(with = "Option<Limits>")]
                limits: Option<Option<Limits>>,
                /// Requests per cell: a count, or a multiple of the concurrency. Default 10x.
                prompts: Option<Count>,
                /// Warm-up requests, likewise. Default 2x.
                warmups: Option<Count>,
                /// Random lengths lie between this share of the nominal length and all of it. Default 0.8.
                ratio: Option<Number>,
                /// Samples of each cell, whose medians are reported. Default 1.
                repeats: Option<Positive>,
                /// A ready-made server's name, or settings. Merged by key.
                server: Option<RawServer>,
                /// In place of `server`: several, by role. Merged by role and key; null removes one, or all.
                #[serde(default, deserialize_with = "nullable")]
                #[schemars(with = "Option<IndexMap<String, Option<RawRole>>>")]
                servers: Option<Option<IndexMap<String, Option<RawRole>>>>,
                /// Run the servers on nodes that Slurm allocates. Merged by key; null runs them on the runner.
                #[serde(default, deserialize_with = "nullable")]
                #[schemars(with = "Option<SlurmKeys>")]
                slurm: Option<Option<SlurmKeys>>,
                /// A ready-made client's name, or settings. Merged by key.
                client: Option<RawClient>,
                /// What a result must meet to pass. Merged by key; null clears.
                #[serde(default, deserialize_with = "nullable")]
                #[schemars(with = "Option<RawGates>")]
                gates: Option<Option<RawGates>>,
                /// The smallest change that matters, by metric: `5%`, or `off`.
                thresholds: Option<IndexMap<String, Percent>>,
                /// More numbers of the result to keep, by the name that they get.
                metrics: Option<IndexMap<String, OwnMetric>>,
                /// The highest latency that is acceptable, by metric, and the lowest `tokens_per_user`.
                latency_target: Option<IndexMap<String, Number>>,
                /// The image that the main branch pulls, or settings. Merged by key.
                image: Option<RawImage>,
                /// How the image is run. Its lists are added to inherited ones.
                container: Option<Container>,
                /// Of one GPU for an hour.
                price: Option<Number>,
                /// The files whose change selects a model, in GitHub's patterns. Added to inherited ones.
                paths: Option<Labels>,
                /// A bug that stays quiet until a date. Replaces an inherited one; null clears it.
                #[serde(default, deserialize_with = "nullable")]
                #[schemars(with = "Option<KnownIssueKeys>")]
                known_issue: Option<Option<KnownIssueKeys>>,
                /// The labels and the assignees of a model's issues.
                issue: Option<IssueKeys>,
            }
            $($declarations)*
        }
    };
}

macro_rules! with_keys {
    ({ $($(#[$meta:meta])* $key:ident: $kind:ty,)* } @view) => {
        /// The settings that one level has typed, whichever kind of level it is.
        #[derive(Clone, Copy)]
        pub struct Layer<'a> { $(pub $key: &'a $kind,)* }
    };
    (@level { $($(#[$meta:meta])* $key:ident: $kind:ty,)* } $(#[$struct_meta:meta])* $name:ident { $($own:tt)* }) => {
        $(#[$struct_meta])*
        #[derive(Debug, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name { $($own)* $($(#[$meta])* pub $key: $kind,)* }

        impl $name {
            pub fn layer(&self) -> Layer<'_> {
                Layer { $($key: &self.$key,)* }
            }
        }
    };
    ($shared:tt $($(#[$meta:meta])* struct $name:ident $own:tt)*) => {
        $($crate::suite::settings::level::with_keys!(@level $shared $(#[$meta])* $name $own);)*
    };
}
pub(crate) use levels;
pub(crate) use with_keys;

levels!(@view);

/// The settings of the levels so far: suite, hardware, backend, families, model, variant and overrides.
#[derive(Clone, Default)]
pub struct MergedSettings<'a> {
    pub args: Vec<String>,
    pub client_args: Vec<String>,
    pub env: Env,
    pub path: Option<String>,
    pub tokenizer: Option<String>,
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
    pub server: MergedServer,
    pub roles: MergedRoles<'a>,
    pub slurm: Option<SlurmKeys>,
    pub client: ClientKeys,
    pub gates: Gates,
    pub thresholds: Thresholds,
    /// Where each threshold was set.
    pub threshold_places: Vec<(String, At<'a>)>,
    /// With the last place that spoke of it.
    pub image: Option<(ImageSource, At<'a>)>,
    pub container: Container,
    pub price: Option<f64>,
    pub paths: Vec<String>,
    pub known_issue: Option<KnownIssue>,
    pub issue_route: IssueRoute,
    pub levels: Vec<Level>,
    pub placeholders: Placeholders<'a>,
}

fn append(words: &mut Vec<String>, more: &Option<Option<Words>>) {
    match more {
        Some(Some(more)) => more.append_to(words),
        Some(None) => words.clear(),
        None => {}
    }
}

impl Layer<'_> {
    /// The keys whose inherited value this level drops.
    fn cleared_keys(self) -> Vec<&'static str> {
        let clears_words = |words: &Option<Option<Words>>| match words {
            Some(Some(words)) => words.0.contains(&None),
            Some(None) => true,
            None => false,
        };
        let keys = [
            ("args", clears_words(self.args)),
            ("client_args", clears_words(self.client_args)),
            ("env", matches!(self.env, Some(None))),
            ("gates", matches!(self.gates, Some(None))),
        ];
        keys.into_iter().filter(|(_, is_cleared)| *is_cleared).map(|(key, _)| key).collect()
    }
}

impl<'a> MergedSettings<'a> {
    /// The layer is taken apart whole, so that a new key does not compile until it is merged.
    pub fn with(mut self, layer: Layer<'a>, at: &At<'a>) -> Result<Self> {
        let Layer {
            args,
            client_args,
            env,
            path,
            tokenizer,
            tp,
            gpus,
            decode_gpus,
            runner,
            timeout_minutes,
            tags,
            workloads,
            limits,
            prompts,
            warmups,
            ratio,
            repeats,
            server,
            servers,
            slurm,
            client,
            gates,
            thresholds,
            metrics,
            latency_target,
            image,
            container,
            price,
            paths,
            known_issue,
            issue,
        } = layer;
        self.levels.push(Level::new(at, layer.cleared_keys()));

        replace(&mut self.path, path.clone());
        replace(&mut self.tokenizer, tokenizer.clone());
        replace(&mut self.tp, tp.map(|tp| tp.0));
        replace(&mut self.gpus, *gpus);
        replace(&mut self.decode_gpus, decode_gpus.map(|gpus| gpus.0));
        replace(&mut self.prompts, *prompts);
        replace(&mut self.warmups, *warmups);
        replace(&mut self.repeats, at.key("repeats").at_most(*repeats, limits::REPEATS)?);
        replace(&mut self.runner, at.runner(runner)?);
        replace(&mut self.ratio, at.key("ratio").share(*ratio)?);
        replace(&mut self.timeout_minutes, at.key("timeout_minutes").minutes(*timeout_minutes)?);
        replace(&mut self.price, at.key("price").price(*price)?);
        replace(&mut self.workloads, workloads.as_deref().map(|workloads| (workloads, at.clone())));

        append(&mut self.args, args);
        append(&mut self.client_args, client_args);
        self.tags.extend(tags.iter().flat_map(|tags| tags.0.clone()));
        self.paths.extend(paths.iter().flat_map(|paths| paths.0.clone()));

        if let Some(keys) = known_issue {
            self.known_issue = keys.as_ref().map(|keys| keys.resolve(&at.key("known_issue"))).transpose()?;
        }
        if let Some(keys) = issue {
            keys.merge_into(&mut self.issue_route, &at.key("issue"))?;
        }
        self.merge_env(env, at)?;
        match limits {
            Some(Some(keys)) => self.limits.merge(keys, &at.key("limits"))?,
            Some(None) => self.limits = Limits::default(),
            None => {}
        }
        merge_gates(&mut self.gates, gates, &at.key("gates"))?;
        merge_metrics(&mut self.gates, metrics, &at.key("metrics"))?;
        merge_latency_target(&mut self.gates, latency_target, &at.key("latency_target"))?;
        for (name, threshold) in thresholds.iter().flatten() {
            self.thresholds.insert(name.into(), threshold.0);
            self.threshold_places.push((name.clone(), at.key("thresholds").key(name)));
        }

        if let Some(RawImage(keys)) = image {
            let mut source = self.image.take().map(|(source, _)| source).unwrap_or_default();
            source.merge(keys, self.placeholders, &at.key("image"))?;
            self.image = Some((source, at.key("image")));
        }
        // The suite's own container may come from an included file, and is there from the start.
        if let Some(container) = container.as_ref().filter(|_| !at.path.is_empty()) {
            container.secrets.iter().try_for_each(|name| at.key("container.secrets").variable(name))?;
            self.container.add(container);
        }
        self.merge_servers(server, servers, at)?;
        match slurm {
            Some(Some(keys)) => self.slurm.get_or_insert_default().merge(keys, &at.key("slurm"))?,
            Some(None) => self.slurm = None,
            None => {}
        }
        if let Some(RawClient(keys)) = client {
            self.client.merge(keys, self.placeholders, &at.key("client"))?;
        }
        Ok(self)
    }

    fn merge_env(&mut self, env: &Option<Option<EnvKeys>>, at: &At) -> Result<()> {
        let Some(env) = env else { return Ok(()) };
        let Some(env) = env else {
            self.env.clear();
            return Ok(());
        };
        at.env(env)?;
        for (name, value) in env {
            match value {
                Some(value) => self.env.insert(name.clone(), value.clone()),
                None => self.env.shift_remove(name),
            };
        }
        Ok(())
    }

    /// `servers` and the command of a `server` take each other's place.
    fn merge_servers(
        &mut self,
        server: &Option<RawServer>,
        servers: &Option<Option<IndexMap<String, Option<RawRole>>>>,
        at: &At<'a>,
    ) -> Result<()> {
        if let Some(RawServer(keys)) = server {
            self.server.merge(keys, self.placeholders.axes, &at.key("server"))?;
        }
        let names_server = server.as_ref().is_some_and(|keys| keys.0.names_a_command());
        match servers {
            Some(Some(_)) if names_server => {
                return Err(at.key("servers").error("`server` has a command too; keep one"));
            }
            Some(Some(typed)) => {
                self.server.remove_command();
                role_keys::merge(&mut self.roles, typed, self.placeholders, &at.key("servers"))?;
            }
            Some(None) => self.roles.clear(),
            None if names_server => self.roles.clear(),
            None => {}
        }
        Ok(())
    }

    /// Checks a level by itself, since no model may use it, and since many may.
    pub fn check(&self, layer: Layer<'a>, at: &At<'a>) -> Result<()> {
        if let Some(paths) = layer.paths {
            Patterns::new(&paths.0).map_err(|error| at.key("paths").error(error))?;
        }
        let blank = Self { placeholders: self.placeholders, ..Default::default() };
        blank.with(layer, at).map(drop)
    }

    /// The texts in which an axis fills its placeholder.
    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let of_model = self.args.iter_mut().chain(&mut self.client_args).chain(self.env.values_mut());
        let of_roles = self.roles.values_mut().flat_map(MergedRole::texts_mut);
        let of_processes = of_roles.chain(self.server.texts_mut()).chain(self.client.texts_mut());
        of_model
            .chain(of_processes)
            .chain(&mut self.path)
            .chain(&mut self.tokenizer)
            .chain(self.runner.iter_mut().flat_map(RunsOn::names_mut))
    }

    /// A misspelt metric would leave its threshold silently unused. External benchmarks name their own metrics.
    pub fn check_threshold_names(&self) -> Result<()> {
        for (name, at) in &self.threshold_places {
            if !metric::is_standard(name) && !self.gates.metrics.contains_key(name) {
                let advice = text::suggest(name, metric::KNOWN.iter().map(|known| known.name));
                return Err(at.error(format!("unknown metric `{name}`; {advice}")));
            }
        }
        Ok(())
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
        replace(&mut own.timeout_minutes, at.key("timeout_minutes").minutes(*timeout_minutes)?);
        merge_gates(&mut own.gates, gates, &at.key("gates"))?;
        if let Some(RawClient(keys)) = client {
            if keys.command.is_some() && self.client.command.is_some() {
                own.client.forget_program();
            }
            own.client.merge(keys, self.placeholders, &at.key("client"))?;
            if self.client.command.is_some() && own.client.command != self.client.command {
                own.client_args.clear();
            }
        }
        Ok(Some(own))
    }
}
