project('client', 'c')

executable('producer', 'producer.c',
  dependencies: dependency('telemetry', fallback: 'libtelemetry'))
