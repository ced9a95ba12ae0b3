//! The streaming parser behind [`Json`].
//!
//! serde_json refuses the bare `NaN` and `Infinity` that Python writes, and parses what it is told to ignore. This
//! passes over per-request lists by their brackets, so that a result of 27 MB is read in a few MiB.

use super::json::Json;
use crate::util::limits;
use anyhow::{Result, anyhow, bail};
use compact_str::CompactString;
use std::io::Read;

const SMALL_BUFFER: usize = 2 << 10;
const LARGE_BUFFER: usize = 128 << 10;
/// What a value costs in its parent, with room for the parent's growth.
const VALUE_COST: usize = 2 * size_of::<(CompactString, Json)>();
const LONGEST_WORD: usize = 400;

/// Reads JSON values from a stream, and skips what is not wanted.
pub struct Scanner<'a> {
    source: Box<dyn Read + 'a>,
    buffer: Vec<u8>,
    position: usize,
    end: usize,
    bytes_read: u64,
    byte_limit: u64,
    lines_before_buffer: usize,
    scratch: Vec<u8>,
    memory_limit: u64,
    memory_used: u64,
    is_bulk: &'a dyn Fn(&str) -> bool,
}

fn lossy(bytes: &[u8]) -> CompactString {
    std::str::from_utf8(bytes).map_or_else(|_| CompactString::from_utf8_lossy(bytes), Into::into)
}

impl<'a> Scanner<'a> {
    pub fn new(source: impl Read + 'a, memory_limit: u64) -> Self {
        Self {
            source: Box::new(super::decoding(source)),
            buffer: vec![0; SMALL_BUFFER],
            position: 0,
            end: 0,
            bytes_read: 0,
            byte_limit: limits::DATA_BYTES,
            lines_before_buffer: 0,
            scratch: Vec::new(),
            memory_limit,
            memory_used: 0,
            is_bulk: &|_| false,
        }
    }

    /// Lists under the keys that `is_bulk` names are passed over, and read as empty.
    pub fn skipping(self, is_bulk: &'a dyn Fn(&str) -> bool) -> Self {
        Self { is_bulk, ..self }
    }

    pub fn reading_at_most(self, byte_limit: u64) -> Self {
        Self { byte_limit, ..self }
    }

    /// Call after dropping the values read so far.
    pub fn release_memory(&mut self) {
        self.memory_used = 0;
    }

    fn rest(&self) -> &[u8] {
        &self.buffer[self.position..self.end]
    }

    #[cold]
    fn refill(&mut self) -> Result<bool> {
        self.lines_before_buffer += memchr::memchr_iter(b'\n', &self.buffer[..self.end]).count();
        if self.bytes_read >= SMALL_BUFFER as u64 {
            self.buffer.resize(LARGE_BUFFER, 0);
        }
        self.position = 0;
        self.end = 0;
        self.end = self.source.read(&mut self.buffer)?;
        self.bytes_read += self.end as u64;
        if self.bytes_read > self.byte_limit {
            bail!(limits::too_large(self.byte_limit));
        }
        Ok(self.end > 0)
    }

    #[inline]
    fn peek(&mut self) -> Result<Option<u8>> {
        if self.position == self.end && !self.refill()? {
            return Ok(None);
        }
        Ok(Some(self.buffer[self.position]))
    }

    fn take(&mut self) -> Result<u8> {
        let byte = self.peek()?.ok_or_else(|| self.unexpected("more"))?;
        self.position += 1;
        Ok(byte)
    }

    /// The next byte that is not white space. Byte-order marks count as space, since files get concatenated.
    #[inline]
    pub fn peek_token(&mut self) -> Result<Option<u8>> {
        loop {
            match self.peek()? {
                Some(b' ' | b'\n' | b'\r' | b'\t' | 0xEF | 0xBB | 0xBF) => self.position += 1,
                other => return Ok(other),
            }
        }
    }

    pub fn line(&self) -> usize {
        self.lines_before_buffer + memchr::memchr_iter(b'\n', &self.buffer[..self.position]).count() + 1
    }

    #[cold]
    fn unexpected(&self, expected: &str) -> anyhow::Error {
        let rest = String::from_utf8_lossy(&self.rest()[..self.rest().len().min(20)]);
        match rest.lines().next() {
            Some(found) => anyhow!("line {}: found `{found}`; expected {expected}", self.line()),
            None => anyhow!("line {}: the file ends early, so it may be cut off; expected {expected}", self.line()),
        }
    }

    /// Consumes `byte` if it comes next.
    #[inline]
    pub fn eat(&mut self, byte: u8) -> Result<bool> {
        let is_next = self.peek_token()? == Some(byte);
        self.position += usize::from(is_next);
        Ok(is_next)
    }

