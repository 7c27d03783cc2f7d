//! Keeps the twins that were built in a context for as long as the program holds that.
//!
//! Many programs make a kernel, or even a program, for every launch. Twins that were kept any longer would keep the context
//! alive.

use super::callbacks;
use crate::api::*;
use crate::cl::{self, Query};
use crate::state::{self, Context};
use crate::twins::Twins;
use opencl_sys::*;
use protocol::plan::TunedKernel;
use std::ptr;
use std::sync::Arc;

pub fn created(context: Handle) -> Option<()> {
    let _released_after_the_lock =
        state::lock().contexts.insert(context, Context { references: 1, twins: Vec::new() });
    Some(())
}

pub fn retained(context: Handle) -> Option<()> {
    state::lock().contexts.get_mut(&context)?.references += 1;
    Some(())
}

pub fn released(context: Handle) -> Option<()> {
    let mut state = state::lock();
    let own = state.contexts.get_mut(&context)?;
    own.references -= 1;
    if own.references == 0 {
        let _released_after_the_lock = state.contexts.remove(&context);
        drop(state);
    }
    Some(())
}

/// Gives a new kernel's twins, on each device that it is built for and was tuned on.
pub fn twins(tuned: &'static TunedKernel, program: cl::Program, kernel: cl::Kernel) -> Vec<Arc<Twins>> {
    let Some(context) = program.context() else { return Vec::new() };
    let is_built = |device: &cl::Device| {
        program.build_info(device.handle, CL_PROGRAM_BUILD_STATUS).value() == Some(CL_BUILD_SUCCESS)
    };
    let on_device = |device: cl::Device| {
        let is_it = |twins: &&Arc<Twins>| ptr::eq(twins.tuned, tuned) && twins.device.handle == device.handle;
        let known =
            state::lock().contexts.get(&context.handle).and_then(|own| own.twins.iter().find(is_it).cloned());
        known.or_else(|| {
            let new = Arc::new(Twins::new(tuned, device, kernel)?);
            // It is built here if it may be, and not in a launch that the program may be timing.
            if !callbacks::is_within_one() {
                new.build(0, context);
            }
            if let Some(own) = state::lock().contexts.get_mut(&context.handle) {
                own.twins.push(new.clone());
            }
            Some(new)
        })
    };
    program.devices().into_iter().filter(is_built).filter_map(on_device).collect()
}
