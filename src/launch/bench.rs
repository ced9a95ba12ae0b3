//! Takes samples, one after another. Whatever goes wrong with one is recorded, and the next can still be taken.

use super::commands::Launcher;
use super::gpus::{Inventory, Meter};
use super::image::Pulled;
use super::logs::{self, Output};
use super::record::blank_record;
use super::server::Server;
use super::supervisor::{Failure, Progress, Supervisor, minutes, seconds_since};
use super::values::{OUTPUT_FOLDER, Turn, result_file};
use super::{disk, names, profile, resume};
use crate::files;
use crate::results::{self, RECORD_FILE, Record, Taken};
use crate::series::Status;
use anyhow::Result;
use std::time::Instant;

const CLIENT_LOG: &str = "client.log";

enum ServerState {
    Down,
    Up(Box<Server>),
    /// A server that could not start once will not start for the next sample, and each try costs GPU time.
    Broken(Failure),
}

pub struct Bench<'a> {
    launcher: &'a Launcher<'a>,
    supervisor: &'a Supervisor<'a>,
    inventory: Option<Inventory>,
    pulled: Pulled,
    server: ServerState,
    /// Which server `server` speaks of.
    server_kind: String,
}

impl<'a> Bench<'a> {
    pub fn new(launcher: &'a Launcher<'a>, supervisor: &'a Supervisor<'a>) -> Self {
        let (inventory, pulled) = (Inventory::take(), Pulled::default());
        Self { launcher, supervisor, inventory, pulled, server: ServerState::Down, server_kind: String::new() }
    }

    /// Of several results that one client wrote, it returns the worst.
    pub fn take(&mut self, turn: &Turn) -> Result<Taken> {
        let mut record = blank_record(self.launcher, turn, self.inventory.as_ref());
        resume::set_aside(&self.launcher.out, turn)?;
        files::create_dir(&turn.folder.join(OUTPUT_FOLDER))?;
        files::write_json(&turn.folder.join(RECORD_FILE), &record)?;
        (self.supervisor.progress)(Progress::Began(&turn.label));
        let reserve = disk::reserve(&turn.folder);
        let mut ending = self.measure(turn, &mut record);
        let is_disk_full = disk::is_full(&turn.folder);
        // After a hang or a crash the server's state is unknown, so the next sample gets a new one.
        if ending.is_err() || !turn.cell.settings.recipe.server.shared {
            self.stop_server();
        }
        drop(reserve);
        self.launcher.place(turn.cell).take_over(&turn.folder);
        if let Err(error) = self.supervisor.secrets.scrub(&turn.folder.join(OUTPUT_FOLDER)) {
            ending = Err(Failure::new(format!("cannot hide the secrets in the client's files: {error}")));
        }
        let result =
            names::make_uploadable(&turn.folder, turn.folder.join(record.result.as_deref().unwrap_or_default()));
        if let (Some(name), Ok(path)) = (&mut record.result, result.strip_prefix(&turn.folder)) {
            *name = path.display().to_string();
        }
        self.conclude(turn, record, ending, is_disk_full)
    }

    /// Ends the server, and removes the images that earlier runs pulled.
    pub fn close(mut self) {
        self.stop_server();
        if !self.supervisor.watch.is_interrupted() {
            self.pulled.prune_others();
        }
    }

    /// The next sample gets a new server, even where one could not start before.
    pub fn start_afresh(&mut self) {
        self.server = ServerState::Down;
        self.stop_server();
    }

    fn stop_server(&mut self) {
        if !matches!(self.server, ServerState::Broken(_)) {
            self.server = ServerState::Down;
            self.supervisor.watch.end_orphans();
        }
    }

    fn measure(&mut self, turn: &Turn, record: &mut Record) -> Result<(), Failure> {
        if let Some(cause) = self.supervisor.must_stop() {
            return Err(Failure::new(format!("not run: {cause}")));
        }
        let kind = self.launcher.server_kind(turn)?;
        let has_died = if let ServerState::Up(server) = &mut self.server { server.death().is_some() } else { false };
        if has_died || kind != self.server_kind {
            (self.server, self.server_kind) = (ServerState::Down, kind);
            self.supervisor.watch.end_orphans();
        }
        if let ServerState::Down = self.server {
            self.server = match self.start_server(turn) {
                Ok(Some(server)) => {
                    record.server_start_seconds = Some(server.start_seconds);
                    ServerState::Up(Box::new(server))
                }
                Ok(None) => ServerState::Down,
                Err(failure) => ServerState::Broken(failure),
            };
        }
        match &self.server {
            ServerState::Broken(failure) => Err(failure.clone()),
            ServerState::Up(server) if turn.is_profile => {
                let port = server.port.number;
                profile::start(port, self.supervisor)?;
                self.run_client(turn, record)?;
                profile::stop(port, turn, self.supervisor)
            }
            _ => self.run_client(turn, record),
        }
    }

