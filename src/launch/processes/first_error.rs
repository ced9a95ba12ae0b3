//! Finds the error in a log that the others follow from.

use super::log_reader::LogPart;
use crate::results::cause::{self, Cause};
use crate::series::FaultKind;
use crate::util::text::format::clip;
use regex::Regex;
use std::collections::VecDeque;
use std::sync::LazyLock;

const LINES_BEFORE: usize = 8;
const LINES_AFTER: usize = 4;
/// A program that logs more lines than this after a mere complaint has survived it.
const LINES_SURVIVED: usize = 30;
const LONGEST_SHOWN: usize = 300;

/// What stands before a message: the process, the rank, the level, the time and the source line.
const PREFIX: &str =
    r"^(\([\w :-]+ pid=\d+[^)]*\) |\[rank\d+\]: ?|[A-Z]{4,8} \d\d-\d\d [\d:.]+ \[[^\]]*\] ?|\[\d{4}-[^\]]*\] )*";
/// A line of these levels may speak of an error that did no harm.
const HARMLESS: &str =
    r"^(\([^)]*\) |\[[^\]]*\]:? ?|[\d:.,T -]+)*(INFO|WARN|WARNING|DEBUG|[IW]\d{4})\b|^\S+ \w*Warning: ";
/// These only say that an error stands elsewhere.
const POINTER: &str = "Traceback \\(most recent|See (root cause|stack trace)|EngineDeadError|EngineCore (failed to start|encountered)\
    |Scheduler hit an exception|Received sigquit|WorkerProc (failed to start|hit an exception|initialization failed)\
    |During handling of the above|was the direct cause|^Dumping |exiting due to";
const EXCEPTION: &str = r"^([\w.]*(Error|Exception)( \d+)?: .|[\w.]+Error$|([\w./ -]+: )?error(:| while ) ?.|thread .* panicked)|died unexpectedly|(?i:segmentation fault)|what\(\): ";
const COMPLAINT: &str = r"\b(ERROR|FATAL|CRITICAL)\b|\wError: |(?i:\berror( loading|:)|: not found$|no such file)";
/// Pydantic says what is wrong in the lines that follow.
const CONTINUES: &str = r"validation errors? for \S+$";

struct Patterns {
    prefix: Regex,
    harmless: Regex,
    pointer: Regex,
    exception: Regex,
    complaint: Regex,
    continues: Regex,
}

static PATTERNS: LazyLock<Result<Patterns, regex::Error>> = LazyLock::new(|| {
    Ok(Patterns {
        prefix: Regex::new(PREFIX)?,
        harmless: Regex::new(HARMLESS)?,
        pointer: Regex::new(POINTER)?,
        exception: Regex::new(EXCEPTION)?,
        complaint: Regex::new(COMPLAINT)?,
        continues: Regex::new(CONTINUES)?,
    })
});

/// How likely a line is to be the cause. Of the lines with the greatest weight, the first is taken.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Weight {
    /// Engines log errors that they survive.
    Complaint,
    Exception,
    /// Nothing survives these, and they follow from no other error.
    Deadly,
}

impl Patterns {
    fn message<'a>(&self, line: &'a str) -> &'a str {
        self.prefix.find(line).map_or(line, |prefix| &line[prefix.end()..])
    }

    fn weigh(&self, line: &str) -> Option<Weight> {
        let message = self.message(line);
        let is_source_code = message.starts_with("  ") && !message.trim_start().starts_with("what()");
        if is_source_code || self.harmless.is_match(line) || self.pointer.is_match(message) {
            return None;
        }
        match cause::kind_of(message) {
            // One rank's error makes the others time out, and one request that is too long ends no server.
            Some(FaultKind::CollectiveTimeout | FaultKind::ContextTooShort) => Some(Weight::Exception),
            Some(_) => Some(Weight::Deadly),
            None if self.exception.is_match(message) => Some(Weight::Exception),
            None => self.complaint.is_match(line).then_some(Weight::Complaint),
        }
    }
}

/// An error in a log, and the lines around it.
pub struct LoggedError {
    pub cause: Cause,
    pub lines: String,
}

struct Candidate {
    weight: Weight,
    message: String,
    lines: Vec<String>,
    lines_after: usize,
}

/// Whether a line only says that the real error stands elsewhere.
pub fn is_pointer(line: &str) -> bool {
    PATTERNS.as_ref().is_ok_and(|patterns| patterns.pointer.is_match(patterns.message(line)))
}

