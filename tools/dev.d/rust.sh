# shellcheck shell=bash
# Rust, for the crates in tools/rust and their benchmark.

RUST_CRATES=(tools/rust tools/rust/tracing tests/bench/rust)

# A toolchain that is already there, such as rustup's, is used as it is.
want_rust() {
    have cargo || PATH=$PATH:$HOME/.cargo/bin
    have cargo || need_packages cargo rust-clippy rustfmt || true
    have cargo || { lack Rust && return 1; }
}

# For the systems where the crate compiles to nothing.
want_cross_rust() {
    from_conda "$PEERS_DIR/rust" rust rust-std-wasm32-unknown-unknown \
        rust-std-x86_64-pc-windows-msvc rust-std-aarch64-apple-darwin || return
    export TEST_CROSS_RUST=$PEERS_DIR/rust
}

lint_rust() {
    local crate status=0
    want_rust || return 0
    rustfmt --check --edition 2021 --config-path tools/rust tests/process/rust/*.rs || status=1
    for crate in "${RUST_CRATES[@]}"; do
        cargo fmt --manifest-path "$crate/Cargo.toml" --check -- \
            --config-path tools/rust/rustfmt.toml || status=1
        cargo clippy --config tools/rust/debian-crates.toml --quiet --all-targets \
            --manifest-path "$crate/Cargo.toml" --target-dir build-lint/rust -- --deny warnings ||
            status=1
    done
    return "$status"
}
