// What JSON will cost, known before it is parsed: `{},` is 3 bytes of text and over 250 as a value.
#pragma once

#include <stddef.h>

// Roughly the bytes that jansson allocates to parse this text, which need not be valid. It takes
// one pass and no memory.
size_t json_text_weight(const char *text, size_t size);
