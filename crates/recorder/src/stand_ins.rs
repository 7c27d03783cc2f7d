//! The events that the program gets for recorded launches.
//!
//! Once a launch's event has ended, the program may free or overwrite what the kernel used. So it gets the event of our
//! last copy, and its questions about the command are answered from the launch's own event.

use crate::api::Handle;
use crate::cl::{self, OwnEvent, Query};
use crate::state::{self, StandIn};
use opencl_sys::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Spares most calls the lock.
static COUNT: AtomicUsize = AtomicUsize::new(0);

pub fn add(stand_in: &OwnEvent, launch: OwnEvent) {
    if stand_in.0.handle != launch.0.handle {
        COUNT.fetch_add(1, Relaxed);
        let noted = StandIn { launch: Arc::new(launch), references: 1 };
        let _replaced = state::lock().stand_ins.insert(stand_in.0.handle, noted);
    }
}

pub fn launch_of(event: Handle) -> Option<Arc<OwnEvent>> {
    (COUNT.load(Relaxed) > 0).then(|| Some(state::lock().stand_ins.get(&event)?.launch.clone()))?
}

pub fn retained(event: Handle) -> Option<()> {
    (COUNT.load(Relaxed) > 0).then_some(())?;
    state::lock().stand_ins.get_mut(&event)?.references += 1;
    Some(())
}

pub fn released(event: Handle) -> Option<()> {
    (COUNT.load(Relaxed) > 0).then_some(())?;
    let mut state = state::lock();
    let own = state.stand_ins.get_mut(&event)?;
    own.references -= 1;
    if own.references == 0 {
        COUNT.fetch_sub(1, Relaxed);
        let _released_after_the_lock = state.stand_ins.remove(&event);
        drop(state);
    }
    Some(())
}

/// The launch's status, but it runs until our copies have ended too.
pub fn status(event: cl::Event) -> Option<i32> {
    let launch = launch_of(event.handle)?;
    let own: i32 = event.info(CL_EVENT_COMMAND_EXECUTION_STATUS).value()?;
    let of_launch: i32 = launch.0.info(CL_EVENT_COMMAND_EXECUTION_STATUS).value()?;
    Some(match (own, of_launch) {
        (CL_RUNNING.., _) => of_launch.max(CL_RUNNING),
        (_, CL_RUNNING..) => own,
        _ => of_launch,
    })
}
