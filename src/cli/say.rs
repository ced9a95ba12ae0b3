//! Data goes to standard output and messages to standard error. In Actions, a message is an annotation.

use crate::github::runner;
use crate::util::secrets;
use crate::util::text::escape;
use anyhow::Result;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

static IS_PIPE_CLOSED: AtomicBool = AtomicBool::new(false);

/// Standard output, which remembers that its reader has left, however the error is wrapped afterwards.
pub struct Data(io::StdoutLock<'static>);

fn noting<T>(result: io::Result<T>) -> io::Result<T> {
    result
        .inspect_err(|error| _ = IS_PIPE_CLOSED.fetch_or(error.kind() == io::ErrorKind::BrokenPipe, Ordering::Relaxed))
}

impl Write for Data {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        noting(self.0.write(bytes))
    }
    fn flush(&mut self) -> io::Result<()> {
        noting(self.0.flush())
    }
}

pub fn output() -> io::BufWriter<Data> {
    io::BufWriter::new(Data(io::stdout().lock()))
}

pub fn is_closed_pipe() -> bool {
    IS_PIPE_CLOSED.load(Ordering::Relaxed)
}

pub fn data(text: &str) -> Result<()> {
    let mut output = output();
    output.write_all(text.as_bytes())?;
    Ok(output.flush()?)
}

/// Text for a person on standard output. A reader that has left does not change how the command ends.
pub fn show(text: &str) -> Result<()> {
    match data(&escape::log(&secrets::hide(text))) {
        Err(_) if IS_PIPE_CLOSED.swap(false, Ordering::Relaxed) => Ok(()),
        outcome => outcome,
    }
}

pub fn progress(message: &str) {
    _ = writeln!(io::stderr(), "{}", escape::log(&secrets::hide(message)));
}

fn tell(level: &str, message: &str) {
    if runner::is_in_actions() {
        _ = writeln!(io::stderr(), "{}", runner::annotation(level, &secrets::hide(message)));
    } else {
        progress(&format!("{level}: {message}"));
    }
}

pub fn notice(message: &str) {
    tell("notice", message);
}

pub fn warning(message: &str) {
    tell("warning", message);
}

pub fn error(message: &str) {
    tell("error", message);
}

/// GitHub shows ten annotations of each level, so the last one counts the rest.
pub fn at_most_ten(say: fn(&str), messages: &[String], rest_is: &str) {
    let shown = if messages.len() > 10 { 9 } else { messages.len() };
    messages[..shown].iter().for_each(|message| say(message));
    if shown < messages.len() {
        say(&format!("{} more are in {rest_is}", messages.len() - shown));
    }
}
