// Confinement by a user and mount namespace, for kernels without Landlock. A process in there
// cannot trace those outside, nor look into their /proc entries.
#pragma once

#include "core/sandbox/hidden.h"

// Tries it in a child, since entering a namespace that then allows no mount cannot be undone.
bool mounts_available(void);
bool mounts_hide(const struct hidden *hidden, struct error *error);
