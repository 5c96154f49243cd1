#include "daemon/runner/ledger.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/alloc.h"
#include "core/image/launchable.h"
#include "daemon/runner/binaries.h"
#include "daemon/runner/carveouts.h"
#include "daemon/runner/trials.h"

static char *copy_reason(const char *reason) {
    char *copy = must(strdup(reason ? reason : ""));
    utf8_repair(copy);
    return copy;
}

void entry_fail(struct entry *entry, enum status status, const char *reason) {
    if (entry->status != STATUS_OK)
        return;
    entry->status = status;
    entry->reason = copy_reason(reason);
}

void setting_fail(struct setting *setting, enum status status, const char *reason) {
    bool its_own = status == STATUS_UNLAUNCHABLE || status == STATUS_TIMEOUT;
    const struct entry *entry = setting->entry;
    bool checked_one =
        entry->resumed ? setting->carveout == CARVEOUT_DEFAULT : setting == entry->settings;
    if (!its_own || checked_one)
        entry_fail(setting->entry, status, reason);
    else if (setting->status == STATUS_OK) {
        setting->status = status;
        setting->reason = copy_reason(reason);
    }
}

void setting_pardon(struct setting *setting) {
    struct entry *entry = setting->entry;
    free(setting->reason);
    free(entry->reason);
    setting->reason = entry->reason = NULL;
    setting->status = entry->status = STATUS_OK;
}

bool setting_ok(const struct setting *setting) {
    return setting->status == STATUS_OK && setting->entry->status == STATUS_OK;
}

double setting_time(const struct setting *setting) {
    return setting->finals && setting->finals->count ? samples_median(setting->finals)
                                                     : setting->time_us;
}

const struct entry *entry_measured(const struct entry *entry) {
    return entry->twin ? entry->twin : entry;
}

double entry_time(const struct entry *entry) {
    entry = entry_measured(entry);
    double best = INFINITY;
    for (size_t i = 0; i < entry->setting_count; i++)
        if (setting_ok(&entry->settings[i]) && entry->settings[i].time_us > 0)
            best = fmin(best, entry->settings[i].time_us);
    return best;
}

struct setting *entry_add_setting(struct entry *entry, int carveout) {
    entry->settings = must_grow(entry->settings, entry->setting_count, sizeof *entry->settings);
    struct setting *setting = &entry->settings[entry->setting_count++];
    setting->entry = entry;
    setting->carveout = carveout;
    return setting;
}

static bool launchable(const struct job *job, struct entry *entry,
                       const struct kernel_facts *facts) {
    struct error cause;
    if (launch_check(job->request, &entry->launch, facts, &job->order.architecture,
                     job->order.sm_count, &cause))
        return true;
    entry_fail(entry, STATUS_UNLAUNCHABLE, cause.message);
    return false;
}

struct entry *ledger_add(struct job *job, size_t point) {
    struct entry *entry = job->ledger.by_point[point] = must_calloc(1, sizeof *entry);
    job->ledger.entry_count++;
    entry->point = point;
    entry->arguments = must_calloc(job->request->argument_bytes, 1);
    int64_t configuration[REQUEST_MAX_PARAMETERS];
    space_configuration(&job->space, point, configuration);
    if (!request_launch(job->request, configuration, &entry->launch, &job->error) ||
        !request_arguments(job->request, configuration, entry->arguments, &job->error))
        return NULL;
    entry->pruned = !launchable(job, entry, NULL);
    return entry;
}

struct entry *ledger_admit(struct job *job, size_t point) {
    struct entry *entry = ledger_add(job, point);
    if (!entry || entry->pruned)
        return entry;
    entry->binary = binaries_want(job, point);
    return entry->binary ? entry : NULL;
}

bool ledger_vet(struct job *job, struct entry *entry) {
    struct binary *binary = entry->binary->original ? entry->binary->original : entry->binary;
    if (binary->state == BINARY_READY && !binary->facts_known && !trials_load(job, binary))
        return false;
    if (binary->state == BINARY_FAILED)
        entry_fail(entry, binary->status, binary->reason);
    else
        launchable(job, entry, &binary->facts);
    return true;
}

static struct entry *first_of_its_kind(struct job *job, struct entry *entry) {
    struct hasher hasher;
    hasher_start(&hasher, "entry");
    hasher_add_hash(&hasher, entry->binary->loadable.code);
    hasher_add(&hasher, &entry->launch, sizeof entry->launch);
    hasher_add(&hasher, entry->arguments, job->request->argument_bytes);
    return index_add(&job->ledger.by_launch, hasher_finish(&hasher), entry);
}

bool ledger_plan(struct job *job, struct entry *entry) {
    if (!ledger_vet(job, entry))
        return false;
    if (entry->status != STATUS_OK)
        return true;
    struct entry *first = first_of_its_kind(job, entry);
    if (first != entry) {
        entry->twin = first;
        return true;
    }
    const struct architecture *architecture = &job->order.architecture;
    const struct kernel_facts *facts = &entry->binary->original->facts;
    int carveouts[MAX_CARVEOUTS];
    size_t count = carveouts_choose(job->request, architecture, facts, &entry->launch, carveouts);
    struct error cause;
    for (size_t i = 0; i < count; i++)
        if (!job->request->cooperative ||
            launch_check_resident(&entry->launch, facts, architecture, job->order.sm_count,
                                  carveouts[i], &cause))
            entry_add_setting(entry, carveouts[i]);
    if (!entry->setting_count)
        entry_fail(entry, STATUS_UNLAUNCHABLE, cause.message);
    return true;
}

void ledger_finish(struct job *job, struct entry *entry) {
    struct ledger *ledger = &job->ledger;
    entry->state = ENTRY_DONE;
    ledger->done = must_grow(ledger->done, ledger->done_count, sizeof *ledger->done);
    ledger->done[ledger->done_count++] = entry;
    ledger->tried += !entry->pruned && entry->status != STATUS_SKIPPED;
    double time = entry_time(entry);
    if (isfinite(time) && (job->best_us == 0 || time < job->best_us))
        job->best_us = time;
}

static void entry_destroy(struct entry *entry) {
    for (size_t i = 0; i < entry->setting_count; i++) {
        free(entry->settings[i].reason);
        free(entry->settings[i].finals);
        if (entry->settings[i].resumed)
            candidate_clear(entry->settings[i].resumed);
        free(entry->settings[i].resumed);
    }
    free(entry->settings);
    free(entry->arguments);
    free(entry->reason);
    free(entry);
}

void ledger_clear(struct ledger *ledger, size_t points) {
    index_clear(&ledger->by_launch);
    for (size_t point = 0; ledger->by_point && point < points; point++)
        if (ledger->by_point[point])
            entry_destroy(ledger->by_point[point]);
    free(ledger->by_point);
    free(ledger->done);
}

size_t variant_bound(const struct job *job, bool shaping[REQUEST_MAX_PARAMETERS]) {
    size_t bound = 1;
    for (size_t i = 0; i < job->space.dimensions; i++) {
        shaping[i] = request_shapes_variant(job->request, i);
        if (shaping[i] && __builtin_mul_overflow(bound, job->space.parameters[i].count, &bound))
            bound = SIZE_MAX;
    }
    return bound;
}

size_t variant_index(const struct job *job, const bool *shaping, size_t point) {
    const struct space *space = &job->space;
    size_t index = 0;
    for (size_t i = 0; i < space->dimensions; i++)
        if (shaping[i])
            index =
                index * space->parameters[i].count + space->points[point * space->dimensions + i];
    return index;
}
