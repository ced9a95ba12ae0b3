//! Runs one job. Whatever goes wrong with a cell is recorded, and the next cell still runs.

use super::commands::{Launcher, OUTPUT_FOLDER, result_file};
use super::invocation::Invocation;
use super::logs::Secrets;
use super::process::{self, Interrupt, POLL, Process};
use super::{health, image, machine, resume};
use crate::files;
use crate::plan::file::StoredCell;
use crate::plan::{Cell, Job};
use crate::results::{self, RECORD_FILE, Record, Taken};
use anyhow::{Context, Result};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::{Duration, Instant};

const SERVER_LOG: &str = "server.log";
const CLIENT_LOG: &str = "client.log";
/// How long the port of a server that has just been stopped may stay taken.
const PORT_RELEASE: Duration = Duration::from_secs(2);

pub enum Progress<'a> {
    Step(&'a str, String),
    Finished(&'a str, &'a Taken),
}

/// Why a cell failed, and the log that tells more.
#[derive(Clone)]
struct Failure {
    cause: String,
    log: Option<PathBuf>,
}

fn failure(cause: impl Into<String>, log: &Path) -> Failure {
    Failure { cause: cause.into(), log: Some(log.to_path_buf()) }
}

/// A process, with what must be tidied once it ends.
struct Running<'a> {
    process: Process,
    container: Option<String>,
    log: Option<PathBuf>,
    runner: &'a Runner<'a>,
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.runner.launcher.engine.iter().zip(&self.container).for_each(|(engine, name)| engine.remove(name));
        self.process.stop();
        self.log.iter().for_each(|log| self.runner.secrets.scrub(log));
    }
}

struct Server<'a> {
    running: Running<'a>,
    log: PathBuf,
    command: Vec<String>,
    start_seconds: f64,
}

enum ServerState<'a> {
    Down,
    Up(Server<'a>),
    /// A server that could not start once will not start for the next sample, and each try costs GPU time.
    Broken(Failure),
}

struct Runner<'a> {
    launcher: &'a Launcher<'a>,
    job: &'a Job,
    interrupt: &'a Interrupt,
    progress: &'a dyn Fn(Progress),
    secrets: Secrets,
    started: Instant,
    gpus: Option<(String, u32)>,
}

/// Runs the job's `cells`, or its commands if it is a plain job. Returns whether everything passed.
pub fn run_job(
    launcher: &Launcher,
    job: &Job,
    cells: &[&Cell],
    interrupt: &Interrupt,
    progress: &dyn Fn(Progress),
) -> Result<bool> {
    let secrets = Secrets::from_environment(&launcher.plan.container.secrets);
    let gpus = if cells.is_empty() { None } else { machine::gpus() };
    let runner = Runner { launcher, job, interrupt, progress, secrets, started: Instant::now(), gpus };
    let passed = if job.cells.is_empty() { Ok(runner.run_commands()) } else { runner.run_cells(cells) };
    process::end_orphans();
    passed
}

fn minutes(minutes: f64) -> Duration {
    Duration::try_from_secs_f64(minutes * 60.0).unwrap_or(Duration::MAX)
}

fn seconds_since(start: Instant) -> f64 {
    start.elapsed().as_millis() as f64 / 1000.0
}

impl<'a> Runner<'a> {
    fn say(&self, id: &str, message: impl Into<String>) {
        (self.progress)(Progress::Step(id, message.into()));
    }

    /// Why the whole job must stop, if it must.
    fn must_stop(&self) -> Option<String> {
        let is_late = self.started.elapsed() >= minutes(self.job.timeout_minutes);
        let late = is_late.then(|| format!("the job reached its time limit of {} minutes", self.job.timeout_minutes));
        self.interrupt.has_come().then(|| "the run was interrupted".to_string()).or(late)
    }

