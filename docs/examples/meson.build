examples = {}
foreach source : run_command('find', '.', '-name', '*.c', check: true).stdout().split()
  name = import('fs').stem(source)
  examples += {name: executable(name, source,
    dependencies: [telemetry_dep, reader_dep, threads_dep, math_dep])}
endforeach
