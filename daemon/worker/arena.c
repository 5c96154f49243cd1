#include "daemon/worker/arena.h"

#include <stddef.h>

#define ALIGNMENT 4096
#define PAGE_BYTES ((uint64_t)2 << 20) // the GPU maps whole pages, so all of the last is zeroed
#define MIB (1024.0 * 1024.0)

static uint64_t round_up(uint64_t size, uint64_t unit) {
    return (size + unit - 1) / unit * unit;
}

size_t arena_findings_size(const struct arena *arena, size_t trials) {
    return sizeof(struct findings) + trials * arena->plan.buffer_count * sizeof(struct comparison);
}

static CUdeviceptr take(CUdeviceptr *next, uint64_t bytes) {
    CUdeviceptr address = *next;
    *next += round_up(bytes, ALIGNMENT);
    return address;
}

// Places everything from `base` on, and returns the bytes used.
static uint64_t lay_out(struct arena *arena, CUdeviceptr base) {
    const struct session_plan *plan = &arena->plan;
    CUdeviceptr next = base;
    arena->findings = take(&next, arena_findings_size(arena, SESSION_MAX_TRIALS));
    arena->zones = take(&next, 2 * sizeof(uint64_t) * plan->buffer_count);
    arena->flush_bytes = plan->cold_cache ? round_up(3 * (uint64_t)arena->gpu->l2_bytes, 16) : 0;
    arena->flush = take(&next, arena->flush_bytes);
    for (size_t i = 0; i < plan->buffer_count; i++) {
        const struct session_buffer *buffer = &plan->buffers[i];
        struct region *region = &arena->regions[i];
        *region = (struct region){.bytes = buffer->count * scalar_size(buffer->type)};
        region->initial = buffer->access == ACCESS_INOUT ? take(&next, region->bytes) : 0;
        region->wanted = buffer->checked ? take(&next, region->bytes) : 0;
    }
    for (size_t i = 0; i < plan->buffer_count; i++) {
        struct region *region = &arena->regions[i];
        region->live = take(&next, region->bytes + 2 * GUARD_BYTES) + GUARD_BYTES;
        if (plan->buffers[i].access == ACCESS_IN)
            region->initial = region->live;
    }
    return round_up(next - base, PAGE_BYTES);
}

// In floating point, since the sum of a hopeless request's sizes may not fit an integer.
static double own_bytes(const struct session_plan *plan) {
    double bytes = 0;
    for (size_t i = 0; i < plan->buffer_count; i++)
        bytes += (double)plan->buffers[i].count * scalar_size(plan->buffers[i].type);
    return bytes;
}

static bool too_large(const struct arena *arena, double needed, const char *room, double bytes,
                      enum error_kind kind, struct error *error) {
    return failure(error, kind,
                   "the buffers do not fit: the job needs %.0f MiB of GPU memory (%.0f MiB of "
                   "buffers, the rest to restore and check them), and %.0f MiB %s. Tune a smaller "
                   "problem.",
                   needed / MIB, own_bytes(&arena->plan) / MIB, bytes / MIB, room);
}

static bool reserve(struct arena *arena, struct error *error) {
    const struct driver *driver = &arena->gpu->driver;
    double own = own_bytes(&arena->plan), cap = (double)arena->plan.max_bytes;
    double needed = own > 0x1p50 ? own : (double)lay_out(arena, ALIGNMENT);
    if (cap > 0 && needed > cap)
        return too_large(arena, needed, "is the service's limit for one job (gpu_bytes)", cap,
                         ERROR_LIMIT, error);
    if (needed <= (double)arena->capacity)
        return true;
    if (arena->base)
        gpu_note(arena->gpu, driver->memory_free(arena->base));
    arena->base = arena->capacity = 0;
    size_t free_bytes = 0, total_bytes = 0;
    gpu_note(arena->gpu, driver->memory_info(&free_bytes, &total_bytes));
    CUdeviceptr base = 0;
    CUresult result = needed > (double)free_bytes ? CUDA_ERROR_OUT_OF_MEMORY
                                                  : driver->memory_allocate(&base, (size_t)needed);
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return too_large(arena, needed, "are free", (double)free_bytes, ERROR_FAILED, error);
    if (!driver_check(driver, result, "allocate GPU memory", error))
        return false;
    arena->base = base;
    arena->capacity = (uint64_t)needed;
    gpu_queue_set(arena->gpu, base, arena->capacity, 0);
    return true;
}

