#include "daemon/runner/tune/finals.h"

#include <stdlib.h>

#include "core/alloc.h"
#include "daemon/runner/tune/baseline.h"
#include "daemon/runner/tune/quiet.h"
#include "daemon/runner/tune/screen.h"
#include "daemon/runner/tune/trials.h"

#define TIE 0.01          // a smaller gain is not worth leaving the baseline or the default for
#define RECORDED_TIE 0.02 // a program runs its kernel among others, unlike a replay
#define PRECISION 0.003   // the standard error at which differences count as settled
#define ENTRY_MARGIN 0.1  // over the best screening time
#define FIRST_MARGIN 0.03 // over the leader, after one sample, at most
#define ENOUGH_ENTRANTS 8 // to tell the noise from one sample of each
#define MAX_ENTRANTS 32
#define MAX_FINALISTS 6
// Graphs of the same short kernel differ by this much, each with a steady time of its own. So each
// turn gets another graph, and a finalist that is no further behind gets several turns.
#define GRAPH_BIAS 0.03
#define LONG_GRAPH 20 // launches
#define MAX_CORRECTIONS 8
#define MIN_SAMPLES 3
#define MOST_SAMPLES 35
#define SPAN_US 250.0              // of a sample
#define SHORT_KERNEL_SPAN_US 400.0 // enough for a long graph
#define LONGEST_WARM_UP_US 5000.0  // a longer kernel outlasts what the one before it left behind
#define MIN_RACE_S 0.05            // it may also take a third of the time before it
#define OVERTIME_S 1.0             // that it may take once the job's time is up
#define LAUNCHES_PER_ENTRANT 5     // for its first three samples

struct race {
    struct tuner *tuner;
    struct ledger_candidate *baseline;                    // NULL if it is wrong
    struct ledger_candidate *finalists[MAX_ENTRANTS + 1]; // fastest first, after each round
    size_t count;
    bool full, hurried;                       // some that were close did not fit, or had no time
    const struct ledger_candidate *favourite; // of the screening
    unsigned repeat;
    size_t turns, samples; // that each finalist has had
    double error;          // standard, of the ratio of two finalists' times
    double first_margin;
};

static double value(const struct ledger_candidate *candidate) {
    return score_value(&candidate->score);
}

static int compare_candidates(const void *a, const void *b) {
    const struct ledger_candidate *x = *(struct ledger_candidate *const *)a,
                                  *y = *(struct ledger_candidate *const *)b;
    double left = value(x), right = value(y);
    if (left != right)
        return left < right ? -1 : 1;
    if (x->combination != y->combination)
        return x->combination->point < y->combination->point ? -1 : 1;
    return x->carveout - y->carveout;
}

static bool near(const struct ledger_candidate *candidate, double score, double margin) {
    return candidate->score.screened <= score * (1 + margin);
}

static unsigned repeat_for(const struct race *race, const struct combination *combination,
                           double duration_us) {
    return trials_repeat(race->tuner, combination, duration_us,
                         duration_us < SHORT_KERNEL_US ? SHORT_KERNEL_SPAN_US : SPAN_US);
}

// The default wins a tie, so another carveout enters only if it was ahead of that.
static bool may_enter(const struct ledger_candidate *candidate) {
    const struct ledger_candidate *usual = candidate->combination->candidates;
    return candidate_ok(candidate) && candidate->score.screened > 0 &&
           (candidate == usual || usual->carveout != CARVEOUT_DEFAULT || !candidate_ok(usual) ||
            candidate->score.screened * (1 + TIE / 2) < usual->score.screened);
}

static double time_to_race(const struct race *race) {
    return fmax(tuner_time_left(race->tuner), OVERTIME_S);
}

