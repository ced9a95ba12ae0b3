//! What a plan will cost.

use crate::util::text::format::{figure, minutes_text, percent};
use serde::{Deserialize, Serialize};

/// The GPU-hours and the cost that a plan is expected to take.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Estimate {
    pub gpu_hours: f64,
    /// Of those, the hours of cells that have never passed.
    pub guessed_gpu_hours: f64,
    /// For the cells that have a price.
    pub cost: Option<f64>,
    pub unpriced_gpu_hours: f64,
    /// Absent if its length is only a guess.
    pub longest_job: Option<String>,
    pub longest_job_minutes: f64,
}

impl Estimate {
    pub fn describe(&self) -> String {
        let mut text = format!("about {} GPU-hours", figure(self.gpu_hours));
        if let Some(cost) = self.cost {
            text += &format!(", costing {cost:.2}");
            if self.unpriced_gpu_hours > 0.0 {
                text += &format!(" without the {} that have no price", figure(self.unpriced_gpu_hours));
            }
        }
        if self.guessed_gpu_hours > 0.0 {
            text += &format!(
                "; {} of that is a guess, for cells with no recorded duration",
                percent(self.guessed_gpu_hours / self.gpu_hours)
            );
        }
        if let Some(job) = &self.longest_job {
            text += &format!("; the longest job, {job}, takes {}", minutes_text(self.longest_job_minutes.ceil()));
        }
        text
    }
}
