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

#define TIE 0.01          // a smaller gain is not worth leaving the baseline or the default for
#define PRECISION 0.003   // the standard error at which differences count as settled
#define ENTRY_MARGIN 0.1  // over the best screening time
#define FIRST_MARGIN 0.03 // over the leader, after one sample
#define MAX_ENTRANTS 32
#define MAX_FINALISTS 6
// Graphs of the same short kernel differ by this much, each with a steady time of its own. So each
// turn gets another graph, and a runner that is no further behind gets several turns.
#define GRAPH_BIAS 0.03
#define LONG_GRAPH 20 // launches
#define MAX_CORRECTIONS 8
#define MIN_SAMPLES 3
#define MOST_SAMPLES 35
#define SAMPLE_SPAN_US 400.0
#define LONGEST_WARM_UP_US 5000.0 // a longer kernel outlasts what the one before it left behind
#define MIN_RACE_S 0.05           // it may also take a third of the time before it

struct race {
    struct job *job;
    struct setting *baseline;                  // NULL if it is wrong
    struct setting *runners[MAX_ENTRANTS + 1]; // fastest first, after each round
    size_t count;
    bool full; // some that were close did not fit
    unsigned repeat;
    size_t turns, samples; // that each runner has had
    double error;          // standard, of the ratio of two runners' times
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

static bool near(const struct setting *setting, double time_us, double margin) {
    return setting->time_us <= time_us * (1 + margin);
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
    // Times from an earlier job or another machine are ranked among themselves.
    const struct setting *leaders[2] = {0};
    for (size_t i = 0; i < count; i++) {
        const struct setting **leader = &leaders[all[i]->entry->resumed];
        *leader = *leader ? *leader : all[i];
        double slack_us = fmax(0, all[i]->slack_us - (*leader)->slack_us);
        if (all[i] == race->baseline || (race->count < MAX_ENTRANTS &&
                                         near(all[i], (*leader)->time_us + slack_us, ENTRY_MARGIN)))
            race->runners[race->count++] = all[i];
    }
    race->full = race->count >= MAX_ENTRANTS;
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

// A kernel's time depends on what earlier launches left in L2, by 10 % for a plain reduction, and
// it takes a few launches of its own to settle. So each turn starts with a sample that does not
// count.
static void add_turn(const struct race *race, struct trials *trials, struct setting *runner,
                     size_t samples) {
    // A baseline that is far behind is here only for the speedup's sake.
    unsigned repeat =
        (unsigned)fmin(race->repeat, trials_repeat(race->job, runner->time_us / 2, SAMPLE_SPAN_US));
    if (repeat >= LONG_GRAPH)
        repeat -= race->turns % 8;
    if (!race->job->request->cold_cache && runner->time_us < LONGEST_WARM_UP_US)
        trials_add_warm_up(trials, runner, repeat);
    for (size_t i = 0; i < samples; i++)
        trials_add(trials, runner, CHECK_NONE, repeat);
}

static bool take_turns(struct race *race, size_t turns, size_t samples) {
    struct trials trials = {0};
    for (size_t turn = 0; turn < turns; turn++, race->turns++)
        for (size_t i = 0; i < race->count; i++)
            add_turn(race, &trials, race->runners[race->turns % 2 ? race->count - 1 - i : i],
                     samples);
    bool ran = trials_run(race->job, &trials);
    for (size_t i = 0; i < trials.count; i++) {
        const struct trial *trial = &trials.items[i];
        if (!trial->setting->finals)
            trial->setting->finals = must_calloc(1, sizeof *trial->setting->finals);
        if (trial->time_us > 0)
            samples_add(trial->setting->finals, trial->time_us);
    }
    trials_clear(&trials);
    race->samples += turns * samples;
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

static double doubt(const struct race *race) {
    return 3 * race->error + (race->repeat >= LONG_GRAPH && race->turns < 4 ? GRAPH_BIAS : 0);
}

static bool stays(const struct race *race, size_t place, bool default_seen) {
    const struct setting *runner = race->runners[place];
    if (race->samples < MIN_SAMPLES) // out only if both its samples say so
        return runner == race->baseline || behind(race, runner) <= FIRST_MARGIN + doubt(race) ||
               near(runner, race->runners[0]->time_us, FIRST_MARGIN);
    bool favoured =
        runner == race->baseline || (runner->carveout == CARVEOUT_DEFAULT && !default_seen);
    if (favoured)
        return behind(race, runner) <= TIE + doubt(race);
    return behind(race, runner) <= doubt(race) &&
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
    for (;;) {
        // A runner has 1, 3, 7, 11, 19, 27 and 35 samples after each round.
        size_t turns = race->samples < 3 ? 1 : race->samples < 11 ? 2 : 4;
        if (!take_turns(race, turns, race->samples ? 2 : 1))
            return false;
        rank(race);
        if (!race->count)
            return true;
        drop_losers(race);
        bool settled =
            race->samples >= MIN_SAMPLES && (race->count == 1 || doubt(race) <= 3 * PRECISION);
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
    // Among many near ties, some carveout is ahead by luck: its gain must be clear of the noise.
    for (size_t i = 0; i < race->count; i++)
        if (race->runners[i]->carveout == CARVEOUT_DEFAULT &&
            behind(race, race->runners[i]) <= TIE + 2 * race->error)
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

// The best screening time decided who may race. If it has not held up, as when it came from another
// machine, some that were left out are now close: this corrects the runners' times to let them in.
static bool correct_screening(const struct race *race) {
    const struct ledger *ledger = &race->job->ledger;
    bool missed = false;
    for (size_t i = 0; race->count && i < ledger->done_count; i++)
        for (size_t s = 0; s < ledger->done[i]->setting_count; s++) {
            const struct setting *setting = &ledger->done[i]->settings[s];
            missed = missed || (setting_ok(setting) && !setting->finals &&
                                near(setting, setting_time(race->runners[0]),
                                     race->full ? -ENTRY_MARGIN / 2 : ENTRY_MARGIN / 2));
        }
    for (size_t i = 0; missed && i < ledger->done_count; i++)
        for (size_t s = 0; s < ledger->done[i]->setting_count; s++)
            ledger->done[i]->settings[s].time_us = setting_time(&ledger->done[i]->settings[s]);
    return missed;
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
