//! The library that `clmembench capture` preloads into a program, to count, time and record its kernel launches.
//! `clmembench apply` preloads it too, with a plan, and it then replaces launches and records none.
//!
//! It takes the place of a few OpenCL functions, both where the program links to a loader and where it asks `dlsym`,
//! so it needs nothing of the loader. `build.rs` compiles it alone, with no dependency but `std`.
//!
//! Four rules keep the program as it is without us. Our own work runs inside [`guard::guarded`]. No driver function is
//! called while [`state::lock`] is held, since a driver's callback may be waiting for it. No file stays open. We never
//! wait for a command that may be waiting for the program.
//!
//! `hooks` turns the program's pointers into the safe types of `cl`, so the modules between those two are safe code.

#![allow(non_snake_case, clippy::too_many_arguments, reason = "OpenCL's own functions")]
#![deny(unsafe_op_in_unsafe_fn, clippy::undocumented_unsafe_blocks)]

mod account;
mod api;
mod apply;
mod arguments;
mod chain;
mod cl;
#[allow(dead_code, reason = "shared with the command")]
#[path = "../src/capture/counters.rs"]
mod counters;
mod definition;
mod dlsym;
mod extensions;
mod guard;
mod habits;
mod hashing;
mod history;
mod hooks;
#[allow(dead_code, reason = "shared with the command")]
#[path = "../src/source/includes.rs"]
mod includes;
mod joining;
mod journal;
mod kernels;
mod launches;
mod loaders;
mod lock;
#[allow(dead_code, reason = "shared with the command")]
#[path = "../src/source/options.rs"]
mod options;
mod outline;
mod owned;
mod passed;
mod pending;
#[allow(dead_code, reason = "shared with the command")]
#[path = "../src/capture/plan.rs"]
mod plan;
mod pointers;
mod programs;
mod queues;
mod recipe;
mod refusal;
mod sanitizers;
mod search_order;
mod shared;
mod sizes;
mod snapshot;
mod stand_ins;
mod start;
mod state;
#[cfg(test)]
mod testing;
mod timing;
#[allow(dead_code, reason = "shared with the command")]
#[path = "../src/model/transfer.rs"]
mod transfer;
mod transfers;
mod twins;
mod unit;
#[path = "../src/capture/wire.rs"]
mod wire;

// The tests of the files that are shared with the command call `tempfile::tempdir`.
#[cfg(test)]
extern crate self as tempfile;
#[cfg(test)]
use testing::tempdir;

// SAFETY: the section holds the functions that run when a library is loaded, and they may ignore their arguments.
#[unsafe(link_section = ".init_array")]
#[used]
static ON_LOAD: extern "C" fn() = start::on_load;
