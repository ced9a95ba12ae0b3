//! Starts a command in a process group of its own, and ends everything that it started.

use super::family;
use super::lease::{self, Lease};
use super::logs::{Output, Pump};
use crate::launch::places::Invocation;
use crate::util::secrets;
use anyhow::{Context, Result};
use rustix::process::{self as os, Pid, Signal};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

pub const POLL: Duration = Duration::from_millis(25);
/// How long a process may take to end politely. GitHub allows a cancelled step ten seconds in all.
const GRACE: Duration = Duration::from_secs(3);

/// Dropping it ends the process, its group, its descendants and its container.
pub struct ChildProcess {
    child: Child,
    lease: Lease,
    pump: Pump,
}

impl ChildProcess {
    pub fn start(invocation: &Invocation, output: Output) -> Result<Self> {
        let (program, arguments) = invocation.arguments.split_first().context("the command is empty")?;
        secrets::learn_from_command(&invocation.arguments, &invocation.env);
        let (writer, pump) = output.open()?;
        let mut command = Command::new(program);
        command.args(arguments).envs(&invocation.env).process_group(0);
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        if let Some(folder) = &invocation.workdir {
            command.current_dir(folder);
        }
        let mut lease = Lease::take(invocation.undo.clone())?;
        if !invocation.is_container_cli {
            command.env(lease::VARIABLE, lease.id());
        }
        let child = command.spawn().inspect_err(|_| lease.cancel());
        let child = child.with_context(|| format!("cannot start `{program}`"))?;
        lease.note_start(&child);
        Ok(Self { child, lease, pump })
    }

    /// Gives what it has printed a moment to reach its log.
    pub fn wait_for_output(&self) {
        self.pump.wait(Duration::from_millis(300));
    }

    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }
}

impl Drop for ChildProcess {
    fn drop(&mut self) {
        let group = Pid::from_child(&self.child);
        let mut members = family::tree(|member| member.group == group.as_raw_nonzero().get());
        _ = os::kill_process_group(group, Signal::TERM);
        for member in members.iter().filter(|member| member.group != group.as_raw_nonzero().get()) {
            member.signal(Signal::TERM);
        }
        let started = Instant::now();
        while started.elapsed() < GRACE && (self.exit_status().is_none() || !members.is_empty()) {
            std::thread::sleep(POLL / 5);
            members.retain(family::Member::is_alive);
        }
        _ = os::kill_process_group(group, Signal::KILL);
        for member in &members {
            member.signal(Signal::KILL);
        }
        self.lease.end();
        _ = self.child.try_wait();
    }
}
