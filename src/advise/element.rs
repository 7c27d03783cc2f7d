//! The OpenCL C types that a table may hold.

use crate::names;
use crate::workload::case::Element;
use std::str::FromStr;

const SCALARS: [(&str, u32); 11] = [
    ("char", 1),
    ("uchar", 1),
    ("short", 2),
    ("ushort", 2),
    ("half", 2),
    ("int", 4),
    ("uint", 4),
    ("float", 4),
    ("long", 8),
    ("ulong", 8),
    ("double", 8),
];

#[derive(Clone, Debug, PartialEq)]
pub struct ElementType {
    pub name: String,
    /// What is loaded in its place: unsigned integers of the same size.
    pub element: Element,
}

impl FromStr for ElementType {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let plain = names::normal(typed).replace("unsigned ", "u").replace("unsigned-", "u").replace(' ', "");
        let plain = if plain == "unsigned" { "uint" } else { plain.trim_start_matches("cl-") };
        let (scalar, lanes) = plain.split_at(plain.find(|c: char| c.is_ascii_digit()).unwrap_or(plain.len()));
        let scalar_bytes = names::find("type", scalar, SCALARS)
            .map_err(|why| format!("{why}, or a vector such as float4"))?;
        let stored_lanes = match lanes {
            "" => 1,
            "2" => 2,
            // A vector of three takes the room of four.
            "3" | "4" => 4,
            "8" => 8,
            "16" => 16,
            _ => {
                return Err(format!(
                    "{typed:?} is no OpenCL type: a vector has 2, 3, 4, 8 or 16 lanes, as in {scalar}4"
                ));
            }
        };
        Ok(Self { name: plain.into(), element: Element::of_bytes(scalar_bytes * stored_lanes) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_parse_as_people_type_them() {
        for (typed, name, bytes) in [
            ("char", "char", 1),
            ("Unsigned short", "ushort", 2),
            ("cl_float3", "float3", 16),
            ("uchar3", "uchar3", 4),
            ("DOUBLE16", "double16", 128),
        ] {
            let parsed: ElementType = typed.parse().unwrap();
            assert_eq!((parsed.name.as_str(), parsed.element.bytes()), (name, bytes));
        }
        assert!("flaot4".parse::<ElementType>().unwrap_err().contains("Did you mean `float`?"));
        assert!("float32".parse::<ElementType>().unwrap_err().contains("2, 3, 4, 8 or 16"));
    }
}
