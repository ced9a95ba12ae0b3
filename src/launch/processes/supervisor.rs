//! Watches over a job's commands: its time limit, signals, and what a person is told meanwhile.

use super::failure::Failure;
use super::family;
use super::lease::{self, Guard};
use super::log_reader::LogPart;
use super::logs::Output;
use super::process::{ChildProcess, POLL};
use crate::launch::places::Invocation;
use crate::results::FoundSample;

use crate::series::{FaultKind, Reason};
use anyhow::Result;
use rustix::process::{WaitOptions, wait};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use std::cell::Cell;
use std::path::Path;
use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// An event of a run, for whoever shows it to a person.
pub enum Progress<'a> {
    /// A sample of the cell with this id begins.
    Began(&'a str),
    /// What that cell, or a plain job, is doing now.
    Phase(&'a str),
    Finished(&'a FoundSample),
    /// A cell had passed in an earlier attempt, and so many samples are spared.
    Skipped {
        id: &'a str,
        samples: u32,
    },
    /// The plain job with this id begins.
    PlainJob(&'a str),
    /// Something that a person should know.
    Note(&'a str),
}

/// What a process that runs jobs sets up once: it hears Ctrl-C, SIGTERM and SIGHUP, and has a guard for SIGKILL.
pub struct Watch {
    interrupted: Arc<AtomicBool>,
    guard: Guard,
    /// A container engine's daemons and helpers are not a job's to end.
    ends_orphans: bool,
}

impl Watch {
    pub fn begin(uses_containers: bool) -> Result<Self> {
        let interrupted = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            signal_hook::flag::register(signal, interrupted.clone())?;
        }
        if !uses_containers {
            family::adopt_orphans();
        }
        lease::sweep();
        Ok(Self { interrupted, guard: Guard::start()?, ends_orphans: !uses_containers })
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }

    /// If this process is killed, its guard hides the secrets in this folder.
    pub fn scrub_if_killed(&self, folder: &Path) {
        self.guard.scrub_if_killed(folder);
    }

    /// Ends whatever is still running beneath this process. Call it only when no [`ChildProcess`] is alive.
    pub fn end_orphans(&self) {
        if self.ends_orphans {
            let is_orphan = |member: &family::Member| member.pid != self.guard.pid();
            family::kill_all(|| family::own_descendants().into_iter().filter(is_orphan).collect());
            while let Ok(Some(_)) = wait(WaitOptions::NOHANG) {}
        }
    }
}

pub fn minutes(minutes: f64) -> Duration {
    Duration::try_from_secs_f64(minutes * 60.0).unwrap_or(Duration::MAX)
}

pub fn seconds_since(start: Instant) -> f64 {
    start.elapsed().as_millis() as f64 / 1000.0
}

/// Starts a job's commands, and stops them at its time limit or on a signal.
pub struct Supervisor<'a> {
    pub watch: &'a Watch,
    pub progress: &'a dyn Fn(Progress),

    started: Cell<Instant>,
    timeout_minutes: Cell<f64>,
}

impl<'a> Supervisor<'a> {
    pub fn new(watch: &'a Watch, progress: &'a dyn Fn(Progress)) -> Self {
        Self { watch, progress, started: Instant::now().into(), timeout_minutes: f64::MAX.into() }
    }

    /// Sets the time limit, counted from now.
    pub fn allow(&self, minutes: f64) {
        self.started.set(Instant::now());
        self.timeout_minutes.set(minutes);
    }

    pub fn minutes_left(&self) -> f64 {
        self.timeout_minutes.get() - self.started.get().elapsed().as_secs_f64() / 60.0
    }

    /// A wait that does not count towards the time limit.
    pub fn outside_time_limit<T>(&self, wait: impl FnOnce() -> T) -> T {
        let limit = self.timeout_minutes.replace(f64::MAX);
        let began = Instant::now();
        let result = wait();
        self.started.set(self.started.get() + began.elapsed());
        self.timeout_minutes.set(limit);
        result
    }

    pub fn say(&self, phase: &str) {
        (self.progress)(Progress::Phase(phase));
    }

    /// Why the whole job must stop, if it must.
    pub fn must_stop(&self) -> Option<Reason> {
        if self.watch.is_interrupted() {
            return Some(FaultKind::Interrupted.into());
        }
        let is_late = self.started.get().elapsed() >= minutes(self.timeout_minutes.get());
        is_late.then(|| FaultKind::TimeLimit.with([self.timeout_minutes.get()]))
    }

    /// Lets a moment pass in a wait for `what`, unless the job must stop.
    pub fn pause(&self, what: &str) -> Result<(), Failure> {
        std::thread::sleep(Duration::from_millis(fastrand::u64(200..400)));
        match self.must_stop() {
            Some(reason) => Err(Failure::new(reason.clone().told(format!("{reason} while it waited for {what}")))),
            None => Ok(()),
        }
    }

    pub fn start(&self, invocation: &Invocation, output: Output) -> Result<ChildProcess, Failure> {
        ChildProcess::start(invocation, output)
            .map_err(|error| Failure::new(FaultKind::CannotStart.told(format!("{error:#}"))))
    }

    /// Runs a command in `folder`, with its output in `log`. It must succeed.
    pub fn run_in(&self, folder: &Path, words: Vec<String>, log: &Path) -> Result<(), Failure> {
        let name = words.iter().take(2).cloned().collect::<Vec<_>>().join(" ");
        let invocation = Invocation { workdir: Some(folder.into()), ..Invocation::direct(words, Default::default()) };
        let status = self.finish(&invocation, Output::Log(log), || None)?;
        if status.success() {
            return Ok(());
        }
        Err(Failure::caused_in(FaultKind::Other.told(format!("`{name}` failed ({status})")), &LogPart::since(log, 0)))
    }

    pub fn finish(
        &self,
        invocation: &Invocation,
        output: Output,
        trouble: impl FnMut() -> Option<Failure>,
    ) -> Result<ExitStatus, Failure> {
        self.wait(self.start(invocation, output)?, output, trouble)
    }

    /// Waits for a command to end, unless the job must stop or `trouble` finds a reason to.
    pub fn wait(
        &self,
        mut process: ChildProcess,
        output: Output,
        mut trouble: impl FnMut() -> Option<Failure>,
    ) -> Result<ExitStatus, Failure> {
        let started = Instant::now();
        loop {
            if let Some(status) = process.exit_status() {
                return Ok(status);
            }
            if let Some(cause) = self.must_stop() {
                return Err(match output {
                    Output::Log(log) => Failure::with_log(cause, log),
                    Output::Console => Failure::new(cause),
                });
            }
            if let Some(failure) = trouble() {
                return Err(failure);
            }
            // The longer a command has run, the less a moment matters.
            std::thread::sleep((started.elapsed() / 50).clamp(POLL, 8 * POLL));
        }
    }
}
