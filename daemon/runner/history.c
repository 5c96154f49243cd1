#include "daemon/runner/history.h"

#include <stdlib.h>
#include <string.h>

#include "core/alloc.h"
#include "core/image/launchable.h"
#include "core/image/occupancy.h"
#include "daemon/runner/binaries.h"
#include "daemon/runner/carveouts.h"
#include "daemon/runner/ledger.h"
#include "daemon/runner/trials.h"

static bool find_point(const struct job *job, const json_t *parameters, size_t *point) {
    int64_t configuration[REQUEST_MAX_PARAMETERS];
    struct error ignored;
    return configuration_from_json(job->request, parameters, configuration, &ignored) &&
           space_find(&job->space, configuration, point);
}

static struct setting *setting_at(struct entry *entry, int carveout) {
    for (size_t i = 0; i < entry->setting_count; i++)
        if (entry->settings[i].carveout == carveout)
            return &entry->settings[i];
    return entry_add_setting(entry, carveout);
}

// Takes over the candidate's contents if it keeps them. The order of the candidates does not
// matter.
static void resume_one(struct entry *entry, struct candidate *candidate) {
    struct setting *setting = setting_at(entry, candidate->carveout);
    if (candidate->status != STATUS_OK) {
        setting_fail(setting, candidate->status, candidate->reason);
        return;
    }
    if (setting->resumed && setting->time_us <= candidate->time_us)
        return;
    if (setting->resumed)
        candidate_clear(setting->resumed);
    else
        setting->resumed = must_calloc(1, sizeof *setting->resumed);
    setting->time_us = candidate->time_us;
    setting->slack_us = LAUNCH_COST_US;
    setting->screened = candidate->samples ? candidate->samples : 1;
    *setting->resumed = *candidate;
    *candidate = (struct candidate){0};
}

static bool worth_resuming(const struct job *job, const struct candidate *candidate) {
    // A build may have failed for a passing reason, and a lasting failure is in the cache.
    bool retry = candidate->status == STATUS_COMPILE_ERROR && !job->order.merge;
    return !retry && candidate->status != STATUS_SKIPPED &&
           (candidate->status != STATUS_OK || candidate->time_us > 0) &&
           (candidate->status != STATUS_OK || carveout_allowed(job->request, candidate->carveout));
}

bool history_resume(struct job *job, const json_t *candidates) {
    struct ledger *ledger = &job->ledger;
    bool going = true;
    for (size_t i = 0; i < json_array_size(candidates) && going; i++) {
        struct candidate candidate = {0};
        struct error ignored;
        size_t point;
        if (candidate_from_json(&candidate, json_array_get(candidates, i), &ignored) &&
            worth_resuming(job, &candidate) && find_point(job, candidate.parameters, &point) &&
            point != job->baseline->point) {
            struct entry *entry = ledger->by_point[point];
            going = entry || (entry = ledger_add(job, point));
            if (going) {
                entry->resumed = true;
                resume_one(entry, &candidate);
            }
        }
        candidate_clear(&candidate);
    }
    for (size_t point = 0; going && ledger->entry_count > 1 && point < job->space.count; point++)
        if (ledger->by_point[point] && ledger->by_point[point]->resumed)
            ledger_finish(job, ledger->by_point[point]);
    ledger->vouched = ledger->done_count;
    return going;
}

bool history_merge(struct job *job) {
    const struct bundle_file *file = bundle_find(&job->order.bundle, job->order.merge, FILE_DATA);
    json_t *candidates = file ? json_loadb(file->data, file->size, 0, NULL) : NULL;
    bool merged =
        json_is_array(candidates)
            ? history_resume(job, candidates)
            : failure(&job->error, ERROR_INPUT,
                      "options.merge: `%s` is not a data file with a JSON array", job->order.merge);
    json_decref(candidates);
    return merged;
}

static int compare_observations(const void *a, const void *b) {
    const struct observation *x = a, *y = b;
    if (x->point != y->point)
        return x->point < y->point ? -1 : 1;
    return (x->time > y->time) - (x->time < y->time);
}

