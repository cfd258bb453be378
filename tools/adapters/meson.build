# All modules are declared here, so that they lie side by side as they do once installed.
adapters = {}
# A launch passes through many small files.
adapter_lto = cc.get_id() == 'gcc' ? ['-flto=auto'] : []
adapter_common = static_library('adapter-common',
  files('common/adapter.c', 'common/busy.c', 'common/clock.c', 'common/mappings.c',
    'common/name_table.c', 'common/names.c', 'common/process.c', 'common/range_map.c',
    'common/work.c'),
  dependencies: [telemetry_dep, threads_dep],
  include_directories: root_include,
  c_args: adapter_lto, gnu_symbol_visibility: 'hidden', pic: true, build_by_default: false)
adapter_include = include_directories('.')
adapter_recipes = {}

opencl_dep = dependency('OpenCL', required: false)
opencl_headers_dep = declare_dependency(compile_args: '-DCL_TARGET_OPENCL_VERSION=300')
if cc.has_header('CL/cl_layer.h', dependencies: opencl_headers_dep, required: get_option('opencl'))
  adapter_recipes += {'opencl': {
    'sources': files('opencl/command.c', 'opencl/devices.c', 'opencl/dispatch.c',
      'opencl/extensions.c', 'opencl/launches.c', 'opencl/layer.c', 'opencl/maps.c',
      'opencl/memory.c', 'opencl/order.c', 'opencl/pending.c', 'opencl/queues.c',
      'opencl/transfers.c', 'opencl/usm.c', 'opencl/waits.c'),
    'dependencies': [opencl_headers_dep, cc.find_library('dl')],
  }}
endif

# The toolkit's own layout, conda's, and that of toolkits which keep CUPTI apart.
cuda_root = get_option('toolkit_path') == '' ? '/usr/local/cuda' : get_option('toolkit_path')
cuda_target = host_machine.cpu_family() == 'aarch64' ? 'sbsa' : host_machine.cpu_family()
cuda_include_args = []
cupti_folder = cuda_root
foreach folder : [cuda_root / 'extras/CUPTI', cuda_root / 'targets' / cuda_target + '-linux', cuda_root]
  if fs.is_dir(folder / 'include') and folder != '/usr'
    cuda_include_args += '-isystem' + folder / 'include'
  endif
  foreach name : ['lib64', 'lib']
    if fs.exists(folder / name / 'libcupti.so') and cupti_folder == cuda_root
      cupti_folder = folder / name
    endif
  endforeach
endforeach
cuda_headers_dep = declare_dependency(compile_args: cuda_include_args)

if cc.has_header('nvtx3/nvToolsExt.h', dependencies: cuda_headers_dep, required: get_option('nvtx'))
  adapter_recipes += {'nvtx': {
    'sources': files('nvtx/injection.c', 'nvtx/messages.c', 'nvtx/payloads.c',
      'nvtx/ranges.c', 'nvtx/timers.c'),
    'dependencies': [cuda_headers_dep],
  }}
endif

if cc.has_header_symbol('cupti.h', 'CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER',
    dependencies: cuda_headers_dep, required: get_option('cupti'))
  demangler_library = cc.find_library('stdc++', required: get_option('cupti'))
  if demangler_library.found()
    adapter_recipes += {'cupti': {
      'sources': files('cupti/activity.c', 'cupti/buffers.c', 'cupti/call_table.c', 'cupti/calls.c',
        'cupti/collector.c', 'cupti/flush.c', 'cupti/graphs.c', 'cupti/guest.c',
        'cupti/injection.c', 'cupti/kernels.c', 'cupti/library.c', 'cupti/memory.c',
        'cupti/objects.c', 'cupti/pending.c', 'cupti/redirect.c', 'cupti/streams.c',
        'cupti/submissions.c', 'cupti/subscription.c', 'cupti/timebase.c', 'cupti/tracing.c'),
      'dependencies': [cuda_headers_dep, demangler_library, cc.find_library('dl'),
        declare_dependency(compile_args: '-DCUPTI_FOLDER="@0@"'.format(cupti_folder))],
    }}
  endif
endif

if fs.exists('vulkan/meson.build')
  subdir('vulkan')
endif

subdir('python')
adapter_recipes += {'torch': {
  'sources': files('torch/builtins.c', 'torch/metrics.c', 'torch/spans.c'),
  'dependencies': [],
}}

foreach name, recipe : adapter_recipes
  adapters += {name: shared_module('telem-' + name, recipe['sources'],
    dependencies: [telemetry_dep, threads_dep, recipe['dependencies']],
    include_directories: root_include,
    link_with: adapter_common,
    c_args: adapter_lto,
    gnu_symbol_visibility: 'hidden',
    # Drivers' callbacks and thread destructors outlive a dlclose().
    link_args: ['-Wl,-z,nodelete', adapter_lto],
    install: true,
    install_dir: get_option('libdir') / 'telemetry',
    install_rpath: '$ORIGIN/..')}
endforeach

# Every Python loads this one, so it links nothing: neither our library nor a sanitizer's.
adapters += {'python': shared_module('telem-python',
  files('python/codes.c', 'python/files.c', 'python/frames.c', 'python/layout.c', 'python/lines.c',
    'python/module.c', 'python/names.c'),
  dependencies: threads_dep,
  include_directories: [root_include, public_include],
  c_args: adapter_lto,
  link_args: adapter_lto,
  gnu_symbol_visibility: 'hidden',
  override_options: ['b_sanitize=none'],
  install: true,
  install_dir: get_option('libdir') / 'telemetry')}

summary({'OpenCL': 'opencl' in adapters, 'NVTX': 'nvtx' in adapters, 'CUDA': 'cupti' in adapters,
  'Vulkan': 'vulkan' in adapters}, section: 'Adapters', bool_yn: true)