    fn start_server(&mut self, turn: &Turn) -> Result<Option<Server>, Failure> {
        if let Some(engine) = self.launcher.engine(turn.cell).filter(|_| !turn.is_built) {
            self.pulled.pull(&engine, self.launcher.plan, turn.cell, &turn.folder.join("pull.log"), self.supervisor)?;
        }
        if turn.is_profile {
            files::create_dir(&profile::trace_folder(turn))?;
        }
        Server::start(self.launcher, turn, self.inventory.as_ref(), self.supervisor)
    }

    fn run_client(&mut self, turn: &Turn, record: &mut Record) -> Result<(), Failure> {
        let (recipe, log) = (&turn.cell.settings.recipe, turn.folder.join(CLIENT_LOG));
        let mut server = if let ServerState::Up(server) = &mut self.server { Some(server) } else { None };
        let port = server.as_ref().map_or(recipe.server.port, |server| server.port.number);
        let invocation = self.launcher.client(turn, port)?;
        record.client_command.clone_from(&invocation.inner);
        if let Some(server) = &server {
            record.server_command = Some(server.command.clone());
            record.gpus_used.clone_from(&server.gpus.indexes);
        }
        self.supervisor.say("running the client");
        let meter = self.inventory.as_ref().and_then(|found| Meter::start(found.maker, record.gpus_used.clone()));
        let started = Instant::now();
        let mut server_death = || server.as_mut()?.death();
        let hang = || {
            let limit = recipe.client.timeout_minutes.filter(|limit| started.elapsed() > minutes(*limit))?;
            Some(Failure::with_log(format!("the client did not finish within its time limit of {limit} minutes"), &log))
        };
        let status = self.supervisor.finish(&invocation, Output::Log(&log), || server_death().or_else(hang));
        record.client_seconds = Some(seconds_since(started));
        record.power = meter.and_then(Meter::finish);

        let pattern = wildmatch::WildMatch::new(&recipe.client.result.clone().unwrap_or(result_file(turn.cell)));
        let written = results::files_under(&turn.folder.join(OUTPUT_FOLDER));
        record.result =
            written.iter().rfind(|(name, _)| pattern.matches(name)).map(|(name, _)| format!("{OUTPUT_FOLDER}/{name}"));
        let status = status?;
        match server_death() {
            Some(failure) => Err(failure),
            None if !status.success() => Err(Failure::with_log(format!("the client failed ({status})"), &log)),
            None if record.result.is_none() => Err(Failure::with_log("the client wrote no result", &log)),
            None => Ok(()),
        }
    }

    /// Writes how a sample ended.
    fn conclude(
        &self,
        turn: &Turn,
        mut record: Record,
        ending: Result<(), Failure>,
        is_disk_full: bool,
    ) -> Result<Taken> {
        let mut log = Some(turn.folder.join(CLIENT_LOG));
        record.failure = None;
        if let Err(failure) = ending {
            record.failure = Some(self.supervisor.secrets.hide(&failure.cause));
            log = failure.log;
        }
        let all = results::of_record(&record, turn.cell, &turn.folder);
        let mut taken = all.into_iter().min_by_key(|taken| taken.sample.status).unwrap_or_default();
        if turn.is_profile && record.failure.is_none() {
            taken = Taken::default();
            taken
                .sample
                .set_status(Status::Passed, format!("the traces are in {}", profile::trace_folder(turn).display()));
        }
        if is_disk_full && !taken.sample.has_figures() {
            let cause = format!("the disk that takes the results is full: {}", taken.sample.reason.unwrap_or_default());
            (record.failure, taken.sample.reason) = (Some(cause.clone()), Some(cause));
        }
        if !taken.sample.passed() {
            record.log_tail = log.and_then(|log| logs::tail(&log));
            taken.details.log_tail.clone_from(&record.log_tail);
        }
        files::write_json(&turn.folder.join(RECORD_FILE), &record)?;
        (self.supervisor.progress)(Progress::Finished(&taken));
        Ok(taken)
    }
}
