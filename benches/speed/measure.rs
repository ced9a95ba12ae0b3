//! Runs a command several times, for its time and its peak memory.

use anyhow::{Context, Result, ensure};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

pub const BENCHGRID: &str = env!("CARGO_BIN_EXE_benchgrid");

#[derive(Clone, Copy)]
pub struct Cost {
    pub milliseconds: f64,
    pub mebibytes: f64,
}

impl std::fmt::Display for Cost {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{:.1} ms, {:.0} MiB", self.milliseconds, self.mebibytes)
    }
}

/// Runs one command line in `folder`, and returns what it printed on standard error.
pub fn run(folder: &Path, words: &[&str]) -> Result<String> {
    let (program, arguments) = words.split_first().context("an empty command")?;
    let mut command = Command::new(program);
    command.args(arguments).current_dir(folder).env_clear().env("PATH", std::env::var("PATH")?).stdout(Stdio::null());
    // The folder may lie in a checkout of any branch.
    command.env("GITHUB_REF", "refs/heads/main");
    let output = command.output().with_context(|| format!("cannot start {program}"))?;
    let message = String::from_utf8_lossy(&output.stderr).into_owned();
    ensure!(output.status.success(), "{}: {message}", words.join(" "));
    Ok(message)
}

pub fn benchgrid(line: &str) -> Vec<&str> {
    [BENCHGRID].into_iter().chain(line.split_whitespace()).collect()
}

/// The interpreter itself, since a version manager's wrapper would add its own start-up.
pub fn python() -> Result<String> {
    let output = Command::new("python3").args(["-c", "import sys; print(sys.executable)"]).output();
    Ok(String::from_utf8(output.context("cannot start python3")?.stdout)?.trim().to_string())
}

/// The median time of each command, and its peak memory by GNU time.
/// The commands take turns, so that a busy moment hits them alike. `reset` runs before each, untimed.
pub fn compare<const N: usize>(
    folder: &Path,
    rounds: usize,
    commands: [&[&str]; N],
    reset: impl Fn(usize) -> Result<()>,
) -> Result<[Cost; N]> {
    let mut costs = [Cost { milliseconds: 0.0, mebibytes: 0.0 }; N];
    // The inputs were just written, and their way to the disk must not be timed.
    run(folder, &["sync"])?;
    // This round also warms the page cache.
    for (index, words) in commands.iter().enumerate() {
        reset(index)?;
        let printed = run(folder, &[&["time", "-f", "%M"], *words].concat())?;
        costs[index].mebibytes = printed.lines().last().unwrap_or_default().parse::<f64>()? / 1024.0;
    }
    let mut times = [const { Vec::new() }; N];
    for _ in 0..rounds {
        for (index, words) in commands.iter().enumerate() {
            reset(index)?;
            let start = Instant::now();
            run(folder, words)?;
            times[index].push(start.elapsed().as_secs_f64() * 1000.0);
        }
    }
    for (cost, times) in costs.iter_mut().zip(&mut times) {
        times.sort_by(f64::total_cmp);
        cost.milliseconds = times[rounds / 2];
    }
    Ok(costs)
}
