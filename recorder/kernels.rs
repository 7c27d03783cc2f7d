//! Keeps the arguments of each kernel object as the program sets them.

use crate::api::*;
use crate::arguments::{Kind, Memory, Value};
use crate::launches::History;
use crate::programs::Source;
use crate::{fingerprint, guarded, query, shared, state};
use std::ffi::{CStr, CString, c_char};
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};

const NO_SOURCE: &str =
    "it was built from a binary or SPIR-V. If the program caches its binaries, clear that cache";
const NOT_DESCRIBED: &str = "the driver does not describe its arguments";
const SVM: &str = "it uses shared virtual memory";
const NOT_SET: &str = "an argument was set through a vendor's extension";
const ADDRESS_LOCAL: u32 = 0x119c;
const ADDRESS_PRIVATE: u32 = 0x119e;
const EXEC_INFO_SVM_PTRS: u32 = 0x11b6;

/// A kernel function in one build of a source.
pub struct Definition {
    /// The same in every process.
    pub id: u64,
    pub name: String,
    /// Or why no launch of it is recorded.
    pub source: Result<Arc<Source>, &'static str>,
    pub parameters: Vec<Parameter>,
    pub history: Mutex<History>,
}

pub struct Parameter {
    pub name: String,
    pub type_name: String,
    pub kind: Kind,
}

#[derive(Clone)]
pub struct Kernel {
    pub definition: Arc<Definition>,
    pub values: Vec<Value>,
    /// Whether its buffers hold pointers to shared virtual memory.
    has_svm_pointers: bool,
}

impl Kernel {
    /// Why a launch of it cannot be replayed, if it cannot.
    pub fn refusal(&self) -> Option<&'static str> {
        let unknown = |value: &Value| if let Value::Unknown(why) = value { Some(*why) } else { None };
        let of_arguments =
            || self.has_svm_pointers.then_some(SVM).or_else(|| self.values.iter().find_map(unknown));
        self.definition.source.as_ref().err().copied().or_else(of_arguments)
    }
}

unsafe fn parameters(api: &Api, kernel: Handle) -> Result<Vec<Parameter>, &'static str> {
    let parameter = |index: u32| {
        let words = |name| text(query!(api.clGetKernelArgInfo(kernel, index, name))).ok_or(NOT_DESCRIBED);
        let (name, type_name) = (words(KERNEL_ARG_NAME)?, words(KERNEL_ARG_TYPE_NAME)?);
        let is_image = type_name.contains("image") && type_name.ends_with("_t");
        let kind = match value(query!(api.clGetKernelArgInfo(kernel, index, KERNEL_ARG_ADDRESS_QUALIFIER))) {
            None => return Err(NOT_DESCRIBED),
            _ if type_name == "queue_t" => return Err("it launches other kernels from the device"),
            _ if type_name.ends_with("sampler_t") => Kind::Sampler,
            Some(ADDRESS_LOCAL) => Kind::Local,
            Some(ADDRESS_PRIVATE) if !is_image => Kind::Bytes,
            Some(_) => Kind::Memory,
        };
        Ok(Parameter { name, type_name, kind })
    };
    let count: u32 = value(query!(api.clGetKernelInfo(kernel, KERNEL_NUM_ARGS))).ok_or(NOT_DESCRIBED)?;
    (0..count).map(parameter).collect()
}

unsafe fn define(api: &Api, program: Handle, kernel: Handle, c_name: &CStr) -> Definition {
    let name = c_name.to_string_lossy().into_owned();
    let source = state().programs.get(&program).and_then(|program| program.source.clone());
    let (id, wanted) = (fingerprint(&(&source, &name)), &shared::get().kernels);
    let by_twin = |source: &Source| {
        let twin = source.build_beside(api, program).ok_or(NOT_DESCRIBED)?;
        let kernel = api.clCreateKernel(twin, c_name.as_ptr(), null_mut());
        let described = if kernel == 0 { Err(NOT_DESCRIBED) } else { parameters(api, kernel) };
        (kernel != 0).then(|| api.clReleaseKernel(kernel));
        api.clReleaseProgram(twin);
        described
    };
    let described = match source {
        _ if !wanted.is_empty() && !wanted.contains(&name) => Err("it was left out by --kernel"),
        None => Err(NO_SOURCE),
        Some(source) => {
            parameters(api, kernel).or_else(|_| by_twin(&source)).map(|parameters| (source, parameters))
        }
    };
    let (source, parameters) = match described {
        Ok((source, parameters)) => (Ok(source), parameters),
        Err(why) => (Err(why), Vec::new()),
    };
    Definition { id, name, source, parameters, history: Mutex::default() }
}

