#include "daemon/runner/report.h"

#include <stdlib.h>

#include "core/alloc.h"
#include "daemon/runner/assurance.h"
#include "daemon/runner/compiler.h"
#include "daemon/runner/why.h"

// In a larger space, what the search passed over is counted and not listed.
#define MAX_LISTED_SPACE 20000
#define MAX_NEAREST_SEARCHES 64

void report_begin(struct result *result, struct tuner *tuner, const struct order *order) {
    result->kernel = must(strdup(order->request->kernel));
    result->problem = must(request_problem_json(order->request));
    result->device.name = must(strdup(order->device_name));
    result->device.arch = must(strdup(order->arch));
    result->device.sm_count = order->sm_count;
    result->driver = must(strdup(order->driver));
    result->verified = order->request->verify;
    result->cold_cache = order->request->cold_cache;
    if (!order->request->verify)
        tuner_warn(tuner, "the output check is off: the winner may compute a wrong result");
    if (!order->architecture.known)
        tuner_warn(tuner,
                   "this release has no table for %s, so occupancy and carveouts are estimates",
                   order->arch);
}

static struct candidate describe_point(const struct plan *plan, size_t point) {
    return (struct candidate){plan_parameters(plan, point), CARVEOUT_DEFAULT};
}

// `candidate` is of the combination or its twin, and NULL for one that failed as a whole.
static struct candidate describe(const struct plan *plan, const struct combination *combination,
                                 const struct ledger_candidate *candidate) {
    const struct step *step = combination->steps.items;
    const struct verdict *verdict =
        candidate ? &candidate->verdict : &combination_measured(combination)->verdict;
    struct candidate out = describe_point(plan, combination->point);
    candidate_set_launch(&out, &step->launch);
    out.carveout = candidate ? candidate->carveout : CARVEOUT_DEFAULT;
    out.status = verdict->status;
    out.registers = step_code(step) ? step_code(step)->facts.registers : 0;
    if (!candidate || out.status != STATUS_OK) {
        out.reason = must(strdup(verdict->reason));
        return out;
    }
    const struct score *score = &candidate->score;
    out.time_us = score_value(score);
    out.samples = score->finals ? (int)score->finals->count : score->count;
    out.spread = score->finals ? samples_spread(score->finals) : 0;
    const char *limiter = NULL;
    if (step_code(step)) {
        struct occupancy occupancy = plan_occupancy(plan, step, candidate->carveout);
        out.occupancy = occupancy.fraction;
        limiter = limiter_name(occupancy.limiter);
    } else if (candidate->resumed) {
        out.registers = candidate->resumed->registers;
        out.occupancy = candidate->resumed->occupancy;
        limiter = candidate->resumed->limiter;
    }
    out.limiter = limiter ? must(strdup(limiter)) : NULL;
    return out;
}

static struct candidate *append(struct result *list, struct candidate candidate) {
    list->candidates = must_grow(list->candidates, list->candidate_count, sizeof candidate);
    list->candidates[list->candidate_count] = candidate;
    return &list->candidates[list->candidate_count++];
}

// Returns the row of a combination that failed as a whole, and otherwise NULL.
static struct candidate *append_all(struct result *list, const struct plan *plan,
                                    const struct combination *combination) {
    const struct combination *measured = combination_measured(combination);
    if (measured->verdict.status != STATUS_OK)
        return append(list, describe(plan, combination, NULL));
    size_t first = list->candidate_count;
    int untimed = 0;
    for (const struct ledger_candidate *candidate = measured->candidates;
         candidate < measured->candidates + measured->candidate_count; candidate++) {
        if (candidate_ok(candidate) && candidate->score.screened == 0)
            untimed++;
        else
            append(list, describe(plan, combination, candidate));
        untimed += candidate->resumed ? candidate->resumed->untimed_carveouts : 0;
    }
    if (untimed)
        list->candidates[first].untimed_carveouts = untimed;
    list->search.untimed_carveouts += untimed;
    return NULL;
}

json_t *report_candidates(const struct plan *plan, struct combination *const *list, size_t count) {
    struct result rows = {0};
    for (size_t i = 0; i < count; i++)
        append_all(&rows, plan, list[i]);
    json_t *candidates = must(json_array());
    for (size_t i = 0; i < rows.candidate_count; i++)
        json_array_append_new(candidates, candidate_to_json(&rows.candidates[i]));
    result_clear(&rows);
    return candidates;
}

