//! The encodings that a results file may come back in, after a trip through a Windows shell.

use std::io::{self, BufRead};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    Utf16 { big_endian: bool },
}

impl Encoding {
    /// The encoding of a file that starts like this, and the length of its byte-order mark.
    pub fn detect(start: &[u8]) -> (Self, usize) {
        match start {
            [0xEF, 0xBB, 0xBF, ..] => (Self::Utf8, 3),
            [0xFF, 0xFE, ..] => (Self::Utf16 { big_endian: false }, 2),
            [0xFE, 0xFF, ..] => (Self::Utf16 { big_endian: true }, 2),
            [1..=127, 0, ..] => (Self::Utf16 { big_endian: false }, 0),
            [0, 1..=127, ..] => (Self::Utf16 { big_endian: true }, 0),
            _ => (Self::Utf8, 0),
        }
    }

    pub fn encode(self, text: &str) -> Vec<u8> {
        match self {
            Self::Utf8 => text.into(),
            Self::Utf16 { big_endian: true } => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            Self::Utf16 { big_endian: false } => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        }
    }

    /// `None` if the bytes are not text.
    pub fn decode(self, bytes: &[u8]) -> Option<String> {
        let Self::Utf16 { big_endian } = self else { return String::from_utf8(bytes.into()).ok() };
        let unit = if big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
        char::decode_utf16(bytes.as_chunks().0.iter().map(|&pair| unit(pair))).collect::<Result<_, _>>().ok()
    }

    /// Reads up to and with the next line end, and says whether there was one.
    pub fn read_line(self, from: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<bool> {
        let end = self.encode("\n");
        while from.read_until(b'\n', line)? > 0 {
            // In UTF-16 that byte may be either half of any character.
            if !line.len().is_multiple_of(end.len())
                && let Some(&next) = from.fill_buf()?.first()
            {
                line.push(next);
                from.consume(1);
            }
            if line.len().is_multiple_of(end.len()) && line.ends_with(&end) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
