# The layer links to no loader. It needs only the headers, and their registry for image formats.
vulkan_dep = dependency('vulkan', version: '>=1.3.220', required: get_option('vulkan'))
if not vulkan_dep.found()
  subdir_done()
endif
vulkan_registry = vulkan_dep.get_variable('prefix', default_value: '/usr') / 'share/vulkan/registry/vk.xml'
vulkan_header = vulkan_dep.get_variable('includedir', default_value: '/usr/include') / 'vulkan/vulkan_core.h'
if not get_option('vulkan').require(fs.exists(vulkan_registry) and fs.exists(vulkan_header),
    error_message: 'it needs @0@ and @1@'.format(vulkan_registry, vulkan_header)).allowed()
  subdir_done()
endif

vulkan_formats = custom_target('vulkan-formats', output: 'vulkan-formats.inc', capture: true,
  input: ['formats.py', vulkan_registry, vulkan_header],
  command: [import('python').find_installation(), '@INPUT@'])

adapter_recipes += {'vulkan': {
  'sources': [vulkan_formats, files('barriers.c', 'blocks.c', 'commands.c', 'descriptors.c',
    'device.c', 'dispatches.c', 'executions.c', 'habits.c', 'layer.c', 'memory.c', 'objects.c',
    'pipelines.c', 'queues.c', 'replay.c', 'resources.c', 'scopes.c', 'sides.c', 'transfers.c',
    'twin_type.c', 'unseen.c', 'waits.c')],
  'dependencies': [vulkan_dep.partial_dependency(compile_args: true)],
}}

subdir('implicit_layer.d')
