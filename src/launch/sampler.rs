//! Takes samples, one after another. Whatever goes wrong with one is recorded, and the next can still be taken.

use super::commands::{Launcher, ServerStart};
use super::conclusion::{Ending, Taken, conclude};
use super::gpus::{Inventory, Meter};
use super::places::image::Pulled;
use super::places::{Engine, Node};
use super::processes::log_reader::LogPart;
use super::processes::logs::Output;
use super::processes::{Failure, Progress, Supervisor, minutes, seconds_since};
use super::record::{blank_record, note_machine};
use super::servers::{Counters, Deployment, GivenWatch, Reserver, Servers, activity, profile, served};
use super::slurm::{AllocationRequest, AllocationState};
use super::values::{CLIENT_LOG, OUTPUT_FOLDER, SampleRequest, result_file};
use super::variables::filled_cell;
use super::versions::Lister;
use super::{disk, download, load, names, resume, search};
use crate::results::{self, FoundSample, RECORD_FILE, Record};
use crate::series::{FaultKind, Metrics, Packages};
use crate::spec::LoadSearch;
use crate::util::files;
use crate::util::secrets::{self, KnownSecrets};
use anyhow::Result;
use std::collections::HashMap;
use std::path::Path;
use std::process::ExitStatus;
use std::time::Instant;

enum ServerState {
    Down,
    Up(Box<Servers>),
    /// A server that could not start once will not start for the next sample, and each try costs GPU time.
    Broken(Failure),
}

/// Takes samples, and keeps the servers running from one to the next where they are shared.
pub struct Sampler<'a> {
    launcher: &'a Launcher<'a>,
    supervisor: &'a Supervisor<'a>,
    inventory: Option<Inventory>,
    pulled: Pulled,
    server: ServerState,
    /// Which servers `server` speaks of.
    server_start: Option<ServerStart>,
    allocation_state: AllocationState,
    /// Where the last client ran.
    client_node: Node,
    /// As they were when the servers started.
    packages: Option<Packages>,
    /// The figures of each search that has been made, by its cell's id. Its next sample begins at that answer.
    last_searches: HashMap<String, Metrics>,
    /// How many times its time limit the job may last, where each sample gets that limit anew.
    pub stretch: u32,
}

impl<'a> Sampler<'a> {
    pub fn new(launcher: &'a Launcher<'a>, supervisor: &'a Supervisor<'a>) -> Self {
        Self {
            launcher,
            supervisor,
            inventory: Inventory::on(&Node::here()),
            pulled: Pulled::default(),
            server: ServerState::Down,
            server_start: None,
            allocation_state: AllocationState::None,
            client_node: Node::here(),
            packages: None,
            last_searches: HashMap::new(),
            stretch: 1,
        }
    }

    /// Of several results that one client wrote, it returns the worst.
    pub fn take(&mut self, request: &SampleRequest) -> Result<FoundSample> {
        let mut cell = request.cell.clone();
        if let Some(earlier) = self.last_searches.get(&cell.id) {
            cell.search_from(earlier);
        }
        let request = &SampleRequest { cell: &cell, ..request.clone() };
        resume::set_aside(&self.launcher.out, request)?;
        (self.supervisor.progress)(Progress::Began(&request.label));
        let taken = match cell.workload.search.filter(|_| !request.is_profile) {
            Some(search) => self.search(request, search)?,
            None => self.take_one(request)?,
        };
        (self.supervisor.progress)(Progress::Finished(&taken.found));
        Ok(taken.found)
    }

    /// Writes the record that stands if this process is killed.
    fn begin(&self, request: &SampleRequest) -> Result<Record> {
        let mut record = blank_record(self.launcher, request);
        if request.cell.settings.recipe.slurm.is_none() {
            note_machine(&mut record, self.inventory.as_ref());
        }
        files::write_json(&request.folder.join(RECORD_FILE), &record)?;
        Ok(record)
    }

