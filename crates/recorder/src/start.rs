//! Starts recording when the library is loaded, and again in the child of a `fork`.

use crate::{guard, pending, sanitizers, shared, state};

pub extern "C" fn on_load() {
    if shared::open().is_some() {
        sanitizers::find();
        // The state is made now, so that no fork finds it half made.
        drop(state::lock());
        // SAFETY: the handler takes no lock that may be held, and this library is never unloaded.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
        guard::start();
    }
}

/// A thread that held a lock is not there to release it, and may have left its value half changed.
extern "C" fn in_child() {
    if !pending::leave_to_parent() || state::is_locked() {
        guard::stop_quietly();
    }
}
