//! Gives a server a port that is its own.

use super::health;
use crate::launch::places::Node;
use crate::launch::processes::{Failure, Supervisor, family, lease, locks};
use crate::series::FaultKind;
use std::fs::File;
use std::net::{Ipv4Addr, TcpListener};
use std::time::{Duration, Instant};

/// Below the ports that the system gives to outgoing connections, so that none takes it while a model loads.
const FREE_PORTS: std::ops::Range<u16> = 20_000..32_000;
/// How long the port of a server that has just been stopped may stay taken.
const RELEASE: Duration = Duration::from_secs(5);

/// A port that no other job takes until this is dropped.
pub struct Port {
    pub number: u16,
    _lock: Option<File>,
}

/// The port given, or else a free one, on each of these nodes.
pub fn claim(fixed: Option<u16>, nodes: &[&Node], supervisor: &Supervisor) -> Result<Port, Failure> {
    match fixed {
        Some(number) => wait_for(number, nodes, supervisor),
        None => any_free(nodes),
    }
}

fn any_free(nodes: &[&Node]) -> Result<Port, Failure> {
    for _ in 0..200 {
        let number = fastrand::u16(FREE_PORTS);
        let is_free = |node: &&Node| {
            if node.is_here() {
                TcpListener::bind((Ipv4Addr::LOCALHOST, number)).is_ok()
            } else {
                !health::is_listening(&node.host, number)
            }
        };
        if nodes.iter().all(is_free)
            && let Some(lock) = locks::try_take(&format!("port-{number}"))?
        {
            return Ok(Port { number, _lock: Some(lock) });
        }
    }
    Err(Failure::new(
        FaultKind::PortTaken.told(format!("no port from {} to {} is free", FREE_PORTS.start, FREE_PORTS.end)),
    ))
}

fn wait_for(number: u16, nodes: &[&Node], supervisor: &Supervisor) -> Result<Port, Failure> {
    let what = format!("port {number}, which another job has");
    let mut lock = None;
    while nodes.iter().any(|node| node.is_here()) {
        lock = locks::try_take(&format!("port-{number}"))?;
        if lock.is_some() {
            break;
        }
        supervisor.say(&format!("waiting for {what}"));
        supervisor.pause(&what)?;
    }
    let asked = Instant::now();
    while let Some(node) = nodes.iter().find(|node| health::is_listening(&node.host, number)) {
        if asked.elapsed() > RELEASE {
            return Err(Failure::new(FaultKind::PortTaken.told(taken(number, node))));
        }
        lease::sweep();
        supervisor.pause(&format!("port {number}"))?;
    }
    Ok(Port { number, _lock: lock })
}

pub fn taken(number: u16, node: &Node) -> String {
    let holder = family::stranger_on_port(number).filter(|_| node.is_here()).unwrap_or("another process".into());
    format!("port {number}{} is already taken by {holder}", node.on())
}
