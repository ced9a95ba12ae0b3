//! Asks the machine's own tools short questions.

use crate::text::{json, scanner};
use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// What a command prints, if it succeeds in time. A GPU tool can hang when its driver does.
pub fn capture(command: &[impl AsRef<std::ffi::OsStr>], patience: Duration) -> Option<String> {
    let (program, arguments) = command.split_first()?;
    let mut output = tempfile::tempfile().ok()?;
    let mut command = Command::new(program);
    command
        .args(arguments)
        .process_group(0)
        .stdin(Stdio::null())
        .stderr(Stdio::null())
        .stdout(output.try_clone().ok()?);
    let (mut child, started) = (command.spawn().ok()?, Instant::now());
    while child.try_wait().ok()?.is_none() && started.elapsed() < patience {
        std::thread::sleep(Duration::from_millis(5));
    }
    _ = child.kill();
    child.wait().ok().filter(|status| status.success())?;
    let mut text = String::new();
    output.rewind().and_then(|()| output.read_to_string(&mut text)).ok().map(|_| text)
}

/// The name and number of the machine's GPUs.
pub fn gpus() -> Option<(String, u32)> {
    let patience = Duration::from_secs(20);
    let nvidia = || {
        Some(
            capture(&["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"], patience)?
                .lines()
                .map(|name| name.trim().to_string())
                .collect(),
        )
    };
    let amd = || {
        let output = capture(&["rocm-smi", "--showproductname", "--json"], patience)?;
        let cards = scanner::parse(&output[output.find('{')?..]).ok()?;
        let name = |card: &json::Json| {
            card.first(&["Card Series", "Card series", "Device Name", "Card Model", "Card model"]).string()
        };
        Some(
            cards
                .entries()
                .iter()
                .filter(|(key, _)| key.starts_with("card"))
                .filter_map(|(_, card)| name(card))
                .collect(),
        )
    };
    let names: Vec<String> = nvidia().or_else(amd)?;
    Some((names.first().filter(|name| !name.is_empty())?.clone(), names.len() as u32))
}

/// The commit of the current folder's repository.
pub fn current_commit() -> Option<String> {
    capture(&["git", "rev-parse", "HEAD"], Duration::from_secs(10)).map(|commit| commit.trim().to_string())
}

/// The branch that the current folder's repository is on, if it is one.
pub fn current_branch() -> Option<String> {
    let branch = capture(&["git", "branch", "--show-current"], Duration::from_secs(10))?;
    Some(if branch.trim().is_empty() { "a detached commit" } else { branch.trim() }.to_string())
}
