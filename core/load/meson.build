core_sources += files(
  'document.c',
  'files.c',
  'from_flags.c',
  'load.c',
  'npy.c',
  'options.c',
  't1.c',
  't1_arguments.c',
  't1_python.c',
)
