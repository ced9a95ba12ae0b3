//! Gives a server a port that is its own.

use super::supervisor::{Failure, Supervisor};
use super::{family, health, lease, locks};
use crate::suite::Server;
use std::fs::File;
use std::net::{Ipv4Addr, TcpListener};
use std::time::{Duration, Instant};

/// Below the ports that the system gives to outgoing connections, so that none takes it while a model loads.
const FREE_PORTS: std::ops::Range<u16> = 20_000..32_000;
/// How long the port of a server that has just been stopped may stay taken.
const RELEASE: Duration = Duration::from_secs(5);

pub struct Port {
    pub number: u16,
    _lock: File,
}

pub fn claim(settings: &Server, supervisor: &Supervisor) -> Result<Port, Failure> {
    if settings.any_port { any_free() } else { wait_for(settings.port, supervisor) }
}

fn any_free() -> Result<Port, Failure> {
    for _ in 0..200 {
        let number = fastrand::u16(FREE_PORTS);
        if TcpListener::bind((Ipv4Addr::LOCALHOST, number)).is_ok()
            && let Some(lock) = locks::try_take(&format!("port-{number}"))?
        {
            return Ok(Port { number, _lock: lock });
        }
    }
    Err(Failure::new(format!("no port from {} to {} is free", FREE_PORTS.start, FREE_PORTS.end)))
}

fn wait_for(number: u16, supervisor: &Supervisor) -> Result<Port, Failure> {
    let what = format!("port {number}, which another job has");
    let lock = loop {
        if let Some(lock) = locks::try_take(&format!("port-{number}"))? {
            break lock;
        }
        supervisor.say(&format!("waiting for {what}"));
        supervisor.pause(&what)?;
    };
    let asked = Instant::now();
    while health::is_listening(number) {
        if asked.elapsed() > RELEASE {
            return Err(Failure::new(taken(number)));
        }
        lease::sweep();
        supervisor.pause(&format!("port {number}"))?;
    }
    Ok(Port { number, _lock: lock })
}

pub fn taken(number: u16) -> String {
    let holder = family::stranger_on_port(number).unwrap_or("another process".into());
    format!("port {number} is already taken by {holder}")
}
