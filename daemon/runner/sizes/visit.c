#include "daemon/runner/sizes/visit.h"

#include <stdlib.h>

#include "core/alloc.h"
#include "daemon/runner/tune/baseline.h"
#include "daemon/runner/tune/explore.h"
#include "daemon/runner/tune/quiet.h"
#include "daemon/runner/tune/screen.h"
#include "daemon/runner/tune/trials.h"

#define CARVEOUT_LEAD 1.03 // over the default: less may be the luck of a sample
#define MAX_CONTENDERS 16384

static bool rules_out(enum status status) {
    return status == STATUS_WRONG_RESULT || status == STATUS_OUT_OF_BOUNDS ||
           status == STATUS_FAULT || status == STATUS_TIMEOUT;
}

static void enter_notable(struct contest *contest, const struct ledger *ledger) {
    for (size_t i = 0; i < ledger->done_count && contest->count < MAX_CONTENDERS; i++) {
        const struct combination *measured = combination_measured(ledger->done[i]);
        int64_t configuration[REQUEST_MAX_PARAMETERS];
        space_configuration(&ledger->plan->space, ledger->done[i]->point, configuration);
        if (rules_out(measured->verdict.status))
            contest_enter(contest, configuration, CARVEOUT_DEFAULT);
        for (size_t c = 0; c < measured->candidate_count; c++) {
            const struct ledger_candidate *candidate = &measured->candidates[c];
            if (candidate_ok(candidate) && candidate->score.screened > 0 &&
                (c == 0 ||
                 candidate->score.screened * CARVEOUT_LEAD < measured->candidates->score.screened))
                contest_enter(contest, configuration, candidate->carveout);
        }
    }
}

static void record_one(struct contender *contender, size_t size, const struct ledger *ledger) {
    size_t point;
    if (contender->wrong.status != STATUS_OK)
        return;
    if (!space_find(&ledger->plan->space, contender->configuration, &point)) {
        bool allowed = request_allows(ledger->plan->request, contender->configuration);
        contender->times[size] = allowed ? OUTCOME_UNUSABLE : OUTCOME_EXCLUDED;
        return;
    }
    const struct combination *combination = ledger->by_point[point];
    if (!combination || !combination->done || combination->verdict.status == STATUS_SKIPPED)
        return;
    const struct combination *measured = combination_measured(combination);
    if (rules_out(measured->verdict.status)) {
        verdict_fail(&contender->wrong, measured->verdict.status, measured->verdict.reason);
        contender->wrong_at = size;
    }
    contender->times[size] = OUTCOME_UNUSABLE;
    for (size_t i = 0; i < measured->candidate_count; i++) {
        const struct ledger_candidate *candidate = &measured->candidates[i];
        // One that an earlier job measured must pass a check in this one, to be an answer.
        if (candidate->carveout == contender->carveout && candidate_ok(candidate))
            contender->times[size] = measured->resumed && !measured->figures
                                         ? OUTCOME_UNKNOWN
                                         : (float)score_value(&candidate->score);
    }
}

void visit_record(struct contest *contest, size_t size, const struct ledger *ledger) {
    enter_notable(contest, ledger);
    for (size_t i = 0; i < contest->count; i++)
        record_one(contest->contenders[i], size, ledger);
}

static bool pass_over_wrong(const struct contest *contest, struct tuner *tuner) {
    struct ledger *ledger = tuner->ledger;
    for (size_t i = 0; i < contest->count; i++) {
        const struct verdict *wrong = &contest->contenders[i]->wrong;
        size_t point;
        if (wrong->status == STATUS_OK ||
            !space_find(&ledger->plan->space, contest->contenders[i]->configuration, &point) ||
            ledger->by_point[point])
            continue;
        struct combination *combination = ledger_add(ledger, point, tuner->error);
        if (!combination)
            return false;
        verdict_fail(&combination->verdict, wrong->status, wrong->reason);
        combination->pruned = true;
        ledger_finish(ledger, combination);
    }
    return true;
}

static void add_prior(const struct contest *contest, size_t size, const struct space *space,
                      struct priors *priors) {
    struct observation *seen = must_calloc(contest->count, sizeof *seen);
    size_t count = 0;
    for (size_t i = 0; i < contest->count; i++) {
        const struct contender *contender = contest->contenders[i];
        seen[count].time = contender->times[size];
        count +=
            seen[count].time > 0 && space_find(space, contender->configuration, &seen[count].point);
    }
    priors->lists[priors->count] = seen;
    priors->lengths[priors->count++] = count;
}

static bool search(const struct visitor *visitor, struct tuner *tuner) {
    const struct space *space = &tuner->ledger->plan->space;
    struct priors priors = {0};
    enum effort effort;
    add_prior(visitor->contest, visitor->last_searched, space, &priors);
    if (visitor->last_searched)
        add_prior(visitor->contest, 0, space, &priors);
    bool explored = explore(tuner, &priors, &effort);
    priors_clear(&priors);
    return explored;
}