static void gather(struct race *race) {
    const struct ledger *ledger = race->tuner->ledger;
    struct ledger_candidate **all = NULL;
    size_t count = 0;
    for (size_t i = 0; i < ledger->done_count; i++)
        for (size_t s = 0; s < ledger->done[i]->candidate_count; s++) {
            struct ledger_candidate *candidate = &ledger->done[i]->candidates[s];
            score_drop_finals(&candidate->score);
            if (may_enter(candidate)) {
                all = must_grow(all, count, sizeof *all);
                all[count++] = candidate;
            }
        }
    if (!all)
        return;
    qsort(all, count, sizeof *all, compare_candidates);
    // Times from an earlier job or another machine are ranked among themselves.
    const struct ledger_candidate *leaders[2] = {0};
    double left_s = time_to_race(race);
    for (size_t i = 0; i < count; i++) {
        const struct ledger_candidate **leader = &leaders[all[i]->combination->resumed];
        *leader = *leader ? *leader : all[i];
        double slack = fmax(0, all[i]->score.slack - (*leader)->score.slack);
        bool baseline = all[i] == race->baseline;
        if (!baseline && !near(all[i], (*leader)->score.screened + slack, ENTRY_MARGIN))
            continue;
        left_s -= LAUNCHES_PER_ENTRANT * (double)ledger->plan->scene_count *
                  all[i]->score.duration_us / 1e6;
        bool needed = baseline || all[i] == *leader || all[i] == (*leader)->combination->candidates;
        if (!baseline && race->count >= MAX_ENTRANTS)
            race->full = true;
        else if (!needed && left_s < 0)
            race->hurried = true;
        else
            race->finalists[race->count++] = all[i];
    }
    race->favourite = all[0];
    race->repeat = repeat_for(race, all[0]->combination, all[0]->score.duration_us);
    free(all);
}

// Resumed combinations have no binaries yet, and only a check shows whether they keep state.
static bool build_finalists(struct race *race) {
    struct tuner *tuner = race->tuner;
    for (size_t i = 0; i < race->count; i++)
        if (!ledger_admit(tuner->ledger, race->finalists[i]->combination->point, tuner->error))
            return false;
    for (size_t i = 0; i < race->count; i++) {
        struct combination *combination = race->finalists[i]->combination;
        if (combination->resumed &&
            !(tuner_await(tuner, &combination->steps) && trials_vet(tuner, combination)))
            return false;
    }
    struct trials trials = {0};
    for (size_t i = 0; i < race->count; i++)
        if (!race->finalists[i]->combination->figures)
            trials_add(&trials, race->finalists[i], CHECK_FIRST, 1);
    bool ran = trials_run(tuner, &trials);
    trials_clear(&trials);
    return ran;
}

// A kernel's time depends on what earlier launches left in L2, by 10 % for a plain reduction, and
// it takes a few launches of its own to settle. So each turn starts with a sample that does not
// count.
static void add_turn(const struct race *race, struct trials *trials,
                     struct ledger_candidate *finalist, size_t samples) {
    // A baseline that is far behind is here only for the speedup's sake.
    unsigned repeat = (unsigned)fmin(
        race->repeat, repeat_for(race, finalist->combination, finalist->score.duration_us / 2));
    if (repeat >= LONG_GRAPH)
        repeat -= race->turns % 8;
    if (!race->tuner->ledger->plan->request->cold_cache &&
        finalist->score.duration_us < LONGEST_WARM_UP_US)
        trials_add(trials, finalist, CHECK_NONE, repeat)->warm_up = true;
    for (size_t i = 0; i < samples; i++)
        trials_add(trials, finalist, CHECK_NONE, repeat);
}

static bool take_turns(struct race *race, size_t turns, size_t samples) {
    struct trials trials = {0};
    for (size_t turn = 0; turn < turns; turn++, race->turns++)
        for (size_t i = 0; i < race->count; i++)
            add_turn(race, &trials, race->finalists[race->turns % 2 ? race->count - 1 - i : i],
                     samples);
    bool ran = trials_run(race->tuner, &trials);
    for (size_t i = 0; i < trials.count; i++) {
        struct ledger_candidate *finalist = trials.items[i].owner;
        score_add_final(&finalist->score, trials.items[i].score);
    }
    trials_clear(&trials);
    race->samples += turns * samples;
    return ran;
}

