# Sourced by the other scripts.

PATH="$PATH:/usr/sbin"
missing=()

# need PROGRAM DEBIAN_PACKAGE
need() {
    command -v "$1" >/dev/null || missing+=("$2")
}

install_missing() {
    [ "${#missing[@]}" -gt 0 ] || return 0
    local as_root=(env DEBIAN_FRONTEND=noninteractive)
    [ "$(id -u)" = 0 ] || as_root=(sudo "${as_root[@]}")
    echo "Installing ${missing[*]}" >&2
    if ! { command -v apt-get && "${as_root[@]}" apt-get update -qq &&
        "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}"; } >&2; then
        echo "Install these with your package manager (the names are Debian's), and run this again: ${missing[*]}" >&2
        exit 1
    fi
}

install_node_packages() {
    if ! node -e 'process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)'; then
        echo "Install Node.js 20 or later, and run this again." >&2
        exit 1
    fi
    [ node_modules/.package-lock.json -nt package-lock.json ] || npm ci --silent --no-audit --no-fund >&2
}

# build_node_package [--release]
build_node_package() {
    cargo build --locked -p echoguard-node "$@"
    local profile="${1:---debug}" library=libechoguard_node.so
    [ "$(uname)" != Darwin ] || library=libechoguard_node.dylib
    install "${CARGO_TARGET_DIR:-target}/${profile#--}/$library" bindings/node/echoguard.node
}
