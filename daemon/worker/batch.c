#include "daemon/worker/batch.h"

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/alloc.h"

// A launch can make the driver wait for the stream, as when it first needs more local memory. The
// gate then gives up after this long, and the trial runs again.
#define GATE_LIMIT_NS 20000000
#define GATE_ATTEMPTS 3

struct pass {
    struct bench *bench;
    struct gpu *gpu;
    const struct session_batch *batch;
    const uint8_t *arguments;
    struct session_report *report;
    bool pending[SESSION_MAX_TRIALS];
};

static const uint8_t *arguments_of(const struct pass *pass, size_t i) {
    return pass->arguments + i * pass->bench->arena.plan.argument_bytes;
}

static CUresult launch(const struct pass *pass, size_t i, CUfunction function, CUstream stream) {
    const struct arena *arena = &pass->bench->arena;
    const struct session_plan *plan = &arena->plan;
    const struct session_trial *trial = &pass->batch->trials[i];
    _Alignas(16) uint8_t block[REQUEST_MAX_ARGUMENT_BYTES];
    void *arguments[REQUEST_MAX_ARGUMENTS];
    memcpy(block, arguments_of(pass, i), plan->argument_bytes);
    for (size_t p = 0; p < plan->pointer_count; p++) {
        const struct pointer *pointer = &plan->pointers[p];
        uint64_t address = arena->regions[pointer->buffer].live + pointer->buffer_offset;
        memcpy(block + pointer->offset, &address, sizeof address);
    }
    for (size_t a = 0; a < plan->argument_count; a++)
        arguments[a] = block + plan->argument_offsets[a];
    const uint32_t *grid = trial->grid, *threads = trial->block;
    if (plan->cooperative)
        return pass->gpu->driver.launch_cooperative(function, grid[0], grid[1], grid[2], threads[0],
                                                    threads[1], threads[2], trial->shared, stream,
                                                    arguments);
    return pass->gpu->driver.launch(function, grid[0], grid[1], grid[2], threads[0], threads[1],
                                    threads[2], trial->shared, stream, arguments, NULL);
}

static CUresult capture(struct pass *pass, size_t i, CUfunction function, CUgraphExec *made) {
    struct gpu *gpu = pass->gpu;
    CUresult result = gpu->driver.capture_begin(gpu->capture, CU_STREAM_CAPTURE_MODE_RELAXED);
    if (result != CUDA_SUCCESS)
        return result;
    for (size_t n = 0; n < pass->batch->trials[i].repeat && result == CUDA_SUCCESS; n++)
        result = launch(pass, i, function, gpu->capture);
    CUgraph graph = NULL;
    CUresult ended = gpu->driver.capture_end(gpu->capture, &graph);
    if (result == CUDA_SUCCESS)
        result = ended ? ended : gpu->driver.graph_instantiate(made, graph, 0);
    if (graph)
        gpu->driver.graph_destroy(graph);
    return result;
}

static CUresult find_graph(struct pass *pass, size_t i, CUfunction function, CUgraphExec *graph) {
    struct bench *bench = pass->bench;
    struct hasher hasher;
    hasher_start(&hasher, "graph");
    hasher_add(&hasher, &pass->batch->trials[i], sizeof pass->batch->trials[i]);
    hasher_add(&hasher, arguments_of(pass, i), bench->arena.plan.argument_bytes);
    struct hash key = hasher_finish(&hasher);
    *graph = graphs_find(&bench->graphs, key);
    if (*graph)
        return CUDA_SUCCESS;
    CUresult result = capture(pass, i, function, graph);
    if (result == CUDA_SUCCESS)
        graphs_add(&bench->graphs, pass->gpu, key, *graph);
    return result;
}

static CUresult queue_timed(struct pass *pass, size_t i, CUfunction function, CUgraphExec graph) {
    struct gpu *gpu = pass->gpu;
    struct gate_op gate = {.open = SIGNAL_ADDRESS(gpu, open),
                           .expired = SIGNAL_ADDRESS(gpu, expired) + i * sizeof(uint32_t),
                           .marker = SIGNAL_ADDRESS(gpu, marker),
                           .limit_ns = GATE_LIMIT_NS,
                           .ticket = (uint32_t)i + 1,
                           .position = 2 * (uint32_t)i + 1};
    gpu_queue_one(gpu, gpu->kernels.gate, &gate);
    gpu_note(gpu, gpu->driver.event_record(gpu->starts[i], gpu->stream));
    CUresult result = graph ? gpu->driver.graph_launch(graph, gpu->stream)
                            : launch(pass, i, function, gpu->stream);
    gpu_note(gpu, gpu->driver.event_record(gpu->ends[i], gpu->stream));
    gpu->signals->open = gate.ticket;
    gpu_queue_one(gpu, gpu->kernels.mark, &(struct mark_op){gate.marker, gate.position + 1});
    return result;
}