    /// Consumes `text`, which may have white space between its characters.
    pub fn expect(&mut self, text: &str) -> Result<()> {
        for byte in text.bytes().filter(|byte| *byte != b' ') {
            if !self.eat(byte)? {
                return Err(self.unexpected(&format!("`{text}`")));
            }
        }
        Ok(())
    }

    pub fn expect_end(&mut self) -> Result<()> {
        self.peek_token()?.map_or(Ok(()), |_| Err(self.unexpected("the end of the file")))
    }

    #[inline]
    fn spend(&mut self, bytes: usize) -> Result<()> {
        self.memory_used += bytes as u64;
        if self.memory_used > self.memory_limit {
            bail!("line {}: in memory the values would be {}", self.line(), limits::too_large(self.memory_limit));
        }
        Ok(())
    }

    pub fn value(&mut self) -> Result<Json> {
        self.nested_value(0)
    }

    /// Reads a list, calling `item` to consume each element.
    pub fn list(&mut self, item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.expect("[")?;
        self.until(b']', item)
    }

    /// Reads an object, calling `entry` with each key to consume its value.
    pub fn object(&mut self, mut entry: impl FnMut(&mut Self, CompactString) -> Result<()>) -> Result<()> {
        self.expect("{")?;
        self.until(b'}', |scanner| {
            let key = scanner.string()?;
            if !scanner.eat(b':')? {
                return Err(scanner.unexpected("`:`"));
            }
            entry(scanner, key)
        })
    }

    fn until(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.eat(close)? {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.eat(b',')? {
                let expected = if close == b']' { "`,` or `]`" } else { "`,` or `}`" };
                return if self.eat(close)? { Ok(()) } else { Err(self.unexpected(expected)) };
            }
        }
    }

    fn nested_value(&mut self, depth: usize) -> Result<Json> {
        self.check_depth(depth)?;
        self.spend(VALUE_COST)?;
        match self.peek_token()? {
            Some(b'"') => Ok(Json::Text(self.string()?)),
            Some(b'[') => {
                let mut items = Vec::new();
                self.list(|scanner| scanner.nested_value(depth + 1).map(|item| items.push(item)))?;
                items.shrink_to_fit();
                Ok(Json::List(items))
            }
            Some(b'{') => {
                let mut entries = Vec::with_capacity(if depth == 0 { 48 } else { 0 });
                self.object(|scanner, key| {
                    let is_skipped = scanner.peek_token()? == Some(b'[') && (scanner.is_bulk)(&key);
                    let value = if is_skipped { scanner.skip_list(depth)? } else { scanner.nested_value(depth + 1)? };
                    entries.push((key, value));
                    Ok(())
                })?;
                self.spend((entries.capacity() - entries.len()) * VALUE_COST / 2)?;
                Ok(Json::Object(entries))
            }
            _ => self.word(),
        }
    }

    fn check_depth(&self, depth: usize) -> Result<()> {
        if depth > limits::NESTING {
            bail!("line {}: nested deeper than the limit of {}", self.line(), limits::NESTING);
        }
        Ok(())
    }

    fn word(&mut self) -> Result<Json> {
        if let Ok((number, length)) = fast_float2::parse_partial(&self.rest()[..self.rest().len().min(LONGEST_WORD)])
            && matches!(self.rest().get(length), Some(b',' | b'}' | b']' | b' ' | b'\r' | b'\n'))
        {
            self.position += length;
            return Ok(Json::Number(number));
        }
        self.scratch.clear();
        while self.peek()?.is_some() && self.scratch.len() < LONGEST_WORD {
            let rest = &self.buffer[self.position..self.end];
            let length =
                rest.iter().take_while(|b| b.is_ascii_alphanumeric() || matches!(b, b'+' | b'-' | b'.')).count();
            self.scratch.extend_from_slice(&rest[..length]);
            self.position += length;
            if self.position < self.end {
                break;
            }
        }
        match std::str::from_utf8(&self.scratch).unwrap_or_default() {
            "" => Err(self.unexpected("a JSON value")),
            "null" => Ok(Json::Null),
            "true" => Ok(Json::Bool(true)),
            "false" => Ok(Json::Bool(false)),
            word => word.parse().map(Json::Number).map_err(|_| {
                anyhow!("line {}: found `{}`; expected a JSON value", self.line(), super::format::clip(word, 20))
            }),
        }
    }

    /// Moves to the next quote or backslash inside a string and returns it, keeping the text passed if asked.
    fn string_part(&mut self, keep: bool) -> Result<u8> {
        while self.peek()?.is_some() {
            let found = memchr::memchr2(b'"', b'\\', self.rest());
            let length = found.unwrap_or(self.end - self.position);
            if keep {
                self.spend(length + 1)?;
                self.scratch.extend_from_slice(&self.buffer[self.position..self.position + length]);
            }
            self.position += length;
            if found.is_some() {
                return self.take();
            }
        }
        Err(self.unexpected("a closing quote"))
    }

