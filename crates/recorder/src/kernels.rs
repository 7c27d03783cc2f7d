//! Keeps the arguments of each kernel object as the program sets them.

use crate::api::*;
use crate::arguments::{Kind, Memory, Value};
use crate::cl::{self, Query};
use crate::definition::{Definition, Descriptions, Kernel, Parameter, parameters};
use crate::hashing::hash;
use crate::recipe::Recipe;
use crate::state::{self, Program};
use crate::{account, apply, shared};
use opencl_sys::*;
use protocol::refusal::Refusal;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Some programs set millions of arguments. A kernel whose flag is clear has none that we keep, so it needs no lock. Handles
/// may share a flag, which is never cleared.
static MAY_BE_KEPT: [AtomicBool; 1024] = [const { AtomicBool::new(false) }; _];

#[inline(always)]
fn may_be_kept(kernel: Handle) -> &'static AtomicBool {
    &MAY_BE_KEPT[hash(kernel) as usize % MAY_BE_KEPT.len()]
}

/// Some programs make a kernel object for every launch, so the driver describes a function only once.
pub fn created(program: cl::Program, kernel: cl::Kernel) -> Option<()> {
    let name = kernel.info(CL_KERNEL_FUNCTION_NAME).text()?;
    let known = with_program(program, |own| own.definitions.get(&name).cloned());
    let definition = known.unwrap_or_else(|| {
        let new = Arc::new(account::interrupting(|| define(program, kernel, name.clone())));
        with_program(program, |own| own.definitions.entry(name).or_insert(new).clone())
    });
    let values = vec![Value::Unknown(Refusal::NotSet); definition.parameters.len()];
    may_be_kept(kernel.handle).fetch_or(!values.is_empty(), Relaxed);
    let twins = definition.tuned.map_or(Vec::new(), |tuned| apply::contexts::twins(tuned, program, kernel));
    let program = (!twins.is_empty()).then(|| program.retained()).flatten().map(Arc::new);
    let new = Kernel { definition, values, indirections: Vec::new(), references: 1, twins, program };
    let _released_after_the_lock = state::lock().kernels.insert(kernel.handle, new);
    Some(())
}

fn with_program<T>(program: cl::Program, work: impl FnOnce(&mut Program) -> T) -> T {
    work(state::lock().programs.entry(program.handle).or_insert_with(|| Program::new(Err(Refusal::Binary))))
}

fn define(program: cl::Program, kernel: cl::Kernel, name: String) -> Definition {
    let recipe = state::recipe_of(program.handle);
    let id = hash((recipe.as_ref().ok(), &name));
    let wanted = &shared::get().kernels;
    let tuned = apply::tuned(&name, &recipe);
    let described = match &recipe {
        _ if apply::plan().is_some() => tuned.map(apply::parameters).map_err(|_| Refusal::LeftOut),
        _ if !wanted.is_empty() && !wanted.contains(&name) => Err(Refusal::LeftOut),
        Err(why) => Err(*why),
        Ok(recipe) => match parameters(kernel) {
            Err(Refusal::NotDescribed) => parameters_in_twin(program, recipe, &name),
            described => described,
        },
    };
    let recipe = described.as_ref().map_err(|why| *why).and(recipe);
    Definition {
        id,
        name,
        recipe,
        parameters: described.unwrap_or_default(),
        history: Default::default(),
        heat: Default::default(),
        tuned,
        never_replaced: Default::default(),
    }
}

/// A driver need not describe a program that was built without asking for that, so its source is built once more.
fn parameters_in_twin(program: cl::Program, recipe: &Recipe, name: &str) -> Result<Vec<Parameter>, Refusal> {
    let descriptions = with_program(program, |own| own.descriptions.clone()).unwrap_or_else(|| {
        let describe =
            |twin: cl::Kernel| Some((twin.info(CL_KERNEL_FUNCTION_NAME).text()?, parameters(twin)));
        let all = recipe.for_describing().and_then(|units| program.build_beside(&units, describe));
        let all: Descriptions = all.into_iter().flatten().flatten().collect();
        with_program(program, |own| own.descriptions.insert(all.into()).clone())
    });
    descriptions.get(name).cloned().unwrap_or(Err(Refusal::NotDescribed))
}

pub fn cloned(kernel: Handle, twin: Handle) -> Option<()> {
    let mut state = state::lock();
    let copy = Kernel { references: 1, ..state.kernels.get(&kernel)?.clone() };
    may_be_kept(twin).fetch_or(!copy.values.is_empty(), Relaxed);
    let _released_after_the_lock = state.kernels.insert(twin, copy);
    drop(state);
    Some(())
}

