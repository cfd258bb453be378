# shellcheck shell=bash disable=SC2034
# What each command of tools/dev needs, and how it gets there.

# Without dpkg-dev, Meson installs into lib64, where Debian does not look.
BUILD_PACKAGES=(gcc g++ libc6-dev dpkg-dev meson ninja-build pkgconf liburcu-dev libyajl-dev
    libncurses-dev libmicrohttpd-dev libvulkan-dev opencl-c-headers python3-dev)
TEST_PACKAGES=(libcriterion-dev git procps python3-pytest strace time tmux)
# Outside programs that tests work with. A test whose peer is missing is skipped.
TEST_PEERS=(python3-scipy python3-selenium python3-venv
    abigail-tools chromium chromium-driver chromium-sandbox clang clblast-tests clpeak cmake
    cmark-gfm curl ffmpeg gcc-aarch64-linux-gnu groff-base jq libc6-dev-arm64-cross libclang-rt-14-dev
    locales make ocl-icd-opencl-dev pocl-opencl-icd qemu-user spin valgrind
    glslang-tools mesa-vulkan-drivers vulkan-validationlayers librust-tracing-dev
    librust-tracing-subscriber-dev hyperfine libbenchmark-dev man-db python3-cloudpickle
    python3-pytest-benchmark python3-pytest-xdist librust-tokio-dev gunicorn python3-uvloop
    python3-pyopencl python3-anyio python3-trio python3-greenlet)
BENCH_PACKAGES=(libpcp-mmv1-dev libpcp3-dev prometheus-cpp-dev zlib1g-dev libcurl4-openssl-dev
    libcivetweb-dev liblttng-ust-dev liblttng-ctl0 libkmod2 libpopt0 libxml2 ocl-icd-opencl-dev
    pocl-opencl-icd clpeak time glslang-tools mesa-vulkan-drivers librust-tracing-dev
    librust-tracing-subscriber-dev)
LINT_PACKAGES=(clang-format clang-tidy flake8 libcriterion-dev mypy python3-pytest shellcheck)

# Debian's Python modules are not visible to another python3 on PATH.
PYTHON=/usr/bin/python3
[[ -x $PYTHON ]] || PYTHON=python3
NODE_DIR=tools/dev.d
PEERS_DIR=${PEERS_DIR:-$PWD/build-peers}
PATH=$PATH:$PEERS_DIR/usr/bin:$PEERS_DIR/usr/sbin
toolkit_options=()
lists_are_fresh=

have() {
    command -v "$1" >/dev/null
}

apt_as_root() {
    local sudo=()
    if ((EUID != 0)); then
        have sudo || { say "there is no sudo; as root, run: apt-get $*" && return 1; }
        sudo=(sudo)
    fi
    quietly "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=600 \
        -o Acquire::Retries=3 "$@"
}

# One unreachable source need not stop an installation from the others.
update_lists() {
    [[ -n $lists_are_fresh ]] || apt_as_root update || true
    lists_are_fresh=yes
}

need_packages() {
    local package missing=()
    if ! have apt-get; then
        say "there is no apt-get; going on as if this system had its equivalents of: $*"
        return
    fi
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) =~ (^| )installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    say "installing ${missing[*]}"
    update_lists
    apt_as_root install -y --no-install-recommends "${missing[@]}"
}

# unpack_service PACKAGE PROGRAM: installing the package would start and enable its daemon.
unpack_service() {
    if have "$2" || ! have apt-get; then return; fi
    say "unpacking $1 into build-peers/"
    update_lists
    mkdir -p "$PEERS_DIR"
    (cd "$PEERS_DIR" && quietly apt-get download "$1" && dpkg-deb -x "$1"_*.deb . && rm "$1"_*.deb)
}

need_node_modules() {
    local installed=$NODE_DIR/node_modules/.installed
    ! cmp -s "$NODE_DIR/package-lock.json" "$installed" || return 0
    have npm || need_packages nodejs npm || return
    say "installing the npm packages of $NODE_DIR/package.json"
    quietly npm ci --prefix "$NODE_DIR" --ignore-scripts --no-audit --no-fund &&
        cp "$NODE_DIR/package-lock.json" "$installed"
}

