#include "daemon/runner/history.h"

#include <stdlib.h>

#include "core/alloc.h"

static bool find_point(const struct plan *plan, const json_t *parameters, size_t *point) {
    int64_t configuration[REQUEST_MAX_PARAMETERS];
    struct error ignored;
    return configuration_from_json(plan->request, parameters, configuration, &ignored) &&
           space_find(&plan->space, configuration, point);
}

// Takes over the contents of `earlier` if it keeps them. The order of the calls does not matter.
static void resume_one(struct combination *combination, struct candidate *earlier) {
    combination->resumed = true;
    struct ledger_candidate *candidate = combination_at(combination, earlier->carveout);
    if (earlier->status != STATUS_OK) {
        candidate_fail(candidate, earlier->status, earlier->reason);
        return;
    }
    if (candidate->resumed && candidate->score.screened <= earlier->time_us)
        return;
    if (candidate->resumed)
        candidate_clear(candidate->resumed);
    else
        candidate->resumed = must_calloc(1, sizeof *candidate->resumed);
    score_screen(&candidate->score, earlier->time_us, earlier->time_us, 1);
    candidate->score.count = earlier->samples ? earlier->samples : 1;
    *candidate->resumed = *earlier;
    *earlier = (struct candidate){0};
}

static bool worth_resuming(const struct request *request, const struct candidate *earlier,
                           bool merged) {
    if (earlier->status == STATUS_OK)
        return earlier->time_us > 0 && carveout_allowed(request, earlier->carveout);
    // A build may have failed for a passing reason, and a lasting failure is in the cache.
    return earlier->status != STATUS_SKIPPED && (earlier->status != STATUS_COMPILE_ERROR || merged);
}

// By point: those that lack a carveout.
static bool *find_incomplete(const struct plan *plan, const json_t *candidates) {
    bool *incomplete = must_calloc(plan->space.count, sizeof *incomplete);
    for (size_t i = 0; i < json_array_size(candidates); i++) {
        struct candidate earlier = {0};
        struct error ignored;
        size_t point;
        if (candidate_from_json(&earlier, json_array_get(candidates, i), &ignored) &&
            earlier.untimed_carveouts && find_point(plan, earlier.parameters, &point))
            incomplete[point] = true;
        candidate_clear(&earlier);
    }
    return incomplete;
}

bool history_resume(struct tuner *tuner, const json_t *candidates, bool merged) {
    struct ledger *ledger = tuner->ledger;
    const struct plan *plan = ledger->plan;
    bool *incomplete =
        find_incomplete(plan, tuner->limits.exhaustive && !merged ? candidates : NULL);
    bool going = true;
    for (size_t i = 0; i < json_array_size(candidates) && going; i++) {
        struct candidate earlier = {0};
        struct error ignored;
        size_t point;
        if (candidate_from_json(&earlier, json_array_get(candidates, i), &ignored) &&
            worth_resuming(plan->request, &earlier, merged) &&
            find_point(plan, earlier.parameters, &point) && point != ledger->baseline->point &&
            !incomplete[point] && (going = ledger_add(ledger, point, tuner->error)))
            resume_one(ledger->by_point[point], &earlier);
        candidate_clear(&earlier);
    }
    free(incomplete);
    for (size_t point = 0; going && json_array_size(candidates) && point < plan->space.count;
         point++)
        if (ledger->by_point[point] && ledger->by_point[point]->resumed)
            ledger_finish(ledger, ledger->by_point[point]);
    ledger->vouched = ledger->done_count;
    return going;
}

static void add_prior(const struct plan *plan, const json_t *candidates, struct priors *priors) {
    struct observation *seen = must_calloc(json_array_size(candidates), sizeof *seen);
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(candidates); i++) {
        json_t *parameters;
        count += json_unpack(json_array_get(candidates, i), "{sF so}", "time_us", &seen[count].time,
                             "parameters", &parameters) == 0 &&
                 seen[count].time > 0 && find_point(plan, parameters, &seen[count].point);
    }
    if (count) {
        priors->lists[priors->count] = seen;
        priors->lengths[priors->count++] = count;
    } else {
        free(seen);
    }
}

