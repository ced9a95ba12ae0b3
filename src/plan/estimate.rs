//! What a plan will cost, and the order and the size of its jobs that follow from that.

use super::durations::Durations;
use super::jobs;
use crate::spec::{CellSpec, Estimate, Job, Plan};
use crate::util::text::format::{count, list};

/// A job is split before this share of its time limit, since no two nights take equally long.
const FULLEST: f64 = 0.9;

/// Cuts the cells of one server into parts that each keep within the time limit.
fn parts<'a>(cells: &'a [CellSpec], durations: &Durations) -> Vec<&'a [CellSpec]> {
    let room = cells.iter().map(|cell| cell.settings.timeout_minutes).fold(0.0, f64::max) * 60.0 * FULLEST;
    let seconds = |cell, is_first| durations.of_cell(cell, is_first).map_or(0.0, |spending| spending.seconds);
    let mut parts = Vec::new();
    let mut first = 0;
    let mut sum = 0.0;
    for (place, cell) in cells.iter().enumerate() {
        if place > first && sum + seconds(cell, false) > room {
            parts.push(&cells[first..place]);
            first = place;
            sum = 0.0;
        }
        sum += seconds(cell, place == first);
    }
    parts.push(&cells[first..]);
    parts
}

/// Splits the jobs that would be too long, and puts the longest first. Returns what a person should know.
pub fn arrange(plan: &mut Plan, durations: &Durations) -> Vec<String> {
    let prices = plan.prices();
    let mut estimate = Estimate::default();
    let mut timed = Vec::new();
    let mut split = Vec::new();
    let mut too_long = Vec::new();
    for cells in jobs::by_server(&plan.cells) {
        let parts = parts(cells, durations);
        if parts.len() > 1 {
            split.push(cells[0].series.variant_id());
        }
        for (number, part) in (1..).zip(&parts) {
            let mut job = jobs::of_cells(part);
            let spending = durations.of_job(part);
            if parts.len() > 1 && part.len() > 1 {
                job.id = format!("{}-part{number}", job.id);
                job.name = format!("{}, part {number}", job.name);
            }
            if !spending.is_time_limit && spending.seconds > job.timeout_minutes * 60.0 {
                too_long.push(job.id.clone());
            }
            estimate.gpu_hours += spending.gpu_hours;
            estimate.guessed_gpu_hours += spending.guessed_gpu_hours;
            match prices.get(&part[0].series.variant_id()) {
                Some(price) => *estimate.cost.get_or_insert(0.0) += price * spending.gpu_hours,
                None => estimate.unpriced_gpu_hours += spending.gpu_hours,
            }
            timed.push(Timed { job, seconds: spending.seconds, is_time_limit: spending.is_time_limit });
        }
    }
    timed.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    if let Some(longest) = timed.first().filter(|longest| !longest.is_time_limit) {
        estimate.longest_job = Some(longest.job.id.clone());
        estimate.longest_job_minutes = longest.seconds / 60.0;
    }
    plan.jobs.retain(|job| job.cells.is_empty());
    plan.jobs.splice(..0, timed.into_iter().map(|timed| timed.job));
    plan.estimate = Some(estimate);

    let mut notices = Vec::new();
    if !split.is_empty() {
        notices.push(format!("split into several jobs, to keep within the time limit: {}", list(split, 10)));
    }
    if !too_long.is_empty() {
        let jobs = count(too_long.len(), "job");
        notices.push(format!(
            "{jobs} of one cell may pass the time limit; raise timeout_minutes for {}",
            list(too_long, 10)
        ));
    }
    notices
}

struct Timed {
    job: Job,
    seconds: f64,
    is_time_limit: bool,
}
