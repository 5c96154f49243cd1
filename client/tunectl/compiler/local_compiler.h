// The compiler on the client's side, for a request that asks for nvcc and for one that the daemon
// answers with NeedsCompiler: the user's nvcc, or the NVRTC of a toolkit that has none.
#pragma once

#include "core/build/builder.h"
#include "core/image/cuda_version.h"

// What it is made from. It borrows the request and the bundle.
struct local_source {
    const struct request *request;
    const struct bundle *bundle;
    const char *folder;       // what the request's paths are relative to
    struct platform platform; // that the toolkit must suit
};

struct local_compiler {
    // For `options.compiler` of Tune. The fingerprint also covers files that the bundle does not
    // hold.
    char *toolkit; // its version
    struct hash_text fingerprint;
    size_t parallelism;

    bool nvcc; // else NVRTC
    struct local_compiler_state *state;
};

// Whether the request leaves the choice open, and NVRTC is worth a first attempt.
bool local_source_tries_nvrtc(const struct request *request, const struct bundle *bundle);
// Picks the request's toolkit among those that this user can find. It may run nvcc's preprocessor,
// but compiles nothing. Having no compiler is an ERROR_FAILED that says what to install.
bool local_compiler_open(struct local_compiler *compiler, const struct local_source *source,
                         struct error *error);
// The same, with this choice in place of the request's.
bool local_compiler_open_as(struct local_compiler *compiler, const struct local_source *source,
                            enum compiler_choice choice, struct error *error);
// A builder for a Build's `arch`, behind the user's compile cache; destroy it before closing the
// compiler.
struct builder *local_compiler_builder(const struct local_compiler *compiler, const char *arch,
                                       struct error *error);
void local_compiler_close(struct local_compiler *compiler);
