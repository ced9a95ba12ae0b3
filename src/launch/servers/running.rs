//! Starts a cell's servers, each role once those that it needs are healthy, and watches over them.

use super::deployment::{Deployment, Placement};
use super::health;
use super::reserver::Reserved;
use crate::launch::commands::Launcher;
use crate::launch::processes::log_reader::LogPart;
use crate::launch::processes::logs::Output;
use crate::launch::processes::{ChildProcess, Failure, POLL, Supervisor, family, minutes, seconds_since};
use crate::launch::slurm::Allocation;
use crate::launch::values::SampleRequest;
use crate::results::Started;
use crate::series::{FaultKind, Reason};
use crate::spec::{Address, Process};
use crate::util::secrets;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

/// A process's exit is reported after a short delay, which is longer on another node.
const NEWS: Duration = Duration::from_secs(3);
/// A server may still be busy with the requests that a client left behind.
const LAST_ANSWER: Duration = Duration::from_secs(60);
const DURING: &str = "during the benchmark";

struct Running {
    process: ChildProcess,
    placement: Placement,
    told: Started,
    log: PathBuf,
    /// Where the part of the log begins that is about the present sample.
    log_start: u64,
    since: Instant,
    is_healthy: bool,
}

impl Running {
    fn recent_log(&self) -> LogPart {
        LogPart::since(&self.log, self.log_start)
    }

    fn failure(&self, symptom: Reason) -> Failure {
        self.process.wait_for_output();
        Failure::caused_in(symptom, &self.recent_log())
    }
}

/// The processes have ended before another job can have their ports, GPUs or nodes.
pub struct Servers {
    running: Vec<Running>,
    pub deployment: Deployment,
    pub reserved: Reserved,
    allocation: Option<Rc<Allocation>>,
    pub start_seconds: f64,
}

impl Drop for Servers {
    fn drop(&mut self) {
        // One after another, their moments of grace would add up.
        std::thread::scope(|scope| {
            for running in self.running.drain(..) {
                _ = std::thread::Builder::new().spawn_scoped(scope, move || drop(running.process));
            }
        });
    }
}

impl Servers {
    pub fn new(deployment: Deployment, reserved: Reserved, allocation: Option<Rc<Allocation>>) -> Self {
        Self { running: Vec::new(), deployment, reserved, allocation, start_seconds: 0.0 }
    }

    pub fn start(
        &mut self,
        launcher: &Launcher,
        request: &SampleRequest,
        supervisor: &Supervisor,
    ) -> Result<(), Failure> {
        let started = Instant::now();
        let mut waiting = self.deployment.placements.clone();
        loop {
            let is_up = |name: &String| {
                let is_its = |placement: &Placement| self.deployment.layout.role(&placement.position).name == *name;
                !waiting.iter().any(is_its) && self.running.iter().all(|own| own.is_healthy || !is_its(&own.placement))
            };
            let may_start =
                |placement: &Placement| self.deployment.layout.role(&placement.position).needs.iter().all(is_up);
            let (due, rest): (Vec<_>, Vec<_>) = waiting.iter().cloned().partition(may_start);
            waiting = rest;
            for placement in due {
                self.start_one(launcher, request, placement, supervisor)?;
            }
            let has_news = self.ask_health()?;
            if let Some(failure) = self.death_when("while the others were starting") {
                return Err(failure);
            }
            match self.running.iter().find(|own| !own.is_healthy) {
                None if waiting.is_empty() => break,
                Some(slow) if !has_news => {
                    if let Some(cause) = supervisor.must_stop() {
                        return Err(Failure::with_log(cause, &slow.log));
                    }
                    // Ask often at first, and once a second when it is plainly loading a model.
                    std::thread::sleep((slow.since.elapsed() / 10).clamp(POLL, Duration::from_secs(1)));
                }
                _ => {}
            }
        }
        self.start_seconds = seconds_since(started);
        Ok(())
    }

    fn start_one(
        &mut self,
        launcher: &Launcher,
        request: &SampleRequest,
        placement: Placement,
        supervisor: &Supervisor,
    ) -> Result<(), Failure> {
        let invocation = launcher.server_invocation(request, &self.deployment, &placement)?;
        let title = self.deployment.title(&placement);
        supervisor.say(&format!("starting {title}"));
        // No role's log may take the place of the client's, the pull's or Slurm's.
        let prefix =
            if self.deployment.layout.role(&placement.position).name == Process::SERVER { "" } else { "server." };
        let log = request.folder.join(format!("{prefix}{}.log", self.deployment.layout.label(&placement.position)));
        let process = supervisor.start(&invocation, Output::Log(&log))?;
        let told =
            Started { title, url: placement.address().url(), command: secrets::hide_in_words(&invocation.inner) };
        // The head of an instance answers for all its ranks.
        self.running.push(Running {
            process,
            told,
            log,
            log_start: 0,
            since: Instant::now(),
            is_healthy: !placement.is_head(),
            placement,
        });
        Ok(())
    }

