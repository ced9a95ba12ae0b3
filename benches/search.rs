//! Scores the search for the load on simulated servers. `docs/reference/deploy.md` has the figures.

use benchgrid::for_benchmarks::{Bracket, Next};
use fastrand::Rng;
use std::process::ExitCode;

const TRIES: usize = 2000;
const NOISE: f64 = 0.03;
const LARGEST_ERROR: f64 = 0.1;
const SHARE_WITHIN: f64 = 0.95;

/// A kind of server.
struct Server {
    name: &'static str,
    /// Its latency over the target's, at a load that is so many times its capacity.
    strain: fn(f64) -> f64,
    /// On a flat curve, 3% in the latency is 10% in the load. That one shows the limit, and has no target.
    has_target: bool,
}

const SERVERS: [Server; 5] = [
    Server { name: "in proportion to the load", strain: |share| share, has_target: true },
    Server { name: "half of it fixed", strain: |share| 0.5 + 0.5 * share, has_target: true },
    Server { name: "a queue that builds up", strain: |share| 0.15 + 0.85 * share.powi(4), has_target: true },
    Server {
        name: "low, until the server falls over",
        strain: |share| if share <= 1.0 { 0.5 } else { f64::INFINITY },
        has_target: true,
    },
    Server { name: "70% of it fixed", strain: |share| 0.7 + 0.3 * share, has_target: false },
];

/// What one search gave.
struct Outcome {
    answer: u32,
    samples: usize,
    error: f64,
}

fn search(server: &Server, capacity: u32, last_answer: Option<u32>, noise: f64, random: &mut Rng) -> Outcome {
    let mut bracket = Bracket::new(1, 1024, last_answer);
    let mut samples = 0;
    let answer = loop {
        match bracket.next() {
            Next::Try(load) => {
                let normal = (0..12).map(|_| random.f64()).sum::<f64>() - 6.0;
                // The target lies between two whole loads.
                let share = f64::from(load) / (f64::from(capacity) + 0.5);
                bracket.add(load, (server.strain)(share) * (1.0 + noise * normal));
                samples += 1;
            }
            Next::Found(load) => break load,
            Next::NoLoadMeets => break 0,
        }
    };
    Outcome { answer, samples, error: (f64::from(answer) / f64::from(capacity) - 1.0).abs() }
}

fn share_within(outcomes: &[Outcome]) -> f64 {
    outcomes.iter().filter(|outcome| outcome.error <= LARGEST_ERROR).count() as f64 / outcomes.len() as f64
}

fn describe(outcomes: &[Outcome]) -> String {
    let count = outcomes.len() as f64;
    let samples = outcomes.iter().map(|outcome| outcome.samples as f64).sum::<f64>() / count;
    let error = outcomes.iter().map(|outcome| outcome.error).sum::<f64>() / count;
    format!("{samples:.1}, {:.1}%, {:.1}%", 100.0 * error, 100.0 * share_within(outcomes))
}

fn main() -> ExitCode {
    let mut random = Rng::with_seed(1);
    let mut is_met = true;
    println!(
        "| Latency | Quiet: most samples, first and next | Noisy, first: samples, error, within 10% | Noisy, next night |"
    );
    println!("|---|---|---|---|");
    for server in &SERVERS {
        let mut most_at_first = 0;
        let mut most_next = 0;
        for capacity in 1..=1024 {
            let first = search(server, capacity, None, 0.0, &mut random);
            most_at_first = most_at_first.max(first.samples);
            most_next = most_next.max(search(server, capacity, Some(first.answer), 0.0, &mut random).samples);
        }
        let mut firsts = Vec::new();
        let mut nexts = Vec::new();
        for _ in 0..TRIES {
            let capacity = (4.0 * 250f64.powf(random.f64())) as u32;
            let first = search(server, capacity, None, NOISE, &mut random);
            nexts.push(search(server, capacity, Some(first.answer), NOISE, &mut random));
            firsts.push(first);
        }
        println!(
            "| {} | {most_at_first} and {most_next} | {} | {} |",
            server.name,
            describe(&firsts),
            describe(&nexts)
        );
        let is_exact = share_within(&firsts).min(share_within(&nexts)) >= SHARE_WITHIN;
        is_met &= most_at_first <= 10 && most_next <= 4 && (is_exact || !server.has_target);
    }
    println!("The targets are {}.", if is_met { "met" } else { "MISSED" });
    if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
