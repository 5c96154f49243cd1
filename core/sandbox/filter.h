// Confinement by seccomp. A refused call fails with an error; it does not end the process.
#pragma once

#include "proto/error.h"

// CUDA's needs change with every driver, so this one names what is refused: connecting, mounting,
// and changing by its path a file that cannot be opened. `tracing` and `connecting` keep those.
bool filter_child(bool tracing, bool connecting, struct error *error);
// This one names what is allowed: computing, forking, and using the descriptors that it has. With
// `reading`, files can be opened for reading too.
bool filter_compiler(bool reading, struct error *error);
