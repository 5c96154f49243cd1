#include "daemon/runner/finals.h"

#include <stdlib.h>

#include "core/alloc.h"
#include "daemon/runner/baseline.h"
#include "daemon/runner/binaries.h"
#include "daemon/runner/ledger.h"
#include "daemon/runner/quiet.h"
#include "daemon/runner/report.h"
#include "daemon/runner/screen.h"
#include "daemon/runner/trials.h"
#include "proto/clock.h"

#define TIE 0.01           // a smaller gain is not worth leaving the baseline or the default for
#define PRECISION 0.003    // the standard error at which differences count as settled
#define ENTRY_MARGIN 0.25  // over the best screening time
#define SECOND_MARGIN 0.05 // over the best, after one more sample
#define MAX_ENTRANTS 96
#define MAX_FINALISTS 8
#define MAX_CORRECTIONS 8
#define MIN_SAMPLES 3
#define MOST_SAMPLES 35
#define SAMPLE_SPAN_US 400.0
#define MIN_RACE_S 0.05 // it may also take a third of the time before it

struct race {
    struct job *job;
    struct setting *baseline;                  // NULL if it is wrong
    struct setting *runners[MAX_ENTRANTS + 1]; // fastest first, after each round
    size_t count;
    double promised_us; // the best screening time
    unsigned repeat;
    size_t samples; // that each runner has
    double error;   // standard, of the ratio of two runners' times
};

static int compare_settings(const void *a, const void *b) {
    const struct setting *x = *(struct setting *const *)a, *y = *(struct setting *const *)b;
    double left = setting_time(x), right = setting_time(y);
    if (left != right)
        return left < right ? -1 : 1;
    if (x->entry != y->entry)
        return x->entry->point < y->entry->point ? -1 : 1;
    return x->carveout - y->carveout;
}

static void gather(struct race *race) {
    const struct ledger *ledger = &race->job->ledger;
    struct setting **all = NULL;
    size_t count = 0;
    for (size_t i = 0; i < ledger->done_count; i++)
        for (size_t s = 0; s < ledger->done[i]->setting_count; s++) {
            struct setting *setting = &ledger->done[i]->settings[s];
            free(setting->finals);
            setting->finals = NULL;
            if (setting_ok(setting) && setting->time_us > 0) {
                all = must_grow(all, count, sizeof *all);
                all[count++] = setting;
            }
        }
    if (!all)
        return;
    qsort(all, count, sizeof *all, compare_settings);
    for (size_t i = 0; i < count; i++)
        if (all[i] == race->baseline ||
            (race->count < MAX_ENTRANTS && setting_near(all[i], all[0]->time_us, ENTRY_MARGIN)))
            race->runners[race->count++] = all[i];
    race->promised_us = all[0]->time_us;
    race->repeat = trials_repeat(race->job, all[0]->time_us, SAMPLE_SPAN_US);
    free(all);
}

// Resumed entries have no binary yet.
static bool build_runners(struct race *race) {
    struct job *job = race->job;
    for (size_t i = 0; i < race->count; i++) {
        struct entry *entry = race->runners[i]->entry;
        if (!entry->binary && !(entry->binary = binaries_want(job, entry->point)))
            return false;
    }
    for (size_t i = 0; i < race->count; i++) {
        struct entry *entry = race->runners[i]->entry;
        if (entry->resumed && !(binaries_await(job, entry->binary) && ledger_vet(job, entry)))
            return false;
    }
    return true;
}

static bool take_samples(struct race *race, size_t rounds) {
    struct trials trials = {0};
    for (size_t round = 0; round < rounds; round++)
        for (size_t i = 0; i < race->count; i++) {
            struct setting *runner = race->runners[round % 2 ? race->count - 1 - i : i];
            // A baseline that is far behind is here only for the speedup's sake.
            unsigned fewer = trials_repeat(race->job, runner->time_us / 4, SAMPLE_SPAN_US);
            if (setting_ok(runner))
                trials_add(&trials, runner, CHECK_NONE,
                           fewer < race->repeat ? fewer : race->repeat);
        }
    bool ran = trials_run(race->job, &trials);
    for (size_t i = 0; i < trials.count; i++) {
        struct setting *setting = trials.items[i].setting;
        if (!setting->finals)
            setting->finals = must_calloc(1, sizeof *setting->finals);
        if (trials.items[i].time_us > 0)
            samples_add(setting->finals, trials.items[i].time_us);
    }
    trials_clear(&trials);
    race->samples += rounds;
    return ran;
}

static void rank(struct race *race) {
    size_t kept = 0;
    for (size_t i = 0; i < race->count; i++)
        if (setting_ok(race->runners[i]))
            race->runners[kept++] = race->runners[i];
    race->count = kept;
    qsort(race->runners, race->count, sizeof *race->runners, compare_settings);
    struct samples noises = {0};
    for (size_t i = 0; i < race->count; i++)
        samples_add(&noises, samples_noise(race->runners[i]->finals));
    race->error = ratio_error(samples_quantile(&noises, 0.75), race->samples);
}

