#include "daemon/store/entry.h"

#include <stdlib.h>
#include <string.h>

#include "core/alloc.h"

char *dump_json(const json_t *json) {
    return must(json_dumps(json, JSON_COMPACT));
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
                                         "symbol",   "speedup",   "search",    "best"};
    json_t *answer = must(json_pack("{ss#}", "id", id, ID_SHOWN));
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        json_object_set(answer, fields[i], json_object_get(summary, fields[i]));
    char *text = dump_json(answer);
    json_decref(answer);
    return text;
}

static struct hash_text hash_content(const struct entry *entry) {
    struct hasher hasher;
    hasher_start(&hasher, "gpu-tuned stored result");
    hasher_add_text(&hasher, entry->summary);
    hasher_add_text(&hasher, entry->candidates);
    hasher_add_text(&hasher, entry->request);
    hasher_add(&hasher, entry->image.data, entry->image.size);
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

bool entry_init(struct entry *entry, int64_t owner, json_t *result, const json_t *request,
                struct mapping image, struct error *error) {
    static const char *const ours[] = {"id",     "owner",     "created", "cached",
                                       "pinned", "published", "stale",   "image_hash"};
    *entry = (struct entry){.owner = owner, .image = image};
    const json_t *candidates = json_object_get(result, "candidates");
    if (!json_is_object(result) || !json_is_object(request))
        return failure(error, ERROR_INPUT, "`result` and `request` must be objects");
    if (candidates && !json_is_array(candidates))
        return failure(error, ERROR_INPUT, "the result's `candidates` must be an array");
    for (size_t i = 0; i < COUNT_OF(ours); i++)
        json_object_del(result, ours[i]);
    if (image.size)
        name_image(result, image);

    json_t *summary = must(json_copy(result));
    json_object_del(summary, "candidates");
    bool ok = result_from_json(&entry->result, summary, error) &&
              check_result(&entry->result, image.size, error);
    if (ok) {
        entry->id = id_make(owner, entry->result.key);
        entry->summary = dump_json(summary);
        entry->candidates = candidates ? dump_json(candidates) : must(strdup("[]"));
        entry->request = dump_json(request);
        entry->answer = make_answer(entry->id.text, summary);
        entry->standing = (struct standing){.disturbed = entry->result.disturbed,
                                            .effort = entry->result.search.effort,
                                            .tried = entry->result.search.tried,
                                            .content = hash_content(entry)};
    }
    json_decref(summary);
    return ok;
}

void entry_clear(struct entry *entry) {
    result_clear(&entry->result);
    free(entry->summary);
    free(entry->candidates);
    free(entry->request);
    free(entry->answer);
    *entry = (struct entry){0};
}

const char *standing_protects(const struct standing *stored, const struct standing *measured) {
    if (stored->pin != PIN_NONE)
        return "it is pinned";
    if (measured->disturbed != stored->disturbed)
        return stored->disturbed ? NULL
                                 : "it was measured on a quiet GPU, and this one was disturbed";
    if (measured->effort == EFFORT_PARTIAL && stored->effort != EFFORT_PARTIAL)
        return "its search was finished, and this one was cut short";
    return NULL;
}

static int64_t partial_trials(const struct standing *standing) {
    return standing->effort == EFFORT_PARTIAL ? standing->tried : 0;
}

int standing_compare(const struct standing *a, const struct standing *b) {
    const int64_t criteria[][2] = {
        {a->pin, b->pin},
        {!a->disturbed, !b->disturbed},
        {a->effort, b->effort},
        {partial_trials(a), partial_trials(b)},
        {a->created_us, b->created_us},
    };
    for (size_t i = 0; i < COUNT_OF(criteria); i++)
        if (criteria[i][0] != criteria[i][1])
            return criteria[i][0] > criteria[i][1] ? 1 : -1;
    return strcmp(a->content.text, b->content.text);
}
