//! Works out the exact commands of a job on this machine.

use super::container::{Engine, expand};
use super::place::{Host, Invocation, Place, Program};
use super::profile;
use super::values::{self, HOST, Turn};
use crate::plan::{Cell, Job, Plan, RerunKind, placeholders};
use crate::series::RunInfo;
use crate::suite::Env;
use anyhow::{Context, Result, anyhow, bail};
use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Server,
    Client,
}

pub struct Launcher<'a> {
    pub plan: &'a Plan,
    /// Absolute, since a container mounts it at the same path.
    pub out: PathBuf,
    /// If not, a cell's image only fills `{image}`.
    allows_containers: bool,
    /// Whether each cell gets a profile after its samples.
    pub profiles: bool,
    engines: RefCell<HashMap<String, Rc<Engine>>>,
}

impl<'a> Launcher<'a> {
    pub fn new(plan: &'a Plan, out: &Path, allows_containers: bool) -> Result<Self> {
        Ok(Self {
            plan,
            out: std::path::absolute(out)?,
            allows_containers,
            profiles: false,
            engines: RefCell::default(),
        })
    }

    pub fn cells_of(&self, job: &Job) -> Vec<&'a Cell> {
        self.plan.cells.iter().filter(|cell| job.cells.contains(&cell.id)).collect()
    }

    /// Each sample has a folder of its own, so that it never lands on another.
    pub fn turns<'c>(&self, cell: &'c Cell) -> Vec<Turn<'c>> {
        let purpose = if cell.in_doubt.is_some() { ".rerun" } else { "" };
        let turn = |repeat: u32| {
            let number = if repeat > 1 { format!(".repeat-{repeat}") } else { String::new() };
            Turn::new(cell, repeat, self.out.join(format!("{}{purpose}{number}", cell.id)))
        };
        let only_profiles = self.plan.rerun == Some(RerunKind::Profiles);
        let mut turns: Vec<Turn> = (1..=cell.settings.repeats).filter(|_| !only_profiles).map(turn).collect();
        if self.profiles || only_profiles {
            turns.push(turn(1).into_profile(&self.out, &cell.id));
        }
        turns
    }

    pub fn engine(&self, cell: &Cell) -> Option<Rc<Engine>> {
        let (image, mut engines) = (cell.image.as_ref().filter(|_| self.allows_containers)?, self.engines.borrow_mut());
        let container = self.plan.container_of(cell);
        Some(
            engines
                .entry(format!("{image} {container:?}"))
                .or_insert_with(|| Rc::new(Engine::new(&container, image)))
                .clone(),
        )
    }

    pub(super) fn place(&self, cell: &Cell) -> Rc<dyn Place> {
        match self.engine(cell) {
            Some(engine) => engine,
            None => Rc::new(Host),
        }
    }

    pub fn uses_containers(&self) -> bool {
        self.allows_containers && self.plan.cells.iter().any(|cell| cell.image.is_some())
    }

    /// A dry run shows a variable that only a runner has as it stands, but a real one cannot go on without it.
    pub fn check_mounts(&self, jobs: &[&Job]) -> Result<()> {
        for cell in
            jobs.iter().flat_map(|job| self.cells_of(job)).filter(|cell| self.allows_containers && cell.image.is_some())
        {
            for mount in self.plan.container_of(cell).mounts {
                expand(&mount).with_context(|| format!("{}: container.mounts", self.plan.suite_file))?;
            }
        }
        Ok(())
    }

    /// A copy of the model on this machine, if there is one.
    pub fn local_model(&self, cell: &Cell) -> Option<PathBuf> {
        let path = cell.settings.path.as_str();
        let mut candidates = Vec::from_iter(expand(path).map(PathBuf::from));
        for folder in self.plan.container_of(cell).model_dirs.iter().filter_map(|folder| expand(folder).ok()) {
            let name = path.rsplit('/').next().unwrap_or(path);
            candidates.extend([Path::new(&folder).join(path), Path::new(&folder).join(name)]);
        }
        let has_files = |folder: &PathBuf| folder.read_dir().is_ok_and(|mut entries| entries.next().is_some());
        std::path::absolute(candidates.into_iter().find(has_files)?).ok()
    }

    /// A copy of the dataset on this machine: the one that its variable names, or the path itself.
    fn local_dataset(cell: &Cell) -> Result<Option<PathBuf>> {
        if let Some(name) = &cell.shape.dataset_env
            && let Some(path) = std::env::var_os(name).filter(|path| !path.is_empty())
        {
            if !Path::new(&path).exists() {
                bail!("{name} is {}, which does not exist", path.display());
            }
            return Ok(Some(std::path::absolute(path)?));
        }
        let path = cell.shape.dataset.as_ref().filter(|path| Path::new(path).exists());
        Ok(path.map(std::path::absolute).transpose()?)
    }

    pub(super) fn run_of(&self, turn: &Turn) -> RunInfo {
        RunInfo { commit: turn.commit.clone().or(self.plan.run.commit.clone()), ..self.plan.run.clone() }
    }

    /// A sample's server or client. A suite need not have a server.
    pub fn program(&self, turn: &Turn, role: Role, port: u16) -> Result<Option<Program>> {
        let cell = turn.cell;
        let (image, run) = (cell.image.as_ref(), self.run_of(turn));
        let mut settings = placeholders::completed(cell, &run)?;
        if turn.is_profile && role == Role::Server {
            profile::switch_on(&mut settings, turn);
        }
        let (name, template, args) = match role {
            Role::Server => ("server", &settings.recipe.server.command, &settings.server_args),
            Role::Client => ("client", &settings.recipe.client.command, &settings.client_args),
        };
        let Some(template) = template else { return Ok(None) };
        let (mut values, mut folders) = (values::of_turn(turn, port), Vec::new());
        values.extend(placeholders::of_run(&run).remove_entry("commit"));
        values.extend(image.map(|image| ("image".into(), image.clone())));
        for (placeholder, copy) in [("model", self.local_model(cell)), ("dataset", Self::local_dataset(cell)?)] {
            if let Some(copy) = copy {
                values.insert(placeholder.into(), copy.display().to_string());
                folders.push(copy);
            }
        }
        folders.push(turn.folder.clone());
        let words = template.render(&values, args).map_err(|error| anyhow!("the {name} of {}: {error}", cell.id))?;
        Ok(Some(Program {
            label: format!("{}-{name}", cell.id),
            words,
            env: settings.recipe.env.clone(),
            folders,
            workdir: turn.workdir.clone(),
        }))
    }

    /// `gpu_env` narrows the GPUs that the server sees.
    pub(super) fn server(&self, turn: &Turn, port: u16, gpu_env: &Env) -> Result<Option<Invocation>> {
        let Some(mut program) = self.program(turn, Role::Server, port)? else { return Ok(None) };
        program.env.extend(gpu_env.clone());
        Ok(Some(self.place(turn.cell).invocation(program)))
    }

    pub(super) fn client(&self, turn: &Turn, port: u16) -> Result<Invocation> {
        let program = self.program(turn, Role::Client, port)?;
        let (suite, id) = (&self.plan.suite_file, &turn.cell.id);
        let program = program.with_context(|| format!("{suite} has no `client`, so {id} cannot be run"))?;
        Ok(self.place(turn.cell).invocation(program))
    }

    /// Equal for two samples that one server can serve.
    pub(super) fn server_kind(&self, turn: &Turn) -> Result<String> {
        let nameless = Cell { id: String::new(), ..turn.cell.clone() };
        let folder = if turn.is_profile { turn.folder.clone() } else { PathBuf::new() };
        let program = self.program(&Turn { cell: &nameless, repeat: 1, folder, ..turn.clone() }, Role::Server, 0)?;
        Ok(format!("{:?} {:?}", turn.cell.image, program.map(|program| Host.invocation(program))))
    }

    /// The job's commands in the order in which they would run. Working them out also checks them.
    pub fn dry_run(&self, job: &Job) -> Result<String> {
        let mut lines = vec![format!("# job {}", job.id)];
        for command in &job.commands {
            lines.push(Invocation::direct(command.clone(), job.env.clone()).to_string());
        }
        let turns: Vec<Turn> = self.cells_of(job).into_iter().flat_map(|cell| self.turns(cell)).collect();
        lines.extend(self.commands_of(&turns)?);
        Ok(lines.join("\n") + "\n")
    }

    /// The lines of a dry run for some samples that follow each other.
    pub fn commands_of(&self, turns: &[Turn]) -> Result<Vec<String>> {
        let (mut lines, mut running) = (Vec::new(), None);
        for turn in turns {
            let settings = &turn.cell.settings.recipe.server;
            let server = self.server(turn, settings.port, &Env::new())?;
            if turn.is_profile && server.is_none() {
                bail!("{} has no `server`, so there is nothing to profile", turn.cell.id);
            }
            let kind = Some(self.server_kind(turn)?);
            if let Some(server) = server.filter(|_| !settings.shared || kind != running) {
                let note = if settings.any_port { " (a real run takes a free port)" } else { "" };
                lines.push(format!(
                    "# server, ready when http://{HOST}:{}{} answers{note}",
                    settings.port, settings.health
                ));
                lines.push(server.to_string());
            }
            running = kind;
            lines.push(format!("# client for {}", turn.label));
            lines.push(self.client(turn, settings.port)?.to_string());
        }
        Ok(lines)
    }
}
