//! CSV as spreadsheets save it: any delimiter, rows above the header, and local ways of writing numbers and dates.

use anyhow::{Result, bail};
use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use csv::StringRecord;

/// How many rows may stand above the header.
const MOST_TITLE_ROWS: usize = 30;

/// A CSV file whose delimiter and header have been found.
pub struct Table<'a> {
    text: &'a str,
    delimiter: u8,
    /// The number of records up to and including the header.
    header_end: usize,
    pub columns: Vec<String>,
}

fn reader(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter).from_reader(text.as_bytes())
}

/// A field less its padding and any quotes that padding kept the CSV reader from seeing.
pub fn clean(field: &str) -> &str {
    let field = field.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    field.strip_prefix("=\"").or(field.strip_prefix('"')).and_then(|inner| inner.strip_suffix('"')).unwrap_or(field)
}

fn column_name(field: &str) -> String {
    clean(field).to_lowercase().replace([' ', '-'], "_")
}

impl<'a> Table<'a> {
    /// Finds the header: the early row that has the most of the `required` columns, which must be all of them.
    pub fn find(text: &'a str, required: &[&str]) -> Result<Self> {
        let candidates = [b'|', b'\t', b';', b','].into_iter().flat_map(|delimiter| {
            let records: Vec<_> =
                reader(text, delimiter).into_records().take(MOST_TITLE_ROWS).map_while(Result::ok).collect();
            let table = move |(record, header_end): (StringRecord, _)| Self {
                text,
                delimiter,
                header_end,
                columns: record.iter().map(column_name).collect(),
            };
            records.into_iter().zip(1..MOST_TITLE_ROWS + 1).rev().map(table)
        });
        let absent =
            |table: &Self| required.iter().filter(|name| table.column(name).is_none()).copied().collect::<Vec<_>>();
        match candidates.max_by_key(|table| required.len() - absent(table).len()) {
            Some(table) if absent(&table).is_empty() => {
                match required.iter().find(|name| table.columns.iter().filter(|c| c == *name).count() > 1) {
                    Some(name) => bail!("the header has the column `{name}` twice; keep one"),
                    None => Ok(table),
                }
            }
            Some(table) if absent(&table).len() < required.len() => {
                bail!("the header lacks the columns {}", absent(&table).join(", "))
            }
            _ => bail!("found no header; expected a data.js, or a CSV with the columns {}", required.join(",")),
        }
    }

    /// What its delimiter alone shows.
    pub fn conventions(&self) -> Conventions {
        Conventions { looks_continental: self.delimiter == b';', ..Default::default() }
    }

    pub fn column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column == name)
    }

    /// Visits each row that holds data, with its line. Empty rows and repeated headers are passed over.
    pub fn each_row(&self, mut visit: impl FnMut(u64, &StringRecord) -> Result<()>) -> Result<()> {
        let mut reader = reader(self.text, self.delimiter);
        let mut record = StringRecord::new();
        let mut count = 0;
        while reader.read_record(&mut record)? {
            count += 1;
            let is_header = || {
                record
                    .iter()
                    .zip(&self.columns)
                    .all(|(field, name)| clean(field).len() == name.len() && column_name(field) == *name)
            };
            let is_comment = record.get(0).is_some_and(|first| first.starts_with('#'))
                && record.iter().skip(1).all(|field| field.is_empty());
            if count > self.header_end
                && record.iter().any(|field| !clean(field).is_empty())
                && !is_header()
                && !is_comment
            {
                visit(record.position().map_or(0, csv::Position::line), &record)?;
            }
        }
        Ok(())
    }
}

/// What a whole file shows of its writer's conventions. One value alone can be ambiguous.
#[derive(Debug, Default)]
pub struct Conventions {
    decimal_point: bool,
    decimal_comma: bool,
    /// Semicolons, or dots in dates, go with decimal commas more often than not.
    looks_continental: bool,
    day_first: bool,
    month_first: bool,
}

/// Whether every separator in this number could be one of thousands.
fn could_be_grouped(number: &str, separator: char) -> bool {
    let mut groups = number.trim_start_matches(['-', '+']).split(separator);
    groups.next().is_some_and(|first| (1..=3).contains(&first.len()) && !first.starts_with('0'))
        && groups.all(|group| group.len() == 3)
}

/// The three numbers of a date that ends in its year, as `14.03.2026`, and the separator.
fn date_parts(text: &str) -> Option<(u32, u32, i32, char)> {
    let date = text.split([' ', 'T', ',']).next()?;
    let separator = date.chars().find(|c| "/.-".contains(*c))?;
    let [first, second, year] = date.split(separator).collect::<Vec<_>>()[..] else { return None };
    let year = year.parse::<i32>().ok().filter(|_| first.len() <= 2)?;
    Some((first.parse().ok()?, second.parse().ok()?, if year < 100 { 2000 + year } else { year }, separator))
}

