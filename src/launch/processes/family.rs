//! Which processes run, and whose they are. Only Linux tells; elsewhere a process group must do.

use rustix::process::{self as os, Pid, Signal};
use serde::{Deserialize, Serialize};
use std::time::{Duration, Instant};

/// A running process of this machine.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub pid: i32,
    pub parent: i32,
    pub group: i32,
    pub session: i32,
    /// In clock ticks since the boot. With the id, it tells a process from a later one of that id.
    pub started: u64,
}

impl Member {
    pub fn signal(&self, signal: Signal) {
        if let Some(pid) = Pid::from_raw(self.pid).filter(|_| self.is_alive()) {
            _ = os::kill_process(pid, signal);
        }
    }

    pub fn is_alive(&self) -> bool {
        member(self.pid).is_some_and(|now| now.started == self.started)
    }
}

/// The living processes that `is_root` picks, and all their descendants.
pub fn tree(is_root: impl Fn(&Member) -> bool) -> Vec<Member> {
    let (mut family, mut others): (Vec<_>, Vec<_>) = living().into_iter().partition(is_root);
    let mut next = 0;
    while let Some(parent) = family.get(next).map(|member| member.pid) {
        family.extend(others.extract_if(.., |other| other.parent == parent));
        next += 1;
    }
    family
}

pub fn own_descendants() -> Vec<Member> {
    tree(|member| member.parent == os::getpid().as_raw_nonzero().get())
}

/// Kills what `find` finds until it finds nothing. Returns whether that was in time.
pub fn kill_all(find: impl Fn() -> Vec<Member>) -> bool {
    let started = Instant::now();
    // A process that holds a GPU can take long to die.
    while started.elapsed() < Duration::from_secs(60) {
        let found = find();
        if found.is_empty() {
            return true;
        }
        for member in found {
            member.signal(Signal::KILL);
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    false
}

use system::living;
pub use system::{adopt_orphans, has_variable, member, stranger_on_port};

#[cfg(target_os = "linux")]
mod system {
    use super::{Member, os, own_descendants};
    use procfs::net::TcpState;
    use procfs::process::{FDTarget, Process, all_processes};
    use std::ffi::OsStr;

    fn describe(process: &Process) -> Option<Member> {
        let stat = process.stat().ok()?;
        // A main thread can be a zombie while other threads still hold the sockets and the GPU.
        let has_ended = matches!(stat.state, 'Z' | 'X') && stat.num_threads <= 1;
        let member = Member {
            pid: stat.pid,
            parent: stat.ppid,
            group: stat.pgrp,
            session: stat.session,
            started: stat.starttime,
        };
        (!has_ended).then_some(member)
    }

    pub fn member(pid: i32) -> Option<Member> {
        describe(&Process::new(pid).ok()?)
    }

    pub fn living() -> Vec<Member> {
        all_processes().into_iter().flatten().flatten().filter_map(|process| describe(&process)).collect()
    }

    pub fn has_variable(pid: i32, name: &str, value: &str) -> bool {
        let variables = Process::new(pid).and_then(|process| process.environ()).unwrap_or_default();
        variables.get(OsStr::new(name)).is_some_and(|found| found == value)
    }

    /// A worker that leaves its group and loses its parent then becomes our child, and can still be found.
    pub fn adopt_orphans() {
        _ = os::set_child_subreaper(Some(os::getpid()));
    }

    /// The process that listens on a port, if it is plainly not one that this process started.
    pub fn stranger_on_port(port: u16) -> Option<String> {
        let sockets: Vec<u64> = [procfs::net::tcp(), procfs::net::tcp6()]
            .into_iter()
            .flatten()
            .flatten()
            .filter(|socket| socket.state == TcpState::Listen && socket.local_address.port() == port)
            .filter(|socket| socket.local_address.ip().is_loopback() || socket.local_address.ip().is_unspecified())
            .map(|socket| socket.inode)
            .collect();
        let mounts = |pid: &str| std::fs::read_link(format!("/proc/{pid}/ns/mnt")).ok();
        let ours = own_descendants();
        for process in all_processes().ok()?.flatten() {
            let mut files = process.fd().into_iter().flatten().flatten();
            let listens = files.any(|file| matches!(file.target, FDTarget::Socket(inode) if sockets.contains(&inode)));
            if !listens || ours.iter().any(|own| own.pid == process.pid) {
                continue;
            }
            // A container's processes are its engine's children, so their parent says nothing.
            let name = process.stat().ok()?.comm;
            if name != "docker-proxy" && mounts(&process.pid.to_string()) == mounts("self") {
                return Some(format!("{name} (process {})", process.pid));
            }
        }
        None
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use super::Member;

    pub fn member(_: i32) -> Option<Member> {
        None
    }
    pub fn living() -> Vec<Member> {
        Vec::new()
    }
    pub fn has_variable(_: i32, _: &str, _: &str) -> bool {
        false
    }
    pub fn adopt_orphans() {}
    pub fn stranger_on_port(_: u16) -> Option<String> {
        None
    }
}
