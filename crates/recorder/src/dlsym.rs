//! Answers `dlsym` with our functions, for a program that opens its loader itself.

use crate::api::Opaque;
use crate::hooks;
use crate::loaders::{self, Lookup, real_dlsym};
use libc::{RTLD_DEFAULT, RTLD_NEXT};
use std::arch::naked_asm;
use std::ffi::{CStr, c_char};

/// # Safety
/// The arguments are those of a call of `dlsym`.
unsafe extern "C" fn choose_lookup(library: Opaque, name: *const c_char) -> Lookup {
    let is_in_one_library = library != RTLD_DEFAULT && library != RTLD_NEXT && !name.is_null();
    // SAFETY: the name is a C string.
    let is_hooked = is_in_one_library && hooks::named(unsafe { CStr::from_ptr(name) }).is_some();
    if is_hooked { hooked_dlsym } else { real_dlsym() }
}

/// # Safety
/// The arguments are those of a call of `dlsym`.
unsafe extern "C" fn hooked_dlsym(library: Opaque, name: *const c_char) -> Opaque {
    // SAFETY: that is the caller's promise.
    let (found, name) = unsafe { (real_dlsym()(library, name), CStr::from_ptr(name)) };
    loaders::index_of(found, name).zip(hooks::named(name)).map_or(found, |(index, hooks)| hooks[index])
}

/// What `dlsym` finds depends on its caller, which it knows by the return address. So this has to jump, and not call.
///
/// # Safety
/// As for the C library's. The code leaves the arguments, the stack and the return address as it found them.
#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn dlsym(library: Opaque, name: *const c_char) -> Opaque {
    #[cfg(target_arch = "x86_64")]
    naked_asm!(
        "push rdi; push rsi; sub rsp, 8",
        "call {choose}",
        "add rsp, 8; pop rsi; pop rdi",
        "jmp rax",
        choose = sym choose_lookup,
    );
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        "stp x0, x1, [sp, #-32]!; str x30, [sp, #16]",
        "bl {choose}",
        "mov x16, x0; ldr x30, [sp, #16]; ldp x0, x1, [sp], #32",
        "br x16",
        choose = sym choose_lookup,
    );
}
