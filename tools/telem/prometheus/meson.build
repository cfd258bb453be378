telem_sources += files('group.c', 'names.c', 'own.c', 'plan.c', 'prometheus.c', 'rows.c',
  'stalls.c')

install_data('alerts.yml', install_dir: get_option('datadir') / 'telem')
