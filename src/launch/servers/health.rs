//! Whether a port is in use, and whether the server on it is ready.

use super::requests::{self, PATIENCE};
use crate::launch::processes::Supervisor;
use crate::series::{FaultKind, Reason};
use crate::spec::{Address, Process};
use reqwest::Method;
use std::io::ErrorKind;
use std::net::{TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

/// A server may still be busy with the requests that a client left behind.
const LAST_ANSWER: Duration = Duration::from_secs(60);

fn connect(host: &str, port: u16) -> std::io::Result<TcpStream> {
    let address = (host, port).to_socket_addrs()?.next().ok_or(ErrorKind::NotFound)?;
    TcpStream::connect_timeout(&address, PATIENCE)
}

pub fn is_listening(host: &str, port: u16) -> bool {
    connect(host, port).is_ok()
}

fn is_refusal(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<std::io::Error>());
    causes.any(|cause| cause.kind() == ErrorKind::ConnectionRefused)
}

pub fn is_healthy(server: &Address, path: &str) -> bool {
    complaint(server, path, &|| false).is_none()
}

/// What shows that a server is not healthy, if anything does.
pub fn complaint(server: &Address, path: &str, keeps_waiting: &dyn Fn() -> bool) -> Option<String> {
    if path == Process::LISTENS {
        return (!is_listening(&server.host, server.port)).then(|| "it stopped listening".into());
    }
    match requests::status(server, Method::GET, path, keeps_waiting) {
        Ok(200..300) => None,
        Ok(status) => Some(format!("{path} answered {status}")),
        Err(error) if is_refusal(&error) => Some("it stopped listening".into()),
        Err(_) => Some(format!("{path} gave no answer")),
    }
}

/// Why a server that has just had a load is no longer healthy, if it is not. `title` names it.
pub fn lapse(title: &str, server: &Address, path: &str, supervisor: &Supervisor) -> Option<Reason> {
    let asked = Instant::now();
    let keeps_waiting = || asked.elapsed() < LAST_ANSWER && supervisor.must_stop().is_none();
    let complaint = complaint(server, path, &keeps_waiting)?;
    Some(FaultKind::ServerUnhealthy.told(format!("{title} crashed or hung during the benchmark: {complaint}")))
}
