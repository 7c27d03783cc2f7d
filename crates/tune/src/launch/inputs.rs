//! What each parameter of the kernel is given.

use super::generated::{generate, seed};
use super::params::{Defines, local_size};
use super::spec::Spec;
use base::units::Bytes;
use device::driver::{Access, Argument, ImageKind, ImageLayout, Parameter};
use itertools::Itertools;
use model::data_type::DataType;
use model::layout::Layout;
use model::path::FillMethod;
use model::qualifiers::AddressSpace;
use model::scalar::{Kind, Number};
use model::tuning::Rearrangement;
use source::syntax::{Flow, Syntax};
use std::rc::Rc;

/// What a buffer holds. Launches share it, and the device's copies are known by its `id`.
#[derive(Clone)]
pub struct Data {
    pub id: u64,
    pub bytes: Rc<Vec<u8>>,
}

impl Data {
    pub fn new(bytes: Vec<u8>) -> Self {
        Self { id: fastrand::u64(..), bytes: bytes.into() }
    }

    pub fn size(&self) -> Bytes {
        Bytes(self.bytes.len() as u64)
    }
}

/// A parameter of the kernel, with what it is given.
#[derive(Clone)]
pub struct Input {
    pub parameter: Parameter,
    pub element: DataType,
    pub content: Content,
    /// How its buffer is made. The host code is unknown, so the original's is read-write if it may be.
    pub fill: FillMethod,
    /// The `--arg` as it was understood.
    pub summary: String,
    /// The source decides this, or the declaration does if the source cannot be followed.
    pub may_be_read: bool,
    pub may_be_written: bool,
    /// Whether an atomic counter hands out the places that are stored to.
    pub is_appended_to: bool,
    pub is_summed_atomically: bool,
    pub is_added: bool,
    /// How its data is stored on the device, if a rewrite has changed that. `content` stays in the user's order.
    pub rearranged: Option<Rearrangement>,
    /// Whether a rewrite has made a `__local` argument larger.
    pub is_padded: bool,
    /// Whether another launch in the user's program gives it another value or size, or memory that another argument has.
    pub varies: bool,
    pub is_aliased: bool,
    pub spec: Spec,
    /// The text of `spec`.
    pub typed: String,
}

/// The runner makes the buffers and images. Anything else is passed as it is.
#[derive(Clone)]
pub enum Content {
    Memory {
        data: Data,
        image: Option<ImageLayout>,
    },
    /// The buffer of the input at this position, from an offset on.
    Same(usize, Bytes),
    Argument(Argument),
}

impl Input {
    pub fn new(parameter: Parameter, element: DataType, content: Content, summary: String) -> Self {
        let is_constant = parameter.qualifiers.space == AddressSpace::Constant;
        let fill = if is_constant { FillMethod::Host } else { FillMethod::Kernel };
        let may_be_written = !is_declared_read_only(&parameter);
        let may_be_read = parameter.access != Some(Access::WriteOnly);
        Self {
            parameter,
            element,
            content,
            fill,
            summary,
            may_be_read,
            may_be_written,
            is_appended_to: false,
            is_summed_atomically: false,
            is_added: false,
            rearranged: None,
            is_padded: false,
            varies: false,
            is_aliased: false,
            spec: Spec::Null,
            typed: String::new(),
        }
    }

    pub fn name(&self) -> &str {
        &self.parameter.name
    }

    /// What a buffer or image holds before a launch.
    pub fn data(&self) -> Option<&Data> {
        match &self.content {
            Content::Memory { data, .. } => Some(data),
            _ => None,
        }
    }

    pub fn bytes_passed(&self) -> Option<&[u8]> {
        match &self.content {
            Content::Argument(Argument::Value(bytes)) => Some(bytes),
            _ => Some(&self.data()?.bytes),
        }
    }

    pub fn layout(&self) -> Option<&Layout> {
        Some(&self.rearranged.as_ref()?.layout)
    }

    pub fn image(&self) -> Option<ImageLayout> {
        match self.content {
            Content::Memory { image, .. } => image,
            _ => None,
        }
    }

    /// Whether it is a pointer to a buffer of its own or another argument's.
    pub fn is_buffer(&self) -> bool {
        matches!(self.content, Content::Memory { image: None, .. } | Content::Same(..))
    }

    pub fn is_out(&self) -> bool {
        matches!(self.spec, Spec::Out(_))
    }

    pub fn bytes(&self) -> Bytes {
        self.data().map_or(Bytes(0), Data::size)
    }

    /// Counts elements of the declared type. Behind a pointer to bytes, `element` may be a float.
    pub fn elements(&self) -> u64 {
        self.bytes().0 / if is_untyped(&self.parameter) { 1 } else { self.element.bytes as u64 }
    }

