examples = {}
foreach name : ['compile_phases', 'follow', 'iterations', 'matrices', 'provider', 'tensors', 'windows']
  examples += {name: executable(name, name + '.c',
    dependencies: [telemetry_dep, reader_dep, threads_dep, math_dep])}
endforeach
