// The Varlink methods that touch only the store. Each runs inside a transaction, on parameters
// whose names and types are already checked, and appends its reply as JSON text.
#pragma once

#include "daemon/store/id.h"
#include "proto/buffer.h"

enum outcome {
    OUTCOME_LAST,      // send the reply, and end
    OUTCOME_CONTINUES, // send it, and take another step when the client is ready
    OUTCOME_AGAIN,     // nothing to send yet: let other tasks run, and take another step
};

// One call, from step to step.
struct visit {
    struct caller caller;
    json_t *parameters;
    bool more;
    int payload;

    struct buffer reply;
    enum outcome outcome; // OUTCOME_LAST unless the step says otherwise
    size_t step;
    // The last row read. It holds values and no statement, so rows may come and go in between.
    struct {
        int64_t created_us, owner;
        struct hash_text key;
        bool in_hints;
    } cursor;
};

// Whether one step of it may rightly take minutes.
bool method_is_lengthy(const char *name);
bool serve_step(struct database *db, const char *name, struct visit *call, struct error *error);

// NULL or false where the parameter is absent.
const char *parameter_text(const struct visit *call, const char *name);
bool parameter_flag(const struct visit *call, const char *name);
// Refuses a caller who is no administrator. `action` completes "only an administrator may".
bool require_admin(const struct visit *call, const char *action, struct error *error);

typedef bool store_method(struct database *db, struct visit *call, struct error *error);
store_method serve_list, serve_export;                                            // paged.c
store_method serve_show, serve_get_image, serve_forget, serve_pin, serve_publish; // single.c
store_method serve_collect;
store_method serve_import;
