// The store as the front process sees it. Every function here is called on the loop's thread.
// store_lookup() reads at once. All else is queued, in order, for one thread with a connection of
// its own, and ends in a callback on the loop, never before the call has returned.
// If that thread is held up for `stall_ms`, the callback gets an ERROR_STORE, and a change that was
// already under way may still be made.
// Texts are copied. A json_t that is passed in is given up, and must not be changed afterwards.
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <uv.h>

#include "proto/error.h"
#include "proto/result/result.h"

struct store;
struct store_call;

// For each user. 0 is no limit.
struct store_limits {
    int64_t rows;  // results and hints. Aliases get four times as many, and the oldest give way.
    int64_t bytes; // results with their images, hints and trials. The oldest trials give way.
    int64_t parse_bytes; // the memory that one imported record may take
    // For all users: a call that has no answer after this long fails. 0 is STORE_STALL_MS.
    int64_t stall_ms;
};

#define STORE_DEFAULT_LIMITS                                                                       \
    { .rows = 250000, .bytes = INT64_C(4) << 30 }
#define STORE_STALL_MS 70000 // longer than the wait for another process's lock
#define STORE_MAX_DIGEST 256 // bytes, also of an environment

// Creates or upgrades the file, whose folder must exist. One that is damaged, not ours or too new
// is an ERROR_STORE, and stays as it is.
struct store *store_open(uv_loop_t *loop, const char *path, const struct store_limits *limits,
                         struct error *error);
// Finishes what is queued, with its callbacks, and then frees the store; the loop must run on for
// that. Cancel every unfinished store_call first.
void store_close(struct store *store);

// The `result` of Lookup as JSON text, valid until the next lookup. NULL is a miss, as is a store
// that cannot be read right now.
const char *store_lookup(struct store *store, int64_t user, const char *digest,
                         const char *environment, bool settled, size_t *size);

// Exactly one of `answer` and `error` is NULL. Both are borrowed: json_incref() what you keep.
// It is always called, so `context` must live until then. NULL where nobody waits.
typedef void store_done(void *context, json_t *answer, const struct error *error);

struct store_query {
    int64_t user;
    // From the runner's `identified`. With a NULL key, the alias is followed instead, and a miss
    // is {}: that answers a repeated Tune without a runner.
    const char *key, *shape, *kernel;
    // With a key and a digest, the alias is recorded, whether or not there is a result yet.
    const char *digest, *environment;
    // What counts as an answer. A pinned result always does, unless `force` is set.
    bool force;         // nothing
    bool any;           // `lookup` mode: also a partial or disturbed result
    enum effort effort; // otherwise a clean result of at least this effort
    int64_t budget;     // and, if it is partial, with at least this many combinations tried
    bool summary;       // leave `candidates` out
    const char *device; // the GPU's name, to rank `related`; may be NULL
};

// Answers {result}, with `cached` set, or else {trials, related} for the runner's `continue`.
void store_find(struct store *store, const struct store_query *query, store_done *done,
                void *context);

// Keeps an array of candidates, so that the job can resume. Answers {}.
void store_add_trials(struct store *store, int64_t user, const char *key, json_t *candidates,
                      store_done *done, void *context);

// Stores the runner's result and drops its trials, in one transaction that is on the disk when
// `done` runs. `image` is a sealed memory file, which is given up, or -1.
// Answers {result, stored}: the result with id, owner, created, the flags and phases.store_s. Where
// a better or pinned result stays in its place, `stored` is false and `result` is that one, with a
// warning.
void store_save(struct store *store, int64_t user, json_t *result, json_t *request, int image,
                store_done *done, void *context);

// Answers {path, journal, version, file_bytes, free_bytes, results, hints, trials, aliases, own:
// {rows, bytes}, limits: {rows, bytes}}, for Status and Metrics, with a `problem` after a failure.
// It reads only counters.
void store_describe(struct store *store, int64_t user, store_done *done, void *context);

// A call of a Varlink method that touches only the store: List, Show, GetImage, Forget, Pin,
// Publish, Collect, Export or Import. `method` is such a name, without the interface.
struct store_request {
    const char *method;
    json_t *parameters; // given up; may be NULL. They are checked here.
    bool more;
    int64_t user;
    bool admin;
    int payload;        // a sealed memory file, which is given up, or -1
    const char *driver; // the installed one; NULL if unknown, and then nothing is stale
};

// `parameters` is the reply's JSON object as text, borrowed; or NULL, and `error` is set. After a
// reply that `continues`, nothing more is read until store_call_resume(). After any other reply the
// call is gone.
typedef void store_reply(void *context, const char *parameters, size_t size, bool continues,
                         const struct error *error);

struct store_call *store_call(struct store *store, const struct store_request *request,
                              store_reply *reply, void *context);
// Asks for the next reply, once the client has taken the last. May be called from `reply`.
void store_call_resume(struct store_call *call);
// No more replies come, and the call is gone. If it has started, its change may still be made. May
// be called from a `reply` that continues.
void store_call_cancel(struct store_call *call);
