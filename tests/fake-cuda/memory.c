// Allocations and copies. Memory is mapped, so that ASan's quarantine does not look like a leak.
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "core/alloc.h"
#include "kernels/ops.h"
#include "tests/fake-cuda/fake.h"

#define RUBBISH 0x5b

static bool is_allocated(const void *address, size_t bytes) {
    for (const struct allocation *each = fake.allocations; each; each = each->next) {
        size_t offset = (uintptr_t)address - (uintptr_t)each->start;
        if (offset <= each->size && bytes <= each->size - offset)
            return true;
    }
    return false;
}

void *reach(const void *address, int64_t bytes) {
    if (address && is_allocated(address, bytes > 0 ? bytes : 0))
        return (void *)address;
    fake.fault = CUDA_ERROR_ILLEGAL_ADDRESS;
    return NULL;
}

static CUresult allocate(void **address, size_t size, bool on_host) {
    if (context_status() || size == 0)
        return size ? context_status() : CUDA_ERROR_INVALID_VALUE;
    if (!on_host && size > fake.current->memory - fake.allocated)
        return CUDA_ERROR_OUT_OF_MEMORY;
    char *start =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (start == MAP_FAILED)
        return CUDA_ERROR_OUT_OF_MEMORY;
    struct allocation *allocation = must_calloc(1, sizeof *allocation);
    *allocation = (struct allocation){fake.allocations, start, size, on_host};
    fake.allocations = allocation;
    fake.allocated += on_host ? 0 : size;
    *address = memset(start, RUBBISH, size);
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size) {
    void *start = NULL;
    CUresult result = allocate(&start, size, false);
    *address = (uintptr_t)start;
    return result;
}

CUresult cuMemHostAlloc(void **address, size_t size, unsigned flags) {
    (void)flags;
    return allocate(address, size, true);
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *address, void *host, unsigned flags) {
    *address = (uintptr_t)host;
    return flags == 0 && is_allocated(host, 1) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemFree_v2(CUdeviceptr address) {
    if (context_wait())
        return context_status();
    for (struct allocation **link = &fake.allocations; *link; link = &(*link)->next) {
        struct allocation *allocation = *link;
        if (allocation->start == AT(address) && !allocation->on_host) {
            *link = allocation->next;
            fake.allocated -= allocation->size;
            munmap(allocation->start, allocation->size);
            free(allocation);
            return CUDA_SUCCESS;
        }
    }
    return address ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuMemGetInfo_v2(size_t *available, size_t *total) {
    if (context_status())
        return context_status();
    *total = fake.current->memory;
    *available = *total - fake.allocated;
    return CUDA_SUCCESS;
}

static CUresult copy(void *to, const void *from, size_t size, const void *on_device) {
    if (context_status() || fake.fault || size == 0)
        return context_status();
    if (!is_allocated(on_device, size))
        return CUDA_ERROR_INVALID_VALUE;
    memmove(to, from, size);
    fake.clock_ns += 2000;
    return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t size, CUstream stream) {
    (void)stream;
    return copy(AT(to), from, size, AT(to));
}

CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t size, CUstream stream) {
    (void)stream;
    return copy(to, AT(from), size, AT(from));
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    (void)stream;
    if (!is_allocated(AT(from), size))
        return CUDA_ERROR_INVALID_VALUE;
    return copy(AT(to), AT(from), size, AT(to));
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t size) {
    return context_wait() ? context_status() : cuMemcpyHtoDAsync_v2(to, from, size, NULL);
}

CUresult cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t size) {
    return context_wait() ? context_status() : cuMemcpyDtoHAsync_v2(to, from, size, NULL);
}
