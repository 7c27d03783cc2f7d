//! Makes the data that a SPEC describes.

use super::spec::Spec;
use base::text;
use base::units::Bytes;
use model::data_type::DataType;
use model::scalar::Number;

/// What an `out:` buffer holds before a launch. It is unlike any likely result, so a skipped store
/// shows, and is a small finite number in every float type, so a kernel may add to it.
const OUT_BYTE: u8 = 0x3c;

pub fn seed(name: &str) -> u64 {
    text::fingerprint(name.bytes())
}

pub fn generate(spec: &Spec, element: &DataType, seed: u64) -> Result<Vec<u8>, String> {
    let elements = |size: &Bytes| size.0 as usize / element.bytes;
    match spec {
        Spec::Random(size, bounds) => element.random(elements(size), bounds.as_ref(), seed),
        Spec::Iota(size) | Spec::Permutation(size) => {
            let mut numbers = Vec::from_iter(0..(elements(size) * element.fields.len()) as u64);
            if matches!(spec, Spec::Permutation(_)) {
                fastrand::Rng::with_seed(seed).shuffle(&mut numbers);
            }
            element.pack(numbers.into_iter().map(|number| Ok(Number::Integer(number.into()))))
        }
        Spec::Out(size) => Ok(vec![OUT_BYTE; size.0 as usize]),
        Spec::Zero(size) => Ok(vec![0; size.0 as usize]),
        _ => Ok(Vec::new()),
    }
}
