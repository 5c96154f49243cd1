runner_pure_sources = files('carveouts.c', 'stats.c')

daemon_programs += {
  'tuned-runner': {
    'sources': [session_source, runner_pure_sources] + files(
      'baseline.c', 'binaries.c', 'buffers.c', 'explore.c', 'finals.c', 'front.c', 'history.c',
      'index.c', 'job.c', 'key.c', 'lease.c', 'ledger.c', 'main.c', 'order.c', 'quiet.c', 'report.c',
      'screen.c', 'trials.c'),
    'dependencies': [core],
  },
}
