//! Asks the machine's own tools short questions.

use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// What a command prints, if it succeeds in time.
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

pub fn is_installed(program: &str) -> bool {
    if program.contains('/') {
        return std::path::Path::new(program).is_file();
    }
    std::env::var_os("PATH")
        .is_some_and(|path| std::env::split_paths(&path).any(|folder| folder.join(program).is_file()))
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
