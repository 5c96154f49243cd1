// One error object, filled where the failure happens and passed up unchanged or with a prefix.
// A function that can fail returns false or NULL and takes it as its last argument.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum error_kind {
    ERROR_NONE,
    ERROR_INPUT,          // wrong usage, or a bad request or file
    ERROR_FAILED,         // the job ran and failed
    ERROR_UNAVAILABLE,    // no daemon, driver or GPU
    ERROR_NOT_FOUND,      // no such result or job, as far as the caller may know
    ERROR_DENIED,         // needs an administrator
    ERROR_LIMIT,          // a quota of the service
    ERROR_STORE,          // full, damaged or too new
    ERROR_CANCELLED,      // by a user, or by the daemon stopping
    ERROR_TIMEOUT,        // a deadline passed
    ERROR_NEEDS_COMPILER, // the service cannot compile this source; the client may
};

struct error {
    enum error_kind kind;
    char message[4096]; // valid UTF-8; may hold several lines, and text that a user wrote
};

void error_set(struct error *error, enum error_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
// Puts text before the message, and keeps the kind.
void error_prepend(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

static inline bool error_false(void) {
    return false;
}

// For `return failure(error, ...)`. Macros, so that static analysis sees the false.
#define failure(...) (error_set(__VA_ARGS__), error_false())
#define failure_within(...) (error_prepend(__VA_ARGS__), error_false())
#define failure_memory(error) failure(error, ERROR_FAILED, "out of memory")

// The Varlink error, such as "io.gputuned.BadRequest". An unknown name is ERROR_FAILED.
const char *error_name(enum error_kind kind);
enum error_kind error_kind_named(const char *name);
int error_exit_status(enum error_kind kind);

// Replaces each byte that is not part of valid UTF-8 by '?', since JSON can hold nothing else.
void utf8_repair(char *text);
