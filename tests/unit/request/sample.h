// A small valid request, and changes to it. JSON here is written with ' for ", and ` for '.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "proto/request/request.h"

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

json_t *loose_json(const char *text);
// `changes` are top-level members that replace the sample's; null removes one.
json_t *sample_json(const char *changes);
struct request *sample_request(const char *changes);
void assert_contains(const char *text, const char *part);