    fn search(&mut self, request: &SampleRequest, search: LoadSearch) -> Result<Taken> {
        let mut record = self.begin(request)?;
        let outcome = search::run(request, search, &mut record, self.supervisor, |probe| self.take_one(probe))?;
        if !request.cell.settings.recipe.shares_servers {
            self.stop_server();
        }
        let taken = conclude(request, record, Ending { outcome, is_disk_full: false, server_logs: Vec::new() })?;
        if taken.found.sample.has_figures() {
            self.last_searches.insert(request.cell.id.clone(), taken.found.sample.metrics.clone());
        }
        Ok(taken)
    }

    fn take_one(&mut self, request: &SampleRequest) -> Result<Taken> {
        files::create_dir(&request.folder.join(OUTPUT_FOLDER))?;
        let mut record = self.begin(request)?;
        self.supervisor.watch.scrub_if_killed(&request.folder);
        let reserve = disk::reserve(&request.folder);
        let mut ending = self.measure(request, &mut record);
        let is_disk_full = disk::is_full(&request.folder);
        let server_logs = if let ServerState::Up(servers) = &self.server { servers.recent_logs() } else { Vec::new() };
        // After a hang or a crash the server's state is unknown, so the next sample gets a new one.
        let has_client_run = record.client_seconds.is_some();
        if (ending.is_err() && (has_client_run || request.is_profile)) || !request.cell.settings.recipe.shares_servers {
            self.stop_server();
        }
        drop(reserve);
        // The client goes first, since its image is sure to be on its node.
        let recipe = &request.cell.settings.recipe;
        if let Some(process) =
            recipe.client.iter().chain(&recipe.servers).find(|process| request.cell.image_of(process).is_some())
        {
            self.launcher.place(request.cell, process, &self.client_node).take_over(&request.folder);
        }
        if let Err(error) = secrets::hide_in_folder(&request.folder, &KnownSecrets::of_this_process()) {
            let detail = format!("cannot hide the secrets in the client's files: {error}");
            ending = Err(Failure::new(FaultKind::Other.told(detail)));
        }
        let result =
            names::make_uploadable(&request.folder, request.folder.join(record.result.as_deref().unwrap_or_default()));
        if let (Some(name), Ok(path)) = (&mut record.result, result.strip_prefix(&request.folder)) {
            *name = path.display().to_string();
        }
        conclude(request, record, Ending { outcome: ending, is_disk_full, server_logs })
    }

    /// Ends the server, and removes the images that earlier runs pulled.
    pub fn close(mut self) {
        self.stop_server();
        if !self.supervisor.watch.is_interrupted() {
            self.pulled.prune_others();
        }
    }

    /// The next sample gets a new server, even where one could not start before.
    pub fn restart_servers(&mut self) {
        self.server = ServerState::Down;
        self.stop_server();
    }

    fn stop_server(&mut self) {
        if !matches!(self.server, ServerState::Broken(_)) {
            self.server = ServerState::Down;
            self.supervisor.watch.end_orphans();
        }
    }

    fn measure(&mut self, request: &SampleRequest, record: &mut Record) -> Result<(), Failure> {
        if let Some(reason) = self.supervisor.must_stop() {
            return Err(Failure::not_run(reason));
        }
        let start = Some(self.launcher.server_start(request));
        let is_unfit = match &mut self.server {
            ServerState::Up(servers) => !servers.are_healthy(self.supervisor),
            _ => false,
        };
        if is_unfit || start != self.server_start {
            self.server = ServerState::Down;
            self.server_start = start;
            self.supervisor.watch.end_orphans();
        }
        if let ServerState::Down = self.server {
            self.server = match self.start_servers(request, record) {
                Ok(Some(server)) => {
                    record.server_start_seconds = Some(server.start_seconds);
                    ServerState::Up(Box::new(server))
                }
                Ok(None) => ServerState::Down,
                Err(failure) => ServerState::Broken(failure),
            };
        }
        if let Some(allocation) = self.allocation_state.held().filter(|_| request.cell.settings.recipe.slurm.is_some())
        {
            note_machine(record, allocation.nodes.first().and_then(|first| first.inventory.as_ref()));
            record.runner = Some(allocation.queued.nodes.clone());
        }
        match &self.server {
            ServerState::Broken(failure) => Err(failure.clone()),
            ServerState::Up(servers) if request.is_profile => {
                let engines = servers.engines();
                profile::start(&engines, self.supervisor)?;
                self.run_client(request, record)?;
                profile::stop(&engines, request, self.supervisor)
            }
            _ => self.run_client(request, record),
        }
    }

