// Distinct names, collected for an error message. A zeroed roster is empty.
#pragma once

#include "proto/buffer.h"

#define ROSTER_SHOWN 20

struct roster {
    char *names[ROSTER_SHOWN];
    size_t count;
    bool more;
};

void roster_add(struct roster *roster, const char *name);
// Appends the names with commas between them.
void roster_join(const struct roster *roster, struct buffer *text);
// Appends a line for each symbol, in the shortest form that tells it from the others.
void roster_list_symbols(const struct roster *roster, struct buffer *text);
void roster_clear(struct roster *roster);
