//! The server's own profiler, which vLLM, SGLang and ATOM all switch through the same two addresses.

use super::requests;
use crate::launch::processes::{Failure, Supervisor};
use crate::launch::values::SampleRequest;
use crate::results;
use crate::series::FaultKind;
use crate::spec::{Address, Process, fill_known};
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// Where SGLang, ATOM and vLLM before `--profiler-config` look for the folder.
const VARIABLES: [&str; 3] = ["SGLANG_TORCH_PROFILER_DIR", "ATOM_TORCH_PROFILER_DIR", "VLLM_TORCH_PROFILER_DIR"];
/// Workers can go on writing after the server has answered.
const SETTLING: Duration = Duration::from_secs(2);
const FIRST_TRACE: Duration = Duration::from_secs(30);

pub fn trace_folder(request: &SampleRequest) -> PathBuf {
    request.folder.join("traces")
}

pub fn switch_on(role: &mut Process, request: &SampleRequest) {
    let folder = trace_folder(request).display().to_string();
    role.env.extend(VARIABLES.map(|name| (name.to_string(), folder.clone())));
    for word in &role.profile_args {
        role.args.push(fill_known(word, |name| (name == "trace_dir").then(|| folder.clone())));
    }
}

fn ask(servers: &[Address], path: &str, supervisor: &Supervisor) -> Result<(), Failure> {
    for server in servers {
        let cause = match requests::status(server, reqwest::Method::POST, path, &|| supervisor.must_stop().is_none()) {
            Ok(200..300) => continue,
            Ok(status) => {
                FaultKind::Other.told(format!("the server answered {status} to {path}; see `server.profile_args`"))
            }
            Err(error) => {
                supervisor.must_stop().unwrap_or(FaultKind::Other.told(format!("no answer to {path}: {error}")))
            }
        };
        return Err(Failure::new(cause));
    }
    Ok(())
}

pub fn start(servers: &[Address], supervisor: &Supervisor) -> Result<(), Failure> {
    ask(servers, "/start_profile", supervisor)
}

pub fn stop(servers: &[Address], request: &SampleRequest, supervisor: &Supervisor) -> Result<(), Failure> {
    supervisor.say("saving the traces");
    ask(servers, "/stop_profile", supervisor)?;
    let mut size = 0;
    let mut grown = Instant::now();
    while grown.elapsed() < if size == 0 { FIRST_TRACE } else { SETTLING } {
        let files = results::files_under(&trace_folder(request));
        let now: u64 = files.iter().filter_map(|(_, path)| Some(path.metadata().ok()?.len())).sum();
        if now != size {
            size = now;
            grown = Instant::now();
        }
        supervisor.pause("the traces")?;
    }
    if size == 0 {
        return Err(Failure::new(FaultKind::Other.told("the server wrote no trace; see `server.profile_args`")));
    }
    Ok(())
}
