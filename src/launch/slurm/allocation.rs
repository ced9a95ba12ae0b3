//! The nodes that Slurm has granted. They are given back however benchgrid ends.

use super::pyxis::ImportedImages;
use super::queue::{self, Entry};
use super::request::AllocationRequest;
use super::{PATIENCE, node, tool};
use crate::launch::gpus::Inventory;
use crate::launch::places::{Invocation, Node};
use crate::launch::processes::lease::Lease;
use crate::launch::processes::logs::{self, Output};
use crate::launch::processes::{Failure, Supervisor, minutes, seconds_since};
use crate::results::Queued;
use crate::series::FaultKind;
use crate::spec::Env;
use crate::util::text::format::minutes_text;
use std::cell::{Cell, OnceCell};
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::Path;
use std::time::{Duration, Instant};

const LOG: &str = "slurm.log";
/// Each question costs a controller that many share.
const ASK_EVERY: Duration = Duration::from_secs(10);
/// With `AutoDetect=rsmi`, Slurm names a step's GPUs only in ROCm's variable.
const PROBE: &str = r#"echo "benchgrid|${CUDA_VISIBLE_DEVICES:-$ROCR_VISIBLE_DEVICES}|$SLURM_STEP_GPUS|$(test -d "$1" && echo shared)""#;

/// One node of an allocation, and the GPUs that the job has there.
pub struct Granted {
    pub node: Node,
    pub inventory: Option<Inventory>,
    /// As a step sees them.
    pub gpus: Vec<String>,
    /// As Docker's daemon sees them, which is outside the step.
    pub global_gpus: Vec<String>,
    pub sees_results: bool,
}

/// Why the allocation is gone.
#[derive(Clone)]
pub struct Loss {
    pub cause: String,
    pub down_node: Option<String>,
}

struct Hold(Lease);

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.end();
    }
}

/// The nodes that Slurm has granted to a job.
pub struct Allocation {
    pub request: AllocationRequest,
    pub nodes: Vec<Granted>,
    pub queued: Queued,
    name: String,
    asked: Cell<Option<Instant>>,
    loss: OnceCell<Loss>,
    /// Removed before the nodes are given back.
    pub pyxis_images: ImportedImages,
    _hold: Hold,
}

impl Allocation {
    /// Waits in the queue, off the job's clock. `folder` takes the log.
    pub fn take(
        request: &AllocationRequest,
        stretch: u32,
        folder: &Path,
        supervisor: &Supervisor,
    ) -> Result<Self, Failure> {
        // The name is known before Slurm gives an id, so there is no moment at which a kill would leave the job behind.
        let name = format!("benchgrid-{:016x}", fastrand::u64(..));
        let hold = Hold(Lease::take(Some([tool(&["scancel"]), queue::filter(&name).into()].concat()))?);
        let command = Invocation::direct(request.command(&name, supervisor.minutes_left(), stretch), Env::new());
        let log = folder.join(LOG);
        let started = Instant::now();
        supervisor.outside_time_limit(|| wait_in_queue(request, &name, &command, &log, supervisor))?;
        let seconds = seconds_since(started);
        let entry = queue::job(&name).filter(Entry::is_running);
        let entry = entry.ok_or(Failure::with_log(
            FaultKind::SlurmRefused.told("Slurm does not list the job that it has just granted"),
            &log,
        ))?;
        let nodes = look_at_nodes(request, &entry, folder)?;
        supervisor.say(&format!("Slurm's job {} has {}, after {seconds:.0} s in the queue", entry.id, entry.nodes));
        let queued = Queued { job: entry.id, seconds, nodes: entry.nodes };
        let request = request.clone();
        let asked = Some(Instant::now()).into();
        Ok(Self {
            request,
            nodes,
            queued,
            name,
            asked,
            loss: OnceCell::new(),
            pyxis_images: Default::default(),
            _hold: hold,
        })
    }

    pub fn ask_soon(&self) {
        self.asked.set(None);
    }

    /// Like [`Self::loss`], for a loop: it asks Slurm only now and then.
    pub fn known_loss(&self) -> Option<Loss> {
        if self.asked.get().is_none_or(|asked| asked.elapsed() > ASK_EVERY) {
            self.asked.set(Some(Instant::now()));
            // One that is to be pre-empted may still finish within its grace time.
            if queue::job(&self.name).is_some_and(|entry| !entry.is_running()) {
                return self.loss();
            }
        }
        self.loss.get().cloned()
    }

