//! Rows of numbers, as spreadsheets, pandas and people write them.

use super::fits_rows;
use base::text::shorten;
use base::units::has_thousands_commas;
use model::data_type::DataType;
use model::scalar::{Kind, Number, Scalar};

/// What programs write for a missing value or a truth value, and which so is no column's name.
const NO_NAMES: [&str; 7] = ["na", "n/a", "null", "none", "nil", "true", "false"];
const SETTLE: &str =
    "Start the file with the line `sep=,` if commas separate numbers, or `sep=;` if they are decimal commas";

struct Row<'a> {
    line: usize,
    cells: Vec<&'a str>,
}

impl Row<'_> {
    fn refuse<T>(&self, why: &str) -> Result<T, String> {
        Err(format!("line {}: {why}", self.line))
    }
}

pub fn read(bytes: &[u8], element: &DataType) -> Result<Vec<u8>, String> {
    let text =
        encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n").replace('\u{2212}', "-");
    let declared = text.trim_start_matches('"').strip_prefix("sep=").and_then(|rest| rest.chars().next());
    let lines = without_comments(text.lines().zip(1..).skip(usize::from(declared.is_some())))?;
    let is_used = |&mark: &char| lines.iter().any(|(line, _)| split(line, Some(mark)).len() > 1);
    let delimiter = declared.or_else(|| [';', '\t', ','].into_iter().find(is_used));
    let mut rows =
        Vec::from_iter(lines.iter().map(|&(text, line)| Row { line, cells: split(text, delimiter) }));
    // A spreadsheet writes an empty row as its delimiters.
    rows.retain(|row| row.cells.len() == 1 || row.cells.iter().any(|cell| !cell.is_empty()));
    while is_title(&rows) {
        rows.remove(0);
    }
    for row in &mut rows {
        // A list in C has a comma after each number.
        let has_several = row.cells.len() > 1;
        row.cells.pop_if(|cell| has_several && cell.is_empty());
    }
    let header = take_header(&mut rows, delimiter)?;
    let Some(columns) = rows.first().map(|row| row.cells.len()) else {
        return Err("it has no numbers".into());
    };
    check_shape(&rows, header.as_ref(), delimiter, declared.is_some())?;
    check_gaps(&rows, &text)?;
    check_commas(&rows, declared.is_some_and(|mark| mark != ','))?;
    if rows.len() > 1 && !fits_rows(element, columns) {
        return Err(format!(
            "its rows have {columns} numbers, and an element {}. Give a row for each element",
            element.fields.len()
        ));
    }
    let cells = rows.iter().flat_map(|row| row.cells.iter().map(move |cell| (row, cell)));
    let numbers = cells.zip(element.fields.iter().cycle()).map(|((row, cell), field)| {
        number(cell).and_then(|number| field.scalar.convert(number)).or_else(|why| row.refuse(&why))
    });
    element.pack(numbers.collect::<Result<Vec<_>, _>>()?.into_iter().map(Ok))
}

/// Blank lines are dropped too. A spreadsheet's `#N/A` is no comment.
fn without_comments<'a>(
    lines: impl Iterator<Item = (&'a str, usize)>,
) -> Result<Vec<(&'a str, usize)>, String> {
    let mut kept = Vec::new();
    for (text, line) in lines.filter(|(text, _)| !text.trim().is_empty()) {
        match text.trim_start().strip_prefix('#') {
            None => kept.push((text, line)),
            Some(rest) if rest.is_empty() || rest.starts_with([' ', '\t']) => {}
            Some(rest) if kept.is_empty() && (rest.contains(char::is_lowercase) || rest.starts_with('#')) => {
            }
            Some(_) => {
                let text = shorten(text.trim(), 40);
                return Err(format!(
                    "line {line}: {text:?} is not a number. Give one, or if it is a comment, put a space after the #"
                ));
            }
        }
    }
    Ok(kept)
}

/// With no delimiter, it splits at spaces.
fn split(line: &str, delimiter: Option<char>) -> Vec<&str> {
    let mut is_quoted = false;
    let is_gap = move |c: char| {
        is_quoted ^= c == '"';
        !is_quoted && delimiter.map_or(c == ' ', |delimiter| c == delimiter)
    };
    let cells = line.split(is_gap).filter(|cell| delimiter.is_some() || !cell.is_empty());
    cells.map(|cell| cell.trim().trim_matches('"').trim()).collect()
}

fn is_name(cell: &str) -> bool {
    let has_word = cell.trim_start_matches(|c: char| !c.is_alphanumeric()).starts_with(char::is_alphabetic);
    has_word && number(cell).is_err() && !NO_NAMES.contains(&&*cell.to_lowercase())
}

/// Whether the first row has only words in its first cell, and stands above a header or beside empty cells.
fn is_title(rows: &[Row]) -> bool {
    let [first, second, ..] = rows else { return false };
    let is_above_header = second.cells.iter().all(|cell| is_name(cell));
    is_name(first.cells[0])
        && first.cells[1..].iter().all(|cell| cell.is_empty())
        && (is_above_header || first.cells.len() > 2)
}

