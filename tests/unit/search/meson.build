test('search', executable('test_search', 'test_search.c', dependencies: [core, cmocka]),
     timeout: 300)
