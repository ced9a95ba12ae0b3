//! Notices a server that has a request open and gets nowhere with it, though it still says that it is healthy.

use super::counters::Counters;
use super::health;
use crate::series::{FaultKind, Reason};
use crate::spec::Address;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

const OPEN_REQUESTS: [&str; 5] = [
    "vllm_num_requests_running",
    "vllm_num_requests_waiting",
    "sglang_num_running_reqs",
    "sglang_num_queue_reqs",
    "llamacpp_requests_processing",
];

/// One of these moves whenever an engine works. Some count tokens only when a request ends or a prefill is done, so
/// their steps and their use of the cache count too.
const SIGNS_OF_WORK: [&str; 13] = [
    "vllm_generation_tokens_total",
    "vllm_prompt_tokens_total",
    "vllm_iteration_tokens_total_count",
    "vllm_kv_cache_usage_perc",
    "vllm_gpu_cache_usage_perc",
    "sglang_realtime_tokens_total",
    "sglang_generation_tokens_total",
    "sglang_prompt_tokens_total",
    "sglang_num_used_tokens",
    "sglang_gen_throughput",
    "llamacpp_n_decode_total",
    "llamacpp_tokens_predicted_total",
    "llamacpp_prompt_tokens_total",
];

/// An engine whose counters can be watched.
#[derive(Clone)]
pub struct Watched {
    pub address: Address,
    pub health: String,
}

/// The state of an engine's counters, and since when it has been so with a request open.
struct Standstill {
    work: Vec<f64>,
    since: Instant,
}

/// What one more look at an engine makes of its standstill so far.
fn look(engine: &Watched, before: Option<Standstill>) -> Option<Standstill> {
    let Some(counters) = Counters::ask(&engine.address) else {
        // A missing page proves nothing, unless the whole server has fallen silent.
        return before.filter(|_| !health::is_healthy(&engine.address, &engine.health));
    };
    let work = counters.values(&SIGNS_OF_WORK);
    if work.is_empty() || counters.values(&OPEN_REQUESTS).iter().all(|open| *open == 0.0) {
        return None;
    }
    before.filter(|before| before.work == work).or(Some(Standstill { work, since: Instant::now() }))
}

/// Asks on a thread of its own, so that a slow answer delays nothing. Dropping it ends the asking.
pub struct StallWatch {
    _stop: mpsc::Sender<()>,
    thread: JoinHandle<()>,
    seconds: f64,
}

impl StallWatch {
    pub fn start(engine: Watched, seconds: f64) -> Option<Self> {
        // Each answer costs the server a moment that the benchmark would measure.
        let interval = Duration::from_secs_f64((seconds / 10.0).clamp(0.1, 15.0));
        let (stop, stopped) = mpsc::channel();
        let watch = move || {
            let mut standstill = None;
            while stopped.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                standstill = look(&engine, standstill);
                if standstill.as_ref().is_some_and(|still| still.since.elapsed().as_secs_f64() >= seconds) {
                    return;
                }
            }
        };
        Some(Self { _stop: stop, thread: std::thread::Builder::new().spawn(watch).ok()?, seconds })
    }

    pub fn has_stalled(&self) -> bool {
        self.thread.is_finished()
    }

    /// `title` names the server.
    pub fn reason(&self, title: &str) -> Reason {
        let seconds = self.seconds;
        let detail = format!(
            "{title} stalled: it had a request open, and made no token for {seconds} s (`server.stall_seconds`)"
        );
        FaultKind::ServerStalled.with([seconds]).told(detail)
    }
}
