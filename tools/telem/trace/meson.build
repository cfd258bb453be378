telem_sources += files('chrome.c', 'destination.c', 'jsonl.c', 'requests.c', 'row.c',
  'trace.c', 'tracks.c')
