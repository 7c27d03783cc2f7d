//! How a pointer is declared in OpenCL C.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum AddressSpace {
    Global,
    Constant,
    Local,
    Private,
}

/// How a parameter is declared, apart from its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Qualifiers {
    pub space: AddressSpace,
    /// Always true for `__constant`, although only some drivers report that.
    pub is_const: bool,
    pub is_restrict: bool,
    pub is_volatile: bool,
}

impl Qualifiers {
    /// A pointer to `element` with these qualifiers, for people to read.
    pub fn declare(self, element: &str, name: &str) -> String {
        let constness = if self.is_const && self.space != AddressSpace::Constant { "const " } else { "" };
        let restrict = if self.is_restrict { "restrict " } else { "" };
        let volatile = if self.is_volatile { "volatile " } else { "" };
        format!("__{} {volatile}{constness}{element} *{restrict}{name}", <&str>::from(self.space))
    }
}

/// A parameter's name as its author wrote it. PoCL renames one that has a built-in function's, such as `step`.
pub fn written_name(reported: &str) -> &str {
    reported.strip_prefix("_cl_").unwrap_or(reported)
}
