#include "daemon/worker/batch.h"

#include <stddef.h>

static bool run_once(struct bench *bench, struct session_batch batch, enum trial_check check,
                     const uint8_t *arguments, struct session_reference *reference,
                     struct error *error) {
    struct session_report report;
    batch.trials[0].check = check;
    if (!batch_run(bench, &batch, arguments, &report, error))
        return false;
    *(check == CHECK_RECORD ? &reference->first : &reference->second) = report.outcomes[0];
    reference->damage = report.damage;
    reference->busy_s += report.busy_s;
    return true;
}

static bool survey(struct arena *arena, struct session_reference *reference, struct error *error) {
    gpu_queue_set(arena->gpu, FINDING_ADDRESS(arena, surveys, 0), sizeof reference->surveys, 0);
    for (size_t i = 0; i < arena->plan.buffer_count; i++) {
        const struct session_buffer *buffer = &arena->plan.buffers[i];
        struct survey_op op = {.address = arena->regions[i].wanted,
                               .first = buffer->check_first,
                               .count = buffer->check_count,
                               .before = arena->regions[i].initial,
                               .survey = FINDING_ADDRESS(arena, surveys, i),
                               .type = buffer->type};
        if (buffer->checked)
            gpu_queue(arena->gpu, arena->gpu->kernels.survey, &op, op.count);
    }
    return gpu_fetch(arena->gpu, reference->surveys, FINDING_ADDRESS(arena, surveys, 0),
                     sizeof reference->surveys, error);
}

bool batch_reference(struct bench *bench, const struct session_batch *batch,
                     const uint8_t *arguments, struct session_reference *reference,
                     struct error *error) {
    struct arena *arena = &bench->arena;
    size_t count = arena->plan.buffer_count;
    memset(reference, 0, sizeof *reference);
    for (size_t i = 0; i < count; i++)
        if (arena->plan.buffers[i].expected)
            check_queue_sort(arena, i, arena->regions[i].wanted);
    if (!arena_seal(arena, error) ||
        !run_once(bench, *batch, CHECK_RECORD, arguments, reference, error))
        return false;
    if (reference->damage.happened || reference->first.status != STATUS_OK)
        return true;

    // What holds the poison after both runs, though the two poisons differ, is never written.
    for (size_t i = 0; i < count; i++)
        arena->regions[i].spare = !arena->plan.buffers[i].expected;
    if (!arena_seal(arena, error) ||
        !run_once(bench, *batch, CHECK_SECOND, arguments, reference, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        reference->unwritten[i] = bench->findings->comparisons[i].spared;
        arena->regions[i].spare = reference->unwritten[i] > 0;
    }
    if (!survey(arena, reference, error))
        return false;
    // A sorted buffer has one poison only. In a narrow integer that is also an ordinary value.
    for (size_t i = 0; i < count; i++) {
        const struct session_buffer *buffer = &arena->plan.buffers[i];
        uint64_t poison = reference->surveys[i].poison;
        bool telling = scalar_is_float(buffer->type) || scalar_size(buffer->type) > 2 ||
                       poison == buffer->check_count;
        if (buffer->unordered && buffer->access == ACCESS_OUT && telling)
            reference->unwritten[i] = poison;
    }
    return true;
}
