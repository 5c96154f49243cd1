session_source = files('session.c')

daemon_programs += {
  'tuned-worker': {
    'sources': [session_source, ops_source] + files(
      'arena.c', 'batch.c', 'check.c', 'devices.c', 'driver.c', 'gpu.c', 'graphs.c', 'main.c',
      'modules.c', 'neighbours.c', 'nvml.c', 'reference.c', 'serve.c', 'watchdog.c'),
    'dependencies': [core, cuda_headers, dependency('threads')],
  },
}
