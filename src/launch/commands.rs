//! Works out the exact commands of a job on this machine.

use super::container::Engine;
use super::invocation::Invocation;
use crate::plan::{Cell, Job, Plan};
use crate::suite::{Template, Values};

use anyhow::{Context, Result, anyhow, bail};
use std::path::{Path, PathBuf};

/// Servers listen on loopback only, and containers share the host's network.
pub const HOST: &str = "127.0.0.1";
pub const OUTPUT_FOLDER: &str = "output";

pub fn result_file(cell: &Cell) -> String {
    format!("{}.json", cell.id)
}

pub struct Launcher<'a> {
    pub plan: &'a Plan,
    /// Absolute, since a container mounts it at the same path.
    pub out: PathBuf,
    pub(super) engine: Option<Engine<'a>>,
}

impl<'a> Launcher<'a> {
    pub fn new(plan: &'a Plan, out: &Path, uses_container: bool) -> Result<Self> {
        let image = plan.image.reference.as_deref().filter(|_| uses_container);
        Ok(Self {
            plan,
            out: std::path::absolute(out)?,
            engine: image.map(|image| Engine::new(&plan.container, image)),
        })
    }

    pub fn cells_of(&self, job: &Job) -> Vec<&'a Cell> {
        self.plan.cells.iter().filter(|cell| job.cells.contains(&cell.id)).collect()
    }

    /// Each sample has a folder of its own, so that it never lands on another. `repeat` counts from 1.
    pub fn folder(&self, cell: &Cell, repeat: u32) -> PathBuf {
        let purpose = if cell.in_doubt.is_some() { ".rerun" } else { "" };
        let number = if repeat > 1 { format!(".repeat-{repeat}") } else { String::new() };
        self.out.join(format!("{}{purpose}{number}", cell.id))
    }

    /// A copy of the model on this machine, if there is one.
    fn local_model(&self, cell: &Cell) -> Option<PathBuf> {
        let name = cell.settings.path.rsplit('/').next().unwrap_or_default();
        let in_folders = self
            .plan
            .container
            .model_dirs
            .iter()
            .flat_map(|folder| [&cell.settings.path, name].map(|path| Path::new(folder).join(path)));
        let has_files = |folder: &PathBuf| folder.read_dir().is_ok_and(|mut entries| entries.next().is_some());
        std::iter::once(PathBuf::from(&cell.settings.path))
            .chain(in_folders)
            .find(has_files)
            .and_then(|folder| std::path::absolute(folder).ok())
    }

    /// A copy of the dataset on this machine: the one that its variable names, or the path itself.
    fn local_dataset(cell: &Cell) -> Result<Option<PathBuf>> {
        let named = cell
            .shape
            .dataset_env
            .as_ref()
            .and_then(|name| Some((name, PathBuf::from(std::env::var_os(name).filter(|path| !path.is_empty())?))));
        let path = match named {
            Some((name, path)) if !path.exists() => bail!("{name} is {}, which does not exist", path.display()),
            Some((_, path)) => Some(path),
            None => cell.shape.dataset.as_ref().map(PathBuf::from).filter(|path| path.exists()),
        };
        Ok(path.map(std::path::absolute).transpose()?)
    }

    fn values(&self, cell: &Cell, folder: &Path, model: Option<&PathBuf>, dataset: Option<&PathBuf>) -> Values {
        let port = cell.settings.recipe.server.port;
        let output = folder.join(OUTPUT_FOLDER);
        let shown = |path: &PathBuf| path.display().to_string();
        let number = |number: Option<u32>| number.map(|number| number.to_string());
        let ratio = cell.shape.random.map(|random| random.ratio).unwrap_or(1.0);
        let scaled =
            |length: Option<u32>, factor: f64| length.map(|length| (f64::from(length) * factor).round().to_string());
        let (middle, deviation) = ((1.0 + ratio) / 2.0, (1.0 - ratio) / 12f64.sqrt());
        let evaluation = cell.shape.evaluation.as_ref();
        let values = [
            ("model", model.map(shown).or(Some(cell.settings.path.clone()))),
            ("model_path", Some(cell.settings.path.clone())),
            ("host", Some(HOST.into())),
            ("port", Some(port.to_string())),
            ("url", Some(format!("http://{HOST}:{port}"))),
            ("tp", number(Some(cell.settings.tp))),
            ("gpus", number(cell.settings.gpus)),
            ("cell_id", Some(cell.id.clone())),
            ("workload", cell.shape.workload.name().map(str::to_string)),
            ("isl", number(cell.shape.random.map(|random| random.isl))),
            ("osl", number(cell.shape.random.map(|random| random.osl))),
            ("ratio", cell.shape.random.map(|random| random.ratio).map(|ratio| ratio.to_string())),
            ("mean_isl", scaled(cell.shape.random.map(|random| random.isl), middle)),
            ("mean_osl", scaled(cell.shape.random.map(|random| random.osl), middle)),
            // vLLM refuses a spread of 1.
            (
                "spread",
                cell.shape
                    .random
                    .map(|random| random.ratio)
                    .map(|ratio| ((((1.0 - ratio) / (1.0 + ratio)).min(0.99) * 1e4).round() / 1e4).to_string()),
            ),
            ("isl_stddev", scaled(cell.shape.random.map(|random| random.isl), deviation)),
            ("osl_stddev", scaled(cell.shape.random.map(|random| random.osl), deviation)),
            ("concurrency", number(cell.shape.load.concurrency.or(evaluation.map(|_| 1)))),
            ("rate", cell.shape.load.rate.map(|rate| rate.to_string())),
            ("prompts", number(cell.shape.prompts)),
            ("warmups", number(cell.shape.warmups)),
            ("nonzero_warmups", number(cell.shape.warmups.filter(|warmups| *warmups > 0))),
            ("dataset", dataset.map(shown).or(cell.shape.dataset.clone())),
            (
                "dataset_name",
                cell.shape.dataset_name.clone().or(cell.shape.random.map(|random| random.isl).map(|_| "random".into())),
            ),
            ("task", evaluation.map(|evaluation| evaluation.task.clone())),
            ("fewshot", number(evaluation.and_then(|evaluation| evaluation.fewshot))),
            ("retries", number(evaluation.map(|evaluation| evaluation.retries))),
            ("result_file", Some(shown(&output.join(result_file(cell))))),
            ("output_dir", Some(shown(&output))),
        ];
        values.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }

    fn invocation(
        &self,
        cell: &Cell,
        folder: &Path,
        role: &str,
        template: &Template,
        args: &[String],
    ) -> Result<Invocation> {
        let (model, dataset) = (self.local_model(cell), Self::local_dataset(cell)?);

        let command = template
            .render(&self.values(cell, folder, model.as_ref(), dataset.as_ref()), args)
            .map_err(|error| anyhow!("the {role} of {}: {error}", cell.id))?;
        let env = &cell.settings.recipe.env;
        let Some(engine) = &self.engine else { return Ok(Invocation::direct(command, env.clone())) };
        let mounts: Vec<_> = [model, dataset, Some(folder.to_path_buf())].into_iter().flatten().collect();
        Ok(engine.wrap(&format!("{}-{role}", cell.id), command, env, &mounts))
    }

    pub(super) fn server(&self, cell: &Cell, folder: &Path) -> Result<Option<Invocation>> {
        let template = cell.settings.recipe.server.command.as_ref();
        template
            .map(|template| self.invocation(cell, folder, "server", template, &cell.settings.server_args))
            .transpose()
    }

    pub(super) fn client(&self, cell: &Cell, folder: &Path) -> Result<Invocation> {
        let template = cell.settings.recipe.client.command.as_ref();
        let template = template
            .with_context(|| format!("{} has no `client`, so {} cannot be run", self.plan.suite_file, cell.id))?;
        self.invocation(cell, folder, "client", template, &cell.settings.client_args)
    }

    /// The job's commands in the order in which they would run. Working them out also checks them.
    pub fn dry_run(&self, job: &Job) -> Result<String> {
        let mut lines = vec![format!("# job {}", job.id)];
        lines.extend(
            job.commands.iter().map(|command| Invocation::direct(command.clone(), job.env.clone()).to_string()),
        );
        for (index, cell) in self.cells_of(job).into_iter().enumerate() {
            let server = &cell.settings.recipe.server;
            if let Some(invocation) = self.server(cell, &self.folder(cell, 1))?.filter(|_| index == 0) {
                lines.extend([
                    format!("# server, ready when http://{HOST}:{}{} answers", server.port, server.health),
                    invocation.to_string(),
                ]);
            }
            lines.extend([format!("# client for {}", cell.id), self.client(cell, &self.folder(cell, 1))?.to_string()]);
        }
        Ok(lines.join("\n") + "\n")
    }
}
