//! Where a command's output goes, and the end of a log.

use crate::util::secrets::{Filter, KnownSecrets};
use crate::util::text::escape;
use anyhow::{Context, Result};
use std::fs::File;
use std::io::{self, BufRead, BufReader, PipeReader, Read, Seek, SeekFrom, Write};
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

const TAIL_LINES: usize = 25;
const TAIL_BYTES: usize = 3000;
const LONGEST_LINE: u64 = 64 << 10;
/// How far a log may be behind its command.
pub const LAG: Duration = Duration::from_millis(20);
/// A small part of what a pipe holds, so that a command which writes much is never kept waiting.
const FEW_BYTES: usize = 2 << 10;

/// Where a command's output goes.
#[derive(Clone, Copy)]
pub enum Output<'a> {
    Log(&'a Path),
    /// Standard error.
    Console,
}

/// The thread that passes a command's output on. Dropping it waits for the rest, unless a stray process holds the pipe.
pub struct Pump(mpsc::Receiver<()>);

impl Pump {
    pub fn wait(&self, patience: Duration) {
        _ = self.0.recv_timeout(patience);
    }
}

impl Drop for Pump {
    fn drop(&mut self) {
        self.wait(Duration::from_secs(1));
    }
}

impl Output<'_> {
    /// What the command is to write to. A secret is hidden before it reaches the disk, so that a kill leaves none there.
    pub fn open(self) -> Result<(OwnedFd, Pump)> {
        let log = match self {
            Self::Log(path) => Some(File::create(path).with_context(|| format!("cannot write {}", path.display()))?),
            Self::Console => None,
        };
        let (mut reader, writer) = io::pipe()?;
        let filter = Filter::for_log(KnownSecrets::of_this_process());
        let (done, ending) = mpsc::channel();
        std::thread::Builder::new().spawn(move || {
            _ = match log {
                Some(log) => filter.copy(Unhurried { pipe: &reader, is_quiet: false }, log).map(drop),
                None => show_lines(&reader, filter),
            };
            // A full disk must not leave the command blocked on its output.
            _ = io::copy(&mut reader, &mut io::sink());
            _ = done.send(());
        })?;
        Ok((writer.into(), Pump(ending)))
    }
}

/// Lets lines gather in a pipe that holds few, since waking for each one costs more than handling it.
struct Unhurried<'a> {
    pipe: &'a PipeReader,
    is_quiet: bool,
}

impl Read for Unhurried<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.is_quiet {
            std::thread::sleep(LAG);
        }
        let length = self.pipe.read(buffer)?;
        self.is_quiet = length < FEW_BYTES;
        Ok(length)
    }
}

fn show_lines(reader: &PipeReader, mut filter: Filter) -> io::Result<()> {
    let mut reader = BufReader::new(reader);
    loop {
        let mut bytes = Vec::new();
        reader.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut bytes)?;
        for line in String::from_utf8_lossy(&filter.pass(&bytes)).lines() {
            // Hiding a value is the one workflow command that must get through.
            let is_mask = line.starts_with("::add-mask::") && !line.contains(char::is_control);
            writeln!(io::stderr(), "{}", if is_mask { line.to_string() } else { escape::log(line) })?;
        }
        if bytes.is_empty() {
            return Ok(());
        }
    }
}

pub fn tail(log: &Path) -> Option<String> {
    let mut file = File::open(log).ok()?;
    let most = 4 * TAIL_BYTES as u64;
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(most))).ok()?;
    let mut bytes = Vec::new();
    file.take(most).read_to_end(&mut bytes).ok()?;
    let text = anstream::adapter::strip_str(&String::from_utf8_lossy(&bytes)).to_string();
    // A progress bar redraws one line many times, and only its last state matters.
    let lines: Vec<&str> =
        text.lines().filter_map(|line| line.rsplit('\r').find(|part| !part.trim().is_empty())).collect();
    let tail = lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n");
    let cut = (tail.len().saturating_sub(TAIL_BYTES)..).find(|at| tail.is_char_boundary(*at))?;
    Some(tail[cut..].to_string()).filter(|tail| !tail.is_empty())
}
