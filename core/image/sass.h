// Two questions about machine code, which has 128-bit instructions from compute capability 7.0 on.
#pragma once

#include "core/image/bytes.h"

// Texture and surface instructions. Nothing else in a cubin shows that a kernel takes such objects.
bool sass_uses_textures(struct bytes code, int sm);
// Errs towards true.
bool sass_may_read_bank(struct bytes code, int sm, unsigned bank);
