//! Containers, through the docker or podman command line.

use super::invocation::Invocation;
use super::machine::capture;
use crate::suite::Env;
use crate::suite::settings::Container;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub struct Engine<'a> {
    pub program: String,
    pub image: &'a str,
    settings: &'a Container,
}

fn is_installed(program: &str) -> bool {
    std::env::var_os("PATH")
        .is_some_and(|path| std::env::split_paths(&path).any(|folder| folder.join(program).is_file()))
}

impl<'a> Engine<'a> {
    pub fn new(settings: &'a Container, image: &'a str) -> Self {
        let usual = if !is_installed("docker") && is_installed("podman") { "podman" } else { "docker" };
        Self { program: settings.engine.clone().unwrap_or(usual.into()), image, settings }
    }

    pub fn command(&self, arguments: &[&str]) -> Vec<String> {
        std::iter::once(self.program.as_str()).chain(arguments.iter().copied()).map(str::to_string).collect()
    }

    /// Runs a short command, and returns its output if it succeeds.
    pub fn ask(&self, arguments: &[&str]) -> Option<String> {
        capture(&self.command(arguments), Duration::from_secs(120))
    }

    /// `command` in a container of its own. Each of `folders` is mounted at the path that it has on the host.
    pub fn wrap(&self, label: &str, command: Vec<String>, env: &Env, folders: &[PathBuf]) -> Invocation {
        // The name is this process's alone, so that removing it cannot touch another job's container.
        let name = format!("benchgrid-{label}-{}-{:04x}", std::process::id(), fastrand::u16(..));
        let mut arguments = self.command(&["run", "--rm", "--init", "--name", &name, "--network", "host"]);
        let mut option = |flag: &str, value: String| arguments.extend([flag.to_string(), value]);
        self.settings.devices.iter().for_each(|device| option("--device", device.clone()));
        self.settings.mounts.iter().for_each(|mount| option("--volume", mount.clone()));
        let is_mounted = |folder: &&PathBuf| {
            self.settings.mounts.iter().any(|mount| mount.split(':').nth(1).map(Path::new) == Some(folder))
        };
        folders
            .iter()
            .filter(|folder| !is_mounted(folder))
            .for_each(|folder| option("--volume", format!("{0}:{0}", folder.display())));
        env.iter().for_each(|(name, value)| option("--env", format!("{name}={value}")));
        self.settings.secrets.iter().for_each(|name| option("--env", name.clone()));
        arguments.extend(self.settings.options.iter().cloned());
        // Serving images often have their server as the entry point, which would take our command for its arguments.
        arguments.extend(["--entrypoint".into(), command.first().cloned().unwrap_or_default(), self.image.into()]);
        arguments.extend(command.iter().skip(1).cloned());
        Invocation { arguments, env: Env::new(), container: Some(name), inner: command }
    }

    pub fn remove(&self, name: &str) {
        self.ask(&["rm", "--force", name]);
    }

    /// Docker writes as root, and a runner cannot clean up files that are not its own.
    pub fn return_ownership(&self, folder: &Path) {
        use std::os::unix::fs::MetadataExt;
        let (user, group) = (rustix::process::getuid().as_raw(), rustix::process::getgid().as_raw());
        let is_foreign =
            |entry: walkdir::DirEntry| entry.path().symlink_metadata().is_ok_and(|file| file.uid() != user);
        if user != 0 && walkdir::WalkDir::new(folder).into_iter().flatten().any(is_foreign) {
            let (path, owner) = (folder.display().to_string(), format!("{user}:{group}"));
            self.ask(&[
                "run",
                "--rm",
                "--volume",
                &format!("{path}:{path}"),
                "--entrypoint",
                "chown",
                self.image,
                "-R",
                &owner,
                &path,
            ]);
        }
    }
}
