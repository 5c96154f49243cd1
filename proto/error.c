#include "proto/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    int exit_status;
} kinds[] = {
    [ERROR_NONE] = {"", 0},
    [ERROR_INPUT] = {"io.gputuned.BadRequest", 2},
    [ERROR_FAILED] = {"io.gputuned.Failed", 1},
    [ERROR_UNAVAILABLE] = {"io.gputuned.Unavailable", 3},
    [ERROR_NOT_FOUND] = {"io.gputuned.NotFound", 2},
    [ERROR_DENIED] = {"io.gputuned.Denied", 1},
    [ERROR_LIMIT] = {"io.gputuned.LimitReached", 1},
    [ERROR_STORE] = {"io.gputuned.StoreFailed", 1},
    [ERROR_CANCELLED] = {"io.gputuned.Cancelled", 1},
    [ERROR_TIMEOUT] = {"io.gputuned.TimedOut", 1},
    [ERROR_NEEDS_COMPILER] = {"io.gputuned.NeedsCompiler", 1},
};

// The length of the valid UTF-8 sequence at `at`, or 0.
static size_t sequence_length(const unsigned char *at) {
    if (at[0] < 0x80)
        return 1;
    if (at[0] < 0xc2 || at[0] > 0xf4)
        return 0;
    size_t length = at[0] < 0xe0 ? 2 : at[0] < 0xf0 ? 3 : 4;
    unsigned code = at[0] & (0xffU >> (length + 1));
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3f);
    }
    bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
    return overlong || code > 0x10ffff || (code >= 0xd800 && code < 0xe000) ? 0 : length;
}

void utf8_repair(char *text) {
    while (*text) {
        size_t length = sequence_length((const unsigned char *)text);
        if (length)
            text += length;
        else
            *text++ = '?';
    }
}

void error_set(struct error *error, enum error_kind kind, const char *format, ...) {
    char message[sizeof error->message]; // the arguments may point into the old message
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    utf8_repair(message);
    error->kind = kind;
    memcpy(error->message, message, strlen(message) + 1);
}

void error_prepend(struct error *error, const char *format, ...) {
    char prefix[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(prefix, sizeof prefix, format, arguments);
    va_end(arguments);
    error_set(error, error->kind, "%s%s", prefix, error->message);
}

const char *error_name(enum error_kind kind) {
    return kinds[kind].name;
}

enum error_kind error_kind_named(const char *name) {
    for (size_t kind = ERROR_INPUT; name && kind < sizeof kinds / sizeof kinds[0]; kind++)
        if (strcmp(name, kinds[kind].name) == 0)
            return (enum error_kind)kind;
    return ERROR_FAILED;
}

int error_exit_status(enum error_kind kind) {
    return kinds[kind].exit_status;
}
