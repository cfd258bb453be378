test_programs += {
  'serve-producer': {'sources': files('producer.c'), 'dependencies': [telemetry_dep, threads_dep]},
}

foreach topic : ['http', 'metrics', 'api', 'page', 'ranks', 'views', 'prometheus', 'users', 'folds',
                 'alerts', 'time', 'trust', 'unseen']
  pytest_tests += {'serve-' + topic: {'path': meson.current_source_dir() / f'test_serve_@topic@.py',
    'suite': topic in ['http', 'metrics', 'api', 'users', 'unseen'] ? 'pytest' : 'peers'}}
endforeach
