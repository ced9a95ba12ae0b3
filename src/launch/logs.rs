//! Keeps secrets out of logs, and reads a log's end.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;

const TAIL_LINES: usize = 25;
const TAIL_BYTES: u64 = 3000;
/// A shorter value would blank out ordinary words.
const SHORTEST_SECRET: usize = 4;

/// The values of the variables that the suite calls secrets.
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn from_environment(names: &[String]) -> Self {
        let values = names.iter().filter_map(|name| std::env::var(name).ok());
        let lines = values.flat_map(|value| value.lines().map(|line| line.trim().to_string()).collect::<Vec<_>>());
        Self(lines.filter(|line| line.len() >= SHORTEST_SECRET).collect())
    }

    pub fn hide(&self, text: &str) -> String {
        self.0.iter().fold(text.to_string(), |text, secret| text.replace(secret, "***"))
    }

    /// Rewrites a finished log, since it is uploaded with the results. If that fails, the log is removed.
    pub fn scrub(&self, log: &Path) {
        let rewrite = || {
            let mut clean = tempfile::NamedTempFile::new_in(log.parent().unwrap_or(Path::new(".")))?;
            let mut writer = std::io::BufWriter::new(clean.as_file_mut());
            for line in BufReader::new(File::open(log)?).split(b'\n') {
                writeln!(writer, "{}", self.hide(&String::from_utf8_lossy(&line?)))?;
            }
            writer.into_inner()?.set_permissions(fs::metadata(log)?.permissions())?;
            std::io::Result::Ok(clean.persist(log)?)
        };
        if !self.0.is_empty() && rewrite().is_err() {
            _ = fs::remove_file(log);
        }
    }

    pub fn tail(&self, log: &Path) -> Option<String> {
        let mut file = File::open(log).ok()?;
        // Read more than is kept, so that a secret which the start cuts in two is not among what is kept.
        let start = file.metadata().ok()?.len().saturating_sub(4 * TAIL_BYTES);
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(start)).and_then(|_| file.take(4 * TAIL_BYTES).read_to_end(&mut bytes)).ok()?;
        let text = self.hide(&String::from_utf8_lossy(&bytes));
        // A progress bar redraws one line many times, and only its last state matters.
        let lines: Vec<&str> =
            text.lines().filter_map(|line| line.rsplit('\r').find(|part| !part.trim().is_empty())).collect();
        let tail = lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n");
        let cut = (tail.len().saturating_sub(TAIL_BYTES as usize)..).find(|at| tail.is_char_boundary(*at))?;
        Some(tail[cut..].to_string()).filter(|tail| !tail.is_empty())
    }
}
