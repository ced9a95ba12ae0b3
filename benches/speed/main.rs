//! Times the release binary against its targets. `docs/performance.md` has the method and the figures.
//! `cargo bench` runs every case, and `cargo bench --bench speed -- small matrix` those named.

mod growth;
mod measure;
mod simulate;
mod site;
mod traces;
mod watch;

use anyhow::Result;
use fastrand::Rng;
use measure::{Cost, benchgrid, compare, run};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const JSON_LOAD: &str = "\
import json, os, sys
for folder in sys.argv[1:]:
    for name in os.listdir(folder):
        with open(os.path.join(folder, name)) as file:
            json.load(file)";

/// What ten times the input may cost, with a tenth for the noise of timing.
const LINEAR: f64 = 11.0;

struct Bench {
    folder: PathBuf,
    python: String,
    random: Rng,
    has_missed: bool,
}

fn no_reset(_: usize) -> Result<()> {
    Ok(())
}

/// Clears the way for the next round. Deleting would not do: ext4 is slow to make files where many were just deleted.
fn set_aside(folder: &Path, name: &str) -> Result<()> {
    if folder.join(name).exists() {
        fs::rename(folder.join(name), tempfile::tempdir_in(folder)?.keep())?;
    }
    run(folder, &["sync"]).map(drop)
}

impl Bench {
    fn row(&mut self, work: &str, ours: impl ToString, baseline: impl ToString, ratios: &[(&str, f64, f64)]) {
        let is_met = ratios.iter().all(|(_, ratio, target)| ratio <= target);
        let told = ratios.iter().map(|(what, ratio, target)| format!("{what} {ratio:.2} (at most {target})"));
        let told = told.collect::<Vec<_>>().join(", ");
        let verdict = if is_met { "met" } else { "MISSED" };
        println!("| {work} | {} | {} | {told} | {verdict} |", ours.to_string(), baseline.to_string());
        self.has_missed |= !is_met;
    }

    fn scaling_row(&mut self, work: &str, [large, small]: [Cost; 2], target: f64) {
        let time = large.milliseconds / small.milliseconds;
        let memory = large.mebibytes / small.mebibytes;
        self.row(work, large, small, &[("time", time, target), ("memory", memory, target)]);
    }

    fn small(&mut self) -> Result<()> {
        for name in ["now", "before"] {
            simulate::small_results(&self.folder.join(name), 320, &mut self.random)?;
        }
        let report = benchgrid("report now --baseline before --out out");
        let load = [&self.python, "-I", "-S", "-c", JSON_LOAD, "now", "before"];
        let [ours, python] = compare(&self.folder, 41, [&report, &load], |_| set_aside(&self.folder, "out"))?;
        let ratio = ours.milliseconds / python.milliseconds;
        self.row("report, 3,200 small results against 3,200", ours, python, &[("time", ratio, 0.4)]);
        Ok(())
    }

    fn detailed(&mut self) -> Result<()> {
        simulate::detailed_results(&self.folder.join("detailed"), &mut self.random)?;
        let load = [&self.python, "-I", "-S", "-c", JSON_LOAD, "detailed"];
        let [ours, python] = compare(&self.folder, 3, [&benchgrid("report detailed --out out"), &load], no_reset)?;
        let ratios = [("time", ours.milliseconds / python.milliseconds, 0.1), ("MiB", ours.mebibytes, 100.0)];
        self.row("report, 20 detailed results of 27 MB", ours, python, &ratios);
        Ok(())
    }

    fn matrix(&mut self) -> Result<()> {
        let last =
            "  - { id: last, path: org/Last, workloads: [{ isl: 1, osl: 1, concurrency: [1, 2, 3, 4, 5, 6, 7] }] }\n";
        fs::write(self.folder.join("suite.yaml"), simulate::suite(31) + last)?;
        let matrix = benchgrid("matrix suite.yaml --event schedule --shard --plan plan.json");
        let [ours, python] = compare(&self.folder, 101, [&matrix, &[&self.python, "-I", "-S", "-c", ""]], no_reset)?;
        self.row("matrix, 317 cells", ours, python, &[("time", ours.milliseconds / python.milliseconds, 1.0)]);
        Ok(())
    }

