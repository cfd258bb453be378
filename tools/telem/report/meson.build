telem_sources += files('busy.c', 'columns.c', 'print_json.c', 'print_text.c', 'report.c',
  'shapes.c', 'id_table.c', 'span_contents.c',
  'span_records.c',
  'span_totals.c', 'span_tree.c', 'storages.c')