    pub fn integer(&self) -> Option<i128> {
        let Content::Argument(Argument::Value(bytes)) = &self.content else { return None };
        self.element.members.is_empty().then_some(())?;
        match self.element.numbers(bytes).exactly_one().ok()? {
            Number::Integer(value) => Some(value),
            Number::Real(_) => None,
        }
    }

    /// Gives the input another integer, if its type can hold that.
    pub fn with_integer(&self, value: i128) -> Option<Self> {
        let content = Content::Argument(Argument::Value(self.element.value(&value.to_string()).ok()?));
        Some(Self { content, summary: value.to_string(), ..self.clone() })
    }

    /// Gives the input the size that its `local:` has for these macros.
    pub fn with_defines(&self, defines: &Defines) -> Result<Self, String> {
        let Spec::Local(typed) = &self.spec else { return Ok(self.clone()) };
        let size = local_size(typed, defines)?;
        Ok(Self {
            content: Content::Argument(Argument::Local(size)),
            summary: size.to_string(),
            ..self.clone()
        })
    }

    /// Gives the input other data that is as valid, if such can be made. A file's integers may be indices, and stay.
    pub fn with_other_data(&self) -> Option<Self> {
        let bytes = match &self.spec {
            Spec::Random(..) | Spec::Permutation(_) => {
                generate(&self.spec, &self.element, !seed(self.name())).ok()?
            }
            Spec::File(_) if self.element.scalar()?.kind == Kind::Float => {
                self.data()?.bytes.rchunks_exact(self.element.bytes).flatten().copied().collect()
            }
            _ => return None,
        };
        Some(Self {
            content: Content::Memory { data: Data::new(bytes), image: self.image() },
            ..self.clone()
        })
    }

    pub fn element_name(&self) -> &str {
        element_name(&self.parameter)
    }

    pub fn declaration(&self) -> String {
        declaration(&self.parameter)
    }
}

/// The type that a parameter is, or points to. For `float rows[][4]`, drivers say `__global float[4]*`.
pub fn element_name(parameter: &Parameter) -> &str {
    let mut name = parameter.type_name.split(['*', '[']).next().unwrap_or_default().trim();
    while let Some(("const" | "volatile" | "__global" | "__constant" | "__local", rest)) =
        name.split_once(' ')
    {
        name = rest;
    }
    name
}

pub fn image_kind(parameter: &Parameter) -> Option<ImageKind> {
    parameter.type_name.split(' ').next_back()?.parse().ok()
}

pub fn is_declared_read_only(parameter: &Parameter) -> bool {
    parameter.qualifiers.is_const
        || (parameter.access == Some(Access::ReadOnly) && image_kind(parameter).is_some())
}

/// Whether it is a pointer to bytes, which may be those of anything.
pub fn is_untyped(parameter: &Parameter) -> bool {
    let is_buffer = matches!(parameter.qualifiers.space, AddressSpace::Global | AddressSpace::Constant);
    is_buffer && matches!(element_name(parameter), "char" | "uchar" | "unsigned char" | "void")
}

pub fn is_sampler(parameter: &Parameter) -> bool {
    element_name(parameter) == "sampler_t"
}

/// Whether it is of a type that only the host's API can make.
pub fn is_handle(parameter: &Parameter) -> bool {
    image_kind(parameter).is_some() || is_sampler(parameter)
}

pub fn declaration(parameter: &Parameter) -> String {
    match parameter.qualifiers.space {
        space if space == AddressSpace::Private || is_handle(parameter) => {
            format!("{} {}", parameter.type_name, parameter.name)
        }
        _ => parameter.qualifiers.declare(element_name(parameter), &parameter.name),
    }
}

/// Puts what the source shows in place of what the declarations allow.
pub fn note_accesses(inputs: &mut [Input], syntax: Option<&Syntax>) {
    let variables = syntax.map(|syntax| syntax.kernel().parameters()).unwrap_or_default();
    for (at, input) in inputs.iter_mut().enumerate().filter(|(_, input)| input.is_buffer()) {
        let flow = variables.get(at).copied().map(Flow::of);
        let is_free = !is_declared_read_only(&input.parameter);
        input.may_be_read = flow.as_ref().is_none_or(Flow::may_be_read);
        input.is_appended_to = flow.as_ref().is_some_and(Flow::is_appended_to);
        input.is_summed_atomically = flow.as_ref().is_some_and(Flow::is_only_updated_atomically);
        input.may_be_written =
            flow.map_or(is_free, |flow| !flow.writes.is_empty() || (is_free && flow.may_be_written()));
    }
    for alias in 0..inputs.len() {
        if let Input { content: Content::Same(first, _), may_be_read, may_be_written, .. } = inputs[alias] {
            inputs[first].may_be_read |= may_be_read;
            inputs[first].may_be_written |= may_be_written;
            inputs[first].fill = FillMethod::Kernel;
        }
    }
}
