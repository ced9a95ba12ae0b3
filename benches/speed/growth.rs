//! How the cost of each kind of input grows from one size to ten times that.

use crate::measure::{benchgrid, compare};
use crate::{Bench, LINEAR, set_aside};
use anyhow::Result;
use std::fs;

struct Kind {
    what: &'static str,
    /// `FILE` stands for the input.
    command: &'static str,
    largest: usize,
    text: fn(usize) -> String,
}

const HEAD: &str = "version: 1\nworkloads: [{ isl: 8, osl: 8, concurrency: 1 }]\n";

fn each(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

fn families(count: usize) -> String {
    let families = each(count, "\n", |n| format!("  f{n}: {{ args: --size {n} }}"));
    format!(
        "{HEAD}families:\n{families}\nmodels:\n{}",
        each(count, "\n", |n| format!("  - {{ id: m{n}, path: o/m{n}, family: f{n} }}"))
    )
}

fn jobs(count: usize) -> String {
    format!(
        "version: 1\njobs:\n{}",
        each(count, "\n", |n| format!(
            "  - {{ id: j{n}, commands: [make {n}], needs: [{}] }}",
            if n > 0 { "j0" } else { "" }
        ))
    )
}

fn catalog(count: usize) -> String {
    let entry = |n| {
        format!(
            r#"{{"display": "M {n}", "prefix": "m{n}", "path": "o/m{n}", "args": "--trust-remote-code --kv-cache-dtype fp8 --size {}", "runner": "r"}}"#,
            n % 7
        )
    };
    format!("[{}]", each(count, ",", entry))
}

fn master_catalog(count: usize) -> String {
    let lengths = "scenarios: { fixed-seq-len: [{ isl: 8, osl: 8, search-space: [{ tp: 1, conc-list: [1] }] }] }";
    each(count, "\n", |n| {
        format!(
            "m{n}: {{ image: o/i:1, model: o/m{n}, model-prefix: m{n}, runner: r, precision: fp8, framework: vllm, {lengths} }}"
        )
    })
}

fn points(count: usize) -> String {
    format!("[{}]", each(count, ",", |n| format!(r#"{{"name": "test {n}", "unit": "ms", "value": {}}}"#, n + 1)))
}

fn data_js(count: usize) -> String {
    format!(
        r#"window.BENCHMARK_DATA = {{"entries": {{"Benchmark": [{{"date": 1767225600000, "benches": {}}}]}}}}"#,
        points(count)
    )
}

fn repeated_name(count: usize) -> String {
    let repeats = each(count / 300, "", |n| format!(r#"{{"name": "again", "unit": "ms", "value": {}}},"#, n + 1));
    data_js(count).replacen(r#""benches": ["#, &format!(r#""benches": [{repeats}"#), 1)
}

fn rows(count: usize) -> String {
    each(count, "\n", |n| {
        format!(
            r#"{{"hw": "h", "conc": {}, "model": "m", "tp": 1, "tput_per_gpu": 9, "output_tput_per_gpu": 4, "mean_ttft": {0}, "mean_tpot": 0.1}}"#,
            n + 1
        )
    })
}

const KINDS: [Kind; 8] = [
    Kind { what: "check, models with a family each", command: "check FILE", largest: 5000, text: families },
    Kind {
        what: "matrix, plain jobs",
        command: "matrix FILE --input models=all --shard --slim",
        largest: 2000,
        text: jobs,
    },
    Kind {
        what: "import, entries of a catalog",
        command: "import FILE --out out/s.yaml",
        largest: 4000,
        text: catalog,
    },
    Kind {
        what: "import, entries of a master catalog",
        command: "import FILE --out out/s.yaml",
        largest: 4000,
        text: master_catalog,
    },
    Kind { what: "report, entries of a custom list", command: "report FILE --out out", largest: 50_000, text: points },
    Kind { what: "report, aggregated rows", command: "report FILE --out out", largest: 20_000, text: rows },
    Kind {
        what: "history import, names in one entry",
        command: "history import FILE --site out",
        largest: 50_000,
        text: data_js,
    },
    Kind {
        what: "history import, names and a repeated one",
        command: "history import FILE --site out",
        largest: 30_000,
        text: repeated_name,
    },
];

impl Bench {
    pub fn growth(&mut self) -> Result<()> {
        for Kind { what, command, largest, text } in KINDS {
            fs::write(self.folder.join("large"), text(largest))?;
            fs::write(self.folder.join("small"), text(largest / 10))?;
            let lines = ["large", "small"].map(|name| command.replace("FILE", name));
            let costs = compare(&self.folder, 3, [&benchgrid(&lines[0]), &benchgrid(&lines[1])], |_| {
                set_aside(&self.folder, "out")
            })?;
            self.scaling_row(&format!("{what}: {largest} against {}", largest / 10), costs, LINEAR);
        }
        Ok(())
    }
}