    fn start(&'a self, invocation: &Invocation, log: Option<&Path>) -> Result<Running<'a>, Failure> {
        let started = log
            .map(File::create)
            .transpose()
            .map_err(anyhow::Error::from)
            .and_then(|file| Process::start(invocation, file));
        let process = started.map_err(|error| Failure { cause: format!("{error:#}"), log: None })?;
        Ok(Running { process, container: invocation.container.clone(), log: log.map(Path::to_path_buf), runner: self })
    }

    /// Waits for a command to end, unless the job must stop or `trouble` finds a reason to.
    fn finish(
        &'a self,
        invocation: &Invocation,
        log: Option<&Path>,
        mut trouble: impl FnMut() -> Option<Failure>,
    ) -> Result<ExitStatus, Failure> {
        let mut running = self.start(invocation, log)?;
        loop {
            if let Some(status) = running.process.exit_status() {
                return Ok(status);
            }
            if let Some(failure) =
                self.must_stop().map(|cause| Failure { cause, log: running.log.clone() }).or_else(&mut trouble)
            {
                return Err(failure);
            }
            std::thread::sleep(POLL);
        }
    }

    fn run_commands(&'a self) -> bool {
        self.job.commands.iter().all(|command| {
            self.say(&self.job.id, crate::text::join_words(command));
            let problem = match self.finish(&Invocation::direct(command.clone(), self.job.env.clone()), None, || None) {
                Ok(status) if status.success() => return true,
                Ok(status) => format!("the command ended with {status}"),
                Err(failure) => failure.cause,
            };
            self.say(&self.job.id, format!("failed: {problem}"));
            false
        })
    }

    fn pull_image(&'a self, log: &Path) -> Result<(), Failure> {
        let Some(engine) = &self.launcher.engine else { return Ok(()) };
        self.say(&self.job.id, format!("pulling {}", engine.image));
        image::prune(engine, self.launcher.plan);
        let status = self.finish(
            &Invocation::direct(engine.command(&["pull", engine.image]), Default::default()),
            Some(log),
            || None,
        )?;
        if status.success() || image::may_use_local(engine, self.launcher.plan) {
            Ok(())
        } else {
            Err(failure(format!("cannot pull {}", engine.image), log))
        }
    }

    fn run_cells(&'a self, cells: &[&Cell]) -> Result<bool> {
        let mut server = ServerState::Down;
        let mut all_passed = true;
        for (index, cell) in cells.iter().enumerate() {
            for repeat in 1..=cell.settings.repeats {
                let folder = self.launcher.folder(cell, repeat);
                let mut record = self.new_record(cell);
                self.clear(&folder, &record)?;
                if index == 0
                    && repeat == 1
                    && let Err(failure) = self.pull_image(&folder.join("pull.log"))
                {
                    server = ServerState::Broken(failure);
                }
                let ending = self.take_sample(cell, &folder, &mut server, &mut record);
                // After a hang or a crash the server's state is unknown, so the next sample gets a new one.
                if matches!(server, ServerState::Up(_)) && (ending.is_err() || !cell.settings.recipe.server.shared) {
                    server = ServerState::Down;
                }
                all_passed &= self.record(cell, &folder, record, ending)?;
            }
        }
        Ok(all_passed)
    }

    fn take_sample(
        &'a self,
        cell: &Cell,
        folder: &Path,
        server: &mut ServerState<'a>,
        record: &mut Record,
    ) -> Result<(), Failure> {
        if let Some(cause) = self.must_stop() {
            return Err(Failure { cause: format!("not run: {cause}"), log: None });
        }
        if let ServerState::Up(up) = server
            && up.running.process.exit_status().is_some()
        {
            *server = ServerState::Down;
        }
        if let ServerState::Down = server {
            process::end_orphans();
            match self.start_server(cell, folder) {
                Ok(Some(up)) => {
                    record.server_start_seconds = Some(up.start_seconds);
                    *server = ServerState::Up(up);
                }
                Ok(None) => {}
                Err(failure) => *server = ServerState::Broken(failure),
            }
        }
        match server {
            ServerState::Broken(failure) => Err(failure.clone()),
            ServerState::Down => self.run_client(cell, folder, None, record),
            ServerState::Up(up) => {
                record.server_command = Some(up.command.clone());
                self.run_client(cell, folder, Some(up), record)
            }
        }
    }

    /// Writes how a sample ended, and returns whether it passed.
    fn record(&self, cell: &Cell, folder: &Path, mut record: Record, ending: Result<(), Failure>) -> Result<bool> {
        let mut log = Some(folder.join(CLIENT_LOG));
        record.failure = None;
        if let Err(failure) = ending {
            record.failure = Some(self.secrets.hide(&failure.cause));
            log = failure.log;
        }
        if let Some(engine) = &self.launcher.engine {
            engine.return_ownership(folder);
        }
        let taken = results::of_record(&record, cell, folder).into_iter().min_by_key(|taken| taken.sample.status);
        let mut taken = taken.unwrap_or_default();
        if !taken.sample.passed() {
            record.log_tail = log.and_then(|log| self.secrets.tail(&log));
            taken.details.log_tail.clone_from(&record.log_tail);
        }
        files::write_json(&folder.join(RECORD_FILE), &record)?;
        (self.progress)(Progress::Finished(&cell.id, &taken));
        Ok(taken.sample.passed())
    }

    fn new_record(&self, cell: &Cell) -> Record {
        let plan = self.launcher.plan;
        let (gpu_name, gpu_count) = self.gpus.clone().unzip();
        Record {
            version: Default::default(),
            suite: plan.suite.clone(),
            run: plan.run.clone(),
            publish: plan.publish,
            is_confirmation: cell.in_doubt.is_some(),
            cell: StoredCell::new(cell, 0),
            gates: cell.gates().clone(),
            recipe_digest: resume::recipe_digest(cell),
            setup: cell.setup().parts.as_deref().cloned(),
            runner: crate::github::runner::variable("RUNNER_NAME"),
            driver: None,
            image: plan.image.clone(),
            server_command: None,
            client_command: Vec::new(),
            server_start_seconds: None,
            client_seconds: None,
            gpu_name,
            gpu_count,
            result: None,
            // This stands if the process is killed outright.
            failure: Some("the job was killed before the cell finished".into()),
            log_tail: None,
        }
    }

    /// Moves an earlier run's files aside, so that they cannot be taken for this run's and are not lost either.
    fn clear(&self, folder: &Path, record: &Record) -> Result<()> {
        if folder.exists() {
            let shelf = self.launcher.out.join(results::EARLIER_FOLDER);
            files::create_dir(&shelf)?;
            let free = (1..)
                .map(|number| shelf.join(format!("{}.{number}", record.cell.id)))
                .find(|path| !path.exists())
                .unwrap_or_default();
            fs::rename(folder, free)
                .with_context(|| format!("cannot move the earlier results in {} aside", folder.display()))?;
        }
        files::create_dir(&folder.join(OUTPUT_FOLDER))?;
        files::write_json(&folder.join(RECORD_FILE), record)
    }

    fn start_server(&'a self, cell: &Cell, folder: &Path) -> Result<Option<Server<'a>>, Failure> {
        let (settings, log) = (&cell.settings.recipe.server, folder.join(SERVER_LOG));
        let Some(invocation) =
            self.launcher.server(cell, folder).map_err(|error| failure(format!("{error:#}"), &log))?
        else {
            return Ok(None);
        };
        let asked = Instant::now();
        while health::is_listening(settings.port) {
            if asked.elapsed() > PORT_RELEASE {
                return Err(failure(format!("port {} is already taken by another process", settings.port), &log));
            }
            std::thread::sleep(POLL * 8);
        }
        self.say(&cell.id, "starting the server");
        let (mut running, started) = (self.start(&invocation, Some(&log))?, Instant::now());
        while !health::is_healthy(settings.port, &settings.health) {
            let died =
                running.process.exit_status().map(|status| format!("the server died before it was healthy ({status})"));
            let is_late = started.elapsed() > minutes(settings.ready_minutes);
            let late = is_late.then(|| format!("the server was not healthy after {} minutes", settings.ready_minutes));
            if let Some(cause) = self.must_stop().or(died).or(late) {
                return Err(failure(cause, &log));
            }
            // Ask often at first, and once a second when it is plainly loading a model.
            std::thread::sleep((started.elapsed() / 10).clamp(POLL, Duration::from_secs(1)));
        }
        Ok(Some(Server { running, log, command: invocation.inner, start_seconds: seconds_since(started) }))
    }

    fn run_client(
        &'a self,
        cell: &Cell,
        folder: &Path,
        mut server: Option<&mut Server>,
        record: &mut Record,
    ) -> Result<(), Failure> {
        let (settings, log) = (&cell.settings.recipe.client, folder.join(CLIENT_LOG));
        let invocation = self.launcher.client(cell, folder).map_err(|error| failure(format!("{error:#}"), &log))?;
        record.client_command.clone_from(&invocation.inner);
        self.say(&cell.id, "running the client");
        let mut server_death = || {
            let server = server.as_mut()?;
            server
                .running
                .process
                .exit_status()
                .map(|status| failure(format!("the server died during the benchmark ({status})"), &server.log))
        };
        let started = Instant::now();
        let hang = || {
            let limit = settings.timeout_minutes.filter(|limit| started.elapsed() > minutes(*limit))?;
            Some(failure(format!("the client did not finish within its time limit of {limit} minutes"), &log))
        };
        let status = self.finish(&invocation, Some(&log), || server_death().or_else(hang));
        record.client_seconds = Some(seconds_since(started));
        let pattern = wildmatch::WildMatch::new(&settings.result.clone().unwrap_or(result_file(cell)));
        let written = results::files_under(&folder.join(OUTPUT_FOLDER));
        record.result =
            written.iter().rfind(|(name, _)| pattern.matches(name)).map(|(name, _)| format!("{OUTPUT_FOLDER}/{name}"));
        let status = status?;
        match server_death() {
            Some(failure) => Err(failure),
            None if !status.success() => Err(failure(format!("the client failed ({status})"), &log)),
            None if record.result.is_none() => Err(failure("the client wrote no result", &log)),
            None => Ok(()),
        }
    }
}
