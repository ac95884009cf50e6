//! Zones in a table. The header decides the delimiter: it is the one under which a row names an id and a name.

use csv::{ReaderBuilder, StringRecord, Trim};
use taskyard_core::excerpt;

use super::{
    ZoneFile,
    columns::{Columns, fold},
};

const DELIMITERS: [u8; 4] = *b",;\t|";
/// How far down a header is looked for, below titles and notes.
const MOST_TITLE_LINES: usize = 50;
const TOTALS: [&str; 5] = ["total", "totals", "grandtotal", "合计", "总计"];

struct Header {
    /// Of its line, in bytes and in lines.
    offset: usize,
    line: usize,
    delimiter: u8,
    cells: StringRecord,
    columns: Columns,
}

fn reader(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .from_reader(text.as_bytes())
}

fn find_header(text: &str) -> Result<Header, String> {
    let mut offset = 0;
    for (line, content) in (1..=MOST_TITLE_LINES).zip(text.split_inclusive('\n')) {
        for delimiter in DELIMITERS.into_iter().filter(|delimiter| content.contains(char::from(*delimiter))) {
            let Some(Ok(cells)) = reader(&text[offset..], delimiter).records().next() else { continue };
            let columns = Columns::find(&cells).map_err(|problem| format!("line {line}: {problem}"))?;
            if columns.has_id() && columns.has_name() {
                return Ok(Header { offset, line, delimiter, cells, columns });
            }
        }
        offset += content.len();
    }
    let first = text.lines().find(|line| !line.trim().is_empty()).ok_or("it is empty.")?;
    Err(format!(
        "no row has the headers zone_id and name; the first is {}. Start with zone_id,name,building_id,is_active.",
        excerpt(first)
    ))
}

/// Without the quotes with which `="007"` keeps its zeros.
fn unquoted(cell: &str) -> &str {
    cell.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell)
}

pub(crate) fn read(text: &str) -> Result<ZoneFile, String> {
    let header = find_header(text)?;
    let (table, mut file) = (tightened(&text[header.offset..], header.delimiter), ZoneFile::default());
    let unused = header.cells.iter().enumerate().filter(|(at, name)| !name.is_empty() && !header.columns.uses(*at));
    file.ignored.extend(unused.map(|(_, name)| format!("the column {}", excerpt(name))));
    let width =
        header.cells.iter().collect::<Vec<_>>().iter().rposition(|name| !name.is_empty()).map_or(0, |at| at + 1);

    let (mut rows, mut row) = (reader(&table, header.delimiter), StringRecord::new());
    let (mut start, mut next_line) = (0, header.line);
    while rows.read_record(&mut row).map_err(|error| error.to_string())? {
        let end = usize::try_from(rows.position().byte()).unwrap_or(table.len());
        let written = table.get(start..end).unwrap_or_default();
        let place = format!("line {}", next_line + written.bytes().take_while(|byte| *byte == b'\n').count());
        (start, next_line) = (end, next_line + written.matches('\n').count());
        let filled: Vec<_> = row.iter().filter(|cell| !cell.is_empty()).collect();
        if written.trim().contains('\n') && has_open_quote(written, &row, &header) {
            return Err(format!("{place}: a quote is not closed, so it takes in the next rows. Close or remove it."));
        }
        match filled[..] {
            [] => {}
            _ if row.iter().take(width).map(fold).eq(header.cells.iter().take(width).map(fold)) => {}
            [first, ref rest @ ..]
                if first.starts_with("# ") || (first.starts_with('#') && first.contains(' ') && rest.is_empty()) =>
            {
                file.ignored.insert(format!("the comment on {place}"));
            }
            [first, ref rest @ ..]
                if TOTALS.contains(&&*fold(first)) && rest.iter().all(|n| n.parse::<f64>().is_ok()) =>
            {
                file.ignored.insert(format!("the total on {place}"));
            }
            _ if row.iter().skip(width).any(|cell| !cell.is_empty()) => {
                let delimiter = char::from(header.delimiter);
                return Err(format!(
                    "{place}: it has more cells than the header. Quote a value that holds {delimiter:?}."
                ));
            }
            _ => file.add(place, header.columns.zone(|at| Ok(unquoted(row.get(at).unwrap_or_default()).to_owned())))?,
        }
    }
    Ok(file)
}

/// Whether a row of several lines is the work of a stray quote: its quotes do not pair, or a cell holds a whole row.
fn has_open_quote(written: &str, row: &StringRecord, header: &Header) -> bool {
    let is_row = |line: &str| line.matches(char::from(header.delimiter)).count() + 1 >= header.cells.len();
    let swallows = |(at, cell): (usize, &str)| header.columns.uses(at) && cell.lines().skip(1).any(is_row);
    written.matches('"').count() % 2 == 1 || row.iter().enumerate().any(swallows)
}

/// Drops the spaces between a delimiter and an opening quote, which would otherwise be read as part of the value.
fn tightened(table: &str, delimiter: u8) -> String {
    let (mut tight, mut quoted) = (String::with_capacity(table.len()), false);
    let mut just_closed = false;
    for c in table.chars() {
        let was_closed = std::mem::take(&mut just_closed);
        if c == '"' && quoted {
            (quoted, just_closed) = (false, true);
        } else if c == '"' {
            let before = tight.trim_end_matches(' ');
            let opens_cell = before.is_empty() || before.ends_with([char::from(delimiter), '\n']);
            if opens_cell {
                tight.truncate(before.len());
            }
            quoted = opens_cell || was_closed;
        }
        tight.push(c);
    }
    tight
}
