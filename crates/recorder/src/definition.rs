//! A kernel function as its driver describes it, and a kernel object with the arguments that it holds.

use crate::arguments::{Kind, Value};
use crate::cl::{self, Query};
use crate::disk::Heat;
use crate::history::History;
use crate::owned::OwnProgram;
use crate::recipe::Recipe;
use crate::shared::Row;
use crate::twins::Twins;
use opencl_sys::*;
use protocol::plan::TunedKernel;
use protocol::refusal::{Passed, Refusal};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

/// The parameters of a program's kernels, by their names.
pub type Descriptions = HashMap<String, Result<Vec<Parameter>, Refusal>>;

/// A kernel function in one build of a source.
pub struct Definition {
    /// Every process of the program gives it the same id.
    pub id: u64,
    pub name: String,
    pub recipe: Result<Arc<Recipe>, Refusal>,
    pub parameters: Vec<Parameter>,
    pub history: Mutex<History>,
    pub heat: Arc<Heat>,
    /// What `apply` has for it, or why it has nothing.
    pub tuned: Result<&'static TunedKernel, Passed>,
    /// If it has nothing, this row counts the launches after the first.
    pub never_replaced: OnceLock<&'static Row>,
}

#[derive(Clone)]
pub struct Parameter {
    pub name: String,
    pub type_name: String,
    pub kind: Kind,
}

#[derive(Clone)]
pub struct Kernel {
    pub definition: Arc<Definition>,
    pub values: Vec<Value>,
    /// The `clSetKernelExecInfo` settings that a replay or a replacement would lack.
    pub indirections: Vec<(u32, Refusal)>,
    /// How many the program holds.
    pub references: u32,
    /// Its replacements on each device that has them. They hold OpenCL objects, so drop them after the lock.
    pub twins: Vec<Arc<Twins>>,
    /// It is held for checks, since a driver may make no more kernels of a program that was released.
    pub program: Option<Arc<OwnProgram>>,
}

pub fn parameters(kernel: cl::Kernel) -> Result<Vec<Parameter>, Refusal> {
    let parameter = |index: u32| {
        let name = kernel.argument_info(index, CL_KERNEL_ARG_NAME).text().ok_or(Refusal::NotDescribed)?;
        let type_name =
            kernel.argument_info(index, CL_KERNEL_ARG_TYPE_NAME).text().ok_or(Refusal::NotDescribed)?;
        let space = kernel
            .argument_info(index, CL_KERNEL_ARG_ADDRESS_QUALIFIER)
            .value()
            .ok_or(Refusal::NotDescribed)?;
        Ok(Parameter { kind: kind(&type_name, space)?, name, type_name })
    };
    let count: u32 = kernel.info(CL_KERNEL_NUM_ARGS).value().ok_or(Refusal::NotDescribed)?;
    (0..count).map(parameter).collect()
}

/// A value is taken for an object only on the driver's word. Asking about a number as if it were one would crash.
fn kind(type_name: &str, space: u32) -> Result<Kind, Refusal> {
    const SHAPES: [&str; 6] = ["1d", "1d_array", "1d_buffer", "2d", "2d_array", "3d"];
    const NUMBERS: [&str; 6] = ["char", "short", "int", "long", "float", "double"];
    let name = type_name.rsplit(' ').next().unwrap_or_default();
    let shape = name.strip_prefix("image").and_then(|rest| rest.strip_suffix("_t"));
    let is_image = shape.is_some_and(|shape| SHAPES.contains(&shape.trim_end_matches("_depth")));
    let is_number = NUMBERS.contains(&name.trim_start_matches('u').trim_end_matches(char::is_numeric));
    match space {
        _ if name == "queue_t" => Err(Refusal::DeviceQueue),
        _ if name == "sampler_t" => Ok(Kind::MaybeSampler),
        CL_KERNEL_ARG_ADDRESS_LOCAL => Ok(Kind::Local),
        CL_KERNEL_ARG_ADDRESS_PRIVATE if is_number => Ok(Kind::Bytes),
        CL_KERNEL_ARG_ADDRESS_PRIVATE if !is_image => Ok(Kind::MaybeSampler),
        _ => Ok(Kind::Memory),
    }
}

impl Kernel {
    /// Why a launch of it cannot be replayed, if it cannot.
    pub fn refusal(&self) -> Option<Refusal> {
        let unknown = |value: &Value| if let Value::Unknown(why) = value { Some(*why) } else { None };
        match (&self.definition.recipe, self.indirections.first()) {
            (Err(why), _) | (_, Some((_, why))) => Some(*why),
            _ => self.values.iter().find_map(unknown),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_of_the_users_is_no_image_whatever_its_name() {
        assert_eq!(kind("__read_only image2d_depth_t", CL_KERNEL_ARG_ADDRESS_PRIVATE), Ok(Kind::Memory));
        assert_eq!(kind("image_size_t", CL_KERNEL_ARG_ADDRESS_PRIVATE), Ok(Kind::MaybeSampler));
        assert_eq!(kind("uint2", CL_KERNEL_ARG_ADDRESS_PRIVATE), Ok(Kind::Bytes));
        assert_eq!(kind("float*", CL_KERNEL_ARG_ADDRESS_LOCAL), Ok(Kind::Local));
        assert_eq!(kind("queue_t", CL_KERNEL_ARG_ADDRESS_PRIVATE), Err(Refusal::DeviceQueue));
    }
}