/// Some programs make a kernel object for every launch, so the driver is asked about a function only once.
unsafe fn note(api: &Api, program: Handle, kernel: Handle, name: &CStr) -> Option<Kernel> {
    let known = state().programs.entry(program).or_default().definitions.get(name.to_bytes()).cloned();
    let definition = known.unwrap_or_else(|| {
        let definition = Arc::new(define(api, program, kernel, name));
        state()
            .programs
            .entry(program)
            .or_default()
            .definitions
            .insert(name.to_bytes().into(), definition.clone());
        definition
    });
    let values = vec![Value::Unknown(NOT_SET); definition.parameters.len()];
    state().kernels.insert(kernel, Kernel { definition, values, has_svm_pointers: false })
}

pub unsafe fn create(api: &Api, program: Handle, name: *const c_char, error: *mut i32) -> Handle {
    let kernel = api.clCreateKernel(program, name, error);
    (kernel != 0).then(|| guarded(|| note(api, program, kernel, CStr::from_ptr(name))));
    kernel
}

pub unsafe fn create_all(
    api: &Api,
    program: Handle,
    room: u32,
    kernels: *mut Handle,
    count: *mut u32,
) -> i32 {
    let mut own_count = 0;
    let count = count.as_mut().unwrap_or(&mut own_count);
    let result = api.clCreateKernelsInProgram(program, room, kernels, count);
    for &kernel in slice(kernels, if result == SUCCESS { *count as usize } else { 0 }) {
        guarded(|| {
            let name = CString::new(text(query!(api.clGetKernelInfo(kernel, KERNEL_FUNCTION_NAME)))?).ok()?;
            note(api, program, kernel, &name)
        });
    }
    result
}

pub unsafe fn clone(api: &Api, kernel: Handle, error: *mut i32) -> Handle {
    let twin = api.clCloneKernel(kernel, error);
    guarded(|| {
        let mut state = state();
        let copy = state.kernels.get(&kernel)?.clone();
        state.kernels.insert(twin, copy)
    });
    twin
}

pub unsafe fn set_argument(api: &Api, kernel: Handle, index: u32, bytes: usize, value: *const u8) -> i32 {
    let result = api.clSetKernelArg(kernel, index, bytes, value);
    (result == SUCCESS)
        .then(|| guarded(|| note_argument(api, kernel, index as usize, bytes, slice(value, bytes))));
    result
}

unsafe fn note_argument(api: &Api, kernel: Handle, index: usize, bytes: usize, given: &[u8]) -> Option<()> {
    let handle = given.try_into().map_or(0, Handle::from_ne_bytes);
    let mut locked = state();
    let crate::State { kernels, memories, .. } = &mut *locked;
    let own = kernels.get_mut(&kernel)?;
    let (kind, value) = (own.definition.parameters.get(index)?.kind, &mut own.values[index]);
    match (kind, &mut *value) {
        // A copy of a known length is no call.
        (Kind::Bytes, Value::Bytes(old)) if old.len() == 4 && given.len() == 4 => {
            old[..4].copy_from_slice(&given[..4])
        }
        (Kind::Bytes, Value::Bytes(old)) => given.clone_into(old),
        (Kind::Bytes, _) => *value = Value::Bytes(given.into()),
        (Kind::Local, _) => *value = Value::Local(bytes),
        _ if handle == 0 => *value = Value::Null,
        (Kind::Memory, _) if let Some(memory) = memories.get(&handle) => *value = Value::Memory(*memory),
        _ => {
            drop(locked);
            return note_new_object(api, kernel, index, kind, handle);
        }
    }
    Some(())
}

#[cold]
unsafe fn note_new_object(api: &Api, kernel: Handle, index: usize, kind: Kind, handle: Handle) -> Option<()> {
    let described = match kind {
        Kind::Sampler => Value::sampler(api, handle),
        _ => Memory::describe(api, handle).map(Value::Memory),
    };
    let mut state = state();
    state.memories.extend(described.as_ref().and_then(Value::memory).map(|memory| (handle, *memory)));
    state.kernels.get_mut(&kernel)?.values[index] =
        described.unwrap_or(Value::Unknown("an argument is a pipe or another object that cannot be copied"));
    Some(())
}

pub unsafe fn set_svm_pointer(api: &Api, kernel: Handle, index: u32, pointer: Opaque) -> i32 {
    guarded(|| {
        let value = if pointer.is_null() { Value::Null } else { Value::Unknown(SVM) };
        *state().kernels.get_mut(&kernel)?.values.get_mut(index as usize)? = value;
        Some(())
    });
    api.clSetKernelArgSVMPointer(kernel, index, pointer)
}

pub unsafe fn set_exec_info(api: &Api, kernel: Handle, name: u32, bytes: usize, value: Opaque) -> i32 {
    if name == EXEC_INFO_SVM_PTRS {
        guarded(|| state().kernels.get_mut(&kernel).map(|own| own.has_svm_pointers = bytes > 0));
    }
    api.clSetKernelExecInfo(kernel, name, bytes, value)
}

/// After this the handle may come back as another object.
pub unsafe fn release_memory(api: &Api, memory: Handle) -> i32 {
    guarded(|| state().memories.remove(&memory));
    api.clReleaseMemObject(memory)
}