static CUresult queue_trial(struct pass *pass, size_t i) {
    struct arena *arena = &pass->bench->arena;
    const struct session_trial *trial = &pass->batch->trials[i];
    struct module *module = modules_find(&pass->bench->modules, trial->module);
    if (!module)
        return CUDA_ERROR_NOT_FOUND;
    CUgraphExec graph = NULL;
    CUresult result = module_configure(module, &pass->gpu->driver, trial);
    if (result == CUDA_SUCCESS && trial->repeat > 1)
        result = find_graph(pass, i, module->function, &graph);
    if (result != CUDA_SUCCESS)
        return result;
    check_queue_reset(arena, module, trial->check);
    if (arena->plan.cold_cache)
        arena_queue_flush(arena);
    result = queue_timed(pass, i, module->function, graph);
    if (result == CUDA_SUCCESS && trial->check != CHECK_NONE)
        check_queue_judge(arena, module, trial->check, i);
    return result;
}

static void refuse(struct pass *pass, size_t i, CUresult result) {
    struct session_outcome *outcome = &pass->report->outcomes[i];
    char text[256];
    driver_describe(&pass->gpu->driver, result, text, sizeof text);
    const uint32_t *block = pass->batch->trials[i].block;
    outcome->status = STATUS_UNLAUNCHABLE;
    snprintf(
        outcome->reason, sizeof outcome->reason,
        "the driver refused a block of %u x %u x %u with %u bytes of dynamic shared memory: %s",
        block[0], block[1], block[2], pass->batch->trials[i].shared, text);
    pass->pending[i] = false;
}

// Returns whether any pending trial is checked.
static bool queue_all(struct pass *pass) {
    struct gpu *gpu = pass->gpu;
    struct arena *arena = &pass->bench->arena;
    bool checked = false;
    for (size_t i = 0; i < pass->batch->count; i++) {
        checked = checked || (pass->pending[i] && pass->batch->trials[i].check != CHECK_NONE);
        gpu->signals->expired[i] = 0;
    }
    gpu->signals->open = gpu->signals->marker = 0;
    gpu_note(gpu, gpu->driver.event_record(gpu->batch_start, gpu->stream));
    if (checked)
        gpu_queue_set(gpu, arena->findings, arena_findings_size(arena, pass->batch->count), 0);
    bool guards_known = false; // what an unchecked launch did to them is not the next one's fault
    for (size_t i = 0; i < pass->batch->count; i++) {
        if (!pass->pending[i])
            continue;
        bool check = pass->batch->trials[i].check != CHECK_NONE;
        if (check && !guards_known)
            check_queue_guards(arena, SESSION_MAX_TRIALS);
        guards_known = check;
        CUresult result = queue_trial(pass, i);
        if (result != CUDA_SUCCESS)
            refuse(pass, i, result);
    }
    if (checked)
        arena_queue_checksums(arena);
    gpu_note(gpu, gpu->driver.event_record(gpu->batch_end, gpu->stream));
    return checked;
}

static void judge(struct pass *pass, size_t i) {
    struct gpu *gpu = pass->gpu;
    const struct session_trial *trial = &pass->batch->trials[i];
    struct session_outcome *outcome = &pass->report->outcomes[i];
    outcome->time_us = gpu_between(gpu, gpu->starts[i], gpu->ends[i]) / trial->repeat;
    if (trial->check != CHECK_NONE)
        check_verdict(&pass->bench->arena, pass->bench->findings, i, outcome);
    bool gated = !gpu->signals->expired[i];
    if (gated && outcome->status == STATUS_OK && outcome->time_us > pass->batch->timeout_ms * 1e3) {
        outcome->status = STATUS_TIMEOUT;
        snprintf(outcome->reason, sizeof outcome->reason,
                 "one launch took %.1f ms, above the limit of %.0f ms (measure.timeout_ms)",
                 outcome->time_us / 1e3, pass->batch->timeout_ms);
    }
    pass->pending[i] = !gated && outcome->status == STATUS_OK;
}

static bool run_pending(struct pass *pass, struct error *error) {
    struct bench *bench = pass->bench;
    struct gpu *gpu = pass->gpu;
    bool checked = queue_all(pass);
    size_t size = checked ? arena_findings_size(&bench->arena, pass->batch->count) : 0;
    if (!gpu_fetch(gpu, bench->findings, bench->arena.findings, size, error))
        return false;
    pass->report->busy_s += gpu_between(gpu, gpu->batch_start, gpu->batch_end) / 1e6;
    if (checked)
        pass->report->damage = arena_damage(&bench->arena, bench->findings,
                                            pass->batch->trials[0].check == CHECK_RECORD);
    for (size_t i = 0; i < pass->batch->count; i++)
        if (pass->pending[i])
            judge(pass, i);
    return true;
}

bool batch_run(struct bench *bench, const struct session_batch *batch, const uint8_t *arguments,
               struct session_report *report, struct error *error) {
    struct pass pass = {bench, bench->arena.gpu, batch, arguments, report};
    free(bench->findings);
    bench->findings = must_calloc(1, arena_findings_size(&bench->arena, batch->count));
    memset(report, 0, sizeof *report);
    memset(pass.pending, true, batch->count);
    for (int attempt = 0; attempt < GATE_ATTEMPTS && !report->damage.happened &&
                          memchr(pass.pending, true, batch->count);
         attempt++)
        if (!run_pending(&pass, error))
            return false;
    return true;
}

void bench_reset(struct bench *bench) {
    graphs_clear(&bench->graphs, bench->arena.gpu);
    modules_clear(&bench->modules, bench->arena.gpu);
}