    fn string(&mut self) -> Result<CompactString> {
        if !self.eat(b'"')? {
            return Err(self.unexpected("a key in double quotes"));
        }
        let plain = memchr::memchr2(b'"', b'\\', self.rest()).filter(|end| self.rest()[*end] == b'"');
        let Some(length) = plain else { return self.pieced_string() };
        let text = lossy(&self.rest()[..length]);
        self.position += length + 1;
        self.spend(length).map(|()| text)
    }

    /// The rest of a string that has escapes, or that runs past the buffer.
    fn pieced_string(&mut self) -> Result<CompactString> {
        self.scratch.clear();
        let mut units = Vec::new();
        loop {
            // Consecutive \u escapes are decoded together, since one character can take two.
            if !units.is_empty() && self.peek()? != Some(b'\\') {
                self.flush_units(&mut units);
            }
            if self.string_part(true)? == b'"' {
                return Ok(lossy(&self.scratch));
            }
            let byte = match self.take()? {
                b'u' => {
                    let digits = [self.take()?, self.take()?, self.take()?, self.take()?];
                    let unit = std::str::from_utf8(&digits).ok().and_then(|hex| u16::from_str_radix(hex, 16).ok());
                    units.push(unit.ok_or_else(|| self.unexpected("four hexadecimal digits after \\u"))?);
                    self.spend(4)?;
                    continue;
                }
                b'n' => b'\n',
                b't' => b'\t',
                b'r' => b'\r',
                b'b' => 8,
                b'f' => 12,
                other @ (b'"' | b'\\' | b'/') => other,
                _ => return Err(self.unexpected("a valid escape after the backslash")),
            };
            self.flush_units(&mut units);
            self.scratch.push(byte);
        }
    }

    fn flush_units(&mut self, units: &mut Vec<u16>) {
        self.scratch.extend_from_slice(String::from_utf16_lossy(units).as_bytes());
        units.clear();
    }

    /// Passes over a list by matching brackets alone, which is what makes detailed results cheap. Of a list of
    /// objects it keeps the first, as an example.
    fn skip_list(&mut self, depth: usize) -> Result<Json> {
        self.spend(VALUE_COST)?;
        self.take()?;
        let mut first = Vec::new();
        if self.peek_token()? == Some(b'{') {
            first.push(self.nested_value(depth + 1)?);
        }
        self.skip_to_close([b'[', b']'], depth)?;
        Ok(Json::List(first))
    }

    /// Passes over a value, and keeps nothing of it.
    pub fn skip_value(&mut self) -> Result<()> {
        for brackets in [[b'{', b'}'], [b'[', b']']] {
            if self.eat(brackets[0])? {
                return self.skip_to_close(brackets, 0);
            }
        }
        self.value().map(drop)
    }

    fn skip_to_close(&mut self, [opening, closing]: [u8; 2], depth: usize) -> Result<()> {
        let mut open = 1;
        while self.peek()?.is_some() {
            let Some(offset) = memchr::memchr3(b'"', opening, closing, self.rest()) else {
                self.position = self.end;
                continue;
            };
            self.position += offset;
            match self.take()? {
                b'"' => {
                    while self.string_part(false)? == b'\\' {
                        self.take()?;
                    }
                }
                byte if byte == opening => open += 1,
                _ if open == 1 => return Ok(()),
                _ => open -= 1,
            }
            self.check_depth(depth + open)?;
        }
        Err(self.unexpected(&format!("`{}`", char::from(closing))))
    }
}

/// Parses text that holds exactly one value.
pub fn parse(text: &str) -> Result<Json> {
    let mut scanner = Scanner::new(text.as_bytes(), limits::RESULT_MEMORY);
    let value = scanner.value()?;
    scanner.expect_end()?;
    Ok(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn python_constants_are_numbers_only_outside_strings() {
        let value = parse(r#"{"a": -Infinity, "b": NaN, "c": "Infinity \ud83d\ude00\n\ud83d", "d": " 12 "}"#).unwrap();
        assert_eq!(value.get("a"), &Json::Number(f64::NEG_INFINITY));
        assert_eq!(value.get("b").number(), None);
        assert_eq!(value.get("c").text(), Some("Infinity 😀\n\u{fffd}"));
        assert_eq!(value.get("d").whole(), Some(12));
    }

    #[test]
    fn errors_give_the_line() {
        let error = parse(&format!("[{}\n oops]", "1,\n".repeat(50_000))).unwrap_err().to_string();
        assert!(error.contains("line 50002") && error.contains("oops"), "{error}");
    }

    #[test]
    fn agrees_with_serde_json_across_buffer_boundaries() {
        let mut random = fastrand::Rng::with_seed(3);
        let item =
            |_| serde_json::json!({"é\"\\": random.f64() + 0.5, "s": "😀x".repeat(random.usize(..9)), "n": null});
        let value: serde_json::Value = (0..9000).map(item).collect();
        assert_eq!(parse(&value.to_string()).unwrap().to_serde(), value);
    }
}
