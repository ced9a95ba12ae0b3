//! The one answer to "is this the same measurement?".
//!
//! [`Setup::of`] takes a cell apart whole, so a new field does not compile until it is listed here or passed over.
//! `--changed-since`, `--resume`, sharing a server and comparing two arms all compare the result. Its published form is
//! what a finding names changes from.

use super::{CellSpec, Container, Env, LoadSearch, Process, Recipe, Settings, WorkloadSpec};
use crate::series::{Parts, PublicSetup, public};
use crate::util::{files, secrets, text};
use serde::Serialize;
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

/// Everything about a cell that its result depends on, with the exact values.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Setup {
    /// What the servers are started with. Cells that agree in this can share them.
    pub servers: Entries,
    /// What is sent to them, and how the result is read.
    load: Entries,
}

/// Some of a setup. A setting that has no value has no entry.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entries(BTreeMap<Key, Vec<String>>);

/// Names one entry. It also decides in which form the value is published.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
enum Key {
    Image,
    Path,
    Dataset,
    Prompts,
    Warmups,
    Runner,
    ServerArgs,
    ClientArgs,
    /// The own arguments of the process with this name.
    ArgsOf(String),
    Variable {
        name: String,
        process: Option<String>,
    },
    Input(String),
    /// The own image of the process with this name.
    ImageOf(String),
    /// Any other setting, by its key in a suite.
    Setting(String),
    /// A value that is compared but not published, because the series or the image already shows it.
    Unpublished(&'static str),
}

impl Entries {
    fn words(&mut self, key: Key, words: &[String]) {
        if !words.is_empty() {
            self.0.insert(key, words.to_vec());
        }
    }

    fn value(&mut self, key: Key, value: &impl Serialize) {
        let text = match serde_json::to_value(value).unwrap_or_default() {
            Value::Null => return,
            Value::Array(items) if items.is_empty() => return,
            Value::String(text) => text,
            mut other => {
                other.sort_all_objects();
                other.to_string()
            }
        };
        self.0.insert(key, vec![text]);
    }

    fn setting(&mut self, name: impl Into<String>, value: &impl Serialize) {
        self.value(Key::Setting(name.into()), value);
    }

    fn variables(&mut self, env: &Env, process: Option<&String>) {
        for (name, value) in env {
            self.0.insert(Key::Variable { name: name.clone(), process: process.cloned() }, vec![value.clone()]);
        }
    }

    fn process(&mut self, process: &Process) {
        // `args_at` covers the three lists of arguments. A profile is never measured, and patience changes no result.
        let Process {
            name,
            command,
            args: _,
            spanning_args: _,
            follower_args: _,
            profile_args: _,
            versions: _,
            ready_minutes: _,
            fatal_log: _,
            env,
            image,
            serves_model: _,
            count,
            gpus,
            tp,
            nodes,
            phase,
            port,
            health,
            needs,
        } = process;
        self.setting(format!("{name}.command"), command);
        self.words(Key::ArgsOf(name.clone()), &process.args_at(nodes.saturating_sub(1)));
        self.variables(env, Some(name));
        self.value(Key::ImageOf(name.clone()), image);
        if name != Process::CLIENT {
            self.setting(format!("{name}.port"), port);
            self.setting(format!("{name}.health"), health);
            self.setting(format!("{name}.needs"), needs);
        }
        // The size of the one server is the cell's.
        if name != Process::CLIENT && name != Process::SERVER {
            self.setting(format!("{name}.count"), count);
            self.setting(format!("{name}.gpus"), gpus);
            self.setting(format!("{name}.tp"), tp);
            self.setting(format!("{name}.nodes"), nodes);
            self.setting(format!("{name}.phase"), phase);
        }
    }

    fn container(&mut self, container: &Container) {
        let Container { engine, devices, devices_file, mounts, checkout, options, secrets, model_dirs } = container;
        self.setting("container.engine", engine);
        self.setting("container.devices", devices);
        self.setting("container.devices_file", devices_file);
        self.setting("container.mounts", mounts);
        if let Some(folder) = checkout {
            self.setting("container.checkout", folder);
        }
        self.setting("container.options", options);
        self.setting("container.secrets", secrets);
        self.setting("container.model_dirs", model_dirs);
    }
}

impl Setup {
    pub fn of(cell: &CellSpec) -> Self {
        // Names and the reason for a rerun change no result. An axis counts through the settings that it fills.
        let CellSpec {
            series,
            workload,
            settings,
            image,
            id: _,
            name: _,
            axes: _,
            image_key: _,
            first_sample: _,
            last_good_image: _,
        } = cell;
        let mut setup = Self::default();
        setup.servers.value(Key::Image, image);
        setup.load.value(Key::Unpublished("series"), &(&series.backend, &series.workload, series.load));
        setup.add_workload(workload, series.workload.name().is_some());
        setup.add_settings(settings);
        setup.load.words(Key::ClientArgs, &[&cell.default_client_args()[..], &settings.client_args].concat());
        setup
    }

    fn add_workload(&mut self, workload: &WorkloadSpec, is_named: bool) {
        let WorkloadSpec { random, prompts, warmups, dataset, dataset_name, dataset_env, evaluation, search } =
            workload;
        let load = &mut self.load;
        // An unnamed workload's lengths are in its series.
        load.setting("lengths", &random.filter(|_| is_named).map(|random| (random.isl, random.osl, random.ratio)));
        load.value(Key::Prompts, prompts);
        load.value(Key::Warmups, warmups);
        load.value(Key::Dataset, dataset);
        load.setting("dataset_name", dataset_name);
        load.setting("dataset_env", dataset_env);
        load.setting("evaluation", evaluation);
        // Where a search begins does not change what it finds.
        if let Some(LoadSearch { least, most, prompts_per_user, warmups_per_user, last_answer: _ }) = search {
            load.setting("the search's lowest load", least);
            load.setting("the search's highest load", most);
            load.setting("prompts for each user", prompts_per_user);
            load.setting("warmups for each user", warmups_per_user);
        }
    }

