//! Knows whether a thread is within one of the program's callbacks, where a build or a wait may never end.

use std::cell::Cell;

thread_local! {
    static IS_IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

pub fn run(callback: impl FnOnce()) {
    let outer = IS_IN_CALLBACK.replace(true);
    callback();
    IS_IN_CALLBACK.set(outer);
}

pub fn is_within_one() -> bool {
    IS_IN_CALLBACK.get()
}
