#include "core/image/image.h"

// From ISA 6.0 and CUDA 9.0 on, the major numbers differ by three or four, and the minor numbers
// agree but for these.
int ptx_cuda_version(int ptx_isa) {
    static const struct {
        int isa, cuda;
    } exceptions[] = {{63, 10000}, {64, 10010}, {65, 10020}, {86, 12070}, {87, 12080}, {88, 12090}};
    for (size_t i = 0; i < sizeof exceptions / sizeof exceptions[0]; i++)
        if (exceptions[i].isa == ptx_isa)
            return exceptions[i].cuda;
    if (ptx_isa < 60)
        return 8000;
    return (ptx_isa / 10 + (ptx_isa < 70 ? 3 : 4)) * 1000 + ptx_isa % 10 * 10;
}

bool loadable_check_driver(const struct loadable *loadable, int cuda_version, struct error *error) {
    int isa = loadable->kernel.ptx_isa, needed = ptx_cuda_version(isa);
    if (!isa || needed <= cuda_version)
        return true;
    return failure(
        error, ERROR_INPUT,
        "the PTX is too new: it has ISA version %d.%d, which needs a driver for CUDA "
        "%d.%d, and this driver is for CUDA %d.%d. Give a cubin for this GPU, build with "
        "an older toolkit, or update the driver.",
        isa / 10, isa % 10, needed / 1000, needed % 1000 / 10, cuda_version / 1000,
        cuda_version % 1000 / 10);
}
