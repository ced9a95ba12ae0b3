//! Asks a server what it serves and how long a context it takes, before any load is sent.

use super::requests;
use crate::launch::processes::Failure;
use crate::results::cause::Cause;
use crate::series::{FaultKind, Reason, Threshold};
use crate::spec::{Address, CellSpec};
use crate::util::text::format::{clip, list};
use crate::util::text::json::Json;
use crate::util::text::scanner;

fn json_at(server: &Address, path: &str) -> Json {
    requests::page(server, path).and_then(|page| scanner::parse(&page).ok()).unwrap_or_default()
}

/// As vLLM and ATOM tell it.
pub fn version(server: &Address) -> Option<String> {
    json_at(server, "/version").get("version").string()
}

/// A model's name less its owner, folder and ending, so that a copy of it has the same.
fn bare(name: &str) -> String {
    let last = name.trim_end_matches('/').rsplit('/').next().unwrap_or(name);
    last.trim_end_matches(".gguf").to_lowercase()
}

/// The entry of `/v1/models` that is the cell's model, by any of its names.
fn entry_of<'a>(cell: &CellSpec, models: &'a [Json]) -> Option<&'a Json> {
    let wanted = cell.alias().unwrap_or(&cell.settings.path);
    let is_alike = |model: &&Json| {
        let mut names = ["id", "root"].into_iter().filter_map(|key| model.get(key).text());
        names.any(|name| bare(name) == bare(wanted))
    };
    let exact = models.iter().find(|model| model.get("id").text() == Some(wanted));
    exact.or_else(|| models.iter().find(is_alike))
}

fn context_of(server: &Address, model: &Json) -> Option<u32> {
    if model.get("owned_by").text() == Some("llamacpp") {
        return json_at(server, "/props").at("default_generation_settings.n_ctx").positive();
    }
    model.get("max_model_len").positive()
}

fn check_context(cell: &CellSpec, context: u32) -> Result<(), Failure> {
    let Some(random) = cell.workload.random else { return Ok(()) };
    let mut needed = f64::from(random.isl) + f64::from(random.osl);
    // A suite that lets requests fail, or be cut short, is stopped only if not even the shortest can fit.
    let gates = cell.gates();
    if gates.token_lengths == Some(Threshold::Off) || gates.failed_requests.is_some_and(|share| share > 0.0) {
        needed = (f64::from(random.isl) * random.ratio).floor();
    }
    if needed <= f64::from(context) {
        return Ok(());
    }
    let message = format!(
        "the server takes {context} tokens, and the workload has up to {} in and {} out",
        random.isl, random.osl
    );
    let cause = Cause { kind: Some(FaultKind::ContextTooShort), message };
    Err(Failure::new(cause.explain(Reason::from(FaultKind::NothingMeasured))))
}

/// Returns the name to ask the server for. None if it does not tell, and then nothing is checked either.
pub fn check(server: &Address, cell: &CellSpec) -> Result<Option<String>, Failure> {
    let page = json_at(server, "/v1/models");
    let models = page.get("data").items();
    let names: Vec<&str> = models.iter().filter_map(|model| model.get("id").text()).collect();
    if names.is_empty() {
        return Ok(None);
    }
    let mut model = entry_of(cell, models);
    // One that benchgrid started has the right weights, whatever it calls them. One that lists many has not said which.
    if cell.settings.recipe.given_server.is_none() {
        let is_one_model = models.iter().all(|model| model.has("root")) || models.len() == 1;
        model = model.or(models.first().filter(|_| is_one_model));
    } else if model.is_none() {
        let detail = format!(
            "the server serves {}, and not {}; if that is the same model, add `args: --served-model-name NAME`",
            list(names.iter().map(|name| clip(name, 100)), 3),
            cell.alias().unwrap_or(&cell.settings.path)
        );
        return Err(Failure::new(FaultKind::OtherModel.told(detail)));
    }
    let Some(model) = model else { return Ok(None) };
    if let Some(context) = context_of(server, model) {
        check_context(cell, context)?;
    }
    Ok(model.get("id").string())
}
