//! Asks what is installed where the server and the client run. A sample loses nothing else if that fails.

use super::commands::Launcher;
use super::places::Node;
use super::processes::logs::Output;
use super::processes::{Failure, Progress, Supervisor};
use super::servers::{Deployment, served};
use super::values::SampleRequest;
use crate::series::packages::SERVER_VERSION;
use crate::series::{FaultKind, Packages};
use crate::spec::{Address, Process, Template};
use crate::util::{files, limits};
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(60);

/// Takes the listings for one sample.
pub struct Lister<'a> {
    pub launcher: &'a Launcher<'a>,
    pub request: &'a SampleRequest<'a>,
    pub supervisor: &'a Supervisor<'a>,
}

impl Lister<'_> {
    /// None if the command fails, since half a list would read as packages that were removed.
    fn listing(&self, process: &Process, node: &Node, command: &Template) -> Option<String> {
        let invocation = self.launcher.beside(self.request, process, node, command).ok()?;
        let log = self.request.folder.join("versions.log");
        let started = Instant::now();
        let hang = || (started.elapsed() > PATIENCE).then(|| Failure::new(FaultKind::Other));
        let status = self.supervisor.finish(&invocation, Output::Log(&log), hang);
        let listing = files::read(&log, limits::CONFIG_BYTES);
        // It may hold the address of a private package, with a key.
        _ = std::fs::remove_file(&log);
        if !status.is_ok_and(|status| status.success()) {
            let note =
                format!("no versions are recorded for the {}, since `server.versions` failed there", process.name);
            (self.supervisor.progress)(Progress::Note(&note));
            return None;
        }
        Some(String::from_utf8_lossy(&listing.ok()?).into_owned())
    }

    pub fn packages(&self, deployment: &Deployment, client_node: &Node, engine: Option<&Address>) -> Option<Packages> {
        let mut listings = Vec::new();
        if let Some(version) = engine.and_then(served::version) {
            listings.push(("", format!("{SERVER_VERSION}=={version}")));
        }
        let listed = deployment.placements.iter().find_map(|placement| {
            let server = deployment.layout.role(&placement.position);
            Some((server, &placement.node, server.versions.as_ref()?))
        });
        if let Some((server, node, command)) = listed {
            listings.push(("", self.listing(server, node, command)?));
            let client = self.launcher.client_of(self.request.cell).ok()?;
            if client.image != server.image {
                listings.extend(self.listing(client, client_node, command).map(|listing| (" of the client", listing)));
            }
        }
        Packages::of_listings(listings.iter().map(|(suffix, listing)| (*suffix, listing.as_str())))
    }
}