bool arena_prepare(struct arena *arena, const struct session_plan *plan, struct error *error) {
    struct gpu *gpu = arena->gpu;
    arena->plan = *plan;
    if (!reserve(arena, error))
        return false;
    lay_out(arena, arena->base);
    uint64_t zones[2 * REQUEST_MAX_BUFFERS];
    for (size_t i = 0; i < plan->buffer_count; i++) {
        const struct region *region = &arena->regions[i];
        zones[2 * i] = region->live - GUARD_BYTES;
        zones[2 * i + 1] = region->live + region->bytes;
        gpu_queue_set(gpu, zones[2 * i], GUARD_BYTES, GUARD_PATTERN);
        gpu_queue_set(gpu, zones[2 * i + 1], GUARD_BYTES, GUARD_PATTERN);
        struct fill_op fill = plan->buffers[i].fill;
        fill.address = region->initial;
        if (plan->buffers[i].generated)
            gpu_queue(gpu, gpu->kernels.fill, &fill, fill.count);
    }
    if (plan->buffer_count)
        gpu_note(gpu, gpu->driver.copy_in(arena->zones, zones,
                                          2 * sizeof zones[0] * plan->buffer_count, gpu->stream));
    return gpu_wait(gpu, error);
}

CUdeviceptr arena_locate(const struct arena *arena, const struct session_span *span) {
    if (span->buffer >= arena->plan.buffer_count)
        return 0;
    const struct region *region = &arena->regions[span->buffer];
    CUdeviceptr start = span->copy == COPY_INITIAL  ? region->initial
                        : span->copy == COPY_WANTED ? region->wanted
                                                    : region->live;
    bool inside = span->offset <= region->bytes && span->size <= region->bytes - span->offset;
    return start && inside ? start + span->offset : 0;
}

static void queue_checksum(struct gpu *gpu, CUdeviceptr address, uint64_t bytes, CUdeviceptr sum) {
    if (address)
        gpu_queue(gpu, gpu->kernels.checksum,
                  &(struct checksum_op){address, round_up(bytes, 16), sum}, bytes / 16);
}

void arena_queue_checksums(struct arena *arena) {
    for (size_t i = 0; i < arena->plan.buffer_count; i++) {
        const struct region *region = &arena->regions[i];
        CUdeviceptr sums = FINDING_ADDRESS(arena, checksums, i);
        queue_checksum(arena->gpu, region->initial, region->bytes, sums);
        queue_checksum(arena->gpu, region->wanted, region->bytes, sums + sizeof(uint64_t));
    }
}

bool arena_seal(struct arena *arena, struct error *error) {
    CUdeviceptr sums = FINDING_ADDRESS(arena, checksums, 0);
    gpu_queue_set(arena->gpu, sums, sizeof arena->checksums, 0);
    arena_queue_checksums(arena);
    return gpu_fetch(arena->gpu, arena->checksums, sums, sizeof arena->checksums, error);
}

struct session_damage arena_damage(const struct arena *arena, const struct findings *findings,
                                   bool recording) {
    for (uint32_t i = 0; i < arena->plan.buffer_count; i++) {
        const struct session_buffer *buffer = &arena->plan.buffers[i];
        bool initial = findings->checksums[i][0] != arena->checksums[i][0];
        bool wanted = findings->checksums[i][1] != arena->checksums[i][1];
        if (initial || (wanted && (!recording || buffer->expected)))
            return (struct session_damage){true, i, initial && buffer->access == ACCESS_IN};
    }
    return (struct session_damage){0};
}

void arena_queue_flush(struct arena *arena) {
    queue_checksum(arena->gpu, arena->flush, arena->flush_bytes,
                   FINDING_ADDRESS(arena, trespasses, SESSION_MAX_TRIALS));
}
