//! Whether a local port is in use, and whether the server on it is ready.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(3);

fn connect(port: u16) -> std::io::Result<TcpStream> {
    TcpStream::connect_timeout(&SocketAddr::from((Ipv4Addr::LOCALHOST, port)), PATIENCE)
}

pub fn is_listening(port: u16) -> bool {
    connect(port).is_ok()
}

/// Only the status line is needed, and a plain socket cannot be sent astray by a proxy setting.
pub fn is_healthy(port: u16, path: &str) -> bool {
    let ask = || {
        let mut stream = connect(port)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.write_all(
            format!("GET {path} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nConnection: close\r\n\r\n").as_bytes(),
        )?;
        let mut status = [0; 12];
        stream.read_exact(&mut status)?;
        // Reading the rest spares the server a reset connection, and its log a traceback.
        _ = stream.take(1 << 16).read(&mut [0; 1 << 12]);
        std::io::Result::Ok(status.starts_with(b"HTTP/1.") && status[9] == b'2')
    };
    ask().unwrap_or(false)
}
