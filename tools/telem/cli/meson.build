telem_sources += files(
  'arguments.c',
  'attach.c',
  'command.c',
  'help.c',
  'interrupt.c',
  'message.c',
  'output.c',
  'replacement.c',
)
