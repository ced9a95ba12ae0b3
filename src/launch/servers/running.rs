//! Starts a cell's servers, each role once those that it needs are healthy, and watches over them.

use super::deployment::{Deployment, Placement};
use super::health;
use super::log_watch::LogWatch;
use super::reserver::Reserved;
use super::stall::{StallWatch, Watched};
use crate::launch::commands::Launcher;
use crate::launch::processes::log_reader::LogPart;
use crate::launch::processes::logs::{LAG, Output};
use crate::launch::processes::{ChildProcess, Failure, POLL, Supervisor, family, minutes, seconds_since};
use crate::launch::slurm::Allocation;
use crate::launch::values::SampleRequest;
use crate::results::Started;
use crate::series::{FaultKind, Reason};
use crate::spec::{Address, Process, Recipe};
use crate::util::secrets;
use crate::util::text::format::minutes_text;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

/// A process's exit is reported after a short delay, which is longer on another node.
const NEWS: Duration = Duration::from_secs(3);
const DURING: &str = "during the benchmark";

struct Running {
    process: ChildProcess,
    placement: Placement,
    told: Started,
    log: PathBuf,
    /// Where the part of the log begins that is about the present sample.
    log_start: u64,
    log_watch: LogWatch,
    /// Only while a client runs.
    stall: Option<StallWatch>,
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

    /// The failure that its log or its counters show, though it still runs.
    fn complaint(&mut self) -> Option<Failure> {
        self.log_watch.look();
        if let Some(line) = &self.log_watch.fatal_line {
            let symptom = FaultKind::FatalLine.told(format!("{} logged a fatal error", self.told.title));
            self.process.wait_for_output();
            return Some(Failure::of_fatal_line(symptom, line, &self.recent_log()));
        }
        let stall = self.stall.as_ref().filter(|stall| stall.has_stalled())?;
        Some(self.failure(stall.reason(&self.told.title)))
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
            if let Some(failure) = self.trouble_when("while the others were starting") {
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
            log_watch: LogWatch::new(&log, &self.deployment.layout.role(&placement.position).fatal_log)?,
            log,
            log_start: 0,
            stall: None,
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
                let cause = format!("{} was not healthy after {}", own.told.title, minutes_text(role.ready_minutes));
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

    /// Lets the last lines arrive, so that each counts for the right sample.
    /// It waits longer where the suite takes metrics from the log, since a late line would then give a wrong figure.
    fn wait_for_logs(&self, recipe: &Recipe) {
        let reads_numbers = recipe.gates.metrics.values().any(|metric| metric.log.is_some());
        std::thread::sleep(LAG * if reads_numbers { 15 } else { 2 });
    }

    /// What they have logged so far is not about the client that now starts.
    pub fn begin_sample(&mut self, recipe: &Recipe) -> Result<(), Failure> {
        self.wait_for_logs(recipe);
        for own in &mut self.running {
            own.log_start = own.log_watch.begin_sample(&recipe.gates)?;
            let role = self.deployment.layout.role(&own.placement.position);
            if let Some(seconds) = recipe.stall_seconds.filter(|_| role.serves_model && own.placement.is_head()) {
                let engine = Watched { address: own.placement.address(), health: role.health.clone() };
                own.stall = StallWatch::start(engine, seconds);
            }
        }
        Ok(())
    }

    /// Returns the suite's metrics that their logs gave while the client ran.
    pub fn end_sample(&mut self, recipe: &Recipe) -> BTreeMap<String, f64> {
        self.wait_for_logs(recipe);
        let mut values = BTreeMap::new();
        for own in &mut self.running {
            own.stall = None;
            own.log_watch.catch_up();
            values.extend(own.log_watch.values.clone());
        }
        values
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

    /// Why the cell cannot go on, if one has ended, has logged a fatal error or has stalled.
    pub fn trouble(&mut self) -> Option<Failure> {
        self.trouble_when(DURING)
    }

    fn trouble_when(&mut self, when: &str) -> Option<Failure> {
        if let Some(death) = self.death_when(when) {
            return Some(death);
        }
        let complaint = self.running.iter_mut().find_map(Running::complaint)?;
        // A fatal line is often a server's last, and then its exit status says more.
        self.death_when(when).filter(|death| death.log_lines == complaint.log_lines).or(Some(complaint))
    }

    /// The first that is no longer healthy. An API server can outlive its engine, and a router can hide a dead worker.
    fn health_failure(&self, supervisor: &Supervisor) -> Option<Failure> {
        for own in self.running.iter().filter(|own| own.placement.is_head()) {
            let path = &self.deployment.layout.role(&own.placement.position).health;
            if let Some(lapse) = health::lapse(&own.told.title, &own.placement.address(), path, supervisor) {
                return Some(own.failure(lapse));
            }
        }
        None
    }

    /// Whether they can take another sample.
    pub fn are_healthy(&mut self, supervisor: &Supervisor) -> bool {
        self.trouble().is_none() && self.health_failure(supervisor).is_none()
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
        self.trouble().or(health_failure)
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