fn take_header<'a>(rows: &mut Vec<Row<'a>>, delimiter: Option<char>) -> Result<Option<Row<'a>>, String> {
    let Some((first, others)) = rows.split_first() else { return Ok(None) };
    // Where spaces separate, one name may be several cells, as `sensor 1` is.
    let names = if delimiter.is_some() { &first.cells[..] } else { &first.cells[..1] };
    let counts_columns =
        first.cells.len() > 1 && first.cells.iter().zip(0..).all(|(cell, at)| *cell == at.to_string());
    if first.cells.len() > 1 && first.cells[0].is_empty() {
        first.refuse(
            "the first column has no name, so it may be row labels. Save it without them (index=False)",
        )
    } else if counts_columns
        && !others.is_empty()
        && others.iter().flat_map(|row| &row.cells).all(|cell| cell.contains('.'))
    {
        first.refuse("it may be data, or the names that pandas gives columns. Write its 0 as 0.0, or save it with header=False")
    } else {
        Ok(names.iter().all(|cell| is_name(cell)).then(|| rows.remove(0)))
    }
}

fn check_shape(
    rows: &[Row],
    header: Option<&Row>,
    delimiter: Option<char>,
    is_declared: bool,
) -> Result<(), String> {
    let may_be_one_number = !is_declared && delimiter == Some(',');
    let advice = |usual: &str| if may_be_one_number { format!("{usual}. {SETTLE}") } else { usual.into() };
    let columns = rows[0].cells.len();
    let is_off = |names: usize| names < columns || (names > columns && delimiter.is_some());
    if let Some(names) =
        header.map(|header| header.cells.len()).filter(|&names| is_off(names) && !(is_declared && names == 1))
    {
        return rows[0]
            .refuse(&advice(&format!("it has {columns} cells, and the header {names}. Name each column")));
    }
    for row in rows {
        if row.cells.len() != columns {
            return row.refuse(&advice(&format!(
                "it has {} cells, and the first row {columns}. Give rows of one length",
                row.cells.len()
            )));
        }
        let is_fragment = |cell: &&&str| matches!(cell.as_bytes(), [b'0', b'0'..=b'9', ..]);
        if let Some(cell) =
            row.cells[1..].iter().find(is_fragment).filter(|_| may_be_one_number || delimiter.is_none())
        {
            return row.refuse(&advice(&format!(
                "{cell:?} may be the end of the number before it. Write thousands without separators"
            )));
        }
    }
    Ok(())
}

/// A spreadsheet writes an empty cell of a single column as an empty line.
fn check_gaps(rows: &[Row], text: &str) -> Result<(), String> {
    let within = text.lines().zip(1..).take(rows[rows.len() - 1].line).skip(rows[0].line);
    match within.filter(|_| rows[0].cells.len() == 1).find(|(text, _)| text.trim().is_empty()) {
        Some((_, line)) => Err(format!(
            "line {line}: it is empty, and may be a missing value. Give a number, or remove the line"
        )),
        None => Ok(()),
    }
}

/// Fails unless the commas within cells are shown to be decimal commas.
fn check_commas(rows: &[Row], are_declared_decimal: bool) -> Result<(), String> {
    let cells = || rows.iter().flat_map(|row| row.cells.iter().map(move |cell| (row, *cell)));
    let Some((row, cell)) = cells().find(|(_, cell)| cell.contains(',')) else { return Ok(()) };
    let may_be_thousands = |cell: &str| has_thousands_commas(cell.trim_start_matches('-'));
    if let Some((other, with_point)) = cells().find(|(_, cell)| cell.contains('.')) {
        let line = other.line;
        row.refuse(&format!("{cell:?} has a comma, and {with_point:?} on line {line} a point, so one of them separates thousands. Save it without those separators"))
    } else if !are_declared_decimal && cells().all(|(_, cell)| !cell.contains(',') || may_be_thousands(cell))
    {
        row.refuse(&format!("the comma in {cell:?} may separate thousands or decimals. Write thousands without it, and decimals with a point"))
    } else {
        Ok(())
    }
}

fn number(cell: &str) -> Result<Number, String> {
    let plain = cell.replace(',', ".");
    let of_kind = |kind| Scalar { name: "", kind, bytes: 8 }.parse(&plain).ok();
    let is_whole = (!plain.contains(['.', 'e', 'E']) || plain.contains('x')) && plain != "-0";
    match of_kind(Kind::Signed).filter(|_| is_whole).or(of_kind(Kind::Float)) {
        Some(Number::Real(value)) if value.is_infinite() && plain.contains(|c: char| c.is_ascii_digit()) => {
            Err(format!("{cell} is too large"))
        }
        Some(number) if !plain.contains('_') => Ok(number),
        _ => Err(format!("{:?} is not a number", shorten(cell, 40))),
    }
}
