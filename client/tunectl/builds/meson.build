tunectl_sources += files(
  'commands.c', 'fingerprint.c', 'local_compiler.c', 'nvcc.c', 'nvcc_arguments.c', 'nvcc_command.c',
  'variants.c',
)
