#include "daemon/runner/bench/layout.h"

#include <stdio.h>

bool layout_checks(const struct request *request, size_t buffer) {
    return request->verify && request->buffers[buffer].check.enabled;
}

// A tolerance or an expected output that the request gives is meant for the plain inputs.
bool layout_takes_signs(const struct request *request) {
    bool made_up = false;
    for (size_t i = 0; i < request->buffer_count; i++) {
        const struct request_buffer *buffer = &request->buffers[i];
        bool real = scalar_is_float(buffer->type);
        if (layout_checks(request, i) &&
            (buffer->check.expected || (real && !buffer->check.measured)))
            return false;
        made_up = made_up || (real && buffer->fill.made_up);
    }
    return made_up && request->verify;
}

uint64_t layout_restored_bytes(const struct request *request) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < request->buffer_count && !request->repeatable; i++)
        if (request->buffers[i].access == ACCESS_INOUT)
            bytes += request->buffers[i].count * scalar_size(request->buffers[i].type);
    return bytes;
}

static struct fill_op describe_fill(const struct request_buffer *buffer) {
    const struct fill *fill = &buffer->fill;
    struct fill_op op = {.count = buffer->count, .seed = fill->seed, .type = buffer->type};
    op.generator = fill->kind == FILL_UNIFORM       ? GENERATE_UNIFORM
                   : fill->kind == FILL_PERMUTATION ? GENERATE_PERMUTATION
                                                    : GENERATE_RAMP;
    bool constant = fill->kind == FILL_CONSTANT;
    if (scalar_is_float(buffer->type)) {
        op.real_a = fill->a.real;
        op.real_b = constant ? 0 : fill->b.real;
    } else {
        op.integer_a = (uint64_t)fill->a.integer;
        op.integer_b = constant ? 0 : (uint64_t)fill->b.integer;
    }
    return op;
}

static void add_file(struct request_layout *layout, const struct bundle *bundle, const char *name,
                     uint32_t index, enum session_copy copy) {
    const struct bundle_file *file = bundle_find(bundle, name, FILE_DATA);
    if (file->size)
        layout->files[layout->file_count++] =
            (struct layout_file){{index, copy, 0, file->size}, file->data};
}

void layout_describe(struct request_layout *layout, const struct request *request,
                     const struct bundle *bundle) {
    struct session_layout *out = &layout->session;
    out->restore = !request->repeatable;
    out->cold_cache = request->cold_cache;
    out->left_out = layout_takes_signs(request) ? 0 : 1U << STAGE_SIGNED;
    out->stack_bytes = (uint64_t)request->stack_bytes;
    out->heap_bytes = (uint64_t)request->heap_bytes;
    memcpy(out->textures, request->textures, sizeof out->textures);
    out->texture_count = (uint32_t)request->texture_count;
    for (uint32_t i = 0; i < request->buffer_count; i++) {
        const struct request_buffer *buffer = &request->buffers[i];
        const struct check *check = &buffer->check;
        bool filled = buffer->access != ACCESS_OUT;
        struct session_region *region = &out->regions[out->region_count++];
        *region = (struct session_region){.bytes = buffer->count * scalar_size(buffer->type),
                                          .unit = scalar_size(buffer->type),
                                          .access = buffer->access,
                                          .symbol = buffer->symbol,
                                          .generated = filled && buffer->fill.kind < FILL_FILE,
                                          .made_up = buffer->fill.made_up,
                                          .fill = describe_fill(buffer),
                                          .recorded = buffer->fill.kind == FILL_SNAPSHOT,
                                          .snapshot_offset = (uint64_t)buffer->fill.a.integer,
                                          .former_address = (uint64_t)buffer->address,
                                          .holds_pointers = buffer->holds_pointers};
        snprintf(region->name, sizeof region->name, "%s", buffer->name);
        if (filled && buffer->fill.kind == FILL_FILE)
            add_file(layout, bundle, buffer->fill.file, i, COPY_INITIAL);
        if (!layout_checks(request, i))
            continue;
        if (check->expected)
            add_file(layout, bundle, check->expected, out->check_count, COPY_WANTED);
        out->checks[out->check_count++] = (struct session_check){.region = i,
                                                                 .type = buffer->type,
                                                                 .first = check->first,
                                                                 .count = check->count,
                                                                 .unordered = check->unordered,
                                                                 .sum = check->sum,
                                                                 .expected = check->expected,
                                                                 .measured = check->measured,
                                                                 .rtol = check->rtol,
                                                                 .atol = check->atol};
    }
}
