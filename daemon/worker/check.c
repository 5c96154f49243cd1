#include "daemon/worker/check.h"

#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>

// Sorting moves poison about, so a buffer in any order gets the same one each time.
static uint32_t poison_of(const struct session_buffer *buffer, enum trial_check check) {
    if (buffer->access != ACCESS_OUT)
        return 0;
    return check == CHECK_SECOND && !buffer->unordered ? POISON_SECOND : POISON_FIRST;
}

void check_queue_reset(struct arena *arena, const struct module *module, enum trial_check check) {
    struct gpu *gpu = arena->gpu;
    bool checked = check != CHECK_NONE;
    for (size_t i = 0; i < arena->plan.buffer_count; i++) {
        const struct session_buffer *buffer = &arena->plan.buffers[i];
        const struct region *region = &arena->regions[i];
        if (buffer->access == ACCESS_INOUT && (checked || arena->plan.restore))
            gpu_queue_copy(gpu, region->live, region->initial, region->bytes);
        else if (buffer->access == ACCESS_OUT && checked)
            gpu_queue_set(gpu, region->live, region->bytes, poison_of(buffer, check));
        else if (!checked)
            continue;
        // No checksum covers a symbol, so even an input is set anew.
        if (buffer->symbol)
            gpu_note(gpu, gpu->driver.copy_within(module->symbols[i], region->live, region->bytes,
                                                  gpu->stream));
    }
}

void check_queue_sort(struct arena *arena, size_t buffer, CUdeviceptr copy) {
    const struct session_buffer *spec = &arena->plan.buffers[buffer];
    struct sort_op op = {.address = copy + spec->check_first * scalar_size(spec->type),
                         .count = spec->check_count,
                         .type = spec->type};
    for (uint64_t half = 1; spec->unordered && half < op.count; half *= 2)
        for (uint64_t step = half; step; step /= 2) {
            op.partner = step == half ? 2 * half - 1 : step;
            gpu_queue(arena->gpu, arena->gpu->kernels.sort, &op, op.count);
        }
}

static void queue_compare(struct arena *arena, size_t i, enum trial_check check, size_t trial) {
    const struct session_buffer *buffer = &arena->plan.buffers[i];
    const struct region *region = &arena->regions[i];
    struct compare_op op = {
        .found = region->live,
        .wanted = region->wanted,
        .first = buffer->check_first,
        .count = buffer->check_count,
        .comparison = FINDING_ADDRESS(arena, comparisons, trial * arena->plan.buffer_count + i),
        .rtol = buffer->rtol,
        .atol = buffer->atol,
        .type = buffer->type,
        .poison = poison_of(buffer, check),
        .spare = region->spare,
    };
    gpu_queue(arena->gpu, arena->gpu->kernels.compare, &op, op.count * scalar_size(op.type) / 16);
    gpu_queue_one(arena->gpu, arena->gpu->kernels.detail, &op);
}

void check_queue_guards(struct arena *arena, size_t trial) {
    struct guard_op op = {arena->zones, 2 * (uint64_t)arena->plan.buffer_count,
                          FINDING_ADDRESS(arena, trespasses, trial)};
    gpu_queue(arena->gpu, arena->gpu->kernels.guard, &op, op.zone_count * GUARD_BYTES / 2);
}

void check_queue_judge(struct arena *arena, const struct module *module, enum trial_check check,
                       size_t trial) {
    struct gpu *gpu = arena->gpu;
    for (size_t i = 0; i < arena->plan.buffer_count; i++) {
        const struct session_buffer *buffer = &arena->plan.buffers[i];
        const struct region *region = &arena->regions[i];
        if (!buffer->checked)
            continue;
        if (buffer->symbol)
            gpu_note(gpu, gpu->driver.copy_within(region->live, module->symbols[i], region->bytes,
                                                  gpu->stream));
        check_queue_sort(arena, i, region->live);
        if (check == CHECK_RECORD && !buffer->expected)
            gpu_queue_copy(gpu, region->wanted, region->live, region->bytes);
        else
            queue_compare(arena, i, check, trial);
    }
    check_queue_guards(arena, trial);
}

struct element_text {
    char text[32];
};

static struct element_text element_text(enum scalar type, uint64_t bits) {
    struct element_text out;
    if (scalar_is_float(type))
        snprintf(out.text, sizeof out.text, "%.*g", type == SCALAR_F64 ? 17 : 9,
                 element_real(type, bits));
    else if (scalar_is_signed(type))
        snprintf(out.text, sizeof out.text, "%" PRId64, element_signed(type, bits));
    else
        snprintf(out.text, sizeof out.text, "%" PRIu64, bits);
    return out;
}

static void describe_difference(const struct session_buffer *buffer, const struct comparison *sum,
                                struct buffer *text) {
    uint64_t index = ~sum->first_not;
    bool all_unwritten = sum->unwritten == sum->wrong;
    buffer_printf(text, "%" PRIu64 " of %" PRIu64 " elements of `%s` %s", sum->wrong,
                  buffer->check_count, buffer->name,
                  all_unwritten ? (sum->wrong == 1 ? "was not written" : "were not written")
                                : (sum->wrong == 1 ? "differs" : "differ"));
    if (sum->unwritten && !all_unwritten)
        buffer_printf(text, ", %" PRIu64 " of them not written", sum->unwritten);
    buffer_printf(text, "; the first%s is %s[%" PRIu64 "]",
                  buffer->unordered ? ", once sorted," : "", buffer->name, index);
    if (all_unwritten)
        return;
    buffer_printf(text, " = %s instead of %s", element_text(buffer->type, sum->found).text,
                  element_text(buffer->type, sum->wanted).text);
    if (sum->largest > 0)
        buffer_printf(text, "; the largest difference is %.6g", sum->largest);
    if (scalar_is_float(buffer->type))
        buffer_printf(text, " (rtol %g, atol %g)", buffer->rtol, buffer->atol);
}

static void describe_trespass(const struct arena *arena, const struct trespass *trespass,
                              struct buffer *text) {
    uint64_t zone = ~trespass->first_not / GUARD_BYTES, offset = ~trespass->first_not % GUARD_BYTES;
    const struct session_buffer *buffer = &arena->plan.buffers[zone / 2 % REQUEST_MAX_BUFFERS];
    int64_t size = scalar_size(buffer->type);
    int64_t index =
        (int64_t)offset / size + (zone % 2 ? (int64_t)buffer->count : -GUARD_BYTES / size);
    buffer_printf(text,
                  "it changed %" PRIu64 " bytes outside its buffers; the first is in %s[%" PRId64
                  "], %s `%s`, which has %" PRIu64 " elements",
                  trespass->bytes, buffer->name, index,
                  zone % 2 ? "past the end of" : "before the start of", buffer->name,
                  buffer->count);
}

void check_verdict(const struct arena *arena, const struct findings *findings, size_t trial,
                   struct session_outcome *outcome) {
    struct buffer text = {0};
    size_t count = arena->plan.buffer_count;
    if (findings->trespasses[trial].bytes) {
        outcome->status = STATUS_OUT_OF_BOUNDS;
        describe_trespass(arena, &findings->trespasses[trial], &text);
    }
    for (size_t i = 0; i < count && outcome->status == STATUS_OK; i++)
        if (findings->comparisons[trial * count + i].wrong) {
            outcome->status = STATUS_WRONG_RESULT;
            describe_difference(&arena->plan.buffers[i], &findings->comparisons[trial * count + i],
                                &text);
        }
    snprintf(outcome->reason, sizeof outcome->reason, "%s", buffer_text(&text));
    buffer_clear(&text);
}
