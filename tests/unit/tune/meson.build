foreach name : ['screen', 'ladder', 'finals', 'stopping', 'batches', 'scenes']
  test('tune-' + name, executable('test-' + name, 'test_' + name + '.c', 'scripted.c',
                                  dependencies: [tuning, cmocka]))
endforeach
