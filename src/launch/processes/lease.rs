//! Ends what a killed benchgrid left running.
//!
//! Each started command has a lease: a locked file that says how to end it. A lease that nobody locks has lost its owner.
//! A guard process looks for those as soon as its benchgrid is gone, and each job does before it starts a server.

use super::family::{self, Member};
use super::locks;
use crate::util::machine;
use crate::util::secrets::{self, KnownSecrets};
use crate::util::versioned::Version;
use anyhow::{Context, Result};
use rustix::fs::{Mode, OFlags};
use rustix::process::{self as os, Pid, Signal};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::{BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

/// Marks a command's processes, and so finds those that have left its group.
pub const VARIABLE: &str = "BENCHGRID_LEASE";
const EXTENSION: &str = "lease";
const UNDO_PATIENCE: Duration = Duration::from_secs(120);
/// After this long, an undo that keeps failing is given up.
const LONGEST_KEPT: Duration = Duration::from_secs(7 * 86_400);

/// A lease file is a series of these, and the last whole one counts.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Terms {
    version: Version<1>,
    id: String,
    undo: Option<Vec<String>>,
    group: Option<i32>,
    leader: Option<Member>,
}

/// A locked file that says how to end a command, should its benchgrid be killed.
pub struct Lease {
    file: File,
    path: PathBuf,
    terms: Terms,
}

impl Lease {
    /// Taken before the command starts, so that there is no moment at which a kill would leave it unknown.
    pub fn take(undo: Option<Vec<String>>) -> Result<Self> {
        let folder = locks::folder()?;
        let id = format!("{}-{:016x}", std::process::id(), fastrand::u64(..));
        let path = folder.join(format!("{id}.{EXTENSION}"));
        let terms = Terms { id, undo, ..Default::default() };
        let write = || -> Result<File> {
            let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
            draft.as_file().lock()?;
            draft.write_all(&serde_json::to_vec(&terms)?)?;
            Ok(draft.persist(&path)?)
        };
        Ok(Self { file: write().with_context(|| format!("cannot write {}", path.display()))?, path, terms })
    }

    pub fn id(&self) -> &str {
        &self.terms.id
    }

    pub fn note_start(&mut self, child: &Child) {
        let pid = Pid::from_child(child).as_raw_nonzero().get();
        self.terms.group = Some(pid);
        self.terms.leader = family::member(pid);
        _ = self.file.write_all(&serde_json::to_vec(&self.terms).unwrap_or_default());
    }

    /// A lease whose owner is gone. It holds a command, so only the user's own is trusted.
    fn abandoned(path: &Path) -> Option<Self> {
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(path, flags, Mode::empty()).ok()?);
        file.metadata().ok().filter(|file| file.uid() == os::getuid().as_raw() && file.mode() & 0o077 == 0)?;
        file.try_lock().ok()?;
        let series = serde_json::Deserializer::from_reader(BufReader::new(&file)).into_iter::<Terms>();
        let terms = series.map_while(Result::ok).last()?;
        Some(Self { file, path: path.into(), terms })
    }

    fn processes(&self) -> Vec<Member> {
        // If another process has the leader's id by now, the group of that id is its own.
        let leader = self.terms.leader.filter(|leader| leader.is_alive() || family::member(leader.pid).is_none());
        family::tree(|member| {
            let is_in_group = leader.is_some_and(|leader| {
                member.group == leader.pid && member.session == leader.session && member.started >= leader.started
            });
            is_in_group || family::has_variable(member.pid, VARIABLE, &self.terms.id)
        })
    }

    /// Kills what is left of the command, and undoes it. If that fails, the lease stays for a later job.
    pub fn end(&self) {
        let are_dead = family::kill_all(|| self.processes());
        let is_undone = self.terms.undo.as_ref().is_none_or(|undo| machine::capture(undo, UNDO_PATIENCE).is_some());
        let age = self.file.metadata().ok().and_then(|file| file.modified().ok()?.elapsed().ok());
        if (are_dead && is_undone) || age > Some(LONGEST_KEPT) {
            self.cancel();
        }
    }

    pub fn cancel(&self) {
        _ = fs::remove_file(&self.path);
    }
}

fn abandoned() -> Vec<Lease> {
    let entries = locks::folder().ok().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten();
    let paths = entries.map(|entry| entry.path()).filter(|path| path.extension().is_some_and(|own| own == EXTENSION));
    let mut leases: Vec<Lease> = paths.filter_map(|path| Lease::abandoned(&path)).collect();
    // An allocation has no process, and goes last: undoing a step needs it.
    leases.sort_by_key(|lease| lease.terms.group.is_none());
    leases
}

/// Ends the commands of every benchgrid of this user that has died.
pub fn sweep() {
    for lease in abandoned() {
        lease.end();
    }
}

/// What a guard is told before each sample.
#[derive(Serialize, Deserialize)]
struct SampleInProgress {
    folder: PathBuf,
    secrets: KnownSecrets,
}

/// A second process, which outlives this one if it is killed.
pub struct Guard(Child);

impl Guard {
    pub fn start() -> Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("guard").process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // The Actions runner kills what carries this variable when a job ends.
        command.env_remove("RUNNER_TRACKING_ID");
        Ok(Self(command.spawn().context("cannot start benchgrid's guard process")?))
    }

    pub fn scrub_if_killed(&self, folder: &Path) {
        let sample = SampleInProgress { folder: folder.into(), secrets: KnownSecrets::of_this_process() };
        if let (Some(mut pipe), Ok(message)) = (self.0.stdin.as_ref(), serde_json::to_vec(&sample)) {
            _ = pipe.write_all(&message);
        }
    }

    pub fn pid(&self) -> i32 {
        Pid::from_child(&self.0).as_raw_nonzero().get()
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// The guard's work. Its input ends when its benchgrid does.
pub fn run_guard() {
    let owner = format!("{}-", Pid::as_raw(os::getppid()));
    let messages = serde_json::Deserializer::from_reader(std::io::stdin().lock()).into_iter::<SampleInProgress>();
    let last_sample = messages.map_while(Result::ok).last();
    // A dying process lets go of its files one by one.
    for pause in [50, 1000] {
        std::thread::sleep(Duration::from_millis(pause));
        for lease in abandoned() {
            // Where processes cannot be listed, only so soon after is the group known to be the command's still.
            let group = lease.terms.group.and_then(Pid::from_raw);
            if let Some(group) = group.filter(|_| !cfg!(target_os = "linux") && lease.id().starts_with(&owner)) {
                _ = os::kill_process_group(group, Signal::KILL);
            }
            lease.end();
        }
        if let Some(sample) = &last_sample {
            _ = secrets::hide_in_folder(&sample.folder, &sample.secrets);
        }
    }
}

/// Has a scratch folder removed if this process is killed while it lives.
pub struct FolderLease {
    lease: Lease,
    _guard: Guard,
}

impl FolderLease {
    pub fn take(folder: &Path) -> Result<Self> {
        let guard = Guard::start()?;
        let undo = vec!["rm".into(), "-rf".into(), folder.display().to_string()];
        Ok(Self { lease: Lease::take(Some(undo))?, _guard: guard })
    }
}

impl Drop for FolderLease {
    fn drop(&mut self) {
        self.lease.cancel();
    }
}