    fn add_settings(&mut self, settings: &Settings) {
        // More time or more samples measure the same thing. The client's arguments count together with its preset's.
        let Settings {
            path,
            runner,
            server_args,
            client_args: _,
            tp,
            gpus,
            prefill_gpus,
            decode_gpus,
            recipe,
            image,
            timeout_minutes: _,
            repeats: _,
        } = settings;
        let servers = &mut self.servers;
        servers.value(Key::Path, path);
        servers.value(Key::Runner, &runner.names().join(", "));
        servers.words(Key::ServerArgs, server_args);
        servers.setting("tp", tp);
        servers.setting("gpus", gpus);
        servers.setting("prefill_gpus", prefill_gpus);
        servers.setting("decode_gpus", decode_gpus);
        let source = image.as_ref().map(|source| (&source.latest, source.build.last_step(), &source.build.base));
        servers.value(Key::Unpublished("image"), &source);
        self.add_recipe(recipe);
    }

    fn add_recipe(&mut self, recipe: &Recipe) {
        let Recipe {
            servers,
            given_server,
            client,
            client_defaults: _,
            tokenizer,
            env,
            shares_servers,
            shares_gpus,
            usual_port,
            client_target,
            result_pattern,
            container,
            slurm,
            gates,
            inputs,
            client_timeout_minutes: _,
            stall_seconds: _,
        } = recipe;
        for server in servers {
            self.servers.process(server);
        }
        self.servers.setting("server.url", &given_server.as_ref().map(|server| &server.url));
        self.servers.variables(env, None);
        self.servers.container(container);
        self.servers.setting("slurm", slurm);
        self.servers.setting("server.exclusive", &!shares_gpus);
        for (name, value) in inputs {
            self.servers.value(Key::Input(name.clone()), value);
        }

        if let Some(client) = client {
            self.load.process(client);
        }
        self.load.setting("tokenizer", tokenizer);
        self.load.setting("server.shared", shares_servers);
        self.load.setting("server.port", &servers.is_empty().then_some(usual_port));
        self.load.setting("client.target", client_target);
        self.load.setting("client.result", result_pattern);
        self.load.setting("gates", &Some(gates).filter(|gates| **gates != Default::default()));
    }

    fn entries(&self) -> impl Iterator<Item = (&Key, &Vec<String>)> {
        self.servers.0.iter().chain(&self.load.0)
    }

    /// Every value, for those who look for a placeholder in it.
    pub fn texts(&self) -> impl Iterator<Item = &String> {
        self.entries().flat_map(|(_, words)| words)
    }

    /// A short password could be guessed from its fingerprint, so nothing that is stored is made from one.
    fn without_secrets(&self) -> impl Iterator<Item = (&Key, Vec<String>)> {
        self.entries().map(|(key, words)| match key {
            Key::Variable { name, .. } => (key, vec![secrets::hide_literal_value(name, &words.concat())]),
            _ => (key, secrets::hide_literals_in_words(words)),
        })
    }

    /// Equal for equal setups. A record keeps it.
    pub fn digest(&self) -> String {
        files::digest(&serde_json::to_vec(&self.without_secrets().collect::<Vec<_>>()).unwrap_or_default())
    }

    /// The form that may go onto a site.
    pub fn published(&self) -> PublicSetup {
        let mut setup = PublicSetup { server_args: Some(files::digest(b"")), ..Default::default() };
        let mut parts = Parts::default();
        for (key, words) in self.without_secrets() {
            let value = words.concat();
            match key {
                Key::Image => setup.image = Some(value),
                Key::Prompts => setup.prompts = value.parse().ok(),
                Key::Warmups => setup.warmups = value.parse().ok(),
                Key::Path => parts.path = location_of(&value),
                Key::Dataset => parts.dataset = Some(location_of(&value)),
                Key::Runner => _ = parts.settings.insert("runner".into(), public::label(&value)),
                Key::ServerArgs => {
                    setup.server_args = Some(files::digest(text::join_words(&words).as_bytes()));
                    parts.args.extend(Parts::by_flag(&words));
                }
                Key::ClientArgs => parts.client_args = Parts::by_flag(&words),
                Key::ArgsOf(process) => {
                    for (flag, value) in Parts::by_flag(&words) {
                        parts.args.insert(format!("{flag} of {process}"), value);
                    }
                }
                Key::Variable { name, process } => {
                    let name = process.as_ref().map_or(name.clone(), |process| format!("{name} of {process}"));
                    parts.env.insert(name, public::setting(&value));
                }
                Key::ImageOf(process) => _ = parts.images.insert(process.clone(), public::image(&value)),
                Key::Input(name) => _ = parts.inputs.insert(name.clone(), value),
                Key::Setting(name) => _ = parts.settings.insert(name.clone(), public::setting(&value)),
                Key::Unpublished(_) => {}
            }
        }
        PublicSetup { parts: Some(Arc::new(parts)), ..setup }
    }
}

/// A folder of the checkout can look just like a hub id.
fn location_of(text: &str) -> String {
    if Path::new(text).exists() { public::private(text) } else { public::location(text) }
}
