// Distinct names, collected for an error message. A zeroed set is empty.
#pragma once

#include "proto/buffer.h"

#define NAME_SET_SHOWN 20

struct name_set {
    char *names[NAME_SET_SHOWN];
    size_t count;
    bool more;
};

void name_set_add(struct name_set *set, const char *name);
// Appends the names with commas between them.
void name_set_join(const struct name_set *set, struct buffer *text);
// Appends a line for each symbol, in the shortest form that tells it from the others.
void name_set_list_symbols(const struct name_set *set, struct buffer *text);
void name_set_clear(struct name_set *set);
