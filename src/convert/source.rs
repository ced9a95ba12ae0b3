//! Opens another tool's history file, whatever it is called.

use super::csv::CsvHistory;
use super::data_js;
use super::import::Import;
use crate::util::text::scanner::Scanner;
use crate::util::{limits, text};
use anyhow::{Context, Result, bail};
use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::Path;

enum Source {
    DataJs(Box<dyn Read>),
    Csv(CsvHistory),
}

fn open(path: &Path) -> Result<Source> {
    let mut file = BufReader::new(File::open(path)?);
    if file.get_ref().metadata()?.len() > limits::DATA_BYTES {
        bail!(limits::too_large(limits::DATA_BYTES));
    }
    let mut source: Box<dyn Read> = if file.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
        Box::new(flate2::bufread::MultiGzDecoder::new(file))
    } else {
        Box::new(file)
    };
    let mut bytes = Vec::new();
    source.by_ref().take(1024).read_to_end(&mut bytes)?;
    let is_data_js = {
        let mut start = Scanner::new(bytes.as_slice(), 0);
        let Some(first) = start.peek_token()? else { bail!("the file is empty; expected a data.js or a history CSV") };
        first == b'{' || start.expect("window").is_ok()
    };
    if is_data_js {
        return Ok(Source::DataJs(Box::new(Cursor::new(bytes).chain(source))));
    }
    source.take(limits::CSV_BYTES).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limits::CSV_BYTES {
        bail!(limits::too_large(limits::CSV_BYTES));
    }
    Ok(Source::Csv(CsvHistory::parse(&text::decode(&bytes)?)?))
}

pub fn import_file(path: &Path, suite: Option<&str>, default_backend: Option<&str>) -> Result<Import> {
    let import = open(path).and_then(|source| match source {
        Source::DataJs(source) => data_js::import(source, suite, default_backend),
        Source::Csv(mut history) => {
            if let Some(backend) = default_backend {
                history.set_default_backend(backend)?;
            }
            history.import(suite)
        }
    });
    import.with_context(|| path.display().to_string())
}

pub fn read_csv(path: &Path) -> Result<CsvHistory> {
    match open(path).with_context(|| path.display().to_string())? {
        Source::Csv(history) => Ok(history),
        Source::DataJs(_) => {
            bail!("{} is a data.js; import it with `history import`, then pass --site", path.display())
        }
    }
}
