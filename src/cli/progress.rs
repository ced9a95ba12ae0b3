//! Shows how a run is going: a bar on a terminal, plain lines elsewhere, and groups in Actions.

use super::say;
use crate::github::runner;
use crate::launch::Progress;
use crate::results::FoundSample;
use crate::series::metric;
use crate::util::text::escape;
use crate::util::text::format::figure;
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use std::cell::RefCell;
use std::collections::HashSet;
use std::io::Write;
use std::time::{Duration, Instant};

/// The progress of a run, as the terminal or the job's log shows it.
pub struct Display {
    bar: ProgressBar,
    started: Instant,
    state: RefCell<Shown>,
}

#[derive(Default)]
struct Shown {
    id: String,
    phase: String,
    /// The samples that were really taken. A skipped one says nothing of the time that is left.
    taken: u32,
    is_in_group: bool,
    is_plain: bool,
    /// The logs that have been shown, by their keys.
    logs: HashSet<String>,
}

impl Display {
    pub fn new(samples: u32) -> Self {
        let bar = ProgressBar::new(samples.into());
        if let Ok(style) = ProgressStyle::with_template("{spinner} {bar:16} {pos}/{len} {elapsed}{prefix}  {wide_msg}")
        {
            bar.set_style(style);
        }
        if samples == 0 || runner::is_in_actions() {
            bar.set_draw_target(indicatif::ProgressDrawTarget::hidden());
        }
        Self { bar, started: Instant::now(), state: RefCell::default() }
    }

    fn count_off(&self, samples: u32, message: &str) {
        self.bar.inc(samples.into());
        // An experiment can take more samples than it expects.
        self.bar.set_length(self.bar.length().unwrap_or(0).max(self.bar.position()));
        let line = format!("[{}/{}] {message}", self.bar.position(), self.bar.length().unwrap_or(0));
        self.bar.suspend(|| say::progress(&line));
    }

    pub fn show(&self, progress: Progress) {
        let state = &mut *self.state.borrow_mut();
        match progress {
            Progress::Began(id) => {
                state.id = id.into();
                state.phase = String::new();
                state.is_plain = false;
                self.bar.enable_steady_tick(Duration::from_millis(200));
                if runner::is_in_actions() && !std::mem::replace(&mut state.is_in_group, true) {
                    _ = writeln!(std::io::stderr(), "::group::{}", escape::log(id));
                }
            }
            // A plain job writes to the terminal itself, so there is no bar meanwhile.
            Progress::PlainJob(id) => {
                self.bar.disable_steady_tick();
                state.id = id.into();
                state.is_plain = true;
            }
            Progress::Skipped { id, samples } => self.count_off(samples, &format!("{id} skipped: it has passed")),
            Progress::Note(note) => self.bar.suspend(|| say::progress(note)),
            Progress::Phase(phase) if phase == state.phase => {}
            Progress::Phase(phase) => {
                state.phase = phase.into();
                let line = format!("{}: {phase}", state.id);
                if self.bar.is_hidden() || state.is_plain {
                    self.bar.suspend(|| say::progress(&line));
                } else {
                    self.bar.set_message(escape::log(&line));
                }
            }
            Progress::Finished(taken) => {
                if std::mem::take(&mut state.is_in_group) {
                    _ = writeln!(std::io::stderr(), "::endgroup::");
                }
                state.taken += 1;
                let is_new_log = taken.details.log_key().is_some_and(|key| state.logs.insert(key));
                self.count_off(1, &format!("{} {}", state.id, outcome(taken, is_new_log)));
                let left = self.bar.length().unwrap_or(0).saturating_sub(self.bar.position());
                let time_left = self.started.elapsed().mul_f64(left as f64 / f64::from(state.taken));
                self.bar.set_prefix(format!(", about {} left", HumanDuration(time_left)));
            }
        }
    }
}

fn outcome(FoundSample { sample, details, .. }: &FoundSample, shows_log: bool) -> String {
    let lead =
        metric::headline(&sample.metrics).map(|(name, value)| format!("{} {}", metric::label(name), figure(value)));
    let mut text = format!("{}: {}", sample.status.name(), sample.reason_text().or(lead).unwrap_or_default());
    for line in details.log_tail.iter().filter(|_| shows_log).flat_map(|tail| tail.lines()) {
        text += &format!("\n  | {line}");
    }
    text
}

impl Drop for Display {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
