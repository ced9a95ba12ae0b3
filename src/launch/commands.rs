//! Works out the exact commands of a job on this machine.

use super::models;
use super::places::{Engine, Invocation, Node, Place, Program, expand};
use super::servers::{Deployment, Layout, Placement, profile};
use super::slurm::Pyxis;
use super::values::{self, SampleRequest};
use super::variables::{self, filled_cell};
use crate::series::RunInfo;
use crate::spec::placeholders::{self, OF_A_ROLE};
use crate::spec::{
    Address, CellSpec, Container, Entries, Env, Job, Plan, Process, RerunKind, Setup, Template, Values, fill_known,
};
use crate::util::secrets;
use anyhow::{Context, Result, anyhow, bail};
use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// Equal for two samples that the same running servers can serve.
#[derive(PartialEq)]
pub struct ServerStart {
    setup: Entries,
    /// What the servers' commands take from the workload, such as `{concurrency}`.
    values: Values,
    commit: Option<String>,
    trace_folder: Option<PathBuf>,
}

/// Turns a plan's cells into the commands that run them on this machine.
pub struct Launcher<'a> {
    pub plan: &'a Plan,
    /// Absolute, since a container mounts it at the same path.
    pub out: PathBuf,
    /// If not, a cell's image only fills `{image}`.
    allows_containers: bool,
    engines: RefCell<HashMap<(String, Container), Rc<Engine>>>,
}

impl<'a> Launcher<'a> {
    pub fn new(plan: &'a Plan, out: &Path, allows_containers: bool) -> Result<Self> {
        secrets::learn_variables(&plan.secrets());
        secrets::learn_variables(&plan.workflow_secrets);
        Ok(Self { plan, out: std::path::absolute(out)?, allows_containers, engines: RefCell::default() })
    }

