//! Keeps the values of a suite's secrets out of whatever is written.

use anstream::adapter::StripBytes;
use memchr::memmem;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

/// A shorter value would blank out ordinary words.
const SHORTEST: usize = 4;
/// In a client's files, a shorter value could be part of a figure.
const SHORTEST_IN_RESULTS: usize = 8;
const CHUNK: usize = 64 << 10;

#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn from_environment(names: &[String]) -> Self {
        let mut secrets = Vec::new();
        for value in names.iter().filter_map(|name| std::env::var(name).ok()) {
            for line in value.lines().map(str::trim).filter(|line| line.len() >= SHORTEST) {
                secrets.push(line.to_string());
                let quoted = serde_json::Value::from(line).to_string();
                secrets.push(quoted[1..quoted.len() - 1].to_string());
            }
        }
        secrets.dedup();
        Self(secrets)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// For a terminal's output. Colour codes are dropped, since one can stand in the middle of a secret.
    pub fn filter(&self) -> Filter {
        Filter { secrets: self.0.clone(), colours: Some(StripBytes::new()), ..Default::default() }
    }

    pub fn hide(&self, text: &str) -> String {
        let mut clean = Vec::new();
        _ = self.filter().copy(text.as_bytes(), &mut clean);
        String::from_utf8_lossy(&clean).into_owned()
    }

    /// Rewrites the files under `folder` that hold a secret. Clients save their arguments with their results.
    pub fn scrub(&self, folder: &Path) -> io::Result<()> {
        let secrets: Vec<_> = self.0.iter().filter(|secret| secret.len() >= SHORTEST_IN_RESULTS).cloned().collect();
        if secrets.is_empty() {
            return Ok(());
        }
        let filter = || Filter { secrets: secrets.clone(), ..Default::default() };
        for entry in walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
            if filter().copy(File::open(entry.path())?, io::sink())? {
                let mut clean = tempfile::NamedTempFile::new_in(folder)?;
                filter().copy(File::open(entry.path())?, &mut clean)?;
                clean.as_file().set_permissions(fs::metadata(entry.path())?.permissions())?;
                clean.persist(entry.path())?;
            }
        }
        Ok(())
    }
}

/// Hides secrets in a stream. It holds back no more than what may be the start of one.
#[derive(Default)]
pub struct Filter {
    secrets: Vec<String>,
    colours: Option<StripBytes>,
    pending: Vec<u8>,
    /// For each pending byte, whether it is part of a secret. Secrets can overlap.
    is_secret: Vec<bool>,
    is_hiding: bool,
    has_hidden: bool,
}

impl Filter {
    /// What may be written now. No bytes mean that the stream has ended.
    pub fn pass(&mut self, bytes: &[u8]) -> Vec<u8> {
        match &mut self.colours {
            Some(colours) => self.pending.extend(colours.strip_next(bytes).flatten()),
            None => self.pending.extend(bytes),
        }
        self.is_secret.resize(self.pending.len(), false);
        let mut held_back = 0;
        for secret in self.secrets.iter().map(String::as_bytes) {
            let mut from = 0;
            while let Some(found) = memmem::find(&self.pending[from..], secret) {
                self.is_secret[from + found..][..secret.len()].fill(true);
                from += found + 1;
            }
            let begun =
                (1..secret.len()).rfind(|length| !bytes.is_empty() && self.pending.ends_with(&secret[..*length]));
            held_back = held_back.max(begun.unwrap_or(0));
        }
        let ready = self.pending.len() - held_back;
        let mut clean = Vec::with_capacity(ready);
        for (byte, is_secret) in self.pending.drain(..ready).zip(self.is_secret.drain(..ready)) {
            if !is_secret {
                clean.push(byte);
            } else if !self.is_hiding {
                clean.extend(b"***");
                self.has_hidden = true;
            }
            self.is_hiding = is_secret;
        }
        clean
    }

    /// Returns whether anything was hidden.
    pub fn copy(mut self, mut from: impl Read, mut to: impl Write) -> io::Result<bool> {
        let mut chunk = vec![0; CHUNK];
        loop {
            let length = from.read(&mut chunk)?;
            to.write_all(&self.pass(&chunk[..length]))?;
            if length == 0 {
                return Ok(self.has_hidden);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_hidden_wherever_the_stream_is_cut() {
        let secrets = Secrets(["robot", "robot:hunter2", "hunter2-key"].map(String::from).into());
        let text = b"a robot:hunter2-key, ro\x1b[31mbot and rob";
        for size in 1..text.len() {
            let mut filter = secrets.filter();
            let clean: Vec<u8> = text.chunks(size).chain([&[][..]]).flat_map(|chunk| filter.pass(chunk)).collect();
            assert_eq!(String::from_utf8(clean).unwrap(), "a ***, *** and rob");
        }
    }

    #[test]
    fn a_line_with_no_end_is_not_held_in_memory() {
        let mut filter = Secrets(vec!["xxxxy".into()]).filter();
        for _ in 0..4 {
            filter.pass(&[b'x'; 1000]);
            assert_eq!(filter.pending.len(), 4);
        }
    }
}
