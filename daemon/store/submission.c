#include "daemon/store/submission.h"

#include <stdlib.h>
#include <string.h>

#include "core/alloc.h"
#include "proto/request/guesses.h"

char *dump_json(const json_t *json) {
    return must(json_dumps(json, JSON_COMPACT));
}

json_t *copy_members(json_t *to, const json_t *from, const char *const *names) {
    for (; *names; names++)
        json_object_set(to, *names, json_object_get(from, *names));
    return must(to);
}

static bool check_result(const struct result *result, size_t image_size, struct error *error) {
    struct hash key;
    if (!hash_parse(result->key, &key))
        return failure(error, ERROR_INPUT, "the result's `key` must be 64 hexadecimal digits");
    if (!result->kernel || !result->device.name)
        return failure(error, ERROR_INPUT, "the result needs a `kernel` and a `device.name`");
    if (result->hint)
        return failure(error, ERROR_INPUT, "the result is a hint: it was never measured");
    bool launchable = result->best.parameters && result->best.status == STATUS_OK;
    for (int axis = 0; axis < 3; axis++)
        launchable = launchable && result->best.block[axis] > 0 && result->best.grid[axis] > 0;
    if (!launchable)
        return failure(error, ERROR_INPUT,
                       "the result's `best` needs `parameters`, a `block` and a `grid`, and no "
                       "status but ok");
    if (result->has_image && !image_size)
        return failure(error, ERROR_INPUT, "the result has `has_image`, but its image is missing");
    return true;
}

static char *make_answer(const char *id, const json_t *summary) {
    static const char *const fields[] = {"verified", "disturbed", "has_image", "image_hash",
                                         "symbol",   "speedup",   "search",    "best",
                                         "sizes",    NULL};
    json_t *answer = copy_members(json_pack("{ss#}", "id", id, ID_SHOWN), summary, fields);
    char *text = dump_json(answer);
    json_decref(answer);
    return text;
}

static struct hash_text hash_content(const struct result_row *row) {
    struct hasher hasher;
    hasher_start(&hasher, "gpu-tuned stored result");
    hasher_add_text(&hasher, row->summary);
    hasher_add_text(&hasher, row->candidates);
    hasher_add_text(&hasher, row->request);
    hasher_add(&hasher, row->image.data, row->image.size);
    return hash_format(hasher_finish(&hasher));
}

// One image can hold several variants, so the symbol counts too.
static void name_image(json_t *result, struct mapping image) {
    struct hasher hasher;
    hasher_start(&hasher, "gpu-tuned winning image");
    hasher_add(&hasher, image.data, image.size);
    hasher_add_text(&hasher, json_string_value(json_object_get(result, "symbol")));
    json_object_set_new(result, "image_hash",
                        json_string(hash_format(hasher_finish(&hasher)).text));
}

// An exhaustive search would also time every carveout.
static enum effort effort_of(const struct result *result) {
    bool short_of_it =
        result->search.effort == EFFORT_EXHAUSTIVE && result->search.untimed_carveouts;
    return short_of_it ? EFFORT_SETTLED : result->search.effort;
}

bool submission_init(struct submission *submission, int64_t owner, json_t *result,
                     const json_t *request, struct mapping image, struct error *error) {
    *submission = (struct submission){0};
    const json_t *candidates = json_object_get(result, "candidates");
    if (!json_is_object(result) || !json_is_object(request))
        return failure(error, ERROR_INPUT, "`result` and `request` must be objects");
    if (candidates && !json_is_array(candidates))
        return failure(error, ERROR_INPUT, "the result's `candidates` must be an array");
    result_json_disown(result);
    if (image.size)
        name_image(result, image);
    json_t *guessed = guesses_summary(request);
    if (guessed)
        json_object_set_new(result, "guessed", guessed);

    json_t *summary = must(json_copy(result));
    json_object_del(summary, "candidates");
    bool ok = result_from_json(&submission->result, summary, error) &&
              check_result(&submission->result, image.size, error);
    if (ok) {
        const struct result *parsed = &submission->result;
        struct hash_text id = id_make(owner, parsed->key);
        submission->row = (struct result_row){.owner = owner,
                                              .key = parsed->key,
                                              .id = must(strdup(id.text)),
                                              .kernel = parsed->kernel,
                                              .shape = parsed->shape ? parsed->shape : "",
                                              .device = parsed->device.name,
                                              .driver = parsed->driver ? parsed->driver : "",
                                              .toolkit = parsed->toolkit ? parsed->toolkit : "",
                                              .standing = {.disturbed = parsed->disturbed,
                                                           .effort = effort_of(parsed),
                                                           .tried = parsed->search.tried,
                                                           .rules = parsed->rules},
                                              .summary = dump_json(summary),
                                              .candidates = candidates ? dump_json(candidates)
                                                                       : must(strdup("[]")),
                                              .request = dump_json(request),
                                              .answer = make_answer(id.text, summary),
                                              .image = image};
        submission->row.standing.content = hash_content(&submission->row);
    }
    json_decref(summary);
    return ok;
}

void submission_clear(struct submission *submission) {
    result_clear(&submission->result);
    const struct result_row *row = &submission->row;
    const char *owned[] = {row->id, row->summary, row->candidates, row->request, row->answer};
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        free((char *)owned[i]);
    *submission = (struct submission){0};
}

const char *standing_protects(const struct result_standing *stored,
                              const struct result_standing *measured) {
    if (stored->pin != PIN_NONE)
        return "it is pinned";
    if (stored->rules != measured->rules && (stored->rules != RULES_UNKNOWN || measured->rules))
        return NULL;
    if (measured->disturbed != stored->disturbed)
        return stored->disturbed ? NULL
                                 : "it was measured on a quiet GPU, and this one was disturbed";
    if (measured->effort == EFFORT_PARTIAL && stored->effort != EFFORT_PARTIAL)
        return "its search was finished, and this one was cut short";
    return NULL;
}

static int64_t tried_if_partial(const struct result_standing *standing) {
    return standing->effort == EFFORT_PARTIAL ? standing->tried : 0;
}

int standing_compare(const struct result_standing *a, const struct result_standing *b) {
    const int64_t criteria[][2] = {
        {a->pin, b->pin},
        {a->rules >= 0, b->rules >= 0},
        {!a->disturbed, !b->disturbed},
        {a->effort, b->effort},
        {tried_if_partial(a), tried_if_partial(b)},
        {a->created_us, b->created_us},
    };
    for (size_t i = 0; i < COUNT_OF(criteria); i++)
        if (criteria[i][0] != criteria[i][1])
            return criteria[i][0] > criteria[i][1] ? 1 : -1;
    return strcmp(a->content.text, b->content.text);
}
