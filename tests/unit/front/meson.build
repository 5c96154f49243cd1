foreach name : ['link', 'options', 'signature']
  test('front ' + name, executable('test_' + name, 'test_' + name + '.c',
                                   dependencies: [front, cmocka]), suite: 'unit')
endforeach
