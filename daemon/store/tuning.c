#include "daemon/store/tuning.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/alloc.h"
#include "daemon/store/quota.h"
#include "daemon/store/related.h"
#include "daemon/store/results.h"
#include "daemon/store/room.h"
#include "proto/clock.h"

#define TRIALS_OVERHEAD 192

static json_t *conclude(struct database *db, json_t *answer, struct error *error) {
    if (database_end(db, answer != NULL, error))
        return answer;
    json_decref(answer);
    return NULL;
}

static json_t *read_result(struct database *db, int64_t number, bool candidates) {
    struct buffer text = {0};
    results_write(db, number, NULL, candidates, &text);
    json_t *result = database_parse(db, buffer_text(&text));
    buffer_clear(&text);
    return result;
}

// A longer search goes on from a shorter one's result, as from an interrupted job. Several daemons
// on one file may have measured the same candidate; the first counts.
static json_t *find_trials(struct database *db, const struct store_query *query) {
    json_t *trials = must(json_array()), *seen = must(json_object());
    sqlite3_stmt *rows = database_query(
        db,
        "SELECT candidates, 0 FROM results JOIN details USING (number)"
        " WHERE owner = ?1 AND key = ?2 AND NOT disturbed AND NOT ?3"
        " AND max(rules, 0) = ?4 UNION ALL"
        " SELECT candidates, number FROM trials WHERE owner = ?1 AND key = ?2 AND rules = ?4"
        " ORDER BY 2",
        VALUES(INTEGER(query->user), TEXT(query->key), INTEGER(query->force),
               INTEGER(query->rules)));
    while (database_next(db, rows)) {
        json_t *batch = database_parse(db, column_text(rows, 0)), *candidate;
        size_t index;
        json_array_foreach (batch, index, candidate) {
            json_t *name = must(json_pack("[O? O?]", json_object_get(candidate, "parameters"),
                                          json_object_get(candidate, "carveout")));
            char *text = dump_json(name);
            if (!candidate_json_is_skipped(candidate) && !json_object_get(seen, text)) {
                json_object_set_new(seen, text, json_true());
                json_array_append(trials, candidate);
            }
            free(text);
            json_decref(name);
        }
        json_decref(batch);
    }
    json_decref(seen);
    return trials;
}

// A search whose result would be refused does not start.
static bool could_store(struct database *db, const struct store_query *query, struct error *error) {
    struct stored old;
    database_check_place(db);
    if (room_is_gone(db))
        db->fault = db->trouble;
    return results_get(db, query->user, query->key, &old) ||
           quota_allows(db, query->user, 1, 1, error);
}

json_t *tuning_find(struct database *db, const struct store_query *query, struct error *error) {
    database_begin(db, TRANSACTION_READ);
    bool new_alias = query->key && query->digest && !query_has_alias(db, query);
    int64_t number = query_result(db, query);
    json_t *result = number ? read_result(db, number, !query->summary) : NULL;
    // A runner has seen that no corrected rule touches this request, now or when the alias was
    // made.
    bool cleared = json_is_true(json_object_get(result, "outdated")) && query_rules(db, query) == 0;
    if (cleared)
        json_object_set_new(result, "outdated", json_false());
    json_t *answer = NULL;
    if (result || !query->key)
        answer = must(json_pack("{so*}", "result", result));
    else if (query->any || could_store(db, query, error))
        answer = must(json_pack("{so so}", "trials", find_trials(db, query), "related",
                                related_find(db, query)));
    answer = conclude(db, answer, error);

    // Both only save time, so a store that cannot take them still answers.
    if (answer && (cleared || new_alias)) {
        struct error ignored;
        database_begin(db, TRANSACTION_WRITE);
        if (cleared)
            results_clear_outdated(db, number);
        if (new_alias)
            query_put_alias(db, query);
        database_end(db, true, &ignored);
    }
    return answer;
}

json_t *tuning_add_trials(struct database *db, const struct store_query *query,
                          const json_t *candidates, struct error *error) {
    char *text = dump_json(candidates);
    database_begin(db, TRANSACTION_WRITE);
    database_run(db,
                 "INSERT INTO trials (owner, key, rules, created_us, bytes, candidates)"
                 " VALUES (?, ?, ?, ?, ?, ?)",
                 VALUES(INTEGER(query->user), TEXT(query->key), INTEGER(query->rules),
                        INTEGER(database_now()), INTEGER(strlen(text) + TRIALS_OVERHEAD),
                        TEXT(text)));
    free(text);
    return conclude(db, quota_enforce(db, query->user, error) ? must(json_object()) : NULL, error);
}

// An id must lead to the winner and the image that came with it, so what stays is the answer.
static json_t *keep_stored(struct database *db, int64_t number, const struct submission *measured,
                           const char *reason) {
    json_t *result = read_result(db, number, true);
    char *winner = dump_json(measured->result.best.parameters);
    if (!json_is_array(json_object_get(result, "warnings")))
        json_object_set_new(result, "warnings", json_array());
    json_array_append_new(json_object_get(result, "warnings"),
                          json_sprintf("the new measurement, which %s won with %.4g us, was not "
                                       "stored. This is the result that stays, because %s.",
                                       winner, measured->result.best.time_us, reason));
    free(winner);
    return must(json_pack("{so* sb}", "result", result, "stored", false));
}

static json_t *save(struct database *db, const struct submission *submission, json_t *result,
                    struct error *error) {
    const struct result_row *row = &submission->row;
    struct stored old;
    bool exists = results_get(db, row->owner, row->key, &old);
    const char *kept = exists ? standing_protects(&old.standing, &row->standing) : NULL;
    database_run(db, "DELETE FROM trials WHERE owner = ? AND key = ?",
                 VALUES(INTEGER(row->owner), TEXT(row->key)));
    if (kept)
        return keep_stored(db, old.number, submission, kept);
    int64_t number = results_put(db, row, exists ? &old : NULL);
    if (!quota_enforce(db, row->owner, error))
        return NULL;
    // The candidates may be many, and are at hand.
    json_t *answer = read_result(db, number, false);
    json_object_update(answer, result);
    json_object_set_new(answer, "cached", json_false());
    return json_pack("{so* sb}", "result", answer, "stored", true);
}

json_t *tuning_save(struct database *db, int64_t user, json_t *result, const json_t *request,
                    struct mapping image, struct error *error) {
    double start = clock_now();
    struct submission submission;
    json_t *answer = NULL;
    if (submission_init(&submission, user, result, request, image, error)) {
        submission.row.standing.created_us = database_now();
        database_begin(db, TRANSACTION_DURABLE);
        answer = conclude(db, save(db, &submission, result, error), error);
    }
    submission_clear(&submission);
    if (!answer)
        return NULL;
    json_object_set_new(json_object_get(result, "phases"), "store_s",
                        json_real(round((clock_now() - start) * 1e6) / 1e6));
    return answer;
}
