#include "client/tunectl/explain/commands.h"

#include "client/tunectl/command.h"
#include "client/tunectl/explain/kernel_file.h"

const struct command explain_commands[] = {
    {"inspect", "List a file's kernels, with their resources and occupancy",
     "FILE [KERNEL]\n"
     "  --arch ARCH           only code that runs there; source is compiled for it (sm_90)\n"
     "  --block THREADS       show occupancy for this block size; may be repeated\n"
     "  --shared BYTES        with so much dynamic shared memory\n"
     "  --carveout PERCENT    with this L1/shared carveout\n"
     "  --full-names          do not shorten names, and show the mangled ones\n" KERNEL_FILE_USAGE,
     inspect_run},
    {"init", "Write a starting request from a kernel's signature",
     "FILE [KERNEL]\n"
     "  -o, --output FILE     write it to a new file, not to standard output\n"
     "  --arch ARCH           use the code for this architecture\n" KERNEL_FILE_USAGE,
     init_run},
    {0},
};
