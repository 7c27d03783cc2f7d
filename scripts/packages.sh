# shellcheck shell=bash
# Installs system packages for the other scripts, which source this file.

say() {
    printf '%s\n' "$*" >&2
}

fail() {
    say "error: $*"
    exit 1
}

has() {
    command -v "$1" >/dev/null
}

as_root() {
    if [ "$(id -u)" = 0 ]; then
        "$@"
    elif has sudo; then
        sudo "$@"
    else
        fail "this needs root, and there is no sudo. As root, run: $*"
    fi
}

# Installs those of these Debian packages that are missing, and upgrades or removes nothing else.
apt_install() {
    local package missing=()
    for package in "$@"; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
    done
    [ ${#missing[@]} != 0 ] || return 0
    say "Installing ${missing[*]}."
    # One broken repository does not have to stop the install.
    as_root apt-get update -qq >&2 || true
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends --no-remove "${missing[@]}" >&2
}

# Takes what to install, and then its packages for apt, dnf, pacman and zypper.
install() {
    local what=$1 names
    if has apt-get; then
        read -ra names <<<"$2" && apt_install "${names[@]}"
    elif has dnf; then
        read -ra names <<<"$3" && as_root dnf install -y "${names[@]}" >&2
    elif has pacman; then
        read -ra names <<<"$4" && as_root pacman -S --needed --noconfirm "${names[@]}" >&2
    elif has zypper; then
        read -ra names <<<"$5" && as_root zypper --non-interactive install "${names[@]}" >&2
    else
        fail "found no package manager that this script knows. Install $what, and run it again"
    fi
}

# Makes sure that cargo can build and link.
need_toolchain() {
    has cargo || PATH="${CARGO_HOME:-$HOME/.cargo}/bin:$PATH"
    has cargo || fail "cargo is not on the PATH. Install Rust from https://rustup.rs"
    has cc || install "a C linker" "gcc libc6-dev" gcc gcc gcc
}
