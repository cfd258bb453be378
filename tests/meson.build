# Each area's meson.build adds to these three tables; `meson test NAME` runs one entry.
#
#   criterion_tests += {'window': {'sources': files('window.c'), 'dependencies': [reader_dep]}}
#   test_programs += {'writer': {'sources': files('writer.c'), 'dependencies': [telemetry_dep]}}
#   pytest_tests += {'cli': {'path': meson.current_source_dir()}}
#
# The first two take any argument of executable(). Criterion tests also get support/support.h.
# Programs land in BUILD/tests/, where support_program() and the `program` fixture find them.
# Tests may name 'timeout' (seconds), 'depends' (further targets) and 'suite'. Those in no suite are
# the quick ones. 'peers' are slow or need outside programs; so are 'heavy', 'release' and 'proofs',
# which are not run again under the sanitizers. A soak runs 'proofs' and 'soaked' at full length.
# Names are unique across the tables.
# Give the tests of one Criterion program one .timeout: with several, Criterion leaks.
criterion_tests = {}
test_programs = {}
pytest_tests = {}

python = find_program('/usr/bin/python3', 'python3', required: false)
with_tests = get_option('tests').require(cc.has_function('_Fork'),
  error_message: 'the tests need glibc 2.34')
criterion_dep = dependency('criterion', required: with_tests)

if get_option('bench').enabled()
  subdir('bench')
endif
if not criterion_dep.found()
  subdir_done()
endif

# Without these, Criterion exits 0 after a leak or undefined behaviour. pytest itself has no
# sanitizer, and imports the Python package to collect its tests.
test_env = environment({
  'ASAN_OPTIONS': 'abort_on_error=1:verify_asan_link_order=0',
  'UBSAN_OPTIONS': 'halt_on_error=1:abort_on_error=1:print_stacktrace=1',
  'PYTHONDONTWRITEBYTECODE': '1',
  'TEST_TELEM': meson.project_build_root() / 'tools/telem/telem',
  'TEST_BUILD_DIR': meson.project_build_root(),
  'TEST_SOURCE_DIR': meson.project_source_root(),
})

subdir('process/support')
areas = [
  'unit/adapters', 'unit/cli', 'unit/gate', 'unit/reader', 'unit/serve', 'unit/shm',
  'unit/timeline', 'process/adapters', 'process/cli', 'process/format', 'process/gate',
  'process/googlebench', 'process/gunicorn',
  'process/install', 'process/instructions', 'process/jobs', 'process/lint',
  'process/python', 'process/reader', 'process/record', 'process/releases', 'process/rust',
  'process/serve', 'process/stress', 'process/timeline', 'process/top', 'process/vulkan',
  'process/watch', 'process/llama', 'process/mirrors', 'process/pytorch', 'process/cluster',
  'process/sites', 'process/verdicts', 'model', 'fuzz']
foreach area : areas
  subdir(area)
endforeach

test_depends = [telem]
foreach name, arguments : test_programs
  test_depends += executable(name, kwargs: arguments)
endforeach

foreach name, entry : criterion_tests
  arguments = {'dependencies': [support_dep, entry.get('dependencies', [])]}
  foreach key, value : entry
    if key not in ['dependencies', 'depends', 'suite', 'timeout']
      arguments += {key: value}
    endif
  endforeach
  test(name, executable('test-' + name, kwargs: arguments), env: test_env,
    suite: entry.get('suite', 'criterion'), depends: test_depends + entry.get('depends', []),
    timeout: entry.get('timeout', 300))
endforeach

foreach name, entry : python.found() ? pytest_tests : {}
  test(name, python, args: ['-m', 'pytest', entry['path']], env: test_env,
    suite: entry.get('suite', 'pytest'), depends: test_depends + entry.get('depends', []),
    timeout: entry.get('timeout', 300), priority: entry.get('timeout', 300))
endforeach
