//! Reads a log line by line while it grows, in memory that does not grow with it.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

/// A longer line counts as several.
const LONGEST_LINE: usize = 64 << 10;

/// What was written to a log between two moments, as offsets in bytes.
#[derive(Clone, Debug)]
pub struct LogPart {
    pub path: PathBuf,
    pub start: u64,
    pub end: u64,
}

fn length(path: &Path) -> u64 {
    path.metadata().map_or(0, |file| file.len())
}

impl LogPart {
    /// All that has been written so far from `start` on.
    pub fn since(path: &Path, start: u64) -> Self {
        Self { path: path.into(), start, end: length(path) }
    }

    /// Calls `on_line` for each line, the last one included even if it is unfinished.
    pub fn read(&self, mut on_line: impl FnMut(&str)) {
        let Some(mut reader) = LogReader::open(&self.path, self.start) else { return };
        reader.read(self.end.saturating_sub(self.start), &mut on_line);
        reader.end_line(&mut on_line);
    }
}

/// Follows one log.
pub struct LogReader {
    file: BufReader<File>,
    /// The start of a line whose end has not been written yet.
    unfinished: Vec<u8>,
    offset: u64,
}

impl LogReader {
    pub fn open(path: &Path, offset: u64) -> Option<Self> {
        let mut file = File::open(path).ok()?;
        file.seek(SeekFrom::Start(offset)).ok()?;
        Some(Self { file: BufReader::with_capacity(LONGEST_LINE, file), unfinished: Vec::new(), offset })
    }

    /// The bytes that have been written and not yet read.
    pub fn backlog(&self) -> u64 {
        self.file.get_ref().metadata().map_or(0, |file| file.len().saturating_sub(self.offset))
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Calls `on_line` for each line that ends within the next `most` bytes. Lines come without their colours.
    pub fn read(&mut self, most: u64, on_line: &mut impl FnMut(&str)) {
        let end = self.offset.saturating_add(most);
        while self.offset < end {
            let room = (LONGEST_LINE - self.unfinished.len()) as u64;
            let mut limited = self.file.by_ref().take(room.min(end - self.offset));
            let Ok(bytes @ 1..) = limited.read_until(b'\n', &mut self.unfinished) else { return };
            self.offset += bytes as u64;
            if self.unfinished.ends_with(b"\n") || self.unfinished.len() == LONGEST_LINE {
                self.end_line(on_line);
            }
        }
    }

    fn end_line(&mut self, on_line: &mut impl FnMut(&str)) {
        let text = String::from_utf8_lossy(&self.unfinished);
        // A progress bar redraws its line after a carriage return.
        for line in text.trim_end().split('\r').filter(|line| !line.is_empty()) {
            if line.contains('\x1b') {
                on_line(&anstream::adapter::strip_str(line).to_string());
            } else {
                on_line(line);
            }
        }
        self.unfinished.clear();
    }
}
