#include "daemon/front/options.h"

#include <string.h>

#define MAX_SHARDS 1000000

static bool flag(const json_t *json, const char *name) {
    return json_is_true(json_object_get(json, name));
}

static bool check_shard(const json_t *shard, struct error *error) {
    json_int_t index = json_integer_value(json_object_get(shard, "index"));
    json_int_t count = json_integer_value(json_object_get(shard, "count"));
    return (index >= 0 && index < count && count <= MAX_SHARDS) ||
           failure(error, ERROR_INPUT,
                   "options.shard is %lld of %lld; the count must be from 1 to %d, and the index "
                   "from 0 to one less",
                   index, count, MAX_SHARDS);
}

static struct hash hash_compiler(const json_t *compiler) {
    struct hasher hasher;
    hasher_start(&hasher, "compiler");
    hasher_add_text(&hasher, json_string_value(json_object_get(compiler, "toolkit")));
    hasher_add_text(&hasher, json_string_value(json_object_get(compiler, "fingerprint")));
    return hasher_finish(&hasher);
}

bool options_parse(struct options *options, const json_t *json, struct error *error) {
    const char *mode = json_string_value(json_object_get(json, "mode"));
    const json_t *budget = json_object_get(json, "budget"), *time = json_object_get(json, "time_s");
    const json_t *shard = json_object_get(json, "shard");
    const json_t *compiler = json_object_get(json, "compiler");
    *options = (struct options){
        .mode = !mode || !strcmp(mode, "tune") ? MODE_TUNE
                : !strcmp(mode, "lookup")      ? MODE_LOOKUP
                                               : MODE_OUTPUTS,
        .exhaustive = flag(json, "exhaustive"),
        .hint = flag(json, "hint"),
        .detach = flag(json, "detach"),
        .summary = flag(json, "summary"),
        .shard = shard,
        .merge = json_object_get(json, "merge"),
        .client_compiles = compiler,
        .budget = json_integer_value(budget),
        .time_s = json_number_value(time),
    };
    options->force = options->mode == MODE_TUNE && (flag(json, "force") || options->merge);
    if (compiler)
        options->compiler = hash_compiler(compiler);
    if (budget && options->budget < 1)
        return failure(error, ERROR_INPUT, "options.budget is %lld; it must be at least 1",
                       (long long)options->budget);
    if (time && options->time_s <= 0)
        return failure(error, ERROR_INPUT, "options.time_s is %g; it must be above 0",
                       options->time_s);
    if (options->shard + options->merge + (options->mode != MODE_TUNE) > 1)
        return failure(error, ERROR_INPUT,
                       "options.shard and options.merge go neither together nor with a mode other "
                       "than `tune`");
    return !shard || check_shard(shard, error);
}

bool options_are_keyed(const struct options *options) {
    return options->mode != MODE_OUTPUTS && !options->shard;
}

static bool may_share(const struct options *a, const struct options *b) {
    return options_are_keyed(a) && options_are_keyed(b) && !a->merge && !b->merge &&
           a->mode == b->mode && a->budget == b->budget && a->time_s == b->time_s &&
           hash_equal(a->compiler, b->compiler) && (a->mode == MODE_TUNE || a->hint == b->hint);
}

bool options_cover(const struct options *running, const struct options *wanted) {
    return may_share(running, wanted) && running->force >= wanted->force &&
           running->exhaustive >= wanted->exhaustive;
}

bool options_equal(const struct options *a, const struct options *b) {
    return may_share(a, b) && a->force == b->force && a->exhaustive == b->exhaustive;
}

struct hash_text options_environment(const struct options *options, struct hash_text machine) {
    if (!options->client_compiles)
        return machine;
    struct hasher hasher;
    hasher_start(&hasher, "environment with a client's compiler");
    hasher_add_text(&hasher, machine.text);
    hasher_add_hash(&hasher, options->compiler);
    return hash_format(hasher_finish(&hasher));
}

void options_shape_query(const struct options *options, struct store_query *query) {
    query->force = options->force;
    query->any = options->mode == MODE_LOOKUP;
    query->effort = options->budget || options->time_s > 0 ? EFFORT_PARTIAL
                    : options->exhaustive                  ? EFFORT_EXHAUSTIVE
                                                           : EFFORT_SETTLED;
    query->budget = options->time_s > 0 ? 0 : options->budget;
    query->summary = options->summary;
}