    /// None if the cell has no server of its own.
    fn start_servers(&mut self, request: &SampleRequest, record: &mut Record) -> Result<Option<Servers>, Failure> {
        let launcher = self.launcher;
        let supervisor = self.supervisor;
        let mut deployment = launcher.deployment(request.cell)?;
        let reserver = Reserver { launcher, cell: request.cell, supervisor };
        if request.is_profile {
            files::create_dir(&profile::trace_folder(request))?;
        }
        let allocation_request = AllocationRequest::of(&deployment.layout);
        if allocation_request.is_none() {
            self.allocation_state = AllocationState::None;
            self.pull(request, &deployment)?;
            if deployment.placements.is_empty() {
                return Ok(None);
            }
        }
        // A download may need the image, and must hold neither nodes nor GPUs.
        download::ensure_copy(launcher, request, supervisor)?;
        let mut servers = if let Some(allocation_request) = allocation_request {
            let before = self.allocation_state.held().map(|held| held.queued.job.clone());
            let allocation =
                self.allocation_state.ensure(&allocation_request, self.stretch, &request.folder, supervisor)?;
            if before.as_ref() != Some(&allocation.queued.job) {
                record.queued = Some(allocation.queued.clone());
            }
            let reserved = reserver.on_slurm(&mut deployment, &allocation)?;
            self.pull(request, &deployment)?;
            Servers::new(deployment, reserved, Some(allocation))
        } else {
            let reserved = reserver.here(&mut deployment, self.inventory.as_ref())?;
            Servers::new(deployment, reserved, None)
        };
        servers.start(launcher, request, supervisor)?;
        Ok(Some(servers))
    }

    fn pull(&mut self, request: &SampleRequest, deployment: &Deployment) -> Result<(), Failure> {
        let client_node = self.launcher.client_node(request.cell, deployment);
        let mut placed: Vec<_> = deployment
            .placements
            .iter()
            .map(|placement| (deployment.layout.role(&placement.position), &placement.node))
            .collect();
        placed.push((self.launcher.client_of(request.cell)?, &client_node));
        let mut engines: Vec<Engine> = Vec::new();
        for (process, node) in placed {
            if let Some(pyxis) = self.launcher.pyxis_on(request.cell, process, node)
                && let Some(allocation) = self.allocation_state.held()
            {
                allocation.pyxis_images.ensure(&pyxis, &request.folder.join("pull.log"), self.supervisor)?;
            }
            let is_built_here = request.is_built && node.is_here() && process.image.is_none();
            if let Some(engine) = self.launcher.engine_on(request.cell, process, node).filter(|_| !is_built_here)
                && !engines.iter().any(|other| other.image == engine.image && other.node == engine.node)
            {
                engines.push(engine);
            }
        }
        self.pulled.pull(&engines, self.launcher.plan, request.cell, &request.folder, self.supervisor)
    }

