//! Whether each model is on this machine, or can be had from the hub.

use super::{Check, machine};
use crate::launch::models::{cached_copy, hub_cache, is_offline, setting};
use crate::launch::{Launcher, filled_cell};
use crate::spec::CellSpec;
use crate::util::http;
use crate::util::machine::variable;
use anyhow::{Result, anyhow};
use indexmap::IndexMap;
use reqwest::{StatusCode, Url};
use std::time::Duration;

const MODEL: &str = "model";
const PATIENCE: Duration = Duration::from_secs(5);
const DOWNLOAD_ROOM_GIB: u32 = 100;
const COPY_IT: &str = "put a copy in a folder of container.model_dirs";

pub fn examine(launcher: &Launcher) -> Vec<Check> {
    let served = launcher.plan.cells.iter().filter(|cell| cell.settings.recipe.has_server());
    let served: Vec<CellSpec> = served.map(filled_cell).collect();
    let cells: IndexMap<&str, &CellSpec> = served.iter().map(|cell| (cell.settings.path.as_str(), cell)).collect();
    let mut checks = Vec::new();
    let mut downloads_to = None;
    let mut silence = None;
    for (path, cell) in cells {
        let is_local = path.starts_with(['/', '.', '~']) || path.ends_with(".gguf");
        let cache = hub_cache(cell).filter(|_| !launcher.has_container(cell));
        let cached = cached_copy(cell).filter(|_| cache.is_some());
        if let Some(copy) = launcher.local_model(cell).or(cached) {
            checks.push(Check::ok(MODEL, format!("{path} is at {}", copy.display())));
        } else if is_local && launcher.has_container(cell) {
            checks.push(Check::doubtful(
                MODEL,
                format!("{path} is not on this machine"),
                "see that the image or a mount holds it",
            ));
        } else if is_local {
            checks.push(Check::lacking(
                MODEL,
                format!("{path} is missing or empty"),
                "copy the model there, or correct its `path`",
            ));
        } else if is_offline(cell) {
            checks.push(Check::lacking(
                MODEL,
                format!("{path} is not on this machine, and HF_HUB_OFFLINE is set"),
                COPY_IT,
            ));
        } else {
            // A hub that is silent once is not waited for again.
            let answer = silence.clone().map_or_else(|| ask_hub(cell).map_err(|error| format!("{error:#}")), Err);
            silence = answer.clone().err();
            checks.push(of_answer(path, answer));
            downloads_to = downloads_to.or(cache);
        }
    }
    checks.extend(downloads_to.and_then(|cache| machine::disk("models", &cache, DOWNLOAD_ROOM_GIB)));
    checks
}

fn of_answer(path: &str, answer: Result<StatusCode, String>) -> Check {
    let problem = match answer.map(|status| status.as_u16()) {
        Ok(200..=399) => return Check::ok(MODEL, format!("{path} will be downloaded from the hub")),
        Ok(401 | 403) => {
            let found = format!("the hub refuses {path}: it is gated, private or misspelt");
            return Check::lacking(MODEL, found, "check its `path`, accept its terms on the hub, and set HF_TOKEN");
        }
        Ok(404) => "the hub does not have it".into(),
        Ok(status) => format!("the hub answered {status}"),
        Err(error) => format!("the hub cannot be reached: {error}"),
    };
    Check::lacking(
        MODEL,
        format!("{path} is not on this machine, and {problem}"),
        format!("check its `path`, or {COPY_IT}"),
    )
}

fn ask_hub(cell: &CellSpec) -> Result<StatusCode> {
    let hub = setting(cell, "HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
    let url = Url::parse(&format!("{}/{}/resolve/main/config.json", hub.trim_end_matches('/'), cell.settings.path))?;
    let mut request = http::client(&url, PATIENCE)?.head(url.clone());
    if let Some(token) = variable("HF_TOKEN").filter(|_| url.scheme() == "https" || http::is_loopback(&url)) {
        request = request.bearer_auth(token);
    }
    let response = http::runtime()?.block_on(async { request.send().await });
    Ok(response.map_err(|error| anyhow!(http::cause(&error)))?.status())
}
