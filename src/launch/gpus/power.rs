//! Samples power and throttling while a client runs.

use super::gpu::{Draw, Maker};
use crate::results::Power;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

const INTERVAL: Duration = Duration::from_secs(1);

/// Reads the GPUs' power on a thread of its own, until it is finished.
pub struct Meter {
    stop: mpsc::Sender<()>,
    thread: JoinHandle<Tally>,
}

#[derive(Default)]
struct Tally {
    readings: u32,
    throttled: u32,
    causes: Vec<String>,
    /// The sum over the GPUs, for each reading that has all of theirs.
    watts: Vec<f64>,
}

impl Tally {
    fn add(&mut self, draws: &[Draw]) {
        self.readings += 1;
        self.watts.extend(draws.iter().map(|draw| draw.watts).sum::<Option<f64>>());
        self.throttled += u32::from(draws.iter().any(|draw| !draw.throttled_by.is_empty()));
        for cause in draws.iter().flat_map(|draw| &draw.throttled_by) {
            if !self.causes.iter().any(|known| known == cause) {
                self.causes.push(cause.to_string());
            }
        }
    }
}

impl Meter {
    pub fn start(maker: Maker, indexes: Vec<u32>) -> Option<Self> {
        if indexes.is_empty() {
            return None;
        }
        let (stop, stopped) = mpsc::channel();
        let sample = move || {
            let mut tally = Tally::default();
            loop {
                let draws: Vec<_> = maker.draws().into_iter().filter(|draw| indexes.contains(&draw.index)).collect();
                if draws.len() == indexes.len() {
                    tally.add(&draws);
                }
                if stopped.recv_timeout(INTERVAL) != Err(RecvTimeoutError::Timeout) {
                    return tally;
                }
            }
        };
        Some(Self { stop, thread: std::thread::Builder::new().spawn(sample).ok()? })
    }

    pub fn finish(self) -> Option<Power> {
        drop(self.stop);
        let Tally { readings, throttled, causes, watts } = self.thread.join().ok()?;
        let peak_watts = watts.iter().copied().reduce(f64::max);
        let mean_watts = peak_watts.map(|_| (100.0 * watts.iter().sum::<f64>() / watts.len() as f64).round() / 100.0);
        (readings > 0).then_some(Power { readings, mean_watts, peak_watts, throttled, throttled_by: causes })
    }
}
