#include "daemon/runner/tune/trials.h"

#include <stdlib.h>

#include "core/alloc.h"
#include "daemon/runner/bench/layout.h"
#include "daemon/runner/tune/baseline.h"
#include "daemon/runner/tune/limits.h"

#define MAX_REPEAT 50 // making a graph takes the host longer than running it takes the GPU
#define MIN_RESTORING_REPEAT 4
#define MAX_RESTORING_REPEAT 27
#define RESTORED_BYTES_PER_US 1e6
#define LONGEST_RESTORE_US 150.0
#define LAUNCHES_PER_CHECK 2 // on plain and on signed inputs

struct trial *trials_add(struct trials *trials, struct ledger_candidate *candidate,
                         enum trial_check check, unsigned repeat) {
    double expected_us = candidate->score.duration_us > 0
                             ? candidate->score.duration_us
                             : candidate->combination->checked.duration_us;
    trials->items = must_grow(trials->items, trials->count, sizeof *trials->items);
    trials->items[trials->count] = (struct trial){&candidate->combination->steps,
                                                  candidate->carveout,
                                                  check,
                                                  repeat,
                                                  expected_us,
                                                  .owner = candidate,
                                                  candidate->combination->stateful};
    return &trials->items[trials->count++];
}

void trials_clear(struct trials *trials) {
    for (size_t i = 0; i < trials->count; i++)
        verdict_clear(&trials->items[i].verdict);
    free(trials->items);
    *trials = (struct trials){0};
}

// A lone short launch is timed too roughly. So its rounds go into a graph with their restoring,
// unless that takes far longer than they do.
static double restoring_repeat(const struct plan *plan, double duration_us, double span_us) {
    double restore_us = 0;
    for (size_t i = 0; i < plan->scene_count; i++)
        restore_us = fmax(restore_us, (double)layout_restored_bytes(plan->scenes[i].request) /
                                          RESTORED_BYTES_PER_US);
    if (duration_us >= SHORT_KERNEL_US || restore_us > LONGEST_RESTORE_US)
        return 1;
    return fmin(MAX_RESTORING_REPEAT,
                fmax(MIN_RESTORING_REPEAT, span_us / (duration_us + restore_us)));
}

// These are kept out of graphs: with driver 580 on an H200, a graph of two of them never ends.
static bool launches_kernels(const struct steps *steps) {
    for (size_t i = 0; i < steps->count; i++) {
        const struct binary *binary = steps->items[i].binary; // a resumed one may have none yet
        if (binary && binary->loadable.kernel.launches_kernels)
            return true;
    }
    return false;
}

unsigned trials_repeat(const struct tuner *tuner, const struct combination *combination,
                       double duration_us, double span_us) {
    const struct plan *plan = tuner->ledger->plan;
    if (combination->stateful || plan->request->cold_cache || launches_kernels(&combination->steps))
        return 1;
    if (tuner->recorded || layout_restored_bytes(plan->request))
        return (unsigned)restoring_repeat(plan, duration_us, span_us);
    return (unsigned)fmax(1, fmin(MAX_REPEAT, span_us / fmax(duration_us, 1)));
}

static void book_one(const struct tuner *tuner, struct trial *trial) {
    struct ledger_candidate *candidate = trial->owner;
    struct combination *combination = candidate->combination;
    if (!candidate_ok(candidate))
        return;
    if (trial->figures.input_sets) {
        free(combination->figures);
        combination->figures = must(malloc(sizeof trial->figures));
        *combination->figures = trial->figures;
        combination->stateful = combination->stateful || trial->stateful;
    }
    if (trial->verdict.status == STATUS_WRONG_RESULT)
        combination->checked.duration_us = trial->duration_us;
    limits_suspect(tuner->ledger->plan->request, trial->steps, &trial->verdict);
    candidate_fail(candidate, trial->verdict.status, trial->verdict.reason);
}

// Whether its combination may be left to a later job, once the time has run out.
static bool can_wait(const struct ledger *ledger, const struct ledger_candidate *candidate) {
    const struct combination *combination = candidate->combination;
    return candidate_ok(candidate) && !candidate->score.screened && !combination->done &&
           combination != ledger->baseline &&
           combination_score(combination) >= FAR_BEHIND * ledger->best;
}