    /// Returns whether one more is healthy.
    fn ask_health(&mut self) -> Result<bool, Failure> {
        let mut has_news = false;
        for own in self.running.iter_mut().filter(|own| !own.is_healthy) {
            let role = self.deployment.layout.role(&own.placement.position);
            let address = own.placement.address();
            own.is_healthy = health::is_healthy(&address, &role.health);
            has_news |= own.is_healthy;
            if !own.is_healthy && own.since.elapsed() > minutes(role.ready_minutes) {
                let cause = format!("{} was not healthy after {} minutes", own.told.title, role.ready_minutes);
                return Err(own.failure(FaultKind::ServerNeverHealthy.with([role.ready_minutes]).told(cause)));
            }
            if own.is_healthy
                && own.placement.node.is_here()
                && let Some(stranger) = family::stranger_on_port(address.port)
            {
                let cause = format!("{stranger} answers on port {}, not this job's server", address.port);
                return Err(Failure::with_log(FaultKind::PortTaken.told(cause), &own.log));
            }
        }
        Ok(has_news)
    }

    /// What they have logged so far is not about the client that now starts.
    pub fn begin_sample(&mut self) {
        for own in &mut self.running {
            own.log_start = own.recent_log().end;
        }
    }

    /// What each has logged since the client started.
    pub fn recent_logs(&self) -> Vec<LogPart> {
        self.running.iter().map(Running::recent_log).collect()
    }

    pub fn told(&self) -> Vec<Started> {
        self.running.iter().map(|own| own.told.clone()).collect()
    }

    /// The instances that run the model.
    pub fn engines(&self) -> Vec<Address> {
        let is_engine = |placement: &&Placement| {
            placement.is_head() && self.deployment.layout.role(&placement.position).serves_model
        };
        self.deployment.placements.iter().filter(is_engine).map(Placement::address).collect()
    }

    /// Why one has ended, if one has.
    pub fn death(&mut self) -> Option<Failure> {
        self.death_when(DURING)
    }

    /// The first that is no longer healthy. An API server can outlive its engine, and a router can hide a dead worker.
    fn health_failure(&self, supervisor: &Supervisor) -> Option<Failure> {
        for own in self.running.iter().filter(|own| own.placement.is_head()) {
            let asked = Instant::now();
            let keeps_waiting = || asked.elapsed() < LAST_ANSWER && supervisor.must_stop().is_none();
            let path = &self.deployment.layout.role(&own.placement.position).health;
            if let Some(complaint) = health::complaint(&own.placement.address(), path, &keeps_waiting) {
                let detail = format!("{} crashed or hung {DURING}: {complaint}", own.told.title);
                return Some(own.failure(FaultKind::ServerUnhealthy.told(detail)));
            }
        }
        None
    }

    /// Whether they can take another sample.
    pub fn are_healthy(&mut self, supervisor: &Supervisor) -> bool {
        self.death().is_none() && self.health_failure(supervisor).is_none()
    }

    /// Why a sample does not count, once its client has ended. A client can take a broken stream for a whole one.
    pub fn check_after_client(&mut self, has_client_failed: bool, supervisor: &Supervisor) -> Option<Failure> {
        let health_failure = self.health_failure(supervisor);
        let is_one_process = self.running.len() == 1 && self.allocation.is_none();
        let awaits_a_death = health_failure.is_some() || (has_client_failed && !is_one_process);
        let started = Instant::now();
        while awaits_a_death && started.elapsed() < NEWS && !self.has_one_ended() {
            std::thread::sleep(POLL);
        }
        if let Some(allocation) = &self.allocation {
            allocation.ask_soon();
        }
        self.death().or(health_failure)
    }

    fn has_one_ended(&mut self) -> bool {
        self.running.iter_mut().any(|own| own.process.exit_status().is_some())
    }

    fn death_when(&mut self, when: &str) -> Option<Failure> {
        let ended = self.running.iter_mut().position(|own| own.process.exit_status().is_some());
        let loss = match (&self.allocation, ended) {
            (Some(allocation), Some(_)) => allocation.loss(),
            (Some(allocation), None) => allocation.known_loss(),
            (None, _) => None,
        };
        if let Some(loss) = loss {
            let was_there = |own: &&Running| loss.down_node.is_some() && own.placement.node.name == loss.down_node;
            let own = self.running.iter().find(was_there).or(self.running.get(ended.unwrap_or(0)))?;
            let detail = format!("{}, and with it {}", loss.cause, own.told.title);
            return Some(Failure::with_log(FaultKind::SlurmLost.told(detail), &own.log));
        }
        let own = &mut self.running[ended?];
        let when =
            if own.is_healthy && (own.placement.is_head() || when == DURING) { when } else { "before it was healthy" };
        let kind = if when == DURING { FaultKind::ServerDied } else { FaultKind::ServerDiedStarting };
        let status = own.process.exit_status()?;
        let detail = format!("{} died {when} ({status})", own.told.title);
        Some(own.failure(kind.with(status.code()).told(detail)))
    }
}
