# shellcheck shell=bash
# Builds for other systems, on x86-64 Debian or Ubuntu. `dist` and `test-ports` source this file after packages.sh.

# shellcheck disable=SC2034
TARGETS=(x86_64-unknown-linux-gnu aarch64-unknown-linux-gnu x86_64-pc-windows-gnu aarch64-apple-darwin)
target_dir=$(realpath -m -- "${CARGO_TARGET_DIR:-target}")
tools=$target_dir/cross

need_cross_tools() {
    need_toolchain
    has apt-get || fail "this script installs its tools with apt, so run it on Debian or Ubuntu"
    apt_install python3-venv gcc-mingw-w64-x86-64-win32 zip
    [ -x "$tools/python/bin/pip" ] || python3 -m venv "$tools/python"
    "$tools/python/bin/pip" install --quiet --disable-pip-version-check maturin==1.17.0 ziglang==0.17.1
    PATH=$tools/python/bin:$PATH
}

# Makes sure that rustc has a standard library for the target. Where rustup cannot fetch one, it is built from source.
need_std() {
    local target=$1 sysroot=$tools/sysroot-$1 flags
    [ ! -d "$(rustc --print target-libdir --target "$target")" ] || return 0
    if [ ! -d "$sysroot" ]; then
        ! timeout 300 rustup target add "$target" 2>/dev/null || return 0
        build_std "$target" "$sysroot"
    fi
    flags=CARGO_TARGET_${target//-/_}_RUSTFLAGS
    export "${flags^^}=--sysroot=$sysroot"
}

build_std() {
    local target=$1 sysroot=$2 toolchain=$tools/toolchain
    say "rustup has no standard library for $target, so it is built from source."
    if [ ! -d "$toolchain/lib/rustlib/src" ]; then
        has micromamba || fail "run 'rustup target add $target', or install micromamba, which can fetch the library's source"
        micromamba create --quiet --yes --prefix "$tools/rust-src" --channel conda-forge "rust-src=$(rustc --version | cut -d' ' -f2)" >&2
        mkdir -p "$toolchain"
        cp -R "$(rustc --print sysroot)"/{bin,lib} "$toolchain"
        cp -R "$tools/rust-src/lib/rustlib/src" "$toolchain/lib/rustlib"
    fi
    mkdir -p "$tools/empty/src"
    printf '[package]\nname = "empty"\nedition = "2024"\n[workspace]\n' >"$tools/empty/Cargo.toml"
    touch "$tools/empty/src/lib.rs"
    # The recorder is linked with LTO, which needs the bitcode.
    RUSTC=$toolchain/bin/rustc RUSTC_BOOTSTRAP=1 RUSTFLAGS=-Cembed-bitcode=yes cargo build --quiet --release \
        -Zbuild-std=std,panic_unwind --target "$target" --manifest-path "$tools/empty/Cargo.toml" --target-dir "$tools/empty/target"
    mkdir -p "$sysroot/lib/rustlib/$target/lib"
    cp "$tools/empty/target/$target/release/deps/"*.{rlib,rmeta} "$sysroot/lib/rustlib/$target/lib"
}

# Builds a target's wheel into a folder, and prints the path of its executable.
build_wheel() {
    local target=$1 out=$2 flags=(--zig) suffix=
    need_std "$target"
    case $target in
        # That is glibc 2.17. maturin fails if the executable needs a later one.
        *linux*) flags+=(--compatibility manylinux2014) ;;
        *windows*) flags=() suffix=.exe ;;
    esac
    maturin build --release --locked --target "$target" --out "$out" "${flags[@]}" >&2 || fail "cannot build for $target"
    printf '%s\n' "$target_dir/$target/release/clmembench$suffix"
}
