// PTX as tokens, without comments and line information.
#pragma once

#include "core/image/bytes.h"

// Takes the next token off the front of `text`: a word (".entry", "ld", "%r1", "9.0"), a string, or
// one character. It is empty at the end.
struct bytes ptx_token(struct bytes *text);
struct bytes ptx_peek(struct bytes text);
// Whether it could name a function, a variable, a label or an instruction.
bool ptx_is_name(struct bytes token);
// The value of an integer, at most PTX_LARGEST; 0 for any other token.
#define PTX_LARGEST ((uint64_t)1 << 40)
uint64_t ptx_number(struct bytes token);
