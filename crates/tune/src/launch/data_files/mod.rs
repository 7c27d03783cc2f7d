//! Reads the data of `@FILE`: NumPy's arrays and CSV as numbers, and anything else as raw bytes. What could be read in
//! two ways is refused.

mod csv;
mod npy;
#[cfg(test)]
mod tests;

use base::units::Bytes;
use model::data_type::DataType;
use source::read_at_most;
use std::path::Path;

/// The elements in a file, and words for how it was read.
pub fn read(path: &Path, element: &DataType, most: Bytes) -> Result<(Vec<u8>, &'static str), String> {
    let bytes = read_at_most(path, most)?;
    match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        "npz" => Err("an .npz file is an archive. Save the one array with numpy.save".into()),
        "csv" | "tsv" => Ok((csv::read(&bytes, element)?, "a CSV file")),
        extension if extension == "npy" || bytes.starts_with(npy::MAGIC) => {
            Ok((npy::read(&bytes, element)?, "a NumPy file"))
        }
        _ => Ok((bytes, "a file")),
    }
}

/// Whether elements end where rows of this many numbers do.
fn fits_rows(element: &DataType, columns: usize) -> bool {
    let fields = element.fields.len();
    fields == 0 || columns.is_multiple_of(fields) || fields.is_multiple_of(columns)
}
