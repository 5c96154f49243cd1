core_sources += files(
  'cache.c', 'cache_folder.c', 'cores.c', 'directives.c', 'headers.c', 'helper.c', 'nearest.c',
  'nvrtc.c', 'nvrtc_link.c', 'nvrtc_options.c', 'outbox.c', 'path.c', 'record.c', 'toolkit.c',
  'toolkits.c',
)

configured = configuration_data()
configured.set_quoted('GPU_TUNED_BUILD_TOOLKIT', cuda_root)
configured.set_quoted('GPU_TUNED_LIBEXEC_IN_PREFIX', libexec_dir)
configure_file(output: 'configured.h', configuration: configured)