// Books the failures, and calls off what they or the time limit have made pointless.
static void book(struct tuner *tuner, struct trials *trials, bool may_skip) {
    struct trial *end = trials->items + trials->count;
    for (struct trial *trial = trials->items; trial < end; trial++) {
        if (trial->state == TRIAL_DONE)
            book_one(tuner, trial);
        if (trial->warm_up)
            trial->score = 0;
    }
    for (struct trial *trial = trials->items; trial < end; trial++) {
        struct ledger_candidate *candidate = trial->owner;
        if (trial->state != TRIAL_PENDING)
            continue;
        if (may_skip && can_wait(tuner->ledger, candidate)) {
            verdict_fail(&candidate->combination->verdict, STATUS_SKIPPED,
                         "the time ran out before it was measured");
            tuner->cut_short = true;
        }
        if (!candidate_ok(candidate))
            trial->state = TRIAL_DONE;
    }
}

static bool await(struct tuner *tuner, struct trials *trials) {
    for (;;) {
        enum bench_event event = tuner->bench->collect(tuner->bench, tuner->error);
        if (event == BENCH_FAILED || (event == BENCH_REFERENCE && !baseline_judge(tuner)))
            return false;
        // Each fault or stall costs seconds, so a row of them must not outlast the job's time.
        if (event == BENCH_BUSY)
            binaries_wait(&tuner->ledger->plan->binaries, tuner->bench->fd);
        else if (trials)
            book(tuner, trials, event == BENCH_OUTCOMES && tuner_time_left(tuner) < 0);
        if (event == BENCH_IDLE)
            return true;
        if (event == BENCH_OUTCOMES)
            tuner_report(tuner, NULL);
    }
}

bool trials_await(struct tuner *tuner) {
    return await(tuner, NULL);
}

// The GPU cannot be called back from a batch, and what has never run may take as long as a launch
// is allowed to. So the bench gets no more such trials at once than would then fit the time left.
static size_t affordable(const struct tuner *tuner, const struct trial *trials, size_t count) {
    const struct plan *plan = tuner->ledger->plan;
    double launch_ms = plan->request->timeout_ms
                           ? (double)plan->request->timeout_ms
                           : session_usual_timeout_ms(tuner->reference.duration_us);
    double worst_s = LAUNCHES_PER_CHECK * (double)plan->scene_count * launch_ms / 1e3;
    double left_s = tuner_time_left(tuner);
    for (size_t i = 0; i < count; i++)
        if (trials[i].state == TRIAL_PENDING && trials[i].expected_us == 0 &&
            (left_s -= worst_s) < 0)
            return i + 1;
    return count;
}

bool trials_run(struct tuner *tuner, struct trials *trials) {
    if (!trials->count)
        return true;
    book(tuner, trials, false);
    for (size_t first = 0, count; first < trials->count; first += count) {
        count = affordable(tuner, trials->items + first, trials->count - first);
        tuner->bench->submit(tuner->bench, trials->items + first, count);
        if (!await(tuner, trials))
            return false;
    }
    return true;
}

static bool learn_facts(struct tuner *tuner, struct binary *binary) {
    struct loading loading = {binary};
    tuner->bench->load(tuner->bench, &loading);
    bool going = trials_await(tuner);
    verdict_fail(&binary->verdict, loading.verdict.status, loading.verdict.reason);
    verdict_clear(&loading.verdict);
    binary_learn(binary, &loading.facts);
    return going;
}

bool trials_vet(struct tuner *tuner, struct combination *combination) {
    for (size_t i = 0; i < combination->steps.count; i++) {
        struct binary *binary = step_code(&combination->steps.items[i]);
        if (binary && binary->verdict.status == STATUS_OK && !binary->facts_known &&
            !learn_facts(tuner, binary))
            return false;
    }
    plan_vet(tuner->ledger->plan, &combination->steps, &combination->verdict);
    return true;
}

bool trials_plan_baseline(struct tuner *tuner) {
    struct combination *baseline = tuner->ledger->baseline;
    if (!baseline_await(tuner) || !trials_vet(tuner, baseline) || !baseline_await(tuner))
        return false; // a binary can also fail as it is loaded
    if (baseline->verdict.status == STATUS_OK)
        ledger_expand(tuner->ledger, baseline);
    return baseline_passes(tuner, &baseline->verdict);
}

bool trials_reference(struct tuner *tuner) {
    const struct combination *baseline = tuner->ledger->baseline;
    struct trial trial = {&baseline->steps, baseline->candidates[0].carveout, CHECK_RECORD, 1};
    tuner->bench->prepare(tuner->bench, &trial, &tuner->reference);
    return trials_await(tuner);
}
