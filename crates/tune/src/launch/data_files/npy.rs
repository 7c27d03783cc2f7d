//! NumPy's `.npy` files. Numbers of another type are converted, so that its default of float64 fills a buffer of `float`.

use super::fits_rows;
use model::data_type::{DataType, Field};
use model::scalar::{Kind, SCALARS};
use regex_lite::{Captures, Regex};
use serde_json::Value;

pub const MAGIC: &[u8] = b"\x93NUMPY";
const MOST_NUMBERS_IN_A_RECORD: usize = 1 << 20;
const RAW: &str = "To give its bytes as they are, save it with `tofile`";

#[derive(serde::Deserialize)]
struct Header {
    descr: Value,
    fortran_order: bool,
    shape: Vec<usize>,
}

#[derive(Default)]
struct Item {
    bytes: usize,
    /// Each comes with whether its bytes are in the other order than the host's.
    numbers: Vec<(Field, bool)>,
}

pub fn read(file: &[u8], element: &DataType) -> Result<Vec<u8>, String> {
    let (header, data) =
        header(file).ok_or("it is not a NumPy array, or its header is damaged. Save it with numpy.save")?;
    if header.fortran_order && header.shape.iter().filter(|&&side| side > 1).count() > 1 {
        return Err("the array is in Fortran order, which the kernel may or may not expect. Save numpy.ascontiguousarray \
                    of it, or of its transpose"
            .into());
    }
    let mut item = Item::default();
    item.add(&header.descr, true)?;
    match header.shape.iter().fold(item.bytes, |length, &side| length.saturating_mul(side)) {
        length if length > data.len() => return Err("the file ends before its array does".into()),
        length if length < data.len() => {
            return Err("more follows its array. Save one array in a file".into());
        }
        0 => return Ok(Vec::new()),
        _ => {}
    }
    let is_record = header.descr.is_array();
    let is_native = item.numbers.iter().all(|(_, is_swapped)| !is_swapped);
    let stored = Vec::from_iter(item.numbers.iter().map(|(field, _)| *field));
    let has_same_layout =
        item.bytes == element.bytes && (stored == element.fields || (is_record && element.fields.is_empty()));
    let has_same_numbers =
        !is_record && element.scalar() == stored.first().map(|field| field.scalar) && !element.has_padding();
    let row = match header.shape[..] {
        [_, .., last] if !is_record => last * stored.len(),
        _ => stored.len(),
    };
    // Rows of four for a vector of three bring their own padding.
    let is_padded =
        row == 4 && element.scalar().is_some_and(|scalar| *element == DataType::vector(scalar, 3));
    if is_record
        && !(has_same_layout
            || is_padded
            || row == element.fields.len()
            || row == 1
            || element.fields.len() == 1)
    {
        return Err(format!("its records have {row} numbers, and the type {}. {RAW}", element.fields.len()));
    } else if !is_record && header.shape.len() > 1 && !is_padded && !fits_rows(element, row) {
        let fields = element.fields.len();
        return Err(format!(
            "its rows have {row} numbers, and an element {fields}. If elements run across rows, save its ravel()"
        ));
    } else if is_native && (has_same_layout || has_same_numbers) {
        return Ok(data.into());
    }
    let numbers = data.chunks_exact(item.bytes).flat_map(|bytes| {
        item.numbers.iter().map(move |&(Field { offset, scalar }, is_swapped)| match is_swapped {
            true => scalar.load(&Vec::from_iter(bytes[offset..][..scalar.bytes].iter().rev().copied())),
            false => scalar.load(&bytes[offset..]),
        })
    });
    element
        .pack(numbers.enumerate().filter(|(at, _)| !is_padded || at % 4 != 3).map(|(_, number)| Ok(number)))
}

/// It is a Python literal, which differs from JSON in its quotes, tuples, last commas and truth values.
fn header(file: &[u8]) -> Option<(Header, &[u8])> {
    let (version, rest) = file.strip_prefix(MAGIC)?.split_at_checked(2)?;
    let (length, rest) = rest.split_at_checked(if version[0] == 1 { 2 } else { 4 })?;
    let (literal, data) =
        rest.split_at_checked(length.iter().rev().fold(0, |length, &byte| length << 8 | usize::from(byte)))?;
    let difference = Regex::new(r#"'([^']*)'|"([^"]*)"|,\s*([)\]}])|[()]|True|False"#).expect("it is valid");
    let in_json = |found: &Captures| match (found.get(1).or(found.get(2)), found.get(3)) {
        (Some(text), _) => Value::from(text.as_str()).to_string(),
        (_, end) => {
            end.map_or(&found[0], |end| end.as_str()).replace('(', "[").replace(')', "]").to_lowercase()
        }
    };
    Some((
        serde_json::from_str(&difference.replace_all(&String::from_utf8_lossy(literal), in_json)).ok()?,
        data,
    ))
}

impl Item {
    /// Appends a type such as `<f4`, or a list of members. Only a member that `is_data` gets numbers.
    fn add(&mut self, descr: &Value, is_data: bool) -> Result<(), String> {
        let Value::Array(members) = descr else {
            return self.add_plain(descr.as_str().unwrap_or_default(), is_data);
        };
        for member in members {
            let sides = member[2].as_array().into_iter().flatten().filter_map(Value::as_u64);
            // pyopencl gives a vector of three such a fourth member.
            let is_padding = member[0].as_str().is_some_and(|name| name.is_empty() || name == "padding0");
            let mut one = Self::default();
            one.add(&member[1], is_data && !is_padding)?;
            let count = sides.fold(1, u64::saturating_mul) as usize;
            if count.saturating_mul(one.numbers.len().max(1))
                > MOST_NUMBERS_IN_A_RECORD.saturating_sub(self.numbers.len())
            {
                return Err(format!("its records have over {MOST_NUMBERS_IN_A_RECORD} numbers. {RAW}"));
            }
            for _ in 0..count {
                let moved = |&(field, is_swapped): &(Field, bool)| {
                    (Field { offset: self.bytes.saturating_add(field.offset), ..field }, is_swapped)
                };
                self.numbers.extend(one.numbers.iter().map(moved));
                self.bytes = self.bytes.saturating_add(one.bytes);
            }
        }
        Ok(())
    }

    fn add_plain(&mut self, name: &str, is_data: bool) -> Result<(), String> {
        let no_such = || format!("OpenCL has no type like its {name:?}. Save an array of numbers");
        let (code, bytes) = name.split_at_checked(2).ok_or_else(no_such)?;
        self.bytes = bytes.parse().map_err(|_| no_such())?;
        let (kind, count) = match code.as_bytes()[1] {
            _ if !is_data => return Ok(()),
            b'i' => (Kind::Signed, 1),
            b'u' | b'b' => (Kind::Unsigned, 1),
            b'f' => (Kind::Float, 1),
            b'c' => (Kind::Float, 2),
            _ => return Err(no_such()),
        };
        let scalar = SCALARS
            .into_iter()
            .find(|scalar| scalar.kind == kind && scalar.bytes * count == self.bytes)
            .ok_or_else(no_such)?;
        let is_swapped = code.starts_with(if cfg!(target_endian = "big") { '<' } else { '>' });
        self.numbers
            .extend((0..count).map(|part| (Field { offset: part * scalar.bytes, scalar }, is_swapped)));
        Ok(())
    }
}
