//! Starts a server on a port and GPUs of its own, and waits until it is healthy.

use super::commands::Launcher;
use super::gpus::{self, Claim, Inventory};
use super::logs::Output;
use super::port::{self, Port};
use super::process::{POLL, Process};
use super::supervisor::{Failure, Supervisor, minutes, seconds_since};
use super::values::Turn;
use super::{family, health};
use std::path::PathBuf;
use std::time::{Duration, Instant};

const LOG: &str = "server.log";

/// Its fields are dropped in order, so the process has ended before another job can have its port and GPUs.
pub struct Server {
    process: Process,
    pub port: Port,
    pub gpus: Claim,
    log: PathBuf,
    pub command: Vec<String>,
    pub start_seconds: f64,
}

fn claim_gpus(launcher: &Launcher, turn: &Turn, found: &Inventory, supervisor: &Supervisor) -> Result<Claim, Failure> {
    let (recipe, needed) = (&turn.cell.settings.recipe, turn.cell.settings.gpus.unwrap_or(0));
    if needed == 0 || launcher.place(turn.cell).chooses_gpus() {
        return Ok(Claim::default());
    }
    if recipe.server.shares_gpus {
        return Ok(found.visible(&recipe.env).map(|visible| Claim::shared(&visible.gpus)).unwrap_or_default());
    }
    gpus::claim(found.maker, needed, &recipe.env, minutes(recipe.server.ready_minutes), supervisor)
}

impl Server {
    /// None if the cell has no server of its own.
    pub fn start(
        launcher: &Launcher,
        turn: &Turn,
        inventory: Option<&Inventory>,
        supervisor: &Supervisor,
    ) -> Result<Option<Self>, Failure> {
        let settings = &turn.cell.settings.recipe.server;
        if settings.command.is_none() {
            return Ok(None);
        }
        // Every job takes its port first, so that no two wait for each other.
        let port = port::claim(settings, supervisor)?;
        let gpus = match inventory {
            Some(inventory) => claim_gpus(launcher, turn, inventory, supervisor)?,
            None => Claim::default(),
        };
        let Some(invocation) = launcher.server(turn, port.number, &gpus.env)? else { return Ok(None) };
        supervisor.say("starting the server");
        let log = turn.folder.join(LOG);
        let (process, started) = (supervisor.start(&invocation, Output::Log(&log))?, Instant::now());
        let mut server = Self { process, port, gpus, log, command: invocation.inner, start_seconds: 0.0 };
        while !health::is_healthy(server.port.number, &settings.health) {
            if let Some(cause) = supervisor.must_stop() {
                return Err(server.failure(cause));
            }
            if let Some(status) = server.process.exit_status() {
                return Err(server.failure(format!("the server died before it was healthy ({status})")));
            }
            if started.elapsed() > minutes(settings.ready_minutes) {
                return Err(
                    server.failure(format!("the server was not healthy after {} minutes", settings.ready_minutes))
                );
            }
            // Ask often at first, and once a second when it is plainly loading a model.
            std::thread::sleep((started.elapsed() / 10).clamp(POLL, Duration::from_secs(1)));
        }
        server.start_seconds = seconds_since(started);
        if let Some(stranger) = family::stranger_on_port(server.port.number) {
            return Err(
                server.failure(format!("{stranger} answers on port {}, not this job's server", server.port.number))
            );
        }
        Ok(Some(server))
    }

    fn failure(&self, cause: String) -> Failure {
        Failure::with_log(cause, &self.log)
    }

    /// Why it has ended, if it has.
    pub fn death(&mut self) -> Option<Failure> {
        let status = self.process.exit_status()?;
        Some(self.failure(format!("the server died during the benchmark ({status})")))
    }
}
