#include "daemon/runner/explore.h"

#include <stdlib.h>

#include "core/alloc.h"
#include "core/search/search.h"
#include "daemon/runner/baseline.h"
#include "daemon/runner/binaries.h"
#include "daemon/runner/history.h"
#include "daemon/runner/ledger.h"
#include "daemon/runner/quiet.h"
#include "daemon/runner/screen.h"
#include "daemon/runner/trials.h"
#include "proto/clock.h"

#define CHEAP_S 10.0    // a space that takes less is searched whole
#define SMALL_SPACE 512 // is taken to be cheap until its costs are known
#define BATCH_S 0.05
#define MAX_BATCH 64
#define MAX_GUIDED_BATCH 8 // the model should hear back often
#define MAX_OPEN 1024
#define MAX_GUIDED_TRIALS 2000
#define MAX_TRIALS 200000
#define WATCH_INTERVAL_S 0.1

struct explorer {
    struct job *job;
    const json_t *related;
    bool shaping[REQUEST_MAX_PARAMETERS];
    size_t variants;
    size_t untried;        // points of this shard without an entry
    size_t cursor;         // the points from here on have been walked over
    struct search *search; // once the model leads
    size_t told;           // of the done entries
    struct entry *open[MAX_OPEN];
    size_t open_count;
    size_t screened;
    double screen_s;
    enum effort effort;
};

// Shards split the binaries, where there are enough, so that none is compiled twice.
static bool in_shard(const struct explorer *explorer, size_t point) {
    const struct order *order = &explorer->job->order;
    if (!order->shard_count)
        return true;
    size_t unit = explorer->variants / 8 >= order->shard_count
                      ? variant_index(explorer->job, explorer->shaping, point)
                      : point;
    return scramble(unit) % order->shard_count == order->shard_index;
}

static double entry_cost_s(const struct explorer *explorer) {
    // Before any is measured: a check and a few samples.
    return explorer->screened > 1 ? explorer->screen_s / (double)explorer->screened
                                  : 6e-6 * explorer->job->baseline_us + 2e-4;
}

// The seconds that all the untried points would take.
static double rest_s(const struct explorer *explorer) {
    const struct job *job = explorer->job;
    const struct binaries *binaries = &job->binaries;
    double gpu_s = (double)explorer->untried * entry_cost_s(explorer);
    if (!binaries->built)
        return gpu_s;
    double unbuilt =
        fmin((double)explorer->untried, (double)(explorer->variants - binaries->count));
    return fmax(gpu_s, unbuilt * binaries->build_s / (double)binaries->built /
                           (double)binaries->builder->parallelism);
}

// What counts against a budget.
static size_t taken(const struct explorer *explorer) {
    const struct job *job = explorer->job;
    return job->ledger.tried + explorer->open_count + (job->baseline->state != ENTRY_DONE);
}

static bool needs_model(const struct explorer *explorer) {
    const struct job *job = explorer->job;
    const struct order *order = &job->order;
    if (order->budget && order->budget < taken(explorer) + explorer->untried)
        return true;
    if (order->exhaustive && order->time_s == 0)
        return false;
    if (job->baseline_us == 0)
        return explorer->untried > SMALL_SPACE || order->time_s > 0;
    return rest_s(explorer) > fmin(CHEAP_S, job_time_left(job) / 2);
}

static void tell_model(struct explorer *explorer) {
    const struct ledger *ledger = &explorer->job->ledger;
    for (; explorer->search && explorer->told < ledger->done_count; explorer->told++) {
        const struct entry *entry = ledger->done[explorer->told];
        if (entry->pruned)
            search_exclude(explorer->search, entry->point);
        else
            search_tell(explorer->search, entry->point, entry_time(entry));
    }
}

static void start_model(struct explorer *explorer) {
    struct job *job = explorer->job;
    explorer->search = search_create(&job->space, 1);
    history_seed(job, explorer->related, explorer->search);
    for (size_t point = 0; job->order.shard_count && point < job->space.count; point++)
        if (!in_shard(explorer, point) && !job->ledger.by_point[point])
            search_exclude(explorer->search, point);
    tell_model(explorer);
}

static bool next_point(struct explorer *explorer, size_t *point) {
    struct entry *const *known = explorer->job->ledger.by_point;
    if (!explorer->search && needs_model(explorer))
        start_model(explorer);
    while (explorer->search && search_propose(explorer->search, point))
        if (!known[*point])
            return true;
    // From the end: larger values tend to compile longer, and the longest builds should start
    // first.
    while (explorer->cursor--) {
        *point = explorer->cursor;
        if (!known[*point] && in_shard(explorer, *point))
            return true;
    }
    explorer->cursor = 0;
    return false;
}

