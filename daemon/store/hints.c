#include "daemon/store/hints.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/store/entry.h"

#define ROW_OVERHEAD 384

bool candidates_check(const json_t *candidates, struct error *error) {
    for (size_t i = 0; i < json_array_size(candidates); i++) {
        struct candidate candidate = {0};
        bool ok = candidate_from_json(&candidate, json_array_get(candidates, i), error) &&
                  (candidate.parameters || failure(error, ERROR_INPUT, "it has no `parameters`"));
        candidate_clear(&candidate);
        if (!ok)
            return failure_within(error, "candidate %zu: ", i + 1);
    }
    return true;
}

bool hints_put(struct database *db, int64_t user, json_t *hint, bool publish, bool *changed,
               struct error *error) {
    const char *kernel = json_string_value(json_object_get(hint, "kernel"));
    const char *device = json_string_value(json_object_get(hint, "device"));
    const json_t *candidates = json_object_get(hint, "candidates");
    if (!kernel || !*kernel || !json_array_size(candidates))
        return failure(error, ERROR_INPUT, "a hint needs a `kernel` and some `candidates`");
    if (!candidates_check(candidates, error))
        return false;

    char *text = dump_json(hint);
    size_t size = strlen(text);
    struct hash_text content = hash_format(hash_bytes(text, size));
    struct hash_text id = id_make(user, content.text);
    *changed = database_run(
        db,
        "INSERT INTO hints (owner, id, content, kernel, device, created_us, publisher, bytes, hint)"
        " VALUES (?1, ?2, ?3, ?4, coalesce(?5, ''), ?6, CASE WHEN ?7 THEN ?1 END, ?8, ?9)"
        " ON CONFLICT (id) DO UPDATE SET publisher = ?1 WHERE ?7 AND publisher ISNULL",
        VALUES(INTEGER(user), TEXT(id.text), TEXT(content.text), TEXT(kernel), TEXT(device),
               INTEGER(database_now()), INTEGER(publish), INTEGER(size + ROW_OVERHEAD),
               TEXT(text)));
    free(text);
    return true;
}
