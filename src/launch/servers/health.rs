//! Whether a port is in use, and whether the server on it is ready.

use crate::spec::{Address, Process};
use std::io::{ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(3);

fn connect(host: &str, port: u16) -> std::io::Result<TcpStream> {
    let address = (host, port).to_socket_addrs()?.next().ok_or(ErrorKind::NotFound)?;
    TcpStream::connect_timeout(&address, PATIENCE)
}

pub fn is_listening(host: &str, port: u16) -> bool {
    connect(host, port).is_ok()
}

/// The status of a request with no body. A plain socket cannot be sent astray by a proxy setting.
/// `keeps_waiting` is asked each time that the server has been silent for a while.
pub fn status(server: &Address, method: &str, path: &str, keeps_waiting: &dyn Fn() -> bool) -> std::io::Result<u16> {
    let mut stream = connect(&server.host, server.port)?;
    let host = server.url().replace("http://", "");
    stream.set_read_timeout(Some(PATIENCE))?;
    let request = format!("{method} {path} HTTP/1.1\r\nHost: {host}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
    stream.write_all(request.as_bytes())?;
    while let Err(error) = stream.peek(&mut [0]) {
        if ![ErrorKind::WouldBlock, ErrorKind::TimedOut, ErrorKind::Interrupted].contains(&error.kind())
            || !keeps_waiting()
        {
            return Err(error);
        }
    }
    let mut line = [0; 12];
    stream.read_exact(&mut line)?;
    // Reading the rest spares the server a reset connection, and its log a traceback.
    _ = stream.read(&mut [0; 1 << 12]);
    let status = String::from_utf8_lossy(&line[9..]).parse().ok().filter(|_| line.starts_with(b"HTTP/1."));
    status.ok_or(std::io::Error::other("the answer is not HTTP"))
}

pub fn is_healthy(server: &Address, path: &str) -> bool {
    complaint(server, path, &|| false).is_none()
}

/// What shows that a server is not healthy, if anything does.
pub fn complaint(server: &Address, path: &str, keeps_waiting: &dyn Fn() -> bool) -> Option<String> {
    if path == Process::LISTENS {
        return (!is_listening(&server.host, server.port)).then(|| "it stopped listening".into());
    }
    match status(server, "GET", path, keeps_waiting) {
        Ok(200..300) => None,
        Ok(status) => Some(format!("{path} answered {status}")),
        Err(error) if error.kind() == ErrorKind::ConnectionRefused => Some("it stopped listening".into()),
        Err(_) => Some(format!("{path} gave no answer")),
    }
}
