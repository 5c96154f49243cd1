#include "client/tunectl/tuning/prospects.h"

#include <stdlib.h>
#include <unistd.h>

#include "client/tunectl/signals.h"
#include "core/alloc.h"

#define MAX_POINTS 100000
// Submissions for each core: enough to keep it busy, without every cached image in memory at once.
#define BUILDS_AHEAD 4

static bool baseline_holds(const struct binaries *binaries, bool nvcc_untried,
                           struct error *error) {
    for (size_t i = 0; i < binaries->baseline_count; i++)
        if (!binary_check_baseline(binaries->items[i], nvcc_untried, error))
            return false;
    return true;
}

// Waits until at most so many builds are left, and stops early for the baseline's sake.
static bool await_builds(struct prospects *prospects, size_t most, bool nvcc_untried, int signals,
                         struct error *error) {
    struct binaries *binaries = &prospects->plan.binaries;
    while (baseline_holds(binaries, nvcc_untried, error)) {
        if (binaries->building <= most)
            return true;
        if (isatty(STDERR_FILENO))
            fprintf(stderr, "\rcompiling: %zu done\033[K", binaries->built);
        if (binaries_wait(binaries, signals))
            return failure(error, ERROR_CANCELLED, "cancelled");
    }
    return false;
}

static bool fits(void *context, size_t point) {
    return ((const struct prospects *)context)->items[point].verdict.status == STATUS_OK;
}

static bool build_all(struct prospects *prospects, bool nvcc_untried, int signals,
                      struct error *error) {
    struct plan *plan = &prospects->plan;
    const struct builder *builder = plan->binaries.builder;
    bool ok = binaries_want_all(&plan->binaries, plan->request->baseline, error);
    for (size_t point = 0; ok && point < plan->space.count; point++)
        ok = !fits(prospects, point) ||
             (plan_build(plan, point, &prospects->items[point].steps, error) &&
              await_builds(prospects, BUILDS_AHEAD * binaries_width(&plan->binaries), nvcc_untried,
                           signals, error));
    ok = ok && await_builds(prospects, 0, nvcc_untried, signals, error);
    if (builder && isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
    return ok;
}

static bool compile_all(struct prospects *prospects, enum compiler_choice choice, bool nvcc_untried,
                        struct error *error) {
    struct local_compiler compiler;
    prospects->source.platform.sm = prospects->architecture.sm;
    if (!local_compiler_open_as(&compiler, &prospects->source, choice, error))
        return nvcc_untried && failure(error, ERROR_NEEDS_COMPILER, "there is no NVRTC");
    char arch[16];
    snprintf(arch, sizeof arch, "sm_%d", prospects->architecture.sm);
    snprintf(prospects->toolkit, sizeof prospects->toolkit, "%s", compiler.toolkit);
    prospects->compiler = compiler.nvcc ? "nvcc" : "nvrtc";
    prospects->lacks_nvcc = choice == COMPILER_AUTO && !compiler.nvcc;
    struct builder *builder = local_compiler_builder(&compiler, arch, error);
    bool ok = (prospects->plan.binaries.builder = builder) != NULL;
    if (ok) {
        sigset_t before;
        int signals = hold_signals(&before);
        ok = build_all(prospects, nvcc_untried, signals, error);
        builder->destroy(builder);
        release_signals(signals, &before);
    }
    local_compiler_close(&compiler);
    return ok;
}

void prospects_clear(struct prospects *prospects) {
    for (size_t i = 0; prospects->items && i < prospects->plan.space.count; i++) {
        steps_clear(&prospects->items[i].steps);
        verdict_clear(&prospects->items[i].verdict);
    }
    free(prospects->items);
    prospects->items = NULL;
    plan_clear(&prospects->plan);
}

static bool make_with(struct prospects *prospects, enum compiler_choice choice, bool nvcc_untried,
                      struct error *error) {
    struct plan *plan = &prospects->plan;
    prospects_clear(prospects);
    if (!plan_create(plan, prospects->source.request, prospects->source.bundle,
                     &prospects->architecture, prospects->sm_count, MAX_POINTS, error))
        return false;
    plan->binaries.facts_only = true;
    size_t count = plan->space.count;
    struct prospect *all = prospects->items = must_calloc(count, sizeof *all);
    for (size_t point = 0; point < count; point++)
        if (!plan_steps(plan, point, &all[point].steps, &all[point].verdict, error))
            return false;
    if (binaries_need_builder(prospects->source.bundle)
            ? !compile_all(prospects, choice, nvcc_untried, error)
            : !build_all(prospects, false, -1, error))
        return false;
    int carveouts[MAX_CARVEOUTS];
    for (size_t point = 0; point < count; point++) {
        if (fits(prospects, point))
            plan_vet(plan, &all[point].steps, &all[point].verdict);
        if (fits(prospects, point))
            plan_carveouts(plan, &all[point].steps, carveouts, &all[point].verdict);
    }
    for (size_t point = 0; point < count; point++)
        plan_name_nearest(plan, point, &all[point].steps, fits, prospects,
                          &all[point].verdict.reason);
    if (!prospects->compiler)
        snprintf(prospects->toolkit, sizeof prospects->toolkit, "%s",
                 plan->binaries.items[0]->loadable.kernel.toolkit);
    return true;
}

// As a job does: NVRTC first, and then the user's nvcc.
bool prospects_make(struct prospects *prospects, struct error *error) {
    enum compiler_choice choice = prospects->source.request->compiler;
    bool tries = local_source_tries_nvrtc(prospects->source.request, prospects->source.bundle);
    if (tries && make_with(prospects, COMPILER_NVRTC, true, error))
        return true;
    return (!tries || error->kind == ERROR_NEEDS_COMPILER) &&
           make_with(prospects, choice, false, error);
}