static double drift(const struct ledger_candidate *finalist) {
    return value(finalist) / finalist->score.screened;
}

// Where the first turn repeats the screening closely, a small lag in both is no accident.
static double first_margin(const struct race *race) {
    struct samples drifts = {0};
    for (size_t i = 0; i < race->count; i++)
        samples_add(&drifts, drift(race->finalists[i]));
    return race->count < ENOUGH_ENTRANTS ? FIRST_MARGIN
                                         : fmin(FIRST_MARGIN, TIE + 3 * samples_noise(&drifts));
}

static void rank(struct race *race) {
    size_t kept = 0;
    for (size_t i = 0; i < race->count; i++)
        if (candidate_ok(race->finalists[i]))
            race->finalists[kept++] = race->finalists[i];
    race->count = kept;
    qsort(race->finalists, race->count, sizeof *race->finalists, compare_candidates);
    struct samples noises = {0};
    for (size_t i = 0; i < race->count; i++)
        samples_add(&noises, samples_noise(race->finalists[i]->score.finals));
    race->error = ratio_error(samples_quantile(&noises, 0.75), race->samples);
    if (race->samples < MIN_SAMPLES)
        race->first_margin = first_margin(race);
}

static double behind(const struct race *race, const struct ledger_candidate *finalist) {
    return value(finalist) / value(race->finalists[0]) - 1;
}

static double doubt(const struct race *race) {
    return 3 * race->error + (race->repeat >= LONG_GRAPH && race->turns < 4 ? GRAPH_BIAS : 0);
}

// A gain over the baseline that is not worth leaving it for.
static double baseline_tie(const struct race *race) {
    return fmax(race->tuner->recorded ? RECORDED_TIE : TIE, 2 * race->error);
}

// It is out only if its screening says so too. The baseline's time makes the speedup, so it stays
// unless more samples would be costly and its two agree.
static bool stays_after_one(const struct race *race, const struct ledger_candidate *finalist) {
    bool baseline = finalist == race->baseline;
    double margin = baseline ? FAR_BEHIND - 1 : race->first_margin;
    return behind(race, finalist) <= margin + doubt(race) ||
           near(finalist, race->finalists[0]->score.screened, margin) ||
           (baseline && fabs(drift(finalist) - 1) > TIE);
}

static bool stays(const struct race *race, size_t place, bool default_seen) {
    const struct ledger_candidate *finalist = race->finalists[place];
    if (race->samples < MIN_SAMPLES)
        return stays_after_one(race, finalist);
    bool favoured =
        finalist == race->baseline || (finalist->carveout == CARVEOUT_DEFAULT && !default_seen);
    if (favoured)
        return behind(race, finalist) <= fmax(TIE + doubt(race), baseline_tie(race));
    return behind(race, finalist) <= doubt(race) &&
           (place < MAX_FINALISTS || race->error > 2 * PRECISION);
}

static void drop_losers(struct race *race) {
    size_t kept = 1;
    bool default_seen = race->finalists[0]->carveout == CARVEOUT_DEFAULT;
    for (size_t place = 1; place < race->count; place++) {
        struct ledger_candidate *finalist = race->finalists[place];
        if (stays(race, place, default_seen))
            race->finalists[kept++] = finalist;
        default_seen = default_seen || finalist->carveout == CARVEOUT_DEFAULT;
    }
    race->count = kept;
}

static bool run_race(struct race *race) {
    struct tuner *tuner = race->tuner;
    double deadline = tuner->host->now(tuner->host) +
                      fmin(time_to_race(race), fmax(MIN_RACE_S, tuner_elapsed(tuner) / 3));
    for (;;) {
        // A finalist has 1, 3, 7, 11, 19, 27 and 35 samples after each round.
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
            (race->samples >= MIN_SAMPLES && tuner->host->now(tuner->host) > deadline))
            return true;
    }
}

