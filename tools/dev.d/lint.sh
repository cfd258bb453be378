# shellcheck shell=bash
# tools/dev lint: one function for each check. All of them run, and any finding fails the command.

LINT_CHECKS=(format layers circles tidy bench shell python js rust)

# sources FIND-TEST...: the project's files, with or without git.
sources() {
    find . \( -path './build*' -o -name .git -o -name node_modules \) -prune -o \
        -type f \( "$@" \) -printf '%P\n' | sort
}

lint_format() {
    sources -name '*.[ch]' -o -name '*.[ch]pp' -o -name '*.cu' |
        xargs -P "$(nproc)" -n 50 clang-format --dry-run --Werror
}

lint_layers() {
    sources -name '*.[ch]' | "$PYTHON" -B tools/dev.d/layers.py
}

lint_circles() {
    sources -name '*.[ch]' | "$PYTHON" -B tools/dev.d/circles.py
}

lint_tidy() {
    want_cuda_headers
    configure build-lint -Dtests=enabled -Dbench=enabled || return
    sources -name '*.c' | "$PYTHON" -B tools/dev.d/tidy.py build-lint
}

# No test builds the benchmarks, and clang-tidy does not read those in C++.
lint_bench() {
    want_cuda_headers
    configure build-lint -Dtests=enabled -Dbench=enabled || return
    sources -path './tests/bench/*.cpp' | sed 's|.*|../&^|' | xargs ninja --quiet -C build-lint
}

lint_shell() {
    {
        sources -name '*.sh' -o -name '*.bash'
        sources ! -name '*.*' | xargs awk 'FNR == 1 && /^#!.*[ \/](ba)?sh$/ { print FILENAME }'
    } | xargs shellcheck --external-sources
}

lint_python() {
    local status=0
    "$PYTHON" -m flake8 || status=1
    sources \( -name '*.py' -o -name '*.pyi' \) \
        \( -path './tools/*' -o -path './docs/*' -o -path './tests/bench/harness/*' \) |
        xargs "$PYTHON" -m mypy --config-file tools/dev.d/mypy.ini --cache-dir build-lint/mypy || status=1
    return "$status"
}

lint_js() {
    local status=0
    need_node_modules || return
    "$NODE_DIR/node_modules/.bin/eslint" --config "$NODE_DIR/eslint.config.mjs" --max-warnings 0 . ||
        status=1
    "$NODE_DIR/node_modules/.bin/tsc" --project "$NODE_DIR/tsconfig.json" || status=1
    return "$status"
}

lint() {
    local check failed=()
    (($# > 0)) || set -- "${LINT_CHECKS[@]}"
    for check; do
        [[ " ${LINT_CHECKS[*]} " == *" $check "* ]] ||
            fail "unknown check '$check'; there are: ${LINT_CHECKS[*]}"
    done
    need_packages "${BUILD_PACKAGES[@]}" "${BENCH_PACKAGES[@]}" "${LINT_PACKAGES[@]}"
    for check; do
        say "checking $check"
        "lint_$check" || failed+=("$check")
    done
    ((${#failed[@]} == 0)) || { say "failed: ${failed[*]}" && return 1; }
    say "no findings"
}