    fn run_client(&mut self, request: &SampleRequest, record: &mut Record) -> Result<(), Failure> {
        let recipe = &request.cell.settings.recipe;
        let log = request.folder.join(CLIENT_LOG);
        let mut server = if let ServerState::Up(server) = &mut self.server { Some(server) } else { None };
        let for_dry_run = self.launcher.deployment(request.cell)?;
        let deployment = server.as_ref().map_or(&for_dry_run, |server| &server.deployment);
        self.client_node = self.launcher.client_node(request.cell, deployment);
        let address = deployment.target_address(recipe.client_target.as_deref());
        let mut given = None;
        if let Some(server) = &recipe.given_server {
            given = Some(GivenWatch::begin(server, &address, recipe.stall_seconds, self.supervisor)?);
        }
        if server.is_some() || given.is_some() {
            record.observed.served_model = served::check(&address, &filled_cell(request.cell))?;
        }
        if record.server_start_seconds.is_some() || server.is_none() {
            let engine =
                server.as_ref().and_then(|server| server.engines().pop()).or(given.as_ref().map(|_| address.clone()));
            let lister = Lister { launcher: self.launcher, request, supervisor: self.supervisor };
            self.packages = lister.packages(deployment, &self.client_node, engine.as_ref());
        }
        record.observed.packages.clone_from(&self.packages);
        let named = SampleRequest { served_model: record.observed.served_model.clone(), ..request.clone() };
        let invocation = self.launcher.client_invocation(&named, deployment)?;
        record.client_command = secrets::hide_in_words(&invocation.inner);
        let node = deployment.placements.first().map_or(&self.client_node, |placement| &placement.node);
        let on_cells_image = recipe.processes().find(|process| process.image.is_none());
        record.image_id = on_cells_image
            .and_then(|process| self.launcher.engine_on(request.cell, process, node))
            .and_then(|engine| self.pulled.id_of(&engine));
        let is_here = deployment.layout.slurm.is_none();
        if let Some(server) = &mut server {
            server.begin_sample(recipe)?;
            let told = server.told();
            record.server_command = told.first().map(|first| first.command.clone());
            record.gpus_used.clone_from(&server.reserved.gpus.indexes);
            if !is_here || told.len() > 1 {
                record.servers = told;
            }
        }
        let engines = match &server {
            Some(server) => server.engines(),
            None => given.iter().map(|_| address.clone()).collect(),
        };
        let counted_before = Counters::ask_all(&engines);
        self.supervisor.say("running the client");
        let inventory = self.inventory.as_ref().filter(|_| is_here);
        let meter = inventory.and_then(|found| Meter::start(found.maker, record.gpus_used.clone()));
        let started = Instant::now();
        let hang = || {
            let limit = recipe.client_timeout_minutes.filter(|limit| started.elapsed() > minutes(*limit))?;
            Some(Failure::with_log(FaultKind::ClientHung.with([limit]), &log))
        };
        let trouble = || {
            let of_servers = server.as_mut().and_then(|server| server.trouble());
            of_servers.or_else(|| given.as_ref()?.trouble()).or_else(hang)
        };
        let status = self.supervisor.finish(&invocation, Output::Log(&log), trouble);
        record.client_seconds = Some(seconds_since(started));
        if self.client_node.is_here() {
            record.observed.overload = load::overload(seconds_since(started));
        }
        record.power = meter.and_then(Meter::finish);
        record.observed.log_metrics = server.as_mut().map(|server| server.end_sample(recipe)).unwrap_or_default();

        record.result = written_result(request);

        let status = status?;
        if let Some(before) = counted_before {
            record.observed.counters = activity::between(&before, &Counters::ask_all(&engines).unwrap_or_default());
        }
        let lapse = server.and_then(|server| server.check_after_client(!status.success(), self.supervisor));
        match lapse.or_else(|| given?.check_after_client(self.supervisor)) {
            Some(failure) => Err(failure),
            None => check_client(status, record, &log),
        }
    }
}

/// The client's result file, within the sample's folder.
fn written_result(request: &SampleRequest) -> Option<String> {
    let pattern = request.cell.settings.recipe.result_pattern.clone().unwrap_or(result_file(request.cell));
    let pattern = wildmatch::WildMatch::new(&pattern);
    let written = results::files_under(&request.folder.join(OUTPUT_FOLDER));
    written.iter().rfind(|(name, _)| pattern.matches(name)).map(|(name, _)| format!("{OUTPUT_FOLDER}/{name}"))
}

fn check_client(status: ExitStatus, record: &Record, log: &Path) -> Result<(), Failure> {
    if !status.success() {
        let reason = FaultKind::ClientFailed.with(status.code()).told(format!("the client failed ({status})"));
        return Err(Failure::caused_in(reason, &LogPart::since(log, 0)));
    }
    if record.result.is_none() {
        return Err(Failure::caused_in(FaultKind::ClientWroteNothing, &LogPart::since(log, 0)));
    }
    Ok(())
}
