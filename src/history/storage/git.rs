//! Runs git in a scratch repository, and keeps credentials out of what it prints.

use crate::launch::processes::lease::FolderLease;
use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use std::fs::File;
use std::io::{BufWriter, Seek, Write};

use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::time::Duration;

/// What a scratch repository needs, whatever the user's own settings are.
const SETTINGS: [(&str, &str); 10] = [
    // It has next to nothing to offer, and must not claim to have what it has only named.
    ("fetch.negotiationAlgorithm", "noop"),
    ("fetch.fsckObjects", "false"),
    ("fastimport.unpackLimit", "0"),
    ("core.hooksPath", "/dev/null"),
    ("fetch.writeCommitGraph", "false"),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    ("core.fsmonitor", "false"),
    ("http.lowSpeedLimit", "1"),
    ("http.lowSpeedTime", "120"),
];

/// How long to wait before each further try of a read. Hosts refuse a request now and then.
const PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(2)];

/// A scratch repository that talks to one remote.
pub struct Git {
    folder: tempfile::TempDir,
    _lease: Option<FolderLease>,
    settings: Vec<(String, String)>,
    secrets: Vec<String>,
    is_local: bool,
}

/// The user name and password in an address, if it has them.
fn user_info(url: &str) -> Option<&str> {
    let authority = url.split_once("://")?.1.split('/').next()?;
    authority.rsplit_once('@').map(|(user_info, _)| user_info)
}

pub fn without_credentials(url: &str) -> String {
    user_info(url).map_or(url.into(), |user_info| url.replacen(&format!("{user_info}@"), "", 1))
}

/// The address of a remote of the current folder's repository.
pub fn remote_url(name: &str) -> Option<String> {
    let output = Command::new("git")
        .args(["remote", "get-url", "--", name])
        .output()
        .ok()
        .filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_string())
}

impl Git {
    /// `login` is a server's address and its token, which is sent to that server alone.
    pub fn init(url: &str, login: Option<&(String, String)>) -> Result<Self> {
        let mut settings: Vec<_> = SETTINGS.map(|(key, value)| (key.to_string(), value.to_string())).into();
        let passwords = user_info(url)
            .into_iter()
            .flat_map(|user_info| [user_info, user_info.rsplit(':').next().unwrap_or_default()]);
        let mut secrets: Vec<String> = passwords.filter(|secret| secret.len() > 3).map(str::to_string).collect();
        if let Some((server, token)) = login.filter(|_| user_info(url).is_none()) {
            let basic = BASE64_STANDARD.encode(format!("x-access-token:{token}"));
            settings.push((
                format!("http.{}/.extraheader", server.trim_end_matches('/')),
                format!("Authorization: Basic {basic}"),
            ));
            secrets.extend([basic, token.clone()]);
        }
        settings.push(("remote.origin.url".into(), url.into()));
        let is_local = url.starts_with('/') || url.starts_with("file://");
        if is_local {
            // A repository on this machine serves parts of itself only if it is asked to, as hosts do unasked.
            let serve = "git -c uploadpack.allowFilter=true -c uploadpack.allowAnySHA1InWant=true upload-pack";
            settings.push(("remote.origin.uploadpack".into(), serve.into()));
        }
        let folder = tempfile::tempdir().context("cannot make a scratch folder for git")?;
        let lease = FolderLease::take(folder.path()).ok();
        let git = Self { folder, _lease: lease, settings, secrets, is_local };
        git.run(&["init", "--quiet", "--bare", "--template="])?;
        Ok(git)
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new("git");
        command
            .current_dir(self.path())
            .args(args)
            .stdin(Stdio::null())
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("GIT_DIR", self.path());
        for inherited in ["GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"] {
            command.env_remove(inherited);
        }
        // Settings go through the environment, since arguments can be read by every user of the machine.
        let first =
            std::env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse::<u16>().ok()).map_or(0, usize::from);
        for (index, (key, value)) in (first..).zip(&self.settings) {
            command.env(format!("GIT_CONFIG_KEY_{index}"), key).env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        command.env("GIT_CONFIG_COUNT", (first + self.settings.len()).to_string());
        let identity = [("NAME", "benchgrid"), ("EMAIL", "benchgrid@users.noreply.invalid")];
        for (variable, value) in ["AUTHOR", "COMMITTER"]
            .iter()
            .flat_map(|role| identity.map(|(part, value)| (format!("GIT_{role}_{part}"), value)))
        {
            if std::env::var_os(&variable).is_none_or(|own| own.is_empty()) {
                command.env(variable, value);
            }
        }
        command
    }

    pub fn output(&self, args: &[&str]) -> Result<Output> {
        self.command(args).output().context("cannot run git; it must be installed to use --remote")
    }

    pub fn complaint(&self, output: &Output) -> String {
        let text = String::from_utf8_lossy(&output.stderr)
            .lines()
            .filter(|line| !line.starts_with("hint:"))
            .collect::<Vec<_>>()
            .join(" ");
        self.secrets.iter().fold(text, |text, secret| text.replace(secret, "***"))
    }

    fn succeed(&self, args: &[&str], output: Output) -> Result<Output> {
        if !output.status.success() {
            bail!("git {} failed: {}", args.first().unwrap_or(&""), self.complaint(&output));
        }
        Ok(output)
    }

    /// Reads from the remote, and tries again after a refusal.
    pub fn with_retries<T>(&self, read: impl Fn() -> Result<T>) -> Result<T> {
        for pause in PAUSES.into_iter().filter(|_| !self.is_local) {
            if let Ok(answer) = read() {
                return Ok(answer);
            }
            std::thread::sleep(pause);
        }
        read()
    }

    /// Runs a command that must succeed, and returns what it printed.
    pub fn run(&self, args: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.succeed(args, self.output(args)?)?.stdout).trim().to_string())
    }

    /// The same for a command with input, where either may be large.
    pub fn run_on(&self, args: &[&str], input: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<File> {
        let mut given = BufWriter::new(tempfile::tempfile_in(self.path())?);
        let printed = tempfile::tempfile_in(self.path())?;
        input(&mut given)?;
        given.rewind()?;
        self.succeed(args, self.command(args).stdin(given.into_inner()?).stdout(printed.try_clone()?).output()?)?;
        Ok(printed)
    }
}