pub fn retained(kernel: Handle) -> Option<()> {
    state::lock().kernels.get_mut(&kernel)?.references += 1;
    Some(())
}

/// The handle may come back as a kernel that we do not see being made, whose arguments we would then misread.
pub fn released(kernel: Handle) -> Option<()> {
    let mut state = state::lock();
    let own = state.kernels.get_mut(&kernel)?;
    own.references -= 1;
    if own.references == 0 {
        let _released_after_the_lock = state.kernels.remove(&kernel);
        drop(state);
    }
    Some(())
}

/// `memory` is called only if the parameter takes a buffer or an image.
#[inline(always)]
pub fn argument_set(
    kernel: Handle,
    index: usize,
    bytes: usize,
    given: &[u8],
    memory: impl FnOnce(Handle) -> cl::Memory,
) -> Option<()> {
    may_be_kept(kernel).load(Relaxed).then_some(())?;
    let handle = given.try_into().map_or(0, Handle::from_ne_bytes);
    let mut locked = state::lock();
    let state::State { kernels, memories, samplers, .. } = &mut *locked;
    let own = kernels.get_mut(&kernel)?;
    let kind = own.definition.parameters.get(index)?.kind;
    let value = &mut own.values[index];
    match (kind, &mut *value) {
        // Most values have four bytes. With that length spelled out, the compiler moves them without calling `memcpy`.
        (Kind::Bytes, Value::Bytes(old)) if old.len() == 4 && given.len() == 4 => {
            old[..4].copy_from_slice(&given[..4])
        }
        (Kind::MaybeSampler, _) if let Some(sampler) = samplers.get(&handle) => *value = sampler.clone(),
        (Kind::Bytes | Kind::MaybeSampler, Value::Bytes(old)) => given.clone_into(old),
        (Kind::Bytes | Kind::MaybeSampler, _) => *value = Value::Bytes(given.into()),
        (Kind::Local, _) => *value = Value::Local(bytes),
        (Kind::Memory, _) if handle == 0 => *value = Value::Null,
        (Kind::Memory, _) if let Some(memory) = memories.get(&handle) => *value = Value::Memory(*memory),
        (Kind::Memory, _) => {
            drop(locked);
            return set(kernel, index, describe(memory(handle)));
        }
    }
    Some(())
}

#[cold]
fn describe(memory: cl::Memory) -> Value {
    let Some(described) = Memory::describe(memory) else { return Value::Unknown(Refusal::NotCopied) };
    state::lock().memories.insert(memory.handle, described);
    Value::Memory(described)
}

pub fn sampler_created(sampler: cl::Sampler) -> Option<()> {
    let value = Value::sampler(sampler).unwrap_or(Value::Unknown(Refusal::NotCopied));
    state::lock().samplers.insert(sampler.handle, value);
    Some(())
}

fn set(kernel: Handle, index: usize, value: Value) -> Option<()> {
    *state::lock().kernels.get_mut(&kernel)?.values.get_mut(index)? = value;
    Some(())
}

pub fn pointer_set(kernel: Handle, index: usize, is_null: bool, why: Refusal) -> Option<()> {
    set(kernel, index, if is_null { Value::Null } else { Value::Unknown(why) })
}

/// Each setting that we know is a list of pointers or a flag, and is off when it has only zeros.
pub fn exec_info_set(kernel: Handle, name: u32, value: &[u8]) -> Option<()> {
    let why = match name {
        CL_KERNEL_EXEC_INFO_SVM_PTRS | CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => {
            Refusal::SharedVirtualMemory
        }
        CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL..=CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => {
            Refusal::UnifiedMemory
        }
        CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT => Refusal::DeviceAddress,
        _ => apply::plan().map(|_| Refusal::ExecInfo)?,
    };
    let mut state = state::lock();
    let indirections = &mut state.kernels.get_mut(&kernel)?.indirections;
    indirections.retain(|(earlier, _)| *earlier != name);
    indirections
        .extend((why == Refusal::ExecInfo || value.iter().any(|&byte| byte != 0)).then_some((name, why)));
    Some(())
}

/// After this the handle may come back as another object.
pub fn memory_released(memory: Handle) -> Option<()> {
    state::lock().memories.remove(&memory).map(drop)
}
