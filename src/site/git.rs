//! Runs git in a scratch repository, and keeps credentials out of what it prints.

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use std::path::Path;
use std::process::{Command, Output, Stdio};

/// Settings that make the work tree hold exactly the branch's bytes, whatever the user's own are.
const SETTINGS: [(&str, &str); 9] = [
    ("core.autocrlf", "false"),
    ("core.symlinks", "false"),
    ("core.hooksPath", "/dev/null"),
    ("commit.gpgsign", "false"),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    ("core.fsmonitor", "false"),
    ("http.lowSpeedLimit", "1"),
    ("http.lowSpeedTime", "120"),
];

pub struct Git {
    pub folder: tempfile::TempDir,
    settings: Vec<(String, String)>,
    secrets: Vec<String>,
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
        let git =
            Self { folder: tempfile::tempdir().context("cannot make a scratch folder for git")?, settings, secrets };
        git.run(&["init", "--quiet", "--template="])?;
        // These win over the branch's own attributes, which could have git change a record's bytes.
        crate::files::write(
            &git.path().join(".git/info/attributes"),
            b"* -text -filter -ident -working-tree-encoding\n",
        )?;
        Ok(git)
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn output(&self, args: &[&str]) -> Result<Output> {
        let mut command = Command::new("git");
        command
            .current_dir(self.path())
            .args(args)
            .stdin(Stdio::null())
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("GIT_LITERAL_PATHSPECS", "1");
        for inherited in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"] {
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
        command.output().context("cannot run git; it must be installed to use --remote")
    }

    pub fn complaint(&self, output: &Output) -> String {
        let text = String::from_utf8_lossy(&output.stderr)
            .lines()
            .filter(|line| !line.starts_with("hint:"))
            .collect::<Vec<_>>()
            .join(" ");
        self.secrets.iter().fold(text, |text, secret| text.replace(secret, "***"))
    }

    /// The paths that the index holds with this mode.
    pub fn paths_with_mode(&self, mode: &str) -> Result<Vec<String>> {
        let listing = self.run(&["ls-files", "--stage", "-z"])?;
        let entries = listing.split('\0').filter(|entry| entry.starts_with(mode));
        Ok(entries.filter_map(|entry| Some(entry.split_once('\t')?.1.to_string())).collect())
    }

    /// Runs a command that must succeed, and returns what it printed.
    pub fn run(&self, args: &[&str]) -> Result<String> {
        let output = self.output(args)?;
        if !output.status.success() {
            bail!("git {} failed: {}", args.first().unwrap_or(&""), self.complaint(&output));
        }
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_string())
    }
}
