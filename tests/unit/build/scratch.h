// A test's own folder, which is also its working folder.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define scratch_test(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)

int scratch_enter(void **state);
int scratch_leave(void **state);
// Makes the folders above it too.
void scratch_write(const char *path, const char *text);
void assert_contains(const char *text, const char *part);
