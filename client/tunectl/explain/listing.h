// Which of a file's kernels a command is about.
#pragma once

#include "client/tunectl/explain/kernel_file.h"

// Sorted by name and architecture, with one entry for each pair: PTX is left out beside a cubin of
// its own architecture. Only those that fit the file's `kernel` and `arch` best are kept. It is an
// error when either of these leaves nothing.
bool listing_read(const struct kernel_file *file, struct kernel_list *list, struct error *error);
