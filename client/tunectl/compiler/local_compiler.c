#include "client/tunectl/compiler/local_compiler.h"

#include <stdlib.h>
#include <string.h>

#include "client/tunectl/compiler/fingerprint.h"
#include "client/tunectl/compiler/nvcc.h"
#include "core/alloc.h"
#include "core/build/cache.h"
#include "core/build/sharing.h"
#include "core/nvrtc/nvrtc.h"
#include "core/source/directives.h"
#include "core/source/headers.h"
#include "core/system/cores.h"
#include "core/system/path.h"

struct local_compiler_state {
    struct local_source source;
    struct toolkits toolkits;
    const struct toolkit *toolkit;
    struct hash fingerprint;
    struct inputs inputs;
    bool overrides, instead_of_nvcc;
};

// NVRTC refuses a host's header at once. CUB's umbrella it reads for seconds, and then refuses.
bool local_source_tries_nvrtc(const struct request *request, const struct bundle *bundle) {
    const struct bundle_file *file =
        request->kernel_file_count == 1 ? bundle_find(bundle, request->kernel_files[0], FILE_KERNEL)
                                        : NULL;
    bool hopeless = file && file_is_source(file) &&
                    directives_always_include(file->data, file->size, "cub/cub.cuh");
    return request->compiler == COMPILER_AUTO && !hopeless;
}

static struct nvcc_settings nvcc_settings(const struct local_compiler_state *state,
                                          const char *arch) {
    return (struct nvcc_settings){
        state->toolkit->nvcc, state->source.request, state->source.folder, arch,
        &state->inputs,       state->overrides,      state->source.bundle};
}

static struct nvrtc_settings nvrtc_settings(const struct local_compiler_state *state,
                                            const char *arch) {
    return (struct nvrtc_settings){.toolkit = state->toolkit,
                                   .bundle = state->source.bundle,
                                   .options = state->source.request->options,
                                   .option_count = state->source.request->option_count,
                                   .arch = arch,
                                   .own_user = true,
                                   .instead_of_nvcc = state->instead_of_nvcc};
}

static bool choose_toolkit(struct local_compiler_state *state, enum compiler_choice choice,
                           struct error *error) {
    const char *wanted = state->source.request->toolkit;
    if (wanted && strchr(wanted, '/')) {
        char *path = path_join(state->source.folder, wanted);
        bool found = toolkits_add(&state->toolkits, wanted, path, error);
        free(path);
        if (!found)
            return false;
    } else {
        toolkits_discover(&state->toolkits);
    }
    struct platform platform = state->source.platform;
    struct error cause;
    if (choice != COMPILER_NVRTC)
        state->toolkit = toolkits_choose(&state->toolkits, wanted, TOOLKIT_NVCC, platform, &cause);
    if (!state->toolkit && choice != COMPILER_NVCC)
        state->toolkit = toolkits_choose(&state->toolkits, wanted,
                                         choice ? TOOLKIT_NVRTC : TOOLKIT_ANY, platform, &cause);
    return state->toolkit ||
           failure(error, ERROR_FAILED,
                   "%s. Install one, and put its nvcc on PATH or its folder in CUDA_HOME or "
                   "GPU_TUNED_TOOLKITS.",
                   cause.message);
}

static bool has_overrides(const struct local_source *source) {
    struct variant variant;
    struct error ignored;
    if (!request_variant(source->request, 0, source->request->baseline, &variant, &ignored))
        return false;
    struct macros macros = macros_of(source->request, &variant);
    bool found = headers_overridden(source->bundle, &macros);
    variant_clear(&variant);
    return found;
}

bool local_compiler_open_as(struct local_compiler *compiler, const struct local_source *source,
                            enum compiler_choice choice, struct error *error) {
    struct local_compiler_state *state = must_calloc(1, sizeof *state);
    state->source = *source;
    *compiler = (struct local_compiler){.parallelism = cores_allowed(), .state = state};
    if (!choose_toolkit(state, choice, error)) {
        local_compiler_close(compiler);
        return false;
    }
    compiler->nvcc = choice != COMPILER_NVRTC && state->toolkit->nvcc;
    state->instead_of_nvcc = choice == source->request->compiler;
    if (compiler->nvcc) {
        state->overrides = has_overrides(source);
        struct nvcc_settings settings = nvcc_settings(state, NULL);
        state->fingerprint =
            nvcc_fingerprint(&settings, state->toolkit, source->bundle, &state->inputs);
    } else {
        struct nvrtc_settings settings = nvrtc_settings(state, NULL);
        state->fingerprint = nvrtc_fingerprint(&settings);
    }
    // Version 0.1.0 built the baseline's file for every source, so what it stored must not answer.
    if (source->request->kernel_file_count > 1)
        state->fingerprint = hash_bytes(&state->fingerprint, sizeof state->fingerprint);
    compiler->toolkit = state->toolkit->version;
    compiler->fingerprint = hash_format(state->fingerprint);
    return true;
}

bool local_compiler_open(struct local_compiler *compiler, const struct local_source *source,
                         struct error *error) {
    return local_compiler_open_as(compiler, source, source->request->compiler, error);
}

struct builder *local_compiler_builder(const struct local_compiler *compiler, const char *arch,
                                       struct error *error) {
    const struct local_compiler_state *state = compiler->state;
    struct nvcc_settings nvcc = nvcc_settings(state, arch);
    struct nvrtc_settings nvrtc = nvrtc_settings(state, arch);
    struct builder *builder =
        compiler->nvcc ? nvcc_builder_create(&nvcc, error) : nvrtc_builder_create(&nvrtc, error);
    if (builder && sharing_suits(state->source.request))
        builder = sharing_builder_create(builder);
    struct error ignored;
    char *folder = builder ? path_in_user_cache("builds", &ignored) : NULL;
    if (folder)
        builder =
            cache_builder_create(builder, folder, state->fingerprint, arch, CACHE_DEFAULT_BYTES);
    free(folder);
    return builder;
}

void local_compiler_close(struct local_compiler *compiler) {
    if (compiler->state) {
        toolkits_clear(&compiler->state->toolkits);
        inputs_clear(&compiler->state->inputs);
    }
    free(compiler->state);
    *compiler = (struct local_compiler){0};
}