static double behind(const struct race *race, const struct setting *runner) {
    return setting_time(runner) / setting_time(race->runners[0]) - 1;
}

static bool stays(const struct race *race, size_t place, bool default_seen) {
    const struct setting *runner = race->runners[place];
    if (race->samples < MIN_SAMPLES) // out only if both its samples say so
        return runner == race->baseline || behind(race, runner) <= SECOND_MARGIN ||
               setting_near(runner, setting_time(race->runners[0]), SECOND_MARGIN);
    bool favoured =
        runner == race->baseline || (runner->carveout == CARVEOUT_DEFAULT && !default_seen);
    if (favoured)
        return behind(race, runner) <= TIE + 3 * race->error;
    return behind(race, runner) <= 3 * race->error &&
           (place < MAX_FINALISTS || race->error > 2 * PRECISION);
}

static void drop_losers(struct race *race) {
    size_t kept = 1;
    bool default_seen = race->runners[0]->carveout == CARVEOUT_DEFAULT;
    for (size_t place = 1; place < race->count; place++) {
        struct setting *runner = race->runners[place];
        if (stays(race, place, default_seen))
            race->runners[kept++] = runner;
        default_seen = default_seen || runner->carveout == CARVEOUT_DEFAULT;
    }
    race->count = kept;
}

static bool run_race(struct race *race) {
    double deadline = clock_now() + fmax(MIN_RACE_S, job_elapsed(race->job) / 3);
    for (size_t rounds = 1;; rounds = race->samples == 1 ? 2 : race->samples < 11 ? 4 : 8) {
        if (!take_samples(race, rounds))
            return false;
        rank(race);
        if (!race->count)
            return true;
        drop_losers(race);
        bool settled =
            race->samples > MIN_SAMPLES && (race->count == 1 || race->error <= PRECISION);
        if (settled || race->samples >= MOST_SAMPLES ||
            (race->samples >= MIN_SAMPLES && clock_now() > deadline))
            return true;
    }
}

static struct setting *pick(const struct race *race) {
    double tie = fmax(TIE, 2 * race->error);
    for (size_t i = 0; i < race->count; i++)
        if (race->runners[i] == race->baseline && behind(race, race->baseline) <= tie)
            return race->baseline;
    for (size_t i = 0; i < race->count; i++)
        if (race->runners[i]->carveout == CARVEOUT_DEFAULT && behind(race, race->runners[i]) <= tie)
            return race->runners[i];
    return race->runners[0];
}

static bool confirm(struct job *job, struct setting *winner) {
    struct trials trials = {0};
    trials_add(&trials, winner, CHECK_FIRST, 1);
    trials_add(&trials, winner, CHECK_SECOND, 1);
    bool ran = trials_run(job, &trials);
    trials_clear(&trials);
    return ran;
}

// The entry to the race was set by the best screening time. If no runner lives up to it, as with a
// time from another machine, this corrects their times so that others get their chance.
static bool correct_screening(const struct race *race) {
    if (!race->count ||
        setting_time(race->runners[0]) <= race->promised_us * (1 + ENTRY_MARGIN / 2))
        return false;
    const struct ledger *ledger = &race->job->ledger;
    for (size_t i = 0; i < ledger->done_count; i++)
        for (size_t s = 0; s < ledger->done[i]->setting_count; s++)
            ledger->done[i]->settings[s].time_us = setting_time(&ledger->done[i]->settings[s]);
    return true;
}

struct reruns {
    int disturbed, corrected;
};

// One race. `*winner` stays NULL if it must be run again.
static bool hold(struct job *job, struct reruns *reruns, struct setting **winner) {
    struct setting *baseline = &job->baseline->settings[0];
    if (!setting_ok(baseline) && !baseline_dispensable(job->request)) {
        baseline_explain(job, job->baseline->status, job->baseline->reason);
        return failure_within(&job->error, "after two good runs, ");
    }
    struct race race = {.job = job, .baseline = setting_ok(baseline) ? baseline : NULL};
    gather(&race);
    if (!race.count)
        return report_no_winner(job);
    size_t unvouched = job->ledger.done_count - job->ledger.vouched;
    bool spoilt;
    if (!build_runners(&race) || !run_race(&race) ||
        !quiet_look(job, reruns->disturbed >= QUIET_ATTEMPTS, &spoilt))
        return false;
    if (spoilt) {
        reruns->disturbed++;
        return screen_again(job, job->ledger.done + job->ledger.vouched, unvouched);
    }
    if (reruns->corrected++ < MAX_CORRECTIONS && correct_screening(&race))
        return true;
    struct setting *picked = race.count ? pick(&race) : NULL;
    if (picked && !confirm(job, picked))
        return false;
    if (picked && setting_ok(picked) && (!race.baseline || setting_ok(baseline))) {
        *winner = picked;
        job->result.why = report_why(job, picked, race.runners[0], fmax(TIE, 2 * race.error));
    }
    return true;
}

struct setting *finals_run(struct job *job) {
    struct setting *winner = NULL;
    struct reruns reruns = {0};
    job_progress(job, "finals");
    while (!winner)
        if (!hold(job, &reruns, &winner))
            return NULL;
    return winner;
}
