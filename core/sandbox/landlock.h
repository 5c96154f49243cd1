// Confinement by Landlock. Either kind also stops the process from tracing any outside it, from
// looking into their /proc entries, and, from ABI 6, from signalling them.
#pragma once

#include "core/sandbox/hidden.h"

bool landlock_hide(const struct hidden *hidden, struct error *error);
bool landlock_read_only(char *const *folders, size_t count, struct error *error);
