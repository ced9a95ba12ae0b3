//! Each setting of one cell, and the line that it came from.

use super::whole_plan;
use crate::spec::{CellSpec, Gates, Process, Template};
use crate::suite::{Origins, Suite, Variant};
use crate::util::text::{self, join_words};
use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde_json::{Value, json};

/// One setting of a cell, and the lines that set it.
pub struct Row {
    pub setting: String,
    pub value: String,
    /// Empty for a default, and for what is derived.
    pub places: Vec<String>,
}

struct Rows<'a> {
    origins: Origins<'a>,
    rows: Vec<Row>,
}

impl Rows<'_> {
    fn push(&mut self, setting: &str, value: String, places: Vec<String>) {
        if !value.is_empty() {
            self.rows.push(Row { setting: setting.into(), value, places });
        }
    }

    /// A setting that a later level replaces. `others` are further keys that set it.
    fn replaced(&mut self, setting: &str, value: Option<impl ToString>, others: &[&str]) {
        let place = self.origins.last(&[others, &[setting]].concat());
        self.push(setting, text::format::field(value), Vec::from_iter(place));
    }

    /// A setting that each level adds to.
    fn added(&mut self, setting: &str, words: &[String]) {
        self.push(setting, join_words(words), self.origins.all(setting));
    }

    /// A row for each key of a section.
    fn by_key(&mut self, section: &str, keys: &impl Serialize) {
        let Ok(Value::Object(keys)) = serde_json::to_value(keys) else { return };
        for (key, value) in keys {
            let setting = format!("{section}.{key}");
            let place = self.origins.last(&[&setting]).or_else(|| self.origins.last(&[section]));
            match value {
                Value::Null => {}
                Value::Object(_) => self.by_key(&setting, &value),
                Value::Array(items) if items.is_empty() => {}
                Value::Array(_) => self.push(&setting, text::yaml::inline(&value), self.origins.all(&setting)),
                Value::String(text) => self.push(&setting, join_words([text]), Vec::from_iter(place)),
                _ => self.push(&setting, value.to_string(), Vec::from_iter(place)),
            }
        }
    }

    fn command(&mut self, role: &str, command: &Template) {
        let place = self.origins.command(role);
        self.push(role, join_words(command.words()), Vec::from_iter(place));
    }
}

pub fn explain(suite: &Suite, id: &str) -> Result<Vec<Row>> {
    let plan = whole_plan(suite)?;
    let Some(cell) = plan.cells.iter().find(|cell| cell.id.eq_ignore_ascii_case(id)) else {
        bail!("{}: there is no cell `{id}`; {}", suite.file, text::suggest(id, plan.cells.iter().map(|cell| &cell.id)));
    };
    let variant = suite.variants.iter().find(|variant| variant.named.id() == cell.series.variant_id());
    let variant = variant.context("the cell has no variant")?;
    let shape = variant
        .shapes
        .iter()
        .find(|shape| shape.workload == cell.series.workload)
        .context("the cell has no workload")?;
    let mut rows = Rows { origins: suite.origins(variant, shape), rows: Vec::new() };
    rows.by_key("matrix", &cell.axes);
    serving(&mut rows, cell, variant);
    rows.by_key("container", &cell.settings.recipe.container);
    measuring(&mut rows, cell, variant);
    Ok(rows.rows)
}

fn serving(rows: &mut Rows, cell: &CellSpec, variant: &Variant) {
    let settings = &cell.settings;
    let recipe = &settings.recipe;
    rows.replaced("path", Some(&settings.path), &[]);
    rows.replaced("tokenizer", recipe.tokenizer.as_ref(), &[]);
    rows.replaced("runner", Some(settings.runner.names().join(", ")), &[]);
    rows.replaced("timeout_minutes", Some(settings.timeout_minutes), &[]);
    rows.replaced("tp", Some(settings.tp), &["matrix.tp"]);
    rows.replaced("gpus", settings.gpus, &["matrix.gpus"]);
    rows.replaced("decode_gpus", settings.decode_gpus, &[]);
    rows.replaced("price", variant.named.price, &[]);
    for server in &recipe.servers {
        let Process {
            name,
            command,
            args,
            env,
            count,
            gpus,
            tp,
            nodes,
            phase,
            port,
            health,
            ready_minutes,
            fatal_log,
            needs,
            ..
        } = server;
        let section = if name == Process::SERVER { name.clone() } else { format!("servers.{name}") };
        rows.command(&section, command);
        rows.added(&format!("{section}.args"), args);
        if name != Process::SERVER {
            rows.by_key(
                &section,
                &json!({"count": count, "gpus": gpus, "tp": tp, "nodes": nodes, "phase": phase, "needs": needs}),
            );
        }
        rows.by_key(&section, &json!({"port": port, "health": health, "ready_minutes": ready_minutes}));
        rows.by_key(&section, &json!({"fatal_log": fatal_log, "env": env}));
    }
    rows.by_key("server", &recipe.given_server);
    rows.replaced(
        "server.stall_seconds",
        Some(recipe.stall_seconds.map_or("off".into(), |seconds| seconds.to_string())),
        &[],
    );
    rows.by_key("slurm", &recipe.slurm);
    rows.replaced("server.shared", Some(recipe.shares_servers), &[]);
    rows.replaced("server.exclusive", Some(!recipe.shares_gpus), &[]);
    rows.added("args", &settings.server_args);
    rows.by_key("env", &settings.recipe.env);
    rows.by_key("image", &settings.image);
}

fn measuring(rows: &mut Rows, cell: &CellSpec, variant: &Variant) {
    let settings = &cell.settings;
    let shape = &cell.workload;
    rows.push("workload", cell.series.shape_label(), Vec::from_iter(rows.origins.workload()));
    if let Some(search) = shape.search {
        rows.push(
            "search",
            format!("from {} to {}", search.least, search.most),
            Vec::from_iter(rows.origins.workload()),
        );
    }
    rows.replaced("ratio", shape.random.map(|random| random.ratio), &[]);
    rows.replaced("dataset", shape.dataset.as_ref(), &[]);
    rows.replaced("prompts", shape.prompts, &[]);
    rows.replaced("warmups", shape.warmups, &[]);
    rows.replaced("repeats", Some(settings.repeats), &[]);
    if let Some(client) = &settings.recipe.client {
        rows.command("client", &client.command);
        rows.by_key("client.env", &client.env);
    }
    rows.replaced("client.target", settings.recipe.client_target.as_ref(), &[]);
    rows.replaced("client.result", settings.recipe.result_pattern.as_ref(), &[]);
    rows.replaced("client.timeout_minutes", settings.recipe.client_timeout_minutes, &[]);
    rows.push(
        "client's own arguments",
        join_words(cell.default_client_args()),
        Vec::from_iter(rows.origins.command("client")),
    );
    rows.added("client_args", &settings.client_args);
    let gates = &settings.recipe.gates;
    rows.by_key("gates", &Gates { metrics: Default::default(), latency_target: Default::default(), ..gates.clone() });
    rows.by_key("metrics", &gates.metrics);
    rows.by_key("latency_target", &gates.latency_target);
    rows.by_key("thresholds", &variant.thresholds);
    rows.by_key("known_issue", &variant.known_issue);
    rows.by_key("issue", &variant.issue_route);
    rows.added("paths", &variant.paths);
}
