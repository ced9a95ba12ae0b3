//! Brings a plan file of version 1 into the present form. There a single server was no process, a recipe held only
//! what it added to the suite's container, and a run's one build had keys of its own.

use super::{Container, Env, Gates, Process, Recipe, Slurm, Template, Values, nodes_for};
use anyhow::{Context, Result, anyhow};
use indexmap::IndexSet;
use serde::Deserialize;
use serde_json::{Map, Value, json};

/// The keys that have changed.
#[derive(Deserialize)]
struct OldPlan {
    cells: Vec<OldCell>,
    recipes: Vec<OldRecipe>,
    container: Container,
    image: Map<String, Value>,
    build: Option<Value>,
    #[serde(default)]
    builds: Vec<Value>,
    branch_image_prefix: Option<String>,
    #[serde(default)]
    more_image_prefixes: Vec<String>,
}

/// What of a cell now belongs to its recipe.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
struct OldCell {
    recipe: usize,
    tp: u32,
    gpus: Option<u32>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct OldRecipe {
    server: OldServer,
    roles: Vec<Process>,
    slurm: Option<Slurm>,
    client: OldClient,
    env: Env,
    gates: Gates,
    inputs: Values,
    container: Container,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct OldServer {
    command: Option<Template>,
    port: u16,
    any_port: bool,
    shares_gpus: bool,
    profile_args: Vec<String>,
    spanning_args: Vec<String>,
    follower_args: Vec<String>,
    health: String,
    ready_minutes: f64,
    shared: bool,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct OldClient {
    command: Option<Template>,
    result: Option<String>,
    target: Option<String>,
    timeout_minutes: Option<f64>,
}

fn recipe_of(cell: OldCell, plan: &OldPlan) -> Result<Recipe> {
    let old = plan.recipes.get(cell.recipe).with_context(|| format!("it has no recipe {}", cell.recipe))?;
    let OldRecipe { server, roles: mut servers, slurm, client, env, gates, inputs, container: added } = old.clone();
    for role in &mut servers {
        role.serves_model = role.gpus > 0;
    }
    if let Some(command) = server.command {
        let gpus = cell.gpus.unwrap_or(0);
        servers.push(Process {
            name: Process::SERVER.into(),
            command,
            serves_model: true,
            count: 1,
            gpus,
            tp: cell.tp,
            nodes: nodes_for(gpus, None, slurm.as_ref()).map_err(|error| anyhow!("a server {error}"))?,
            spanning_args: server.spanning_args,
            follower_args: server.follower_args,
            profile_args: server.profile_args,
            port: if server.any_port { None } else { Some(server.port) },
            health: server.health,
            ready_minutes: server.ready_minutes,
            ..Default::default()
        });
    }
    let mut container = plan.container.clone();
    container.add(&added);
    let mut recipe = Recipe { servers, env, container, slurm, gates, inputs, ..Default::default() };
    recipe.client = client.command.map(Process::client);
    recipe.shares_servers = server.shared;
    recipe.shares_gpus = server.shares_gpus;
    recipe.usual_port = server.port;
    recipe.client_target = client.target;
    recipe.client_timeout_minutes = client.timeout_minutes;
    recipe.result_pattern = client.result;
    Ok(recipe)
}

/// The same plan, as version 2 writes it.
pub fn upgrade(text: &str) -> Result<String> {
    let old: OldPlan = serde_json::from_str(text)?;
    let mut plan: Map<String, Value> = serde_json::from_str(text)?;

    let mut kinds = IndexSet::new();
    let cells = plan.get_mut("cells").and_then(Value::as_array_mut).into_iter().flatten();
    for (cell, old_cell) in cells.filter_map(Value::as_object_mut).zip(&old.cells) {
        cell.insert("recipe".into(), json!(kinds.insert_full(*old_cell).0));
    }
    let recipes = kinds.into_iter().map(|cell| recipe_of(cell, &old)).collect::<Result<Vec<_>>>()?;
    plan.insert("recipes".into(), json!(recipes));

    let mut builds = old.builds;
    if let (Some(build), Some(image @ Value::String(_))) = (old.build, old.image.get("ref")) {
        builds.insert(0, json!({"image": image, "build": build}));
    }
    plan.insert("builds".into(), json!(builds));
    let prefixes: Vec<String> = old.branch_image_prefix.into_iter().chain(old.more_image_prefixes).collect();
    plan.insert("branch_image_prefixes".into(), json!(prefixes));
    Ok(serde_json::to_string(&plan)?)
}