static bool confirm_members(const struct contest *contest, struct tuner *tuner) {
    struct trials trials = {0};
    size_t point;
    for (size_t i = 0; i < contest->member_count; i++) {
        if (!space_find(&tuner->ledger->plan->space, contest->members[i]->configuration, &point))
            continue;
        const struct combination *measured = combination_measured(tuner->ledger->by_point[point]);
        for (size_t c = 0; c < measured->candidate_count; c++)
            if (measured->candidates[c].carveout == contest->members[i]->carveout)
                trials_add(&trials, &measured->candidates[c], CHECK_SECOND, 1);
    }
    bool ran = trials_run(tuner, &trials);
    trials_clear(&trials);
    return ran;
}

static bool screen_members(const struct visitor *visitor, struct tuner *tuner) {
    const struct contest *contest = visitor->contest;
    size_t points[CONTEST_MAX_MEMBERS], count = 0;
    bool carveouts[101] = {0};
    for (size_t i = 0; i < contest->member_count; i++) {
        const struct contender *member = contest->members[i];
        count += space_find(&tuner->ledger->plan->space, member->configuration, &points[count]);
        if (member->carveout != CARVEOUT_DEFAULT)
            carveouts[member->carveout] = true;
    }
    tuner->ledger->only_carveouts = carveouts;
    bool screened = explore_only(tuner, points, count);
    tuner->ledger->only_carveouts = NULL;
    return screened && confirm_members(contest, tuner);
}

typedef bool exploration(const struct visitor *visitor, struct tuner *tuner);

static bool tune_plan(struct visitor *visitor, size_t size, struct plan *plan,
                      struct tuner_limits limits, exploration *go) {
    struct tuner *first = visitor->first;
    struct ledger ledger;
    ledger_create(&ledger, plan);
    ledger.scouting = first->ledger->scouting;
    struct tuner tuner = {
        .ledger = &ledger,
        .bench = visitor->bench(visitor->job, plan->request),
        .host = visitor->host,
        .limits = limits,
        .started = first->host->now(first->host) - first->phases->queue_s,
        .phases = first->phases,
        .error = first->error,
        .quiet_until = first->quiet_until,
        .disturbed = first->disturbed,
    };
    bool tuned = baseline_admit(&tuner, plan->request->baseline) &&
                 pass_over_wrong(visitor->contest, &tuner) && go(visitor, &tuner) &&
                 screen_closely(&tuner) && (quiet_holds(&tuner) || quiet_vouch(&tuner)) &&
                 baseline_still_passes(&tuner);
    if (tuned)
        visit_record(visitor->contest, size, &ledger);
    if (tuner.disturbed && !first->disturbed)
        tuner_warn(first,
                   "the timings at some sizes are disturbed. Tune again when the GPU is quiet.");
    first->disturbed = tuner.disturbed;
    first->quiet_until = tuner.quiet_until;
    tuner.bench->destroy(tuner.bench);
    tuner_clear(&tuner);
    ledger_clear(&ledger);
    return tuned;
}

// The binaries stay the first request's: no variant follows the size.
static void trade_binaries(struct plan *a, struct plan *b) {
    struct binaries kept = a->binaries;
    a->binaries = b->binaries;
    b->binaries = kept;
}

static bool visit(struct visitor *visitor, size_t size, struct tuner_limits limits,
                  exploration *go) {
    struct plan *own = visitor->first->ledger->plan;
    const struct size *values = &visitor->contest->sizes[size];
    struct tuner *first = visitor->first;
    if (limits.job_s > 0 && (limits.job_s -= tuner_elapsed(first)) <= 0)
        return failure(first->error, ERROR_LIMIT,
                       "the service's limit of %.0f s (job_s) ran out before all sizes were "
                       "checked. Narrow the range, or limit the search with --time or --budget",
                       first->limits.job_s);
    struct request *request = visitor->parse(visitor->job, values, first->error);
    struct plan plan = {0};
    bool tuned = request && plan_create(&plan, request, own->binaries.bundle, &own->architecture,
                                        own->sm_count, SPACE_MAX_POINTS, first->error);
    if (tuned) {
        trade_binaries(&plan, own);
        tuned = tune_plan(visitor, size, &plan, limits, go);
        trade_binaries(&plan, own);
    }
    plan_clear(&plan);
    request_destroy(request);
    if (tuned)
        return true;
    struct buffer where = {0};
    size_format(&own->request->axes, values, &where);
    error_prepend(first->error, "at %s: ", buffer_text(&where));
    error_append(first->error, "\nIf the kernel cannot take that size, give the range a \"step\", "
                               "or add a constraint such as \"n %% 4 == 0\".");
    buffer_clear(&where);
    return false;
}

bool visit_search(struct visitor *visitor, size_t size, struct tuner_limits limits) {
    bool tuned = visit(visitor, size, limits, search);
    visitor->contest->searched[size] = true;
    visitor->last_searched = size;
    return tuned;
}

bool visit_members(struct visitor *visitor, size_t size) {
    struct tuner_limits limits = visitor->first->limits;
    limits.time_s = 0;
    visitor->contest->confirmed[size] = visitor->contest->member_count;
    return visit(visitor, size, limits, screen_members);
}