// Whether to try one more point. If not, sets the effort.
static bool wants_more(struct explorer *explorer) {
    const struct job *job = explorer->job;
    size_t count = taken(explorer);
    bool cut = job_time_left(job) < 0 || (job->order.budget && count >= job->order.budget) ||
               count >= MAX_TRIALS;
    // Once the model is content, the rest is still tried if that costs little on top.
    bool settled = explorer->search && !job->order.exhaustive &&
                   (count >= MAX_GUIDED_TRIALS || search_settled(explorer->search)) &&
                   rest_s(explorer) > job_elapsed(job) / 4;
    bool whole = !explorer->untried && !job->space.sampled;
    explorer->effort = whole                           ? EFFORT_EXHAUSTIVE
                       : settled || !explorer->untried ? EFFORT_SETTLED
                                                       : EFFORT_PARTIAL;
    return explorer->untried && !cut && !(settled && !job->order.budget);
}

static size_t batch_size(const struct explorer *explorer) {
    return (size_t)fmax(
        1, fmin(BATCH_S / entry_cost_s(explorer), explorer->search ? MAX_GUIDED_BATCH : MAX_BATCH));
}

static bool is_ready(const struct entry *entry) {
    return entry->binary->state != BINARY_BUILDING;
}

static bool has_room(const struct explorer *explorer) {
    const struct binaries *binaries = &explorer->job->binaries;
    size_t ready = 0, cores = binaries->builder ? binaries->builder->parallelism : 1;
    for (size_t i = 0; i < explorer->open_count; i++)
        ready += is_ready(explorer->open[i]);
    size_t batch = batch_size(explorer);
    if (explorer->open_count == MAX_OPEN)
        return false;
    if (explorer->search)
        return explorer->open_count < 2 * cores + batch && ready < cores + batch &&
               binaries->building <= cores;
    return ready < 2 * cores + batch && binaries->building < 2 * cores;
}

static bool top_up(struct explorer *explorer) {
    struct job *job = explorer->job;
    size_t point;
    while (wants_more(explorer) && has_room(explorer) && next_point(explorer, &point)) {
        struct entry *entry = ledger_admit(job, point);
        if (!entry)
            return false;
        explorer->untried--;
        if (entry->pruned) {
            ledger_finish(job, entry);
            tell_model(explorer);
        } else {
            explorer->open[explorer->open_count++] = entry;
        }
    }
    return true;
}

// Screens a batch of the open entries that are ready, or waits for the compilers.
static bool advance(struct explorer *explorer) {
    struct job *job = explorer->job;
    struct entry *batch[MAX_BATCH];
    size_t count = 0, kept = 0, size = batch_size(explorer);
    for (size_t i = 0; i < explorer->open_count; i++) {
        struct entry *entry = explorer->open[i];
        if (count < size && is_ready(entry))
            batch[count++] = entry;
        else
            explorer->open[kept++] = entry;
    }
    explorer->open_count = kept;
    if (!count)
        return binaries_wait(job);
    const struct phases *phases = &job->result.phases;
    double before_s = phases->check_s + phases->measure_s;
    if (!screen_entries(job, batch, count))
        return false;
    explorer->screen_s += phases->check_s + phases->measure_s - before_s;
    explorer->screened += count;
    tell_model(explorer);
    return clock_now() - job->watched < WATCH_INTERVAL_S || quiet_vouch(job);
}

static bool measure_baseline(struct explorer *explorer) {
    struct job *job = explorer->job;
    bool spoilt;
    // The compilers get more work as they finish, also while the baseline is still building.
    while (job->baseline->binary->state == BINARY_BUILDING)
        if (!top_up(explorer) || !binaries_wait(job))
            return false;
    if (!baseline_plan(job) || !quiet_look(job, false, &spoilt) || !trials_ready(job))
        return false;
    job_progress(job, "measuring");
    explorer->screened++;
    return screen_entries(job, &job->baseline, 1);
}

static bool run(struct explorer *explorer) {
    struct job *job = explorer->job;
    if (!measure_baseline(explorer))
        return false;
    tell_model(explorer);
    for (;;) {
        binaries_collect(job);
        if (!top_up(explorer))
            return false;
        if (!explorer->open_count)
            return true;
        if (job_time_left(job) < 0) {
            explorer->effort = EFFORT_PARTIAL;
            return true;
        }
        if (!advance(explorer))
            return false;
    }
}

bool explore(struct job *job, const json_t *related) {
    struct explorer *explorer = must_calloc(1, sizeof *explorer);
    explorer->job = job;
    explorer->related = related;
    explorer->cursor = job->space.count;
    explorer->variants = variant_bound(job, explorer->shaping);

    for (size_t point = 0; point < job->space.count; point++)
        explorer->untried += !job->ledger.by_point[point] && in_shard(explorer, point);

    bool explored = run(explorer);
    job->result.search.effort = job->cut_short ? EFFORT_PARTIAL : explorer->effort;
    if (explorer->search)
        search_destroy(explorer->search);
    free(explorer);
    return explored;
}
