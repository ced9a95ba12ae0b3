//! Starts a command in a process group of its own, and ends everything that it started.

use super::invocation::Invocation;
use anyhow::{Context, Result};
use rustix::process::{self as os, Pid, Signal};
use std::fs::File;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

pub const POLL: Duration = Duration::from_millis(25);
/// How long a process may take to end politely. GitHub allows a cancelled step ten seconds in all.
const GRACE: Duration = Duration::from_secs(3);

/// Set once Ctrl-C, SIGTERM or SIGHUP has come.
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    pub fn watch() -> Result<Self> {
        let flag = Arc::new(AtomicBool::new(false));
        for signal in [signal_hook::consts::SIGINT, signal_hook::consts::SIGTERM, signal_hook::consts::SIGHUP] {
            signal_hook::flag::register(signal, flag.clone())?;
        }
        // A worker that leaves its group and loses its parent then becomes our child, and can still be found.
        #[cfg(target_os = "linux")]
        os::set_child_subreaper(Some(os::getpid()))?;
        Ok(Self(flag))
    }

    pub fn has_come(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

pub struct Process {
    child: Child,
    has_stopped: bool,
}

impl Process {
    /// With no log, the output goes to standard error.
    pub fn start(invocation: &Invocation, log: Option<File>) -> Result<Self> {
        let (program, arguments) = invocation.arguments.split_first().context("the command is empty")?;
        let mut command = Command::new(program);
        command.args(arguments).envs(&invocation.env).stdin(Stdio::null()).process_group(0);
        match log {
            Some(log) => command.stdout(log.try_clone()?).stderr(log),
            None => command.stdout(std::io::stderr()),
        };
        Ok(Self { child: command.spawn().with_context(|| format!("cannot start `{program}`"))?, has_stopped: false })
    }

    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    /// Ends the process, its group and its descendants.
    pub fn stop(&mut self) {
        if std::mem::replace(&mut self.has_stopped, true) {
            return;
        }
        let group = Pid::from_child(&self.child);
        let mut family = living_descendants(group);
        _ = os::kill_process_group(group, Signal::TERM);
        family.iter().for_each(|pid| _ = os::kill_process(*pid, Signal::TERM));
        let started = Instant::now();
        while started.elapsed() < GRACE && (self.exit_status().is_none() || !family.is_empty()) {
            std::thread::sleep(POLL / 5);
            family.retain(|pid| state_of(*pid).is_some_and(|(_, is_alive)| is_alive));
        }
        _ = os::kill_process_group(group, Signal::KILL);
        family.iter().for_each(|pid| _ = os::kill_process(*pid, Signal::KILL));
        _ = self.child.wait();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Ends whatever is still running beneath this process. Call it only when no [`Process`] is alive.
pub fn end_orphans() {
    let started = Instant::now();
    loop {
        let orphans = living_descendants(os::getpid());
        orphans.iter().for_each(|pid| _ = os::kill_process(*pid, Signal::KILL));
        while let Ok(Some(_)) = os::wait(os::WaitOptions::NOHANG) {}
        // A process that holds a GPU can take long to die, and the next server needs that memory.
        if orphans.is_empty() || started.elapsed() > 20 * GRACE {
            return;
        }
        std::thread::sleep(POLL / 5);
    }
}

/// A process's parent, and whether it still runs. Only Linux tells; elsewhere the group must do.
fn state_of(pid: Pid) -> Option<(i32, bool)> {
    let stat = std::fs::read(format!("/proc/{}/stat", pid.as_raw_nonzero())).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    let is_alive = !matches!(fields.next()?, "Z" | "X");
    Some((fields.next()?.parse().ok()?, is_alive))
}

fn living_descendants(root: Pid) -> Vec<Pid> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
    let living: Vec<(Pid, i32)> = pids
        .filter_map(|pid| state_of(pid).filter(|(_, is_alive)| *is_alive).map(|(parent, _)| (pid, parent)))
        .collect();
    let mut family = vec![root];
    let mut next = 0;
    while let Some(parent) = family.get(next).map(|pid| pid.as_raw_nonzero().get()) {
        family.extend(
            living.iter().filter(|(pid, own_parent)| *own_parent == parent && *pid != root).map(|(pid, _)| *pid),
        );
        next += 1;
    }
    family.split_off(1)
}
