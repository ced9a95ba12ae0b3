//! Hides secrets in a stream, wherever its chunks happen to be cut.

use super::known::KnownSecrets;
use super::patterns::find_secrets;
use anstream::adapter::StripBytes;
use std::io::{self, Read, Write};
use std::ops::Range;

/// What stands in the place of a secret.
pub const HIDDEN: &str = "***";

const CHUNK: usize = 64 << 10;
/// Of a line with no end in sight, this much is held back, since a secret may have begun in it.
const HELD_BACK: usize = 8 << 10;
/// A secret's name, or the start of its address, lies at most this far before it.
const LONGEST_INTRODUCTION: usize = 256;

/// Passes a stream on a line at a time, with its secrets hidden.
pub struct Filter {
    known: KnownSecrets,
    /// Drops a terminal's colour codes, since one can stand in the middle of a secret.
    colour_stripper: Option<StripBytes>,
    /// In a file that is no text, a pattern could only match by chance.
    uses_patterns: bool,
    pending: Vec<u8>,
    has_hidden: bool,
}

/// Where all secrets are, in order. Those that overlap become one.
fn places_of_secrets(text: &[u8], known: &KnownSecrets, uses_patterns: bool) -> Vec<Range<usize>> {
    let mut places = known.find_in(text);
    if uses_patterns {
        places.extend(find_secrets(text));
    }
    places.sort_by_key(|place| place.start);
    let mut merged: Vec<Range<usize>> = Vec::new();
    for place in places {
        match merged.last_mut() {
            Some(last) if place.start <= last.end => last.end = last.end.max(place.end),
            _ => merged.push(place),
        }
    }
    merged
}

fn with_places_hidden(text: &[u8], places: &[Range<usize>]) -> Vec<u8> {
    let mut hidden = Vec::with_capacity(text.len());
    let mut done = 0;
    for place in places {
        hidden.extend_from_slice(&text[done..place.start]);
        hidden.extend_from_slice(HIDDEN.as_bytes());
        done = place.end;
    }
    hidden.extend_from_slice(&text[done..]);
    hidden
}

pub(super) fn hide_all(text: &str, known: &KnownSecrets) -> String {
    let places = places_of_secrets(text.as_bytes(), known, true);
    if places.is_empty() {
        return text.to_string();
    }
    String::from_utf8_lossy(&with_places_hidden(text.as_bytes(), &places)).into_owned()
}

impl Filter {
    /// For what a command prints.
    pub fn for_log(known: KnownSecrets) -> Self {
        Self { colour_stripper: Some(StripBytes::new()), ..Self::for_file(known, true) }
    }

    pub(super) fn for_file(known: KnownSecrets, is_text: bool) -> Self {
        Self { known, colour_stripper: None, uses_patterns: is_text, pending: Vec::new(), has_hidden: false }
    }

    /// Takes in more of the stream, and returns what may be written now. No bytes mean that the stream has ended.
    pub fn pass(&mut self, bytes: &[u8]) -> Vec<u8> {
        match &mut self.colour_stripper {
            Some(stripper) => stripper.strip_next(bytes).for_each(|plain| self.pending.extend_from_slice(plain)),
            None => self.pending.extend_from_slice(bytes),
        }
        if bytes.is_empty() {
            return self.release_lines(self.pending.len());
        }
        let lines_end = memchr::memrchr2(b'\n', b'\r', &self.pending).map_or(0, |last| last + 1);
        let mut released = self.release_lines(lines_end);
        released.extend(self.release_start_of_long_line());
        released
    }

    fn release_lines(&mut self, length: usize) -> Vec<u8> {
        let places = places_of_secrets(&self.pending[..length], &self.known, self.uses_patterns);
        self.release(length, &places)
    }

    fn release_start_of_long_line(&mut self) -> Vec<u8> {
        let held_back = HELD_BACK + self.known.longest();
        if self.pending.len() < CHUNK + held_back {
            return Vec::new();
        }
        let mut length = self.pending.len() - held_back;
        let last_start = length + LONGEST_INTRODUCTION;
        let mut places = places_of_secrets(&self.pending, &self.known, self.uses_patterns);
        // A secret is released together with its name, without which it would not be found again.
        places.retain(|place| place.start < last_start);
        if let Some(last) = places.last() {
            length = length.max(last.end);
        }
        self.release(length, &places)
    }

    fn release(&mut self, length: usize, places: &[Range<usize>]) -> Vec<u8> {
        self.has_hidden |= !places.is_empty();
        let released = with_places_hidden(&self.pending[..length], places);
        self.pending.drain(..length);
        released
    }

    /// Passes on a whole stream, and returns whether anything was hidden.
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

    fn filtered(secrets: &[&str], text: &[u8], chunk: usize) -> String {
        let mut known = KnownSecrets::default();
        secrets.iter().for_each(|secret| known.add(secret));
        let mut filter = Filter::for_log(known);
        let mut clean = Vec::new();
        for bytes in text.chunks(chunk).chain([&[][..]]) {
            clean.extend(filter.pass(bytes));
            assert!(filter.pending.len() < 2 * CHUNK, "a line with no end is held in memory");
        }
        String::from_utf8(clean).unwrap()
    }

    #[test]
    fn a_secret_is_hidden_wherever_the_stream_is_cut() {
        let text = b"a robot:hunter2-key, ro\x1b[31mbot and robots\nhunter%2B2%2Fkey --api-key other";
        for chunk in 1..text.len() {
            let clean = filtered(&["robot", "robot:hunter2", "hunter2-key", "hunter+2/key"], text, chunk);
            assert_eq!(clean, "a ***, *** and robots\n*** --api-key ***");
        }
    }

    #[test]
    fn secrets_are_hidden_all_along_a_line_with_no_end() {
        let text = "some words, --api-key unknown and well-known-value; ".repeat(6000);
        for chunk in [997, 4096, CHUNK] {
            let clean = filtered(&["well-known-value"], text.as_bytes(), chunk);
            assert!(clean == "some words, --api-key *** and ***; ".repeat(6000), "in chunks of {chunk}");
        }
    }
}
