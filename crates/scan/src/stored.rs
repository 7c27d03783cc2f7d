//! A file in `.binaries/`, which says what a program's cached binary was built from.
//!
//! It holds pairs of a label and a text, with zero bytes between them all. A unit's label is its options, and its headers
//! follow it, each labelled with its absolute path. The digest comes last, and the earliest files lack it.

use crate::includes::Header;
use crate::options::split_options;
use crate::unit::Unit;

const DIGEST: &[u8] = b"=";
const DIGEST_AFTER_PRUNING: &[u8] = b"==";

pub struct Stored {
    pub units: Vec<Unit>,
    pub digest: Option<String>,
    /// Whether it has lost the headers that the compiler did not read.
    pub is_pruned: bool,
}

impl Stored {
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut fields = Vec::<Vec<u8>>::new();
        for unit in &self.units {
            fields.extend([unit.all_options().into(), unit.text.clone()]);
            for (path, text) in &unit.includes.headers {
                fields.push(path.as_os_str().as_encoded_bytes().into());
                fields.push(text.iter().copied().filter(|&byte| byte != 0).collect());
            }
        }
        let label = if self.is_pruned { DIGEST_AFTER_PRUNING } else { DIGEST };
        fields.extend(self.digest.iter().flat_map(|digest| [label.into(), digest.as_bytes().into()]));
        fields.join(&0)
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let fields: Vec<&[u8]> = bytes.split(|&byte| byte == 0).collect();
        let (pairs @ [_, ..], []) = fields.as_chunks::<2>() else { return None };
        let (pairs, last) = match pairs {
            [rest @ .., last @ [DIGEST | DIGEST_AFTER_PRUNING, _]] => (rest, Some(last)),
            _ => (pairs, None),
        };
        let units = pairs.chunk_by(|_, [label, _]| label.starts_with(b"/")).map(|pairs| {
            let options = text(pairs[0][0]);
            let headers: Vec<Header> =
                pairs[1..].iter().map(|&[path, own]| (text(path).into(), own.into())).collect();
            let folders = [split_options(&options).0, vec![".".into()]].concat();
            Unit::new(pairs[0][1], &options, &folders, &headers)
        });
        Some(Self {
            units: units.collect(),
            digest: last.map(|[_, digest]| text(digest)),
            is_pruned: last.is_some_and(|[label, _]| *label == DIGEST_AFTER_PRUNING),
        })
    }
}
