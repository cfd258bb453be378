telem_sources += files('activity.c', 'csv.c', 'figures.c', 'notes.c', 'places.c', 'processes.c',
                       'request.c', 'snapshot.c', 'steps.c')
