#include "daemon/runner/tune/baseline.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/plan/notes.h"
#include "daemon/runner/bench/layout.h"
#include "daemon/runner/tune/limits.h"

bool baseline_passes(struct tuner *tuner, const struct verdict *verdict) {
    static const char *const verbs[STATUS_COUNT] = {
        [STATUS_COMPILE_ERROR] = "does not compile",
        [STATUS_UNLAUNCHABLE] = "cannot launch",
        [STATUS_WRONG_RESULT] = "gives a wrong result",
        [STATUS_OUT_OF_BOUNDS] = "writes where it must not",
        [STATUS_FAULT] = "faults",
        [STATUS_TIMEOUT] = "runs too long",
    };
    enum status status = verdict->status;
    if (status == STATUS_OK)
        return true;
    if (tuner->recorded)
        return failure(tuner->error, ERROR_FAILED, "in a replay it %s: %s",
                       status == STATUS_WRONG_RESULT
                           ? "differs from itself, as with atomics or a race"
                           : verbs[status],
                       verdict->reason);
    const struct plan *plan = tuner->ledger->plan;
    char *parameters = plan_describe(plan, tuner->ledger->baseline->point);
    const char *advice = "\nEvery candidate is checked against it, so name one that works.";
    if (status == STATUS_FAULT || status == STATUS_OUT_OF_BOUNDS)
        advice = "\nCheck the arguments' counts and fills, or name another baseline.";
    else if (status == STATUS_COMPILE_ERROR && plan->variant_bound == 1)
        advice = ""; // no other would compile
    // Programs that hold libtune 0.1 read the opening of this message.
    error_set(tuner->error, ERROR_FAILED, "the baseline (%s) %s: %s%s", parameters, verbs[status],
              verdict->reason, advice);
    if (status == STATUS_UNLAUNCHABLE)
        error_because(tuner->error, REASON_BASELINE_UNLAUNCHABLE);
    free(parameters);
    return false;
}

bool baseline_admit(struct tuner *tuner, const int64_t *configuration) {
    struct ledger *ledger = tuner->ledger;
    size_t point;
    if (!space_find(&ledger->plan->space, configuration, &point))
        return failure(tuner->error, ERROR_INPUT, "the parameters break a constraint");
    ledger->baseline = ledger_admit(ledger, point, tuner->error);
    return ledger->baseline && baseline_passes(tuner, &ledger->baseline->verdict);
}

bool baseline_await(struct tuner *tuner) {
    const struct steps *steps = &tuner->ledger->baseline->steps;
    if (!tuner_await(tuner, steps))
        return false;
    for (size_t i = 0; i < steps->count; i++) {
        const struct binary *binary = steps->items[i].binary;
        if (!binary_check_baseline(binary, tuner->nvcc_untried, tuner->error))
            return false;
        if (!baseline_passes(tuner, &binary->verdict)) {
            notes_on_whole_floats(&binary->variant, tuner->error);
            if (!binary->shared_overflow)
                error_append(tuner->error, "\n\n%.2000s", binary->log);
            return false;
        }
    }
    return true;
}

static bool is_dispensable(const struct request *request) {
    for (size_t i = 0; i < request->buffer_count; i++)
        if (layout_checks(request, i) && !request->buffers[i].check.expected)
            return false;
    return request->verify;
}

bool baseline_still_passes(struct tuner *tuner) {
    return is_dispensable(tuner->ledger->plan->request) ||
           baseline_passes(tuner, &tuner->ledger->baseline->verdict) ||
           failure_within(tuner->error, "after two good runs, ");
}

// Returns whether the buffer holds anything that the baseline wrote.
static bool weigh_output(struct tuner *tuner, const struct request_buffer *buffer,
                         const struct region_findings *found) {
    const struct survey *survey = &found->survey;
    uint64_t count = found->count, unwritten = found->unwritten;
    if (unwritten)
        tuner_warn(tuner,
                   "the baseline leaves %" PRIu64 " of %" PRIu64 " elements of `%s` unwritten. A "
                   "candidate must leave the same ones; to ignore them, check a sub-range.",
                   unwritten, count, buffer->name);
    if (survey->not_finite)
        tuner_warn(tuner,
                   "%" PRIu64 " of %" PRIu64
                   " elements of the baseline's `%s` are NaN or infinite. A "
                   "candidate must match them, but they prove little: check the inputs' fills.",
                   survey->not_finite, count, buffer->name);
    if (count && survey->unchanged == count)
        tuner_warn(tuner, "the baseline leaves `%s` as it was, so checking it proves little",
                   buffer->name);
    else if (found->idle_passes)
        tuner_warn(
            tuner,
            "the baseline changes `%s` by less than the tolerance, so a kernel that left it "
            "untouched would pass too. Lower the tolerance, or give inputs that change it more.",
            buffer->name);
    else if (survey->zero && survey->zero + unwritten == count)
        tuner_warn(tuner,
                   "the baseline's `%s` is all zero, so checking it proves little. Fill the inputs "
                   "with values other than zero.",
                   buffer->name);
    return unwritten < count;
}

static bool weigh_outputs(struct tuner *tuner) {
    const struct reference *reference = &tuner->reference;
    const struct request *request = tuner->ledger->plan->request;
    bool written = !request->verify;
    for (size_t i = 0; i < request->buffer_count; i++) {
        const struct request_buffer *buffer = &request->buffers[i];
        if (layout_checks(request, i) && weigh_output(tuner, buffer, &reference->buffers[i]))
            written = true;
        if (reference->buffers[i].sets_work)
            tuner_warn(tuner,
                       "`%s` has no fill, so it holds made-up integers from %" PRId64 " to %" PRId64
                       ", and those set how much work the kernel does. The winner may not be the "
                       "best for your data: give `%s` a fill or a file like it.",
                       buffer->name, buffer->fill.a.integer, buffer->fill.b.integer - 1,
                       buffer->name);
    }
    return written || failure(tuner->error, ERROR_FAILED,
                              "the baseline writes nothing to the buffers that are checked, so no "
                              "candidate can be verified. Check the arguments' order, values and "
                              "access, and the grid.");
}

static bool disagrees(struct tuner *tuner, const char *difference) {
    char *parameters = plan_describe(tuner->ledger->plan, tuner->ledger->baseline->point);
    error_set(
        tuner->error, ERROR_FAILED,
        "the baseline (%s) differs between two runs: %s\nIf that is the rounding of atomics, "
        "raise verify.rtol or verify.atol. If the kernel reads that buffer, declare it `inout`. "
        "If only the order varies, check it as `unordered`. Otherwise the kernel has a race.",
        parameters, difference);
    free(parameters);
    return false;
}

bool baseline_judge(struct tuner *tuner) {
    struct verdict *verdict = &tuner->reference.verdict;
    limits_suspect(tuner->ledger->plan->request, &tuner->ledger->baseline->steps, verdict);
    if (verdict->status == STATUS_OK && !tuner->recorded)
        return weigh_outputs(tuner);
    if (verdict->status != STATUS_WRONG_RESULT || tuner->recorded)
        return baseline_passes(tuner, verdict);
    if (is_dispensable(tuner->ledger->plan->request)) {
        verdict_fail(&tuner->ledger->baseline->verdict, verdict->status, verdict->reason);
        tuner_warn(tuner, "the baseline does not give the expected output: %s", verdict->reason);
        return true;
    }
    return tuner->reference.disagrees ? disagrees(tuner, verdict->reason)
                                      : baseline_passes(tuner, verdict);
}