/// A line less the process, level and time before it.
pub fn message_of(line: &str) -> &str {
    PATTERNS.as_ref().map_or(line, |patterns| patterns.message(line))
}

pub fn find(log: &LogPart) -> Option<LoggedError> {
    let patterns = PATTERNS.as_ref().ok()?;
    let mut before: VecDeque<String> = VecDeque::new();
    let mut best: Option<Candidate> = None;
    log.read(|line| {
        let shown = clip(&crate::util::secrets::hide(line), LONGEST_SHOWN);
        if let Some(best) = best.as_mut().filter(|best| best.lines_after < LINES_AFTER) {
            let message = patterns.message(line);
            let names_the_field = !message.starts_with(' ') && !message.contains(' ');
            if patterns.continues.is_match(&best.message) && !names_the_field {
                best.message = format!("{}: {}", best.message, message.trim());
            }
            best.lines.push(shown.clone());
        }
        if let Some(best) = &mut best {
            best.lines_after += 1;
        }
        best.take_if(|best| best.weight == Weight::Complaint && best.lines_after > LINES_SURVIVED);
        if let Some(weight) = patterns.weigh(line)
            && best.as_ref().is_none_or(|best| weight > best.weight)
        {
            let lines = before.iter().chain([&shown]).cloned().collect();
            let mut message = patterns.message(line).to_string();
            // A bare `AssertionError` says nothing without the statement that raised it.
            let mut earlier = before.iter().rev().map(|line| patterns.message(line).trim());
            if !message.contains(' ')
                && let Some(statement) = earlier.find(|text| text.contains(char::is_alphabetic))
            {
                message += &format!(", at `{statement}`");
            }
            best = Some(Candidate { weight, message, lines, lines_after: 0 });
        }
        if before.len() == LINES_BEFORE {
            before.pop_front();
        }
        before.push_back(shown);
    });
    best.map(|best| LoggedError { cause: Cause::of_message(&best.message), lines: best.lines.join("\n") })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message_in(lines: &[&str]) -> Option<String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, lines.join("\n")).unwrap();
        find(&LogPart::since(file.path(), 0)).map(|error| error.cause.message)
    }

    #[test]
    fn the_first_real_error_is_found() {
        let core = |message: &str| format!("(EngineCore pid=7) ERROR 01-02 03:04:05 [core.py:9] {message}");
        let noise = [
            "(APIServer pid=5) WARNING 01-02 03:04:05 [a.py:1] may cause `OSError: [Errno 24]` or run out of memory",
            "(APIServer pid=5) ERROR 01-02 03:04:05 [a.py:2] Failed to import some kernels",
            &core("EngineCore failed to start."),
            &core("Traceback (most recent call last):"),
            &core("    except torch.OutOfMemoryError:"),
        ];
        let last = "RuntimeError: Engine core initialization failed. See root cause above.";
        for (lines, expected) in [
            (vec![&*core("KeyError: 'a'"), "ValueError: b"], "KeyError: 'a'"),
            (vec!["\x1b[1;36m(Worker pid=9)\x1b[0;0m KeyError: 'a'"], "KeyError: 'a'"),
            (vec!["[rank1]: KeyError: 'a'", "Watchdog caught collective operation timeout"], "KeyError: 'a'"),
            (vec!["ImportError: optional", "[2026-01-02 03:04:05 TP0] HIP out of memory"], "HIP out of memory"),
            (vec![&core("Worker died unexpectedly"), &core("RuntimeError: cancelled")], "Worker died unexpectedly"),
            (
                vec!["a.ValidationError: 1 validation error for Config", "  Value error, too long", "  See a page"],
                "a.ValidationError: 1 validation error for Config: Value error, too long",
            ),
            (vec!["10%\r20%\rError 0: Not Found", "Error 1: Gone"], "Error 0: Not Found"),
            (vec!["    assert a", "    ^^^^^^^^", "AssertionError", "KeyError: 'b'"], "AssertionError, at `assert a`"),
            (vec![], "Failed to import some kernels"),
        ] {
            assert_eq!(message_in(&[&noise[..], &lines, &[last]].concat()).as_deref(), Some(expected));
        }
        assert_eq!(message_in(&["loading", "INFO: 0 errors"]), None);
        assert_eq!(message_in(&[&noise[..], &["loading"; 40]].concat()), None);
    }
}
