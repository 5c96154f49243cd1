proto_sources += files(
  'arena.c',
  'bundle.c',
  'configuration.c',
  'element.c',
  'expr.c',
  'field.c',
  'group.c',
  'keys.c',
  'meaning.c',
  'node.c',
  'node_bounds.c',
  'node_evaluate.c',
  'node_parse.c',
  'parse_arguments.c',
  'parse_baseline.c',
  'parse_buffer.c',
  'parse_kernel.c',
  'parse_launch.c',
  'parse_names.c',
  'parse_verify.c',
  'plan.c',
  'request.c',
  'rules.c',
  'space.c',
  'spelling.c',
)

if with_service
  install_data('request.schema.json', install_dir: get_option('datadir') / 'gpu-tuned')
endif
