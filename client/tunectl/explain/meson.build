tunectl_sources += files(
  'commands.c', 'init.c', 'inspect.c', 'kernel_file.c', 'listing.c', 'signature.c',
)
