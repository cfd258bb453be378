vulkan_test_targets = []
glslang = find_program('glslangValidator', required: false)

if 'vulkan' in adapters
  vulkan_test_targets += [adapters['vulkan'], vulkan_manifest]
endif
if 'vulkan' in adapters and glslang.found()
  adapters_folder = include_directories('../../../tools/adapters')
  test_programs += {'vulkan-scenes': {
    'sources': [
      files('programs/copy_scenes.c', 'programs/dispatch_scenes.c', 'programs/gpu.c',
        'programs/main.c', 'programs/mapping_scenes.c', 'programs/newer_scenes.c',
        'programs/scenes.c', 'programs/wait_scenes.c'),
      custom_target('count.spv.h', input: 'programs/count.comp', output: 'count.spv.h',
        command: [glslang, '--quiet', '-V', '--vn', 'count_code', '-o', '@OUTPUT@', '@INPUT@'])],
    'include_directories': adapters_folder,
    'dependencies': [vulkan_dep, telemetry_dep, threads_dep],
  }}
  vulkan_test_targets += [fs.copyfile('programs/odd-driver.json'),
    shared_module('odd-driver', 'programs/odd_driver.c', include_directories: adapters_folder,
      dependencies: vulkan_dep.partial_dependency(compile_args: true))]
endif

pytest_tests += {'vulkan': {'path': meson.current_source_dir(), 'depends': vulkan_test_targets,
  'suite': 'peers', 'timeout': 600}}
