foreach name : ['buffer', 'channel', 'clock', 'error', 'hash', 'memfile']
  test('proto-' + name,
       executable('test-' + name, 'test_' + name + '.c', dependencies: [proto, cmocka]),
       suite: 'unit')
endforeach
