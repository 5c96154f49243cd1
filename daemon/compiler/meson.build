daemon_programs += {
  'tuned-compiler': {
    'sources': files('library.c', 'main.c', 'pool.c', 'program.c'),
    'dependencies': [core],
  },
}