    /// `REAL_CATALOG` may name one of InferenceX's master catalogs, to take the simulated one's place.
    fn fleet(&mut self) -> Result<()> {
        let catalog = std::env::var("REAL_CATALOG").map_or(Ok(simulate::master_catalog()), fs::read_to_string)?;
        let copy = |number: u32| {
            let keyed = |line: &str| {
                if line.starts_with(char::is_alphanumeric) { format!("c{number}{line}\n") } else { format!("{line}\n") }
            };
            catalog
                .replace("model-prefix: ", &format!("model-prefix: c{number}"))
                .lines()
                .map(keyed)
                .collect::<String>()
        };
        for (name, copies) in [("large", 10), ("small", 1)] {
            fs::write(self.folder.join(name), (0..copies).map(copy).collect::<String>())?;
            run(&self.folder, &benchgrid(&format!("import {name} --out {name}.yaml")))?;
        }
        let lines = ["large", "small"]
            .map(|name| format!("matrix {name}.yaml --input models=all --shard --slim --plan plan.json"));
        let [large, small] = compare(&self.folder, 41, [&benchgrid(&lines[0]), &benchgrid(&lines[1])], no_reset)?;
        self.row("matrix, an imported fleet", small, "", &[("ms", small.milliseconds, 50.0)]);
        self.scaling_row("matrix, ten such fleets against one", [large, small], LINEAR);
        Ok(())
    }

    fn history(&mut self) -> Result<()> {
        for (name, scale) in [("long", 10), ("short", 1)] {
            fs::write(self.folder.join(format!("{name}.js")), simulate::data_js(500 * scale, &mut self.random)?)?;
            fs::write(self.folder.join(format!("{name}.csv")), simulate::history_csv(70 * scale, &mut self.random)?)?;
        }
        let no_site = |_| set_aside(&self.folder, "site");
        let imports = ["history import long.js --site site", "history import short.js --site site"].map(benchgrid);
        let costs = compare(&self.folder, 5, [&imports[0], &imports[1]], no_site)?;
        self.scaling_row("history import, 375,000 points against 37,500", costs, LINEAR);
        let backtests = ["backtest long.csv", "backtest short.csv"].map(benchgrid);
        let costs = compare(&self.folder, 11, [&backtests[0], &backtests[1]], no_reset)?;
        self.scaling_row("backtest, 52,500 rows against 5,250", costs, LINEAR);
        Ok(())
    }
}

fn main() -> Result<ExitCode> {
    type Case = fn(&mut Bench) -> Result<()>;
    let cases: [(&str, Case); 10] = [
        ("small", Bench::small),
        ("detailed", Bench::detailed),
        ("matrix", Bench::matrix),
        ("fleet", Bench::fleet),
        ("site", Bench::site),
        ("publishers", Bench::publishers),
        ("history", Bench::history),
        ("growth", Bench::growth),
        ("watch", Bench::watch),
        ("traces", Bench::traces),
    ];
    let (flags, wanted): (Vec<String>, Vec<_>) = std::env::args().skip(1).partition(|word| word.starts_with('-'));
    // `cargo test --all-targets` runs this too, on a debug build, and passes no --bench.
    if !flags.iter().any(|flag| flag == "--bench") {
        return Ok(ExitCode::SUCCESS);
    }
    if let Some(unknown) = wanted.iter().find(|word| cases.iter().all(|(name, _)| name != word)) {
        anyhow::bail!("unknown case `{unknown}`; expected {}", cases.map(|(name, _)| name).join(", "));
    }
    let scratch = Path::new(env!("CARGO_TARGET_TMPDIR")).join("speed");
    let mut bench =
        Bench { folder: PathBuf::new(), python: measure::python()?, random: Rng::with_seed(1), has_missed: false };
    println!("| Work | benchgrid | Baseline | Ratio | Target |\n|---|---|---|---|---|");
    for (name, case) in cases.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name)) {
        bench.folder = scratch.join(name);
        _ = fs::remove_dir_all(&bench.folder);
        fs::create_dir_all(&bench.folder)?;
        case(&mut bench)?;
    }
    eprintln!("The inputs stay in {} for profiling.", scratch.display());
    Ok(if bench.has_missed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
