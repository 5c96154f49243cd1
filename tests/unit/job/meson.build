test('job', executable('test-job', 'test_job.c', runner_pure_sources, dependencies: [core, cmocka]))
