tunectl_sources += files(
  'binaries.c', 'commands.c', 'compare.c', 'comparison.c', 'contender.c', 'difference.c',
  'dry_run.c', 'fingerprint.c', 'forecast.c', 'inputs.c', 'local_compiler.c', 'nvcc.c',
  'nvcc_arguments.c', 'nvcc_command.c', 'variants.c',
)