    pub fn cells_of(&self, job: &Job) -> Vec<&'a CellSpec> {
        self.plan.cells.iter().filter(|cell| job.cells.contains(&cell.id)).collect()
    }

    /// Each sample has a folder of its own, so that it never lands on another.
    pub fn requests<'c>(&self, cell: &'c CellSpec) -> Vec<SampleRequest<'c>> {
        let purpose = if cell.first_sample.is_some() { ".rerun" } else { "" };
        let request = |repeat: u32| {
            let number = if repeat > 1 { format!(".repeat-{repeat}") } else { String::new() };
            SampleRequest::new(cell, repeat, self.out.join(format!("{}{purpose}{number}", cell.id)))
        };
        let only_profiles = self.plan.rerun == Some(RerunKind::Profiles);
        let mut requests: Vec<SampleRequest> =
            (1..=cell.settings.repeats).filter(|_| !only_profiles).map(request).collect();
        if self.plan.profile || only_profiles {
            requests.push(request(1).into_profile(&self.out, &cell.id));
        }
        requests
    }

    /// The samples of a job's cells in order. Profiles come last, since each needs a server of its own.
    pub fn requests_of<'c>(&self, cells: &[&'c CellSpec]) -> Vec<SampleRequest<'c>> {
        let mut requests: Vec<SampleRequest> = cells.iter().flat_map(|cell| self.requests(cell)).collect();
        requests.sort_by_key(|request| request.is_profile);
        requests
    }

    /// The image that a process is started in, if it runs in a container.
    pub fn container_image<'c>(&self, cell: &'c CellSpec, process: &'c Process) -> Option<&'c String> {
        cell.image_of(process).filter(|_| self.allows_containers && !cell.settings.recipe.container.is_off())
    }

    /// Whether any of the cell's processes runs in a container.
    pub fn has_container(&self, cell: &CellSpec) -> bool {
        let has_image = cell.image.is_some() || cell.own_images().next().is_some();
        has_image && self.allows_containers && !cell.settings.recipe.container.is_off()
    }

    /// The container engine that runs a process's image on this machine.
    pub fn engine(&self, cell: &CellSpec, process: &Process) -> Option<Rc<Engine>> {
        let image = self.container_image(cell, process)?;
        let container = &cell.settings.recipe.container;
        let mut engines = self.engines.borrow_mut();
        let engine =
            engines.entry((image.clone(), container.clone())).or_insert_with(|| Rc::new(Engine::new(container, image)));
        Some(engine.clone())
    }

    /// The same on a node, unless Slurm itself runs the image there.
    pub(super) fn engine_on(&self, cell: &CellSpec, process: &Process, node: &Node) -> Option<Engine> {
        let uses_pyxis = self.pyxis_on(cell, process, node).is_some();
        self.engine(cell, process).filter(|_| !uses_pyxis).map(|engine| engine.on(node))
    }

    pub(super) fn place(&self, cell: &CellSpec, process: &Process, node: &Node) -> Box<dyn Place> {
        if let Some(engine) = self.engine_on(cell, process, node) {
            return Box::new(engine);
        }
        match self.pyxis_on(cell, process, node) {
            Some(pyxis) => Box::new(pyxis),
            None => Box::new(node.clone()),
        }
    }

    /// A process's image on a node, if Slurm itself runs it there.
    pub(super) fn pyxis_on(&self, cell: &CellSpec, process: &Process, node: &Node) -> Option<Pyxis> {
        let recipe = &cell.settings.recipe;
        let uses_pyxis = !node.is_here() && recipe.slurm.as_ref().is_some_and(|slurm| slurm.pyxis);
        let image = self.container_image(cell, process).filter(|_| uses_pyxis)?;
        Some(Pyxis { node: node.clone(), image: image.clone(), settings: recipe.container.clone() })
    }

    /// The command that starts one of the cell's server processes where it belongs.
    pub(super) fn server_invocation(
        &self,
        request: &SampleRequest,
        deployment: &Deployment,
        placement: &Placement,
    ) -> Result<Invocation> {
        Ok(self
            .place(request.cell, deployment.layout.role(&placement.position), &placement.node)
            .invocation(self.server(request, deployment, placement)?))
    }

    pub(super) fn client_invocation(&self, request: &SampleRequest, deployment: &Deployment) -> Result<Invocation> {
        let place =
            self.place(request.cell, self.client_of(request.cell)?, &self.client_node(request.cell, deployment));
        Ok(place.invocation(self.client(request, deployment)?))
    }

    pub fn client_of<'c>(&self, cell: &'c CellSpec) -> Result<&'c Process> {
        let client = cell.settings.recipe.client.as_ref();
        client.with_context(|| format!("{} has no `client`, so {} cannot be run", self.plan.suite_file, cell.id))
    }

    pub fn uses_slurm(&self) -> bool {
        self.plan.cells.iter().any(|cell| cell.settings.recipe.slurm.is_some())
    }

    pub fn uses_containers(&self) -> bool {
        self.plan.cells.iter().any(|cell| self.has_container(cell))
    }

    /// A dry run shows a variable that only a runner has as it stands, but a real one cannot go on without it.
    pub fn check_variables(&self, jobs: &[&Job]) -> Result<()> {
        for job in jobs {
            self.check_variables_of_settings(job)?;
            for cell in self.cells_of(job).iter().filter(|cell| self.has_container(cell)) {
                for mount in cell.settings.recipe.container.clone().mounts {
                    expand(&mount).with_context(|| format!("{}: container.mounts", self.plan.suite_file))?;
                }
            }
        }
        Ok(())
    }

    pub fn check_variables_of_settings(&self, job: &Job) -> Result<()> {
        variables::require_all_set(job, &self.cells_of(job)).with_context(|| self.plan.suite_file.clone())
    }

    /// A copy of the model on this machine, if there is one.
    pub fn local_model(&self, cell: &CellSpec) -> Option<PathBuf> {
        models::local_copy(&filled_cell(cell).settings.path, &cell.settings.recipe.container)
    }

    /// A copy of the dataset on this machine: the one that its variable names, or the path itself.
    fn local_dataset(cell: &CellSpec) -> Result<Option<PathBuf>> {
        if let Some(name) = &cell.workload.dataset_env
            && let Some(path) = std::env::var_os(name).filter(|path| !path.is_empty())
        {
            if !Path::new(&path).exists() {
                bail!("{name} is {}, which does not exist", path.display());
            }
            return Ok(Some(std::path::absolute(path)?));
        }
        let path = cell.workload.dataset.as_ref().filter(|path| Path::new(path).exists());
        Ok(path.map(std::path::absolute).transpose()?)
    }

    pub(super) fn run_of(&self, request: &SampleRequest) -> RunInfo {
        RunInfo { commit: request.commit.clone().or(self.plan.run.commit.clone()), ..self.plan.run.clone() }
    }

    /// The cell's servers as a dry run shows them.
    pub fn deployment(&self, cell: &CellSpec) -> Result<Deployment> {
        let layout = Layout::of(&cell.settings.recipe).map_err(|error| anyhow!("{} cannot run: {error}", cell.id))?;
        Ok(Deployment::for_dry_run(layout, &cell.settings.recipe))
    }

    /// Fills the placeholders of a process's command. `own_values` are those that tell it from the cell's others.
    fn program(
        &self,
        request: &SampleRequest,
        process: Process,
        address: &Address,
        own_values: Values,
    ) -> Result<Program> {
        let Process { name, command, args, env, .. } = process;
        let cell = &filled_cell(request.cell);
        let mut folders = Vec::new();
        let mut values = values::of_request(&SampleRequest { cell, ..request.clone() }, address);
        values.extend(placeholders::of_run(&self.run_of(request)).remove_entry("commit"));
        values.extend(cell.image.clone().map(|image| ("image".into(), image)));
        values.extend(own_values);
        for (placeholder, copy) in [("model", self.local_model(request.cell)), ("dataset", Self::local_dataset(cell)?)]
        {
            if let Some(copy) = copy {
                values.insert(placeholder.into(), copy.display().to_string());
                // A large GGUF file has further parts beside it.
                let is_model_file = placeholder == "model" && copy.is_file();
                folders.push(copy.parent().filter(|_| is_model_file).unwrap_or(&copy).into());
            }
        }
        let model = values.get("model").cloned().unwrap_or_default();
        let tokenizer = cell.settings.recipe.tokenizer.as_ref();
        let tokenizer_copy = tokenizer.and_then(|name| models::local_copy(name, &cell.settings.recipe.container));
        if let Some(value) = values.get_mut("model_tokenizer") {
            let copy = tokenizer_copy.as_ref().map(|copy| copy.display().to_string());
            *value = copy.or(tokenizer.cloned()).unwrap_or(model.clone());
        }
        folders.extend(tokenizer_copy);
        let served = request.served_model.clone().or(cell.alias().map(String::from));
        values.insert("served_model".into(), served.unwrap_or(model));
        folders.push(request.folder.clone());
        let words = command.render(&values, &args);
        let words = words.map_err(|error| anyhow!("the {name} of {}: {error}", cell.id))?;
        secrets::learn_from_command(&words, &env);
        let label = format!("{}-{name}", cell.id);
        Ok(Program { label, words, env, folders, workdir: request.workdir.clone() })
    }

    pub fn server(&self, request: &SampleRequest, deployment: &Deployment, placement: &Placement) -> Result<Program> {
        let request = &SampleRequest { cell: &request.cell.for_servers(), ..request.clone() };
        let mut settings = placeholders::completed(&filled_cell(request.cell), &self.run_of(request))?;
        let mut role = settings.recipe.servers[placement.position.role].clone();
        let own_values = deployment.values(placement);
        let peers = deployment.peers();
        role.args = role.args_at(placement.position.rank);
        for text in role.texts_mut() {
            *text = fill_known(text, |name| own_values.get(name).cloned());
        }
        let mut args = Vec::new();
        let mut env = Env::new();
        if role.serves_model {
            settings.fill(&|name| own_values.get(name).filter(|_| OF_A_ROLE.contains(&name)).cloned());
            args = settings.server_args;
            env = settings.recipe.env.clone();
            if request.is_profile {
                profile::switch_on(&mut role, request);
            }
        }
        args.extend(peers.spread(&role.args));
        env.extend(placement.gpu_env.clone());
        env.extend(role.env.iter().map(|(name, value)| (name.clone(), peers.fill(value))));
        if role.nodes > 1 {
            for name in ["rank", "nodes", "head_host", "head_port"] {
                env.insert(format!("BENCHGRID_{}", name.to_uppercase()), own_values[name].clone());
            }
        }
        let process = Process {
            name: deployment.layout.label(&placement.position),
            command: peers.command(&role.command),
            args,
            env,
            ..role
        };
        self.program(request, process, &placement.address(), own_values)
    }

    pub fn client(&self, request: &SampleRequest, deployment: &Deployment) -> Result<Program> {
        let mut cell = filled_cell(&request.cell.with_a_load());
        let mut settings = placeholders::completed(&cell, &self.run_of(request))?;
        if deployment.layout.has_several_servers {
            let sizes = Values::from([
                ("tp".into(), settings.tp.to_string()),
                ("gpus".into(), settings.gpus.unwrap_or(0).to_string()),
            ]);
            settings.fill(&|name| sizes.get(name).cloned());
        }
        cell.settings = settings;
        let recipe = &cell.settings.recipe;
        let client = self.client_of(&cell)?;
        let peers = deployment.peers();
        let process = Process {
            command: peers.command(&client.command),
            args: [cell.default_client_args(), peers.spread(&cell.settings.client_args)].concat(),
            env: recipe.env.clone().into_iter().chain(client.env.clone()).collect(),
            ..client.clone()
        };
        self.program(request, process, &deployment.target_address(recipe.client_target.as_deref()), Values::new())
    }

    /// `command` in the place and with the variables of `process`.
    pub(super) fn beside(
        &self,
        request: &SampleRequest,
        process: &Process,
        node: &Node,
        command: &Template,
    ) -> Result<Invocation> {
        let settings = placeholders::completed(&filled_cell(request.cell), &self.run_of(request))?;
        let helper = Process {
            name: format!("{}-versions", process.name),
            command: command.clone(),
            env: settings.recipe.env.clone().into_iter().chain(process.env.clone()).collect(),
            ..Default::default()
        };
        let program = self.program(request, helper, &Address::default(), Values::new())?;
        Ok(self.place(request.cell, process, node).invocation(program))
    }

    pub fn client_node(&self, cell: &CellSpec, deployment: &Deployment) -> Node {
        let has_image = self.client_of(cell).is_ok_and(|client| self.container_image(cell, client).is_some());
        match deployment.target(cell.settings.recipe.client_target.as_deref()) {
            Some(placement) if deployment.layout.is_client_on_a_node(has_image) => placement.node.clone(),
            _ => Node::here(),
        }
    }

    pub(super) fn server_start(&self, request: &SampleRequest) -> ServerStart {
        let commands = || request.cell.settings.recipe.servers.iter().map(|server| &server.command);
        // The first sample's name and folder serve those that follow it too.
        let nameless = CellSpec { id: String::new(), ..request.cell.for_servers().into_owned() };
        let mut values = values::of_request(&SampleRequest::new(&nameless, 1, PathBuf::new()), &Address::default());
        values.retain(|name, _| commands().any(|command| command.uses(name)));
        ServerStart {
            setup: Setup::of(request.cell).servers,
            values,
            commit: request.commit.clone(),
            trace_folder: request.is_profile.then(|| request.folder.clone()),
        }
    }
}
