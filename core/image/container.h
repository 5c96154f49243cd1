// Finds the cubins and PTX texts in a file, however they are wrapped.
#pragma once

#include "core/image/module.h"

struct container_visitor {
    // Asked before a fatbin's entry is unpacked. NULL wants them all.
    bool (*wants)(void *context, struct target target);
    // The module and its bytes last until this returns. False ends the walk.
    bool (*visit)(void *context, struct module *module, struct bytes bytes, struct error *error);
    void *context;
};

bool container_walk(struct bytes file, const struct container_visitor *visitor,
                    struct error *error);
