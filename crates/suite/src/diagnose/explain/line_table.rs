//! Reads the source lines of Intel's code from the debug file that `ocloc` writes.

use super::code::Position;
use gimli::{AttributeValue, ColumnType, DebugLine, DebugLineOffset, EndianSlice, LittleEndian};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// The length of the file's own header, after which each kernel has a header, a name and an ELF file.
const HEADER_BYTES: usize = 28;

/// The place that each run of instructions came from, by the offset at which it starts.
#[derive(Default)]
pub struct LineTable(BTreeMap<u64, Option<Position>>);

impl LineTable {
    pub fn of_kernel(debug_file: &[u8], kernel: &str) -> Option<Self> {
        let section = DebugLine::new(section(kernel_elf(debug_file, kernel)?, ".debug_line")?, LittleEndian);
        let mut rows = section.program(DebugLineOffset(0), 8, None, None).ok()?.rows();
        let mut places = BTreeMap::new();
        while let Some((header, row)) = rows.next_row().ok()? {
            let place = row.file(header).filter(|_| !row.end_sequence()).and_then(|file| {
                let parts = [file.directory(header), Some(file.path_name())];
                let path: PathBuf = parts.into_iter().flatten().filter_map(string).collect();
                let column = if let ColumnType::Column(column) = row.column() { column.get() } else { 0 };
                Position::new(path, row.line()?.get().try_into().ok()?, column.try_into().ok()?)
            });
            places.insert(row.address(), place);
        }
        Some(Self(places))
    }

    pub fn place_of(&self, offset: u64) -> Option<Position> {
        self.0.range(..=offset).next_back()?.1.clone()
    }
}

pub fn section<'a>(elf: &'a [u8], name: &str) -> Option<&'a [u8]> {
    ElfFile64::<Endianness>::parse(elf).ok()?.section_by_name(name)?.data().ok()
}

fn string(value: AttributeValue<EndianSlice<LittleEndian>>) -> Option<String> {
    let AttributeValue::String(bytes) = value else { return None };
    Some(String::from_utf8_lossy(bytes.slice()).into())
}

fn kernel_elf<'a>(debug_file: &'a [u8], kernel: &str) -> Option<&'a [u8]> {
    let mut rest = debug_file.get(HEADER_BYTES..)?;
    loop {
        let (lengths, _) = rest.split_off(..12)?.as_chunks();
        let mut parts = lengths.iter().map(|&length| rest.split_off(..u32::from_le_bytes(length) as usize));
        let (name, elf, _offsets) = (parts.next()??, parts.next()??, parts.next()??);
        if name.split(|&byte| byte == 0).next() == Some(kernel.as_bytes()) {
            return Some(elf);
        }
    }
}