impl Conventions {
    pub fn observe_number(&mut self, text: &str) {
        let Some(last) = text.rfind(['.', ',']) else { return };
        let (separator, other) = if text.as_bytes()[last] == b'.' { ('.', ',') } else { (',', '.') };
        if text.contains(other) || !could_be_grouped(text, separator) {
            *if separator == '.' { &mut self.decimal_point } else { &mut self.decimal_comma } = true;
        }
    }

    pub fn observe_date(&mut self, text: &str) {
        if let Some((first, second, _, separator)) = date_parts(text) {
            self.day_first |= first > 12 || separator == '.';
            self.looks_continental |= separator == '.';
            self.month_first |= second > 12;
        }
    }

    /// `None` for a field that says that there is no value.
    pub fn number(&self, text: &str) -> Result<Option<f64>, String> {
        let may_group_with_points = self.decimal_comma || (self.looks_continental && !self.decimal_point);
        if let Ok(number) = text.parse::<f64>()
            && !(may_group_with_points && text.contains('.'))
        {
            return Ok(Some(number).filter(|number| number.is_finite()));
        }
        if ["", "-", "n/a", "na", "#n/a", "null", "none"].contains(&text.to_lowercase().as_str()) {
            return Ok(None);
        }
        let digits = crate::util::text::narrow(text).replace([' ', '\u{202f}', '\u{2009}', '\'', '’'], "");
        let mut own = Self::default();
        own.observe_number(&digits);
        let has_comma = match (own.decimal_comma, own.decimal_point) {
            (true, _) | (_, true) => own.decimal_comma,
            _ if self.decimal_comma != self.decimal_point || !digits.contains(['.', ',']) => self.decimal_comma,
            _ => {
                return Err("is ambiguous, since the separator may mark thousands or decimals; save numbers with a \
                decimal point and no grouping"
                    .into());
            }
        };
        let (grouping, decimal) = if has_comma { ('.', ',') } else { (',', '.') };
        let whole = digits.split(decimal).next().unwrap_or_default();
        let number = digits
            .replace(grouping, "")
            .replace(decimal, ".")
            .parse()
            .ok()
            .filter(|_| !whole.contains(grouping) || could_be_grouped(whole, grouping));
        number.filter(|number: &f64| number.is_finite()).map(Some).ok_or("is not a number".into())
    }

    /// An id of digits, less the grouping or the decimals that a spreadsheet gave it as a number.
    pub fn id(&self, text: &str) -> String {
        let (grouping, decimal) = if self.decimal_comma { ('.', ',') } else { (',', '.') };
        let whole =
            text.rsplit_once(decimal).filter(|(_, zeros)| ["0", "00"].contains(zeros)).map_or(text, |(whole, _)| whole);
        let separator = [grouping, ' ', '\u{a0}', '\u{202f}', '\'']
            .into_iter()
            .find(|c| whole.contains(*c) && could_be_grouped(whole, *c));
        let digits: String = whole.chars().filter(|c| Some(*c) != separator).collect();
        if !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()) { digits } else { text.into() }
    }

    /// A time with no zone is taken as UTC.
    pub fn time(&self, text: &str) -> Result<DateTime<Utc>, String> {
        if let Ok(time) = text.parse() {
            return Ok(time);
        }
        let text = text.trim_end_matches(['Z', 'z']).trim_end_matches("UTC").trim();
        let with_time = |date: NaiveDate, rest: &str| {
            let rest = rest.trim_start_matches([' ', 'T', ',']);
            let time = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"]
                .iter()
                .find_map(|format| NaiveTime::parse_from_str(rest, format).ok());
            Some(NaiveDateTime::new(date, time.or(rest.is_empty().then_some(NaiveTime::MIN))?).and_utc())
        };
        let found = match date_parts(text) {
            Some((first, second, ..)) if self.day_first == self.month_first && first != second => {
                return Err(
                    "is ambiguous, since day and month could be either way round; write dates as 2026-03-14T22:33:12Z"
                        .into(),
                );
            }
            Some((first, second, year, _)) => {
                let (day, month) = if self.day_first { (first, second) } else { (second, first) };
                NaiveDate::from_ymd_opt(year, month, day)
                    .and_then(|date| with_time(date, text.find([' ', 'T']).map_or("", |at| &text[at..])))
            }
            None => {
                ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %B %Y", "%B %d, %Y", "%d-%b-%Y"].iter().find_map(|format| {
                    let (date, rest) = NaiveDate::parse_and_remainder(text, format).ok()?;
                    with_time(date, rest).filter(|time| chrono::Datelike::year(time) >= 1970)
                })
            }
        };
        found.ok_or("is not a date; expected one such as 2026-03-14T22:33:12Z".into())
    }
}