static void seed_from(const struct job *job, const json_t *candidates, struct search *search) {
    struct observation *seen = must_calloc(json_array_size(candidates), sizeof *seen);
    size_t count = 0, distinct = 0;
    for (size_t i = 0; i < json_array_size(candidates); i++) {
        const json_t *candidate = json_array_get(candidates, i);
        seen[count].time = json_number_value(json_object_get(candidate, "time_us"));
        count += seen[count].time > 0 &&
                 find_point(job, json_object_get(candidate, "parameters"), &seen[count].point);
    }
    // Of a point's carveouts, the fastest counts.
    qsort(seen, count, sizeof *seen, compare_observations);
    for (size_t i = 0; i < count; i++)
        if (!distinct || seen[i].point != seen[distinct - 1].point)
            seen[distinct++] = seen[i];
    if (distinct)
        search_add_prior(search, seen, distinct);
    free(seen);
}

void history_seed(const struct job *job, const json_t *related, struct search *search) {
    for (size_t i = 0; i < json_array_size(related); i++)
        seed_from(job, json_object_get(json_array_get(related, i), "candidates"), search);
}

// In factors of e over all the problem's values; another GPU model counts as far.
static double distance(const struct job *job, const json_t *other) {
    const char *shape = json_string_value(json_object_get(other, "shape"));
    const char *device =
        json_string_value(json_object_get(json_object_get(other, "device"), "name"));
    if (!shape || strcmp(shape, job->result.shape) != 0)
        return INFINITY;
    double sum = device && strcmp(device, job->order.device_name) == 0 ? 0 : 1000;
    const char *name;
    json_t *value;
    json_object_foreach (job->result.problem, name, value) {
        double theirs = json_number_value(json_object_get(json_object_get(other, "problem"), name));
        sum += fabs(log1p(fabs(json_number_value(value))) - log1p(fabs(theirs)));
    }
    return sum;
}

static bool try_hint(struct job *job, const json_t *best, struct setting **hint) {
    size_t point;
    int carveout = (int)json_integer_value(json_object_get(best, "carveout"));
    if (!find_point(job, json_object_get(best, "parameters"), &point) ||
        !carveout_allowed(job->request, carveout))
        return true;
    struct entry *entry = job->ledger.by_point[point];
    if (!entry && !(entry = ledger_add(job, point)))
        return false;
    if (entry->status != STATUS_OK)
        return true;
    if (!entry->binary && !(entry->binary = binaries_want(job, point)))
        return false;
    if (!binaries_await(job, entry->binary))
        return false;
    // Without the driver, PTX says too little about its registers to be sure of a large block, or
    // of a cooperative grid.
    const struct binary *binary = entry->binary;
    const int64_t *block = entry->launch.block, *safe = job->baseline->launch.block;
    const struct architecture *architecture = &job->order.architecture;
    int64_t threads = block[0] * block[1] * block[2];
    bool small = threads <= registers_max_threads(MAX_THREAD_REGISTERS) ||
                 (binary == job->baseline->binary && threads <= safe[0] * safe[1] * safe[2]);
    struct error ignored;
    if (binary->state == BINARY_READY &&
        (binary->facts_known || (small && !job->request->cooperative)) &&
        launch_check(job->request, &entry->launch, &binary->facts, architecture,
                     job->order.sm_count, &ignored) &&
        (!job->request->cooperative ||
         launch_check_resident(&entry->launch, &binary->facts, architecture, job->order.sm_count,
                               carveout, &ignored)))
        *hint = setting_at(entry, carveout);
    return true;
}

bool history_hint(struct job *job, const json_t *related, struct setting **hint) {
    size_t count = json_array_size(related);
    double *distances = must_calloc(count, sizeof *distances);
    for (size_t i = 0; i < count; i++)
        distances[i] = distance(job, json_array_get(related, i));
    bool going = true;
    *hint = NULL;
    for (size_t round = 0; round < count && going && !*hint; round++) {
        size_t nearest = 0;
        for (size_t i = 1; i < count; i++)
            nearest = distances[i] < distances[nearest] ? i : nearest;
        if (isfinite(distances[nearest]))
            going = try_hint(job, json_object_get(json_array_get(related, nearest), "best"), hint);
        distances[nearest] = INFINITY;
    }
    free(distances);
    return going;
}
