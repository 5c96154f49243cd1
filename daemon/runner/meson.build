# What tunes, whatever its bench: the unit tests link this too.
tune_lib = static_library(
  'tuning',
  'bench/batches.c', 'bench/layout.c', 'bench/scenes_bench.c',
  'sizes/contest.c', 'sizes/forecast.c', 'sizes/grid.c', 'sizes/members.c', 'sizes/ranking.c',
  'tune/baseline.c', 'tune/explore.c', 'tune/finals.c',
  'tune/ledger.c', 'tune/limits.c', 'tune/quiet.c',
  'tune/ladder.c', 'tune/sample.c', 'tune/score.c', 'tune/screen.c', 'tune/stats.c',
  'tune/stopping.c', 'tune/trials.c', 'tune/tuner.c',
  dependencies: core)
tuning = declare_dependency(link_with: tune_lib, dependencies: core)

daemon_programs += {
  'tuned-runner': {
    'sources': [session_source] + files(
      'assurance.c', 'bench/lease.c', 'bench/worker_bench.c', 'compiler.c', 'front.c', 'history.c',
      'host.c', 'key.c', 'main.c', 'order.c', 'outputs.c', 'recorded/guard.c',
      'recorded/kernel.c', 'recorded/levers.c', 'recorded/rebuilder.c', 'report.c', 'scenes.c',
      'sizes/chart.c', 'sizes/course.c', 'sizes/visit.c', 'why.c',
      'winners/conditions.c', 'winners/shipment.c'),
    'dependencies': [tuning],
  },
}
