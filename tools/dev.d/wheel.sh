# shellcheck shell=bash disable=SC2154
# The wheel, built against glibc 2.28 so that it installs on RHEL 8.

OLD_GLIBC=$PEERS_DIR/glibc-2.28
MACHINE=$(uname -m)

# A compiler for that glibc, and the libraries that the wheel carries.
want_old_glibc() {
    local platform=linux-${MACHINE#x86_}
    from_conda "$OLD_GLIBC" "gcc_$platform=12" "gxx_$platform=12" "sysroot_$platform=2.28" \
        liburcu yajl ncurses libmicrohttpd
}

build_with_old_glibc() {
    export CC=$OLD_GLIBC/bin/$MACHINE-conda-linux-gnu-gcc
    export PKG_CONFIG_PATH=$OLD_GLIBC/lib/pkgconfig:$OLD_GLIBC/share/pkgconfig
    # The headers of OpenCL, Vulkan and Python are the system's. So is OpenCL's library, which needs
    # the system's glibc, but only an example links that.
    export CFLAGS="-idirafter /usr/include" LDFLAGS=-Wl,--allow-shlib-undefined
}

wheel() {
    local platform=()
    need_packages "${BUILD_PACKAGES[@]}"
    have auditwheel || want_python_peers || fail "run: pip install auditwheel patchelf"
    want_cuda_headers
    if want_old_glibc; then
        build_with_old_glibc
        platform=(--plat "manylinux_2_28_$MACHINE" --only-plat)
    else
        say "the wheel will need this system's glibc; micromamba would supply 2.28"
    fi
    say "building in build-wheel/"
    rm -rf build-wheel
    mkdir -p build-wheel/plain
    quietly "$PYTHON" -B tools/python/backend.py build-wheel/plain "${toolkit_options[@]}"
    PATH=$PATH:$PEERS_DIR/python/bin
    quietly env LD_LIBRARY_PATH="$OLD_GLIBC/lib" \
        auditwheel repair "${platform[@]}" --wheel-dir build-wheel build-wheel/plain/*.whl
    printf '%s\n' "$PWD"/build-wheel/*.whl
}
