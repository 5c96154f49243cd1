#include "daemon/runner/buffers.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/alloc.h"

bool buffer_checked(const struct request *request, size_t index) {
    return request->verify && request->buffers[index].check.enabled;
}

bool buffers_repeatable(const struct request *request) {
    for (size_t i = 0; i < request->buffer_count && !request->repeatable; i++)
        if (request->buffers[i].access == ACCESS_INOUT)
            return false;
    return !request->cold_cache;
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

static void describe_buffer(const struct request *request, size_t index,
                            struct session_buffer *out) {
    const struct request_buffer *buffer = &request->buffers[index];
    bool checked = buffer_checked(request, index);
    *out = (struct session_buffer){
        .type = buffer->type,
        .count = buffer->count,
        .access = buffer->access,
        .symbol = buffer->symbol,
        .generated = buffer->access != ACCESS_OUT && buffer->fill.kind != FILL_FILE,
        .fill = describe_fill(buffer),
        .checked = checked,
        .unordered = checked && buffer->check.unordered,
        .expected = checked && buffer->check.expected,
        .check_first = buffer->check.first,
        .check_count = buffer->check.count,
        .rtol = buffer->check.rtol,
        .atol = buffer->check.atol,
    };
    snprintf(out->name, sizeof out->name, "%s", buffer->name);
}

static struct session_plan *describe_plan(const struct job *job) {
    const struct request *request = job->request;
    struct session_plan *plan = must_calloc(1, sizeof *plan);
    for (; plan->buffer_count < request->buffer_count; plan->buffer_count++)
        describe_buffer(request, plan->buffer_count, &plan->buffers[plan->buffer_count]);
    for (; plan->argument_count < request->argument_count; plan->argument_count++)
        plan->argument_offsets[plan->argument_count] =
            request->arguments[plan->argument_count].offset;
    for (; plan->pointer_count < request->pointer_count; plan->pointer_count++)
        plan->pointers[plan->pointer_count] = request->pointers[plan->pointer_count];
    plan->argument_bytes = (uint32_t)request->argument_bytes;
    plan->restore = !request->repeatable;
    plan->cold_cache = request->cold_cache;
    plan->cooperative = request->cooperative;
    plan->max_bytes = job->order.limits.gpu_bytes;
    return plan;
}

static uint64_t chunk(uint64_t left) {
    return left < SESSION_CHUNK_BYTES ? left : SESSION_CHUNK_BYTES;
}

static enum answer write_file(struct job *job, struct call *call, size_t buffer,
                              enum session_copy copy, const char *name) {
    const struct bundle_file *file = bundle_find(&job->order.bundle, name, FILE_DATA);
    struct session_span span = {.buffer = (uint32_t)buffer, .copy = copy};
    enum answer answer = ANSWER_DONE;
    for (; span.offset < file->size && answer == ANSWER_DONE; span.offset += span.size) {
        span.size = chunk(file->size - span.offset);
        call->request = (struct session_message){
            SESSION_WRITE, &span, (const char *)file->data + span.offset, sizeof span, span.size};
        answer = lease_call(job, call);
    }
    call->request = (struct session_message){0};
    return answer;
}

enum answer buffers_prepare(struct job *job, struct call *call) {
    const struct request *request = job->request;
    enum answer answer = lease_acquire(job, call);
    if (answer != ANSWER_DONE || job->lease.prepared)
        return answer;
    struct session_plan *plan = describe_plan(job);
    call->request = (struct session_message){SESSION_PREPARE, plan, .head_size = sizeof *plan};
    call->phase_s = &job->result.phases.fill_s;
    answer = lease_call(job, call);
    for (size_t i = 0; i < request->buffer_count && answer == ANSWER_DONE; i++) {
        const struct request_buffer *buffer = &request->buffers[i];
        if (buffer->access != ACCESS_OUT && buffer->fill.kind == FILL_FILE)
            answer = write_file(job, call, i, COPY_INITIAL, buffer->fill.file);
        if (answer == ANSWER_DONE && plan->buffers[i].expected)
            answer = write_file(job, call, i, COPY_WANTED, buffer->check.expected);
    }
    free(plan);
    job->lease.turn++;
    job->lease.prepared = answer == ANSWER_DONE;
    job->lease.referenced = false;
    return answer;
}

static bool read_buffer(struct job *job, size_t index, struct buffer *data) {
    const struct request_buffer *buffer = &job->request->buffers[index];
    uint64_t size = scalar_size(buffer->type), end = buffer->count * size;
    struct session_span span = {.buffer = (uint32_t)index, .copy = COPY_LIVE};
    struct call call = {.request = {SESSION_READ, &span, .head_size = sizeof span},
                        .phase_s = &job->result.phases.check_s};
    for (; span.offset < end; span.offset += span.size) {
        span.size = chunk(end - span.offset);
        enum answer answer = lease_call(job, &call);
        if (answer == ANSWER_LOST)
            error_set(&job->error, ERROR_FAILED, "cannot read `%s` back: %s", buffer->name,
                      call.loss.outcome.reason);
        if (answer != ANSWER_DONE)
            return false;
        buffer_append(data, call.reply.tail, call.reply.tail_size);
    }
    buffer_append(data, (char[8]){0}, -data->size % 8);
    return !data->failed || failure_memory(&job->error);
}

bool buffers_send_outputs(struct job *job) {
    struct buffer data = {0};
    json_t *outputs = must(json_array());
    bool read = true;
    for (size_t i = 0; i < job->request->buffer_count && read; i++) {
        const struct request_buffer *buffer = &job->request->buffers[i];
        if (!buffer_checked(job->request, i))
            continue;
        json_array_append_new(outputs, json_pack("{ss ss sI sI}", "name", buffer->name, "type",
                                                 scalar_name(buffer->type), "count",
                                                 (json_int_t)buffer->count, "offset",
                                                 (json_int_t)data.size));
        read = read_buffer(job, i, &data);
    }
    if (read) {
        lease_clear(&job->lease);
        front_send(&job->front, "outputs", must(json_pack("{sO}", "outputs", outputs)), &data);
    }
    json_decref(outputs);
    buffer_clear(&data);
    return read;
}
