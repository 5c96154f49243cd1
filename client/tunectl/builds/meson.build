tunectl_sources += files(
  'binaries.c', 'commands.c', 'dry_run.c', 'forecast.c',
  'fingerprint.c', 'local_compiler.c', 'nvcc.c', 'nvcc_arguments.c', 'nvcc_command.c',
  'variants.c',
)