static struct ledger_candidate *pick(const struct race *race) {
    double tie = baseline_tie(race);
    for (size_t i = 0; i < race->count; i++)
        if (race->finalists[i] == race->baseline && behind(race, race->baseline) <= tie)
            return race->baseline;
    // Among many near ties, some carveout is ahead by luck: its gain must be clear of the noise.
    for (size_t i = 0; i < race->count; i++)
        if (race->finalists[i]->carveout == CARVEOUT_DEFAULT &&
            behind(race, race->finalists[i]) <= TIE + 2 * race->error)
            return race->finalists[i];
    return race->finalists[0];
}

static bool confirm(struct tuner *tuner, struct ledger_candidate *winner) {
    struct trials trials = {0};
    trials_add(&trials, winner, CHECK_FIRST, 1);
    trials_add(&trials, winner, CHECK_SECOND, 1);
    bool ran = trials_run(tuner, &trials);
    trials_clear(&trials);
    return ran;
}

// The best screening time decided who may race. If it has not held up, as when it came from another
// machine, some that were left out are now close: this corrects the finalists' times to let them
// in.
static bool correct_screening(const struct race *race) {
    const struct ledger *ledger = race->tuner->ledger;
    bool missed = false;
    for (size_t i = 0; race->count && i < ledger->done_count; i++)
        for (size_t s = 0; s < ledger->done[i]->candidate_count; s++) {
            const struct ledger_candidate *candidate = &ledger->done[i]->candidates[s];
            missed = missed || (may_enter(candidate) && !candidate->score.finals &&
                                near(candidate, value(race->finalists[0]),
                                     race->full ? -ENTRY_MARGIN / 2 : ENTRY_MARGIN / 2));
        }
    for (size_t i = 0; missed && i < ledger->done_count; i++)
        for (size_t s = 0; s < ledger->done[i]->candidate_count; s++)
            ledger->done[i]->candidates[s].score.screened = value(&ledger->done[i]->candidates[s]);
    return missed;
}

struct reruns {
    int disturbed, corrected;
};

// There is no time to doubt the screening's order in a hurry, but a failed favourite leaves a
// place.
static bool left_out_rivals(const struct race *race, struct reruns *reruns) {
    return race->hurried ? !candidate_ok(race->favourite)
                         : reruns->corrected++ < MAX_CORRECTIONS && correct_screening(race);
}

// One race. `*again` says that it has settled nothing.
static bool hold(struct tuner *tuner, struct reruns *reruns, struct podium *podium, bool *again) {
    struct ledger *ledger = tuner->ledger;
    struct ledger_candidate *baseline = &ledger->baseline->candidates[0];
    if (!baseline_still_passes(tuner))
        return false;
    struct race race = {.tuner = tuner, .baseline = candidate_ok(baseline) ? baseline : NULL};
    gather(&race);
    *again = race.count > 0;
    if (!race.count)
        return true;
    bool spoilt;
    if (!build_finalists(&race) || !run_race(&race) ||
        !quiet_look(tuner, reruns->disturbed >= QUIET_ATTEMPTS, &spoilt))
        return false;
    if (spoilt) {
        reruns->disturbed++;
        return screen_again(tuner, ledger->done + ledger->vouched,
                            ledger->done_count - ledger->vouched);
    }
    if (!race.count || left_out_rivals(&race, reruns))
        return true;
    struct ledger_candidate *picked = pick(&race);
    if (!confirm(tuner, picked))
        return false;
    *again = !candidate_ok(picked) || (race.baseline && !candidate_ok(baseline));
    if (!*again)
        *podium = (struct podium){picked, race.finalists[0], baseline_tie(&race)};
    return true;
}

bool finals_run(struct tuner *tuner, struct podium *podium) {
    struct reruns reruns = {0};
    *podium = (struct podium){0};
    tuner_report(tuner, "finals");
    for (bool again = true; again;)
        if (!hold(tuner, &reruns, podium, &again))
            return false;
    return true;
}