void history_priors(const struct plan *plan, const json_t *related, struct priors *priors) {
    *priors = (struct priors){0};
    for (size_t i = 0; i < json_array_size(related) && priors->count < SEARCH_MAX_PRIORS; i++)
        add_prior(plan, json_object_get(json_array_get(related, i), "candidates"), priors);
}

struct other_size {
    double distance; // in factors of e over all the problem's values; another GPU counts as far
    size_t place;
    json_t *parameters;
    int carveout;
};

static bool read_other_size(const struct result *own, json_t *json, struct other_size *other) {
    const char *shape, *device, *name;
    json_t *problem = NULL, *value;
    if (json_unpack(json, "{ss s{ss} s?o s{so si}}", "shape", &shape, "device", "name", &device,
                    "problem", &problem, "best", "parameters", &other->parameters, "carveout",
                    &other->carveout) != 0 ||
        strcmp(shape, own->shape) != 0)
        return false;
    other->distance = strcmp(device, own->device.name) == 0 ? 0 : 1000;
    json_object_foreach (own->problem, name, value)
        other->distance += fabs(log1p(fabs(json_number_value(value))) -
                                log1p(fabs(json_number_value(json_object_get(problem, name)))));
    return true;
}

static int compare_sizes(const void *a, const void *b) {
    const struct other_size *x = a, *y = b;
    return x->distance != y->distance ? (x->distance < y->distance ? -1 : 1)
                                      : (x->place > y->place) - (x->place < y->place);
}

// Without the driver, PTX says too little about its registers to be sure of a large block, or of a
// cooperative grid.
static bool surely_launches(const struct step *step, const struct step *baseline) {
    int64_t threads = launch_threads(&step->launch);
    bool small = threads <= registers_max_threads(MAX_THREAD_REGISTERS) ||
                 (step->binary == baseline->binary && threads <= launch_threads(&baseline->launch));
    return step->binary->facts_known ||
           (small && !attributes_get(&step->attributes, ATTRIBUTE_COOPERATIVE, 0));
}

static bool try_hint(struct tuner *tuner, const struct other_size *other,
                     struct ledger_candidate **hint) {
    struct ledger *ledger = tuner->ledger;
    size_t point;
    if (!find_point(ledger->plan, other->parameters, &point) ||
        !carveout_allowed(ledger->plan->request, other->carveout))
        return true;
    struct combination *combination = ledger_admit(ledger, point, tuner->error);
    if (!combination || combination->verdict.status != STATUS_OK)
        return combination != NULL;
    const struct steps *steps = &combination->steps;
    if (!tuner_await(tuner, steps))
        return false;
    struct verdict verdict = {0};
    plan_vet(ledger->plan, steps, &verdict);
    if (verdict.status == STATUS_OK)
        plan_vet_carveout(ledger->plan, steps, other->carveout, &verdict);
    bool sure = verdict.status == STATUS_OK;
    for (size_t i = 0; sure && i < steps->count; i++)
        sure = surely_launches(&steps->items[i], &ledger->baseline->steps.items[i]);
    *hint = sure ? combination_at(combination, other->carveout) : NULL;
    verdict_clear(&verdict);
    return true;
}

bool history_hint(struct tuner *tuner, const struct result *own, const json_t *related,
                  struct ledger_candidate **hint) {
    struct other_size *others = must_calloc(json_array_size(related), sizeof *others);
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(related); i++) {
        others[count].place = i;
        count += read_other_size(own, json_array_get(related, i), &others[count]);
    }
    qsort(others, count, sizeof *others, compare_sizes);
    bool going = true;
    *hint = NULL;
    for (size_t i = 0; i < count && going && !*hint; i++)
        going = try_hint(tuner, &others[i], hint);
    free(others);
    return going;
}
