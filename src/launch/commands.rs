//! Works out the exact commands of a job on this machine.

use super::container::Engine;
use super::invocation::Invocation;
use crate::plan::{Cell, Job, Plan};
use crate::suite::{Template, Values};
use crate::text;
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

    /// A confirming sample has a folder of its own, so that it never lands on the first one.
    pub fn folder(&self, cell: &Cell) -> PathBuf {
        self.out.join(if cell.first_sample.is_some() { format!("{}.rerun", cell.id) } else { cell.id.clone() })
    }

    /// A copy of the model on this machine, if there is one.
    fn local_model(&self, cell: &Cell) -> Option<PathBuf> {
        let name = cell.model_path.rsplit('/').next().unwrap_or_default();
        let in_folders = self
            .plan
            .container
            .model_dirs
            .iter()
            .flat_map(|folder| [&cell.model_path, name].map(|path| Path::new(folder).join(path)));
        let has_files = |folder: &PathBuf| folder.read_dir().is_ok_and(|mut entries| entries.next().is_some());
        std::iter::once(PathBuf::from(&cell.model_path))
            .chain(in_folders)
            .find(has_files)
            .and_then(|folder| std::path::absolute(folder).ok())
    }

    /// A copy of the dataset on this machine: the one that its variable names, or the path itself.
    fn local_dataset(cell: &Cell) -> Result<Option<PathBuf>> {
        let named = cell
            .dataset_env
            .as_ref()
            .and_then(|name| Some((name, PathBuf::from(std::env::var_os(name).filter(|path| !path.is_empty())?))));
        let path = match named {
            Some((name, path)) if !path.exists() => bail!("{name} is {}, which does not exist", path.display()),
            Some((_, path)) => Some(path),
            None => cell.dataset.as_ref().map(PathBuf::from).filter(|path| path.exists()),
        };
        Ok(path.map(std::path::absolute).transpose()?)
    }

    fn values(&self, cell: &Cell, model: Option<&PathBuf>, dataset: Option<&PathBuf>) -> Values {
        let port = self.plan.recipe(cell).server.port;
        let output = self.folder(cell).join(OUTPUT_FOLDER);
        let shown = |path: &PathBuf| path.display().to_string();
        let number = |number: Option<u32>| number.map(|number| number.to_string());
        let ratio = cell.ratio.unwrap_or(1.0);
        let scaled =
            |length: Option<u32>, factor: f64| length.map(|length| (f64::from(length) * factor).round().to_string());
        let (middle, deviation) = ((1.0 + ratio) / 2.0, (1.0 - ratio) / 12f64.sqrt());
        let evaluation = cell.evaluation.as_ref();
        let values = [
            ("model", model.map(shown).or(Some(cell.model_path.clone()))),
            ("model_path", Some(cell.model_path.clone())),
            ("host", Some(HOST.into())),
            ("port", Some(port.to_string())),
            ("url", Some(format!("http://{HOST}:{port}"))),
            ("tp", number(Some(cell.tp))),
            ("gpus", number(cell.gpus)),
            ("cell_id", Some(cell.id.clone())),
            ("workload", cell.workload.name().map(str::to_string)),
            ("isl", number(cell.isl)),
            ("osl", number(cell.osl)),
            ("ratio", cell.ratio.map(|ratio| ratio.to_string())),
            ("mean_isl", scaled(cell.isl, middle)),
            ("mean_osl", scaled(cell.osl, middle)),
            // vLLM refuses a spread of 1.
            (
                "spread",
                cell.ratio.map(|ratio| ((((1.0 - ratio) / (1.0 + ratio)).min(0.99) * 1e4).round() / 1e4).to_string()),
            ),
            ("isl_stddev", scaled(cell.isl, deviation)),
            ("osl_stddev", scaled(cell.osl, deviation)),
            ("concurrency", number(cell.concurrency.or(evaluation.map(|_| 1)))),
            ("rate", cell.rate.map(|rate| rate.to_string())),
            ("prompts", number(cell.prompts)),
            ("warmups", number(cell.warmups)),
            ("nonzero_warmups", number(cell.warmups.filter(|warmups| *warmups > 0))),
            ("dataset", dataset.map(shown).or(cell.dataset.clone())),
            ("dataset_name", cell.dataset_name.clone().or(cell.isl.map(|_| "random".into()))),
            ("task", evaluation.map(|evaluation| evaluation.task.clone())),
            ("fewshot", number(evaluation.and_then(|evaluation| evaluation.fewshot))),
            ("retries", number(evaluation.map(|evaluation| evaluation.retries))),
            ("result_file", Some(shown(&output.join(result_file(cell))))),
            ("output_dir", Some(shown(&output))),
        ];
        values.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }

    fn invocation(&self, cell: &Cell, role: &str, template: &Template, args: &str) -> Result<Invocation> {
        let (model, dataset) = (self.local_model(cell), Self::local_dataset(cell)?);
        let args = text::split_words(args).map_err(|error| anyhow!(error))?;
        let command = template
            .render(&self.values(cell, model.as_ref(), dataset.as_ref()), &args)
            .map_err(|error| anyhow!("the {role} of {}: {error}", cell.id))?;
        let env = &self.plan.recipe(cell).env;
        let Some(engine) = &self.engine else { return Ok(Invocation::direct(command, env.clone())) };
        let mounts: Vec<_> = [model, dataset, Some(self.folder(cell))].into_iter().flatten().collect();
        Ok(engine.wrap(&format!("{}-{role}", cell.id), command, env, &mounts))
    }

    pub(super) fn server(&self, cell: &Cell) -> Result<Option<Invocation>> {
        let template = self.plan.recipe(cell).server.command.as_ref();
        template.map(|template| self.invocation(cell, "server", template, &cell.server_args)).transpose()
    }

    pub(super) fn client(&self, cell: &Cell) -> Result<Invocation> {
        let template = self.plan.recipe(cell).client.command.as_ref();
        let template = template
            .with_context(|| format!("{} has no `client`, so {} cannot be run", self.plan.suite_file, cell.id))?;
        self.invocation(cell, "client", template, &cell.client_args)
    }

    /// The job's commands in the order in which they would run. Working them out also checks them.
    pub fn dry_run(&self, job: &Job) -> Result<String> {
        let mut lines = vec![format!("# job {}", job.id)];
        lines.extend(
            job.commands.iter().map(|command| Invocation::direct(command.clone(), job.env.clone()).to_string()),
        );
        for (index, cell) in self.cells_of(job).into_iter().enumerate() {
            let server = &self.plan.recipe(cell).server;
            if let Some(invocation) = self.server(cell)?.filter(|_| index == 0) {
                lines.extend([
                    format!("# server, ready when http://{HOST}:{}{} answers", server.port, server.health),
                    invocation.to_string(),
                ]);
            }
            lines.extend([format!("# client for {}", cell.id), self.client(cell)?.to_string()]);
        }
        Ok(lines.join("\n") + "\n")
    }
}
