//! Downloads a model once for each machine, with the hub's own tool.

use super::commands::Launcher;
use super::models::{cached_copy, folders, is_offline, local_copy};
use super::places::{Node, Place, Program};
use super::processes::log_reader::LogPart;
use super::processes::logs::Output;
use super::processes::{Failure, Progress, Supervisor, locks};
use super::values::SampleRequest;
use super::variables::filled_cell;
use crate::series::FaultKind;
use crate::series::public::is_hub_id;
use crate::spec::{CellSpec, parallelism};
use crate::util::files;
use anyhow::Context;
use rustix::fs::{Access, access};

/// Within a folder of models, this holds the locks and the downloads that are not whole yet.
const UNFINISHED: &str = ".benchgrid-downloads";
/// The hub's tool has had two names. Some repositories hold the weights again under `original`.
const DOWNLOAD: &str = r#"tool=$(command -v hf || command -v huggingface-cli) || exit 127
exec "$tool" download "$1" --local-dir "$2" --exclude 'original/*'"#;
const NO_TOOL: i32 = 127;
/// When the hub is out of reach and the folder is not empty, the tool logs this and reports success.
/// The folder then holds only what an earlier, broken download left.
const KEPT_OLD_FILES: &str = "Returning existing local_dir";

/// Whether the model is on the hub, and nothing else would keep it from one cell to the next.
fn needs_download(launcher: &Launcher, cell: &CellSpec) -> bool {
    let settings = &cell.settings;
    let has_cache = if launcher.has_container(cell) {
        settings.recipe.container.mounts_hub_cache(&settings.recipe.env)
    } else {
        cached_copy(cell).is_some()
    };
    // A copy is of the main revision, and would be served in place of any other.
    let names_revision =
        settings.path.contains(['@', ':']) || parallelism::value_of(&settings.server_args, &["revision"]).is_some();
    is_hub_id(&settings.path) && !has_cache && !names_revision && !is_offline(cell)
}

/// Downloads the cell's model into a folder of `model_dirs`, unless this machine has it. Other jobs wait for that.
pub fn ensure_copy(launcher: &Launcher, request: &SampleRequest, supervisor: &Supervisor) -> Result<(), Failure> {
    let cell = filled_cell(request.cell);
    let recipe = &cell.settings.recipe;
    let path = &cell.settings.path;
    let all = folders(&recipe.container);
    let writable = all.iter().find(|folder| access(*folder, Access::WRITE_OK).is_ok());
    let Some(folder) = writable.or(all.last()) else { return Ok(()) };
    let Some(server) = recipe.servers.iter().find(|server| server.serves_model) else { return Ok(()) };
    let has_copy = || local_copy(path, &recipe.container).is_some();
    if has_copy() || !needs_download(launcher, &cell) {
        return Ok(());
    }

    let name = path.replace('/', "--");
    let unfinished = std::path::absolute(folder.join(UNFINISHED).join(&name)).context("the folder of models")?;
    files::create_dir(&folder.join(UNFINISHED))?;
    // The lock lies with the models, since pods and nodes that share those need not share anything else.
    let _lock = loop {
        if let Some(lock) = locks::try_take_file(&folder.join(UNFINISHED).join(format!("{name}.lock")))? {
            break lock;
        }
        supervisor.say(&format!("waiting for another job's download of {path}"));
        supervisor.pause("the model")?;
    };
    if has_copy() {
        return Ok(());
    }

    supervisor.say(&format!("downloading {path} into {}", folder.display()));
    files::create_dir(&unfinished)?;
    let words = ["sh", "-c", DOWNLOAD, "sh", path, &unfinished.display().to_string()].map(String::from);
    let program = Program {
        label: format!("{}-download", cell.id),
        words: words.into(),
        env: recipe.env.clone(),
        folders: vec![unfinished.clone()],
        workdir: None,
    };
    // Slurm's nodes are not held for a download, so the runner's own tool does it.
    let place: Box<dyn Place> =
        if recipe.slurm.is_some() { Box::new(Node::here()) } else { launcher.place(&cell, server, &Node::here()) };
    let log = request.folder.join("download.log");
    let status = supervisor.finish(&place.invocation(program), Output::Log(&log), || None)?;
    place.take_over(&unfinished);
    if status.code() == Some(NO_TOOL) {
        (supervisor.progress)(Progress::Note(&format!("`hf` is not installed, so the server has to fetch {path}")));
        return Ok(());
    }
    if !status.success() {
        let symptom = FaultKind::CannotDownload.told(format!("{path} could not be downloaded ({status})"));
        return Err(Failure::caused_in(symptom, &LogPart::since(&log, 0)));
    }
    let mut is_stale = false;
    LogPart::since(&log, 0).read(|line| is_stale |= line.contains(KEPT_OLD_FILES));
    if is_stale {
        let detail = format!("{path} could not be downloaded: the hub cannot be reached");
        return Err(Failure::with_log(FaultKind::CannotDownload.told(detail), &log));
    }
    let copy = folder.join(path);
    files::create_dir(copy.parent().unwrap_or(folder))?;
    Ok(std::fs::rename(&unfinished, &copy).with_context(|| format!("cannot make {}", copy.display()))?)
}
