//! The kinds of load that GPUs have, and what each means to a kernel's author.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum LoadClass {
    // AMD
    Scalar,
    Vector,
    // Intel
    SubGroup,
    Gather,
    Sampler,
    // NVIDIA
    Global,
    ReadOnly,
    Constant,
    // More than one vendor
    Image,
    Local,
    Private,
}

impl LoadClass {
    /// Completes "This line loads".
    pub fn manner(self) -> &'static str {
        match self {
            Self::Scalar => "once for the whole wavefront",
            Self::SubGroup => "once for the whole sub-group",
            Self::Vector | Self::Gather => "with an address for each work-item",
            Self::Sampler => "through the sampler",
            Self::Global => "from global memory",
            Self::ReadOnly => "from global memory as read-only data",
            Self::Constant => "from constant memory",
            Self::Image => "from an image",
            Self::Local => "from __local memory",
            Self::Private => "from private memory",
        }
    }

    /// A sentence that defines the word.
    pub fn definition(self) -> &'static str {
        match self {
            Self::Scalar => "A scalar load (AMD) is made once for a wavefront, through the scalar cache.",
            Self::Vector => "A vector load (AMD) has an address for each work-item, even if they are equal.",
            Self::SubGroup => {
                "A sub-group load (Intel) fetches one value or one block for all the work-items of a sub-group."
            }
            Self::Gather => "A gather (Intel) has an address for each work-item, even if they are equal.",
            Self::Sampler => "A sampler load (Intel) reads an image through the texture unit.",
            Self::Global => "A global load (NVIDIA) has an address for each work-item.",
            Self::ReadOnly => {
                "A read-only load (NVIDIA) is a global load of data that the kernel never changes. It does not \
                 use the constant cache."
            }
            Self::Constant => {
                "A constant load (NVIDIA) in machine code uses the constant cache, which serves a warp one \
                 address at a time."
            }
            Self::Image => "An image load reads a texel and converts its format.",
            Self::Local => "A local load reads the __local memory that a work-group shares.",
            Self::Private => {
                "A private load reads a spilled register, or a private array that could not stay in registers. \
                 Both are kept in device memory."
            }
        }
    }

    /// Whether the size of a load follows from its instruction, and not from an image's format.
    pub fn has_size(self) -> bool {
        !matches!(self, Self::Sampler | Self::Image)
    }
}