# from_conda FOLDER PACKAGE...: false without micromamba.
from_conda() {
    [[ ! -e $1/.installed ]] || return 0
    have micromamba || return
    say "installing ${*:2} from conda-forge into build-peers/"
    quietly micromamba create -y -p "$1" -c conda-forge "${@:2}" && touch "$1/.installed"
}

want_cuda_headers() {
    if [[ ! -d /usr/local/cuda/include ]] &&
        from_conda "$PEERS_DIR/cuda" cuda-cupti-dev cuda-nvtx-dev cuda-cudart-dev cuda-crt; then
        toolkit_options=("-Dtoolkit_path=$PEERS_DIR/cuda")
    fi
}

# The oldest Python that the package serves, with what Debian lacks.
want_python_peers() {
    from_conda "$PEERS_DIR/python" python=3.9 auditwheel patchelf nvtx opentelemetry-sdk \
        prometheus_client || return
    export PEERS_PYTHON=$PEERS_DIR/python/bin/python
    export TEST_NVTX_PYTHON=$PEERS_PYTHON
}

# This brings the newest Python.
want_wgpu() {
    from_conda "$PEERS_DIR/wgpu" wgpu-py || return
    export TEST_WGPU_PYTHON=$PEERS_DIR/wgpu/bin/python
}

want_free_threaded_python() {
    from_conda "$PEERS_DIR/free-threaded" 'python=3.13.*=*cp313t' || return
    export TEST_FREE_THREADED_PYTHON=$PEERS_DIR/free-threaded/bin/python
}

# With Debian's 3.11 and those of the other peers, every layout that the adapter python knows.
want_every_python() {
    from_conda "$PEERS_DIR/python3.10" python=3.10 || true
    from_conda "$PEERS_DIR/python3.13" 'python=3.13.*=*cp313' || true
    from_conda "$PEERS_DIR/python3.14t" 'python=3.14.*=*cp314t' || true
    from_conda "$PEERS_DIR/python3.15" python=3.15 || return
}

# Debian 12's are too old for the calls that Vulkan has gained since.
want_recent_vulkan() {
    from_conda "$PEERS_DIR/vulkan" mesa-lavapipe libvulkan-loader vulkan-validation-layers ffmpeg || return
    export TEST_VULKAN_PREFIX=$PEERS_DIR/vulkan
}

# Its build for processors has the Vulkan backend. The tests know this version's launches.
want_llama() {
    from_conda "$PEERS_DIR/llama" 'llama.cpp=9222=cpu*' || return
    export TEST_LLAMA_PREFIX=$PEERS_DIR/llama
}

# The builds without MKL are far smaller.
want_torch() {
    from_conda "$PEERS_DIR/torch-new" 'pytorch=2.13.0=cpu_generic*' numpy || return
    export TEST_TORCH_PYTHON=$PEERS_DIR/torch-new/bin/python
}

want_old_torch() {
    from_conda "$PEERS_DIR/torch-old" 'pytorch=2.4.1=cpu_generic*' python=3.9 numpy || return
    export TEST_OLD_TORCH_PYTHON=$PEERS_DIR/torch-old/bin/python
}

# The tests start these daemons themselves, inside hosts that they make of namespaces.
want_launchers() {
    need_packages iproute2 liblua5.1-0 libnuma1 libwrap0 openmpi-bin openssh-client \
        slurm-wlm-basic-plugins &&
        unpack_service openssh-server sshd &&
        unpack_service munge munged &&
        unpack_service slurm-client srun &&
        unpack_service slurmctld slurmctld-wlm &&
        unpack_service slurmd slurmd-wlm
}

# A missing peer costs a user some tests. In CI it would hide them, so there it is an error.
lack() {
    [[ -z ${CI-} ]] || fail "could not install $1"
    say "going on without $1; the tests that need it will be skipped"
}

want_test_peers() {
    need_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}"
    export PEERS_DIR
    need_packages "${TEST_PEERS[@]}" || lack "every peer"
    unpack_service prometheus promtool || lack Prometheus
    need_node_modules || lack "the npm packages"
    want_recent_vulkan || true
    want_llama || true
    want_launchers || lack "Slurm, Open MPI and sshd"
    want_old_torch || true
    want_free_threaded_python || true
    want_every_python || true
    want_cross_rust || true
    want_bench_peers
}

want_bench_peers() {
    want_cuda_headers
    want_python_peers || true
    want_wgpu || true
    want_torch || true
    want_rust || true
}
