store_fixture = static_library('store-fixture', 'fixture.c', dependencies: [store, cmocka])
version_1_sql = meson.current_source_dir() / 'version-1.sql'
foreach name : ['file', 'methods', 'tuning']
  test('store ' + name,
       executable('test_' + name, 'test_' + name + '.c', link_with: store_fixture,
                  c_args: '-DVERSION_1_SQL="@0@"'.format(version_1_sql),
                  dependencies: [store, cmocka]),
       suite: 'store', timeout: 300)
endforeach
