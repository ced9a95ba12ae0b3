//! What Slurm says of a job and of its nodes.

use super::{PATIENCE, tool};
use crate::util::machine::capture;
use rustix::process::getuid;

/// A job that waits for one of these would wait for ever.
const HOPELESS: [&str; 3] = ["PartitionNodeLimit", "PartitionTimeLimit", "PartitionConfig"];

/// A job in Slurm's queue.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub id: String,
    pub state: String,
    pub nodes: String,
    pub reason: String,
    pub is_preempted: bool,
}

/// A node as Slurm lists it.
pub struct NodeEntry {
    pub name: String,
    pub address: String,
    pub is_down: bool,
    pub reason: String,
}

/// Picks out the one job of this name, which is random, and this user's.
pub fn filter(name: &str) -> [String; 2] {
    [format!("--name={name}"), format!("--user={}", getuid().as_raw())]
}

/// None if Slurm does not answer. A job that it has forgotten has no state.
pub fn job(name: &str) -> Option<Entry> {
    let mut command =
        tool(&["squeue", "--noheader", "--states=all", "--Format=JobID:|,State:|,NodeList:|,PreemptTime:|,Reason:|"]);
    command.extend(filter(name));
    let listing = capture(&command, PATIENCE)?;
    let fields: Vec<&str> = listing.split('|').map(str::trim).collect();
    let [id, state, nodes, preempted, reason, ..] = fields[..] else { return Some(Entry::default()) };
    let is_preempted = state == "PREEMPTED" || preempted.starts_with(|first: char| first.is_ascii_digit());
    Some(Entry { id: id.into(), state: state.into(), nodes: nodes.into(), reason: reason.into(), is_preempted })
}

pub fn nodes(list: &str) -> Vec<NodeEntry> {
    let command = tool(&["sinfo", "--all", "--noheader", "--Node", &format!("--nodes={list}"), "--format=%N|%o|%T|%E"]);
    let mut entries: Vec<NodeEntry> = Vec::new();
    for line in capture(&command, PATIENCE).unwrap_or_default().lines() {
        let fields: Vec<&str> = line.splitn(4, '|').collect();
        // A node is listed once for each of its partitions.
        if let [name, address, state, reason] = fields[..]
            && entries.iter().all(|entry| entry.name != name)
        {
            let is_down = state.starts_with("down") || state.starts_with("drained") || state.ends_with('*');
            entries.push(NodeEntry { name: name.into(), address: address.into(), is_down, reason: reason.into() });
        }
    }
    entries
}

impl Entry {
    pub fn is_hopeless(&self) -> bool {
        self.state == "PENDING" && HOPELESS.contains(&self.reason.as_str())
    }

    pub fn is_running(&self) -> bool {
        self.state == "RUNNING"
    }

    /// Ends a sentence about the job.
    pub fn fate(&self) -> String {
        match self.state.as_str() {
            _ if self.is_preempted => "was pre-empted".into(),
            _ if self.state == "TIMEOUT" || self.reason == "TimeLimit" => {
                "reached its time limit (`slurm.time`)".into()
            }
            "NODE_FAIL" => "lost a node".into(),
            "CANCELLED" => "was cancelled".into(),
            "SUSPENDED" => "was suspended".into(),
            "" | "COMPLETING" | "COMPLETED" => "has ended".into(),
            state => format!("has ended as {state}"),
        }
    }
}
