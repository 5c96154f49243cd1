// The options of a Tune call, and what they mean for sharing a job or taking a stored result.
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "daemon/store/store.h"
#include "proto/hash.h"

enum mode {
    MODE_TUNE,
    MODE_LOOKUP,
    MODE_OUTPUTS,
};

struct options {
    enum mode mode;
    bool force, exhaustive, hint, detach, summary;
    bool shard, merge;
    bool client_compiles;
    struct hash compiler; // zero unless the client compiles
    int64_t budget;       // 0 for none
    double time_s;        // 0 for none
};

// `json` has passed the interface's signature, or is NULL.
bool options_parse(struct options *options, const json_t *json, struct error *error);
// Whether the job has a key, under which it is looked up and stored.
bool options_are_keyed(const struct options *options);
// Whether a job that runs with `running` gives all that `wanted` asks for, with no longer a wait
// than it allows. The store must have been asked first.
bool options_cover(const struct options *running, const struct options *wanted);
// Whether two calls for one request get the same answer, from the store or otherwise.
bool options_equal(const struct options *a, const struct options *b);
// Under which the digest of such a call names a key. A client's compiler is part of it.
struct hash_text options_environment(const struct options *options, struct hash_text machine);
// Fills in which stored results will do.
void options_shape_query(const struct options *options, struct store_query *query);
