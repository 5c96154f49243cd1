// Finds the directives in C++ text, and the header names after #include and __has_include, but not
// in comments or strings. Conditions are not evaluated.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct directive {
    size_t start, length; // of the name, without its quotes or angle brackets
    bool quoted;
};

struct directives {
    struct directive *items; // the caller frees them
    size_t count;
    bool computed; // some #include takes its name from a macro
};

struct directives directives_scan(const char *text, size_t size);

struct span {
    size_t start, end;
};

// Moves `line`, which starts zeroed, on to the next directive of any kind: from after its `#` to
// the newline that ends it, with the lines that backslashes and comments join to it.
bool directives_next_line(const char *text, size_t size, struct span *line);
// Moves its start past white space and comments.
void directives_skip_space(const char *text, struct span *line);

// Whether the text has a #define of that name, under any condition.
bool directives_define(const char *text, size_t size, const char *name);
// Whether it has an #include <HEADER> under no condition.
bool directives_always_include(const char *text, size_t size, const char *header);
// Whether the name stands anywhere outside comments and strings.
bool directives_mention(const char *text, size_t size, const char *name);