static bool works(void *ledger, size_t point) {
    const struct combination *combination = ((const struct ledger *)ledger)->by_point[point];
    return combination && combination->done &&
           combination_measured(combination)->verdict.status == STATUS_OK;
}

static void list_candidates(struct result *result, struct ledger *ledger, bool shard) {
    const struct plan *plan = ledger->plan;
    size_t searches = 0;
    for (size_t point = 0; point < plan->space.count; point++) {
        const struct combination *combination = ledger->by_point[point];
        if (combination && combination->done) {
            struct candidate *failed = append_all(result, plan, combination);
            if (failed && searches < MAX_NEAREST_SEARCHES)
                searches += plan_name_nearest(plan, point, &combination->steps, works, ledger,
                                              &failed->reason);
        } else if (plan->space.count <= MAX_LISTED_SPACE && !shard) {
            struct candidate *skipped = append(result, describe_point(plan, point));
            skipped->status = STATUS_SKIPPED;
            skipped->reason = must_format(
                "the search %s after %zu of %zu combinations",
                result->search.effort == EFFORT_PARTIAL ? "ran out of its budget" : "settled",
                ledger->tried, plan->space.count);
        }
    }
}

static void warn_of_macros(struct tuner *tuner, const struct binaries *binaries) {
    const struct binary *first = binaries->items[0];
    for (size_t i = 0; i < first->variant.define_count; i++) {
        const char *define = first->variant.defines[i];
        if (binaries_ignore_macro(binaries, i))
            tuner_warn(tuner, "the macro %.*s changes nothing: its values give the same binary. %s",
                       (int)strcspn(define, "="), define,
                       first->compiled ? "Is it spelt as in the source?"
                                       : "Macros need source, and kernel.file is an image.");
    }
}

static void complete(struct result *result, struct tuner *tuner,
                     const struct ledger_candidate *winner) {
    const struct plan *plan = tuner->ledger->plan;
    const struct binary *binary = winner->combination->steps.items->binary;
    compiler_report(result, tuner, binary);
    result->has_image = plan->variant_bound > 1 && !tuner->recorded;
    for (size_t i = 0; i < winner->combination->steps.count; i++)
        result->has_image =
            result->has_image || winner->combination->steps.items[i].binary->compiled;
    result->symbol = must(strdup(binary->loadable.kernel.name));
    result->best = describe(plan, winner->combination, winner);
    // As stored; an answer has its own.
    result->elapsed_s = tuner_elapsed(tuner) + result->phases.queue_s;
    result->search.combinations = plan->space.combinations;
    result->disturbed = tuner->disturbed;
    result->warnings = tuner->warnings;
    result->warning_count = tuner->warning_count;
    tuner->warnings = NULL;
    tuner->warning_count = 0;
}

void report_search(struct result *result, struct tuner *tuner, const struct podium *podium) {
    struct ledger *ledger = tuner->ledger;
    const struct combination *baseline = ledger->baseline;
    bool timed = baseline->verdict.status == STATUS_OK;
    result->baseline = describe(ledger->plan, baseline, timed ? &baseline->candidates[0] : NULL);
    result->speedup = timed ? result->baseline.time_us / score_value(&podium->winner->score) : 0;
    result->why = why_it_won(ledger, podium);
    result->search.tried = (int64_t)ledger->tried;
    assurance_report(result, tuner, podium->winner->combination);
    if (!tuner->recorded)
        warn_of_macros(tuner, &ledger->plan->binaries);
    if (ledger->plan->binaries.unsteady) {
        result->search.effort = EFFORT_PARTIAL;
        tuner_warn(tuner,
                   "a compiler crashed or ran into a limit, so the next request tries again");
    }
    list_candidates(result, ledger, tuner->limits.shard_count);
    complete(result, tuner, podium->winner);
}

void report_hint(struct result *result, struct tuner *tuner, const struct ledger_candidate *hint) {
    result->hint = true;
    result->verified = false;
    result->why = must(strdup("It won at the nearest problem size that is stored, and can launch "
                              "here. It was neither checked nor timed at this size."));
    result->baseline = describe_point(tuner->ledger->plan, tuner->ledger->baseline->point);
    complete(result, tuner, hint);
}
