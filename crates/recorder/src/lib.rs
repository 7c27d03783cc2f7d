//! The library that `clmembench capture` preloads into a program, to count, time and record its kernel launches.
//! `clmembench apply` preloads it too, with a plan, and it then replaces launches and records none.
//!
//! It takes the place of a few OpenCL functions, both where the program links to a loader and where it asks `dlsym`,
//! so it needs nothing of the loader. The command's `build.rs` has cargo build it as a `cdylib`, and embeds that.
//!
//! Four rules keep the program as it is without us. Our own work runs inside [`guard::guarded`]. No driver function is
//! called while [`state::lock`] is held, since a driver's callback may be waiting for it. No file stays open. We never
//! wait for a command that may be waiting for the program.
//!
//! `hooks` turns the program's pointers into the safe types of `cl`, so the modules between those two are safe code.

#![cfg(all(target_os = "linux", target_env = "gnu", any(target_arch = "x86_64", target_arch = "aarch64")))]
#![allow(unsafe_code, reason = "it takes the place of C functions")]
#![allow(non_snake_case, clippy::too_many_arguments, reason = "OpenCL's own functions")]

mod account;
mod api;
mod apply;
mod arguments;
mod chain;
mod cl;
mod definition;
mod disk;
mod dlsym;
mod extensions;
mod guard;
mod habits;
mod hashing;
mod history;
mod hooks;
mod journal;
mod kernels;
mod launches;
mod loaders;
mod lock;
mod owned;
mod pending;
mod pointers;
mod programs;
mod queues;
mod recipe;
mod sanitizers;
mod schedule;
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
mod transfers;
mod twins;

// SAFETY: the section holds the functions that run when a library is loaded, and they may ignore their arguments.
#[unsafe(link_section = ".init_array")]
#[used]
static ON_LOAD: extern "C" fn() = start::on_load;
