// A job's result, and its JSON. Parameters and problems stay JSON objects, because their names are
// the user's. A struct owns all that it points to, and a zeroed one is empty.
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "proto/error.h"

enum status {
    STATUS_OK,
    STATUS_COMPILE_ERROR,
    STATUS_UNLAUNCHABLE,
    STATUS_WRONG_RESULT,
    STATUS_OUT_OF_BOUNDS,
    STATUS_FAULT,
    STATUS_TIMEOUT,
    STATUS_SKIPPED,
};
#define STATUS_COUNT (STATUS_SKIPPED + 1)

// One combination at one carveout. What is unknown is 0 or NULL here, and absent in JSON.
struct candidate {
    json_t *parameters;
    int carveout; // percent, or -1 for the driver's default
    enum status status;
    char *reason;
    int64_t block[3], grid[3], shared, cluster[3]; // of its first step
    json_t *steps; // all of them, for a winner or baseline that is more than one plain launch
    double time_us;
    double spread; // p10 to p90, over the median
    int samples;
    int untimed_carveouts; // of its combination, on the first of that one's rows
    int registers;
    double occupancy;
    char *limiter; // "registers", "shared_memory", "warps" or "blocks"
};

// How far the search went. A stored result answers requests for the same effort or less.
enum effort {
    EFFORT_PARTIAL,    // "partial": a budget ran out
    EFFORT_SETTLED,    // "settled": the model expects no more gain
    EFFORT_EXHAUSTIVE, // "exhaustive": no combination was skipped
};

// "phases", in seconds. The GPU works while compilers do: `compile_s` is the time spent waiting for
// them alone, so that the phases add up.
struct phases {
    double queue_s, compile_s, load_s, fill_s, check_s, measure_s, store_s;
    double gpu_busy_s;
};

// The `rules` of a result that does not give them.
#define RULES_UNKNOWN (-1)

struct result {
    // From the runner.
    char *key, *shape; // hashes
    int64_t rules;     // by which it was checked and timed: daemon/runner/key.h
    char *kernel;      // the name in the request
    char *symbol;      // the winner's name in its image
    json_t *problem;
    struct {
        char *name, *arch;
        int sm_count;
    } device;
    char *driver, *toolkit;
    char *compiler;  // "nvrtc" or "nvcc", for a winner from source
    bool verified;   // false when the check was turned off, and for a hint
    bool hint;       // another problem size's winner, not measured for this one
    bool disturbed;  // by another process, or by throttling
    bool cold_cache; // timed with L2 flushed
    bool has_image;  // the winner is a compiled variant, or one of several images
    struct candidate best, baseline;
    double speedup;
    char *why; // the winner won
    struct {
        enum effort effort;
        double combinations;
        int64_t tried;
        int64_t untimed_carveouts; // of those tried
    } search;
    // What the check could see of the winner, in the buffer that came nearest to its tolerance.
    struct {
        char *buffer;    // NULL if the result does not say
        char *tolerance; // "exact", "measured" or "fixed"
        double rtol, atol;
        double largest_error, share; // and how much of the tolerance any element took up
        int input_sets;
    } check;
    json_t *program; // for a recorded kernel, its winner and guard: core/recording/winner.h
    json_t *sizes;   // for a range, its table: proto/request/size_table.h. The rest is of one size
    struct phases phases;
    char **warnings;
    size_t warning_count;
    struct candidate *candidates; // NULL in a summary, whose JSON then has no such field
    size_t candidate_count;

    // From the front process.
    char *id;
    char *guessed;    // the unchecked guesses of the request that it was tuned from, in words
    char *image_hash; // of the winner's image and symbol, for GetImage
    bool cached, pinned, published;
    bool stale;      // from a driver that is no longer the installed one
    bool outdated;   // measured by earlier rules, which may have picked another winner
    int64_t owner;   // user id
    int64_t created; // Unix time
    double elapsed_s;
};

const char *status_name(enum status status);
const char *effort_name(enum effort effort);

struct launch;

struct launch candidate_launch(const struct candidate *candidate);
void candidate_set_launch(struct candidate *candidate, const struct launch *launch);
json_t *candidate_to_json(const struct candidate *candidate);
bool candidate_from_json(struct candidate *candidate, const json_t *json, struct error *error);
void candidate_clear(struct candidate *candidate);
bool candidate_json_is_skipped(const json_t *json);

json_t *result_to_json(const struct result *result);
// Ignores fields that it does not know, so that an older client reads a newer daemon's results.
bool result_from_json(struct result *result, const json_t *json, struct error *error);
void result_clear(struct result *result);
// Removes the fields that only the service may fill in: id, owner, the flags and so on.
void result_json_disown(json_t *json);
