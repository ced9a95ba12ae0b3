//! A server that already runs. It is waited for and watched, and never ended.

use super::health;
use super::stall::{StallWatch, Watched};
use crate::launch::processes::{Failure, Supervisor, minutes};
use crate::series::FaultKind;
use crate::spec::{Address, GivenServer};
use crate::util::text::format::minutes_text;
use std::time::Instant;

/// A given server during one sample.
pub struct GivenWatch {
    server: Watched,
    stall: Option<StallWatch>,
}

impl GivenWatch {
    /// Waits until the server is healthy.
    pub fn begin(
        given: &GivenServer,
        address: &Address,
        stall_seconds: Option<f64>,
        supervisor: &Supervisor,
    ) -> Result<Self, Failure> {
        let started = Instant::now();
        while let Some(complaint) = health::complaint(address, &given.health, &|| false) {
            if started.elapsed() > minutes(given.ready_minutes) {
                let waited = minutes_text(given.ready_minutes);
                let detail = format!("the server at {} was not healthy after {waited}: {complaint}", given.url);
                return Err(Failure::new(FaultKind::ServerNeverHealthy.with([given.ready_minutes]).told(detail)));
            }
            supervisor.say(&format!("waiting for {}{}", given.url, given.health));
            supervisor.pause("the server")?;
        }
        let server = Watched { address: address.clone(), health: given.health.clone() };
        let stall = stall_seconds.and_then(|seconds| StallWatch::start(server.clone(), seconds));
        Ok(Self { server, stall })
    }

    pub fn trouble(&self) -> Option<Failure> {
        let stall = self.stall.as_ref().filter(|stall| stall.has_stalled())?;
        Some(Failure::new(stall.reason("the server")))
    }

    /// Why a sample does not count, once its client has ended.
    pub fn check_after_client(&self, supervisor: &Supervisor) -> Option<Failure> {
        health::lapse("the server", &self.server.address, &self.server.health, supervisor).map(Failure::new)
    }
}