    pub fn loss(&self) -> Option<Loss> {
        if let Some(loss) = self.loss.get() {
            return Some(loss.clone());
        }
        let mut entry = queue::job(&self.name).filter(|entry| !entry.is_running() || entry.is_preempted)?;
        let down = queue::nodes(&self.queued.nodes).into_iter().find(|node| node.is_down);
        // Only once its steps are gone does Slurm say how a job ended.
        for _ in 0..10 {
            if entry.state == "COMPLETING" && down.is_none() {
                std::thread::sleep(Duration::from_millis(300));
                entry = queue::job(&self.name).unwrap_or(entry);
            }
        }
        let job = &self.queued.job;
        let cause = match &down {
            Some(node) => format!("Slurm's job {job} lost the node {}, which went down ({})", node.name, node.reason),
            None => format!("Slurm's job {job} {}", entry.fate()),
        };
        Some(self.loss.get_or_init(|| Loss { cause, down_node: down.map(|node| node.name) }).clone())
    }
}

fn wait_in_queue(
    request: &AllocationRequest,
    name: &str,
    command: &Invocation,
    log: &Path,
    supervisor: &Supervisor,
) -> Result<(), Failure> {
    supervisor.say(&format!("asking Slurm for {request}"));
    let started = Instant::now();
    let limit = request.settings.queue_minutes;
    let mut asked = started;
    let mut reason = String::from("none given");
    let trouble = || {
        let is_late = started.elapsed() > minutes(limit);
        if is_late || asked.elapsed() > (started.elapsed() / 4).clamp(Duration::from_secs(1), ASK_EVERY) {
            asked = Instant::now();
            let entry = queue::job(name).unwrap_or_default();
            if entry.is_hopeless() {
                return Some(Failure::with_log(
                    FaultKind::SlurmRefused.told(format!("Slurm can never grant {request}: {}", entry.reason)),
                    log,
                ));
            }
            if entry.state == "PENDING" && entry.reason != reason {
                supervisor.say(&format!("waiting in Slurm's queue as job {} ({})", entry.id, entry.reason));
                reason = entry.reason;
            }
        }
        let cause = || {
            format!(
                "still in Slurm's queue for {request} after {} (`slurm.queue_minutes`); its reason: {reason}",
                minutes_text(limit)
            )
        };
        is_late.then(|| Failure::with_log(FaultKind::SlurmRefused.told(cause()), log))
    };
    if supervisor.finish(command, Output::Log(log), trouble)?.success() {
        return Ok(());
    }
    let said = logs::tail(log).unwrap_or_default();
    let last =
        said.lines().next_back().unwrap_or_default().trim_start_matches("salloc: ").trim_start_matches("error: ");
    Err(Failure::with_log(FaultKind::SlurmRefused.told(format!("Slurm did not grant {request}: {last}")), log))
}

fn look_at_nodes(request: &AllocationRequest, job: &Entry, folder: &Path) -> Result<Vec<Granted>, Failure> {
    let entries = queue::nodes(&job.nodes);
    if entries.len() < request.nodes {
        return Err(Failure::new(FaultKind::SlurmRefused.told(format!("sinfo does not tell of all of {}", job.nodes))));
    }
    let look = |entry: &queue::NodeEntry| {
        let found: Vec<SocketAddr> = (entry.address.as_str(), 0).to_socket_addrs().into_iter().flatten().collect();
        // A node often knows its own name as a loopback address, where no other could reach its server.
        let address = found.iter().filter(|found| !found.ip().is_loopback()).min_by_key(|found| found.is_ipv6());
        let host = address.map_or(entry.address.clone(), |address| address.ip().to_string());
        let node = node(&request.settings, &job.id, &entry.name, host);
        let said = node.ask(&["sh", "-c", PROBE, "sh", &folder.display().to_string()], PATIENCE).unwrap_or_default();
        let line = said.lines().find_map(|line| line.trim().strip_prefix("benchgrid|")).unwrap_or_default();
        let [gpus, global_gpus, shared] = line.split('|').collect::<Vec<_>>()[..] else {
            return Err(Failure::new(
                FaultKind::SlurmRefused
                    .told(format!("srun cannot start a step on {}; see `slurm.step_flags`", entry.name)),
            ));
        };
        let list = |text: &str| text.split(',').filter(|name| !name.is_empty()).map(String::from).collect();
        let inventory = Inventory::on(&node);
        Ok(Granted {
            node,
            inventory,
            gpus: list(gpus),
            global_gpus: list(global_gpus),
            sees_results: shared == "shared",
        })
    };
    std::thread::scope(|scope| {
        let looks: Vec<_> = entries.iter().map(|entry| scope.spawn(|| look(entry))).collect();
        looks
            .into_iter()
            .map(|look| look.join().unwrap_or(Err(Failure::new(FaultKind::SlurmRefused.told("cannot look at a node")))))
            .collect()
    })
}

#[cfg(test)]
mod tests {
    use super::PROBE;

    #[test]
    fn either_makers_variable_tells_a_steps_gpus() {
        for variable in ["CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"] {
            let mut shell = std::process::Command::new("/bin/sh");
            let said = shell.args(["-c", PROBE, "sh", "/"]).env_clear().env(variable, "2,3").output().unwrap().stdout;
            assert_eq!(said, b"benchgrid|2,3||shared\n");
        }
    }
}
