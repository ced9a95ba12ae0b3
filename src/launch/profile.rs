//! The server's own profiler, which vLLM, SGLang and ATOM all switch through the same two addresses.

use super::health;
use super::supervisor::{Failure, Supervisor};
use super::values::Turn;
use crate::results;
use crate::suite::{Settings, fill_known};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Where SGLang, ATOM and vLLM before `--profiler-config` look for the folder.
const VARIABLES: [&str; 3] = ["SGLANG_TORCH_PROFILER_DIR", "ATOM_TORCH_PROFILER_DIR", "VLLM_TORCH_PROFILER_DIR"];
/// Workers can go on writing after the server has answered.
const SETTLING: Duration = Duration::from_secs(2);
const FIRST_TRACE: Duration = Duration::from_secs(30);

pub fn trace_folder(turn: &Turn) -> PathBuf {
    turn.folder.join("traces")
}

pub fn switch_on(settings: &mut Settings, turn: &Turn) {
    let folder = trace_folder(turn).display().to_string();
    let recipe = Arc::make_mut(&mut settings.recipe);
    recipe.env.extend(VARIABLES.map(|name| (name.to_string(), folder.clone())));
    for word in &recipe.server.profile_args {
        settings.server_args.push(fill_known(word, |name| (name == "trace_dir").then(|| folder.clone())));
    }
}

fn ask(port: u16, path: &str, supervisor: &Supervisor) -> Result<(), Failure> {
    match health::status(port, "POST", path, &|| supervisor.must_stop().is_none()) {
        Ok(200..300) => Ok(()),
        Ok(status) => Err(Failure::new(format!("the server answered {status} to {path}; see `server.profile_args`"))),
        Err(error) => Err(Failure::new(supervisor.must_stop().unwrap_or(format!("no answer to {path}: {error}")))),
    }
}

pub fn start(port: u16, supervisor: &Supervisor) -> Result<(), Failure> {
    ask(port, "/start_profile", supervisor)
}

pub fn stop(port: u16, turn: &Turn, supervisor: &Supervisor) -> Result<(), Failure> {
    supervisor.say("saving the traces");
    ask(port, "/stop_profile", supervisor)?;
    let (mut size, mut grown) = (0, Instant::now());
    while grown.elapsed() < if size == 0 { FIRST_TRACE } else { SETTLING } {
        let files = results::files_under(&trace_folder(turn));
        let now: u64 = files.iter().filter_map(|(_, path)| Some(path.metadata().ok()?.len())).sum();
        if now != size {
            (size, grown) = (now, Instant::now());
        }
        supervisor.pause("the traces")?;
    }
    if size == 0 { Err(Failure::new("the server wrote no trace; see `server.profile_args`")) } else { Ok(()) }
}
