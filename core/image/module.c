#include "core/image/module.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/alloc.h"
#include "core/image/architecture.h"
#include "core/image/cubin.h"
#include "core/image/ptx.h"

bool module_open(struct module *module, struct bytes bytes, bool ptx, char suffix,
                 struct error *error) {
    *module = (struct module){.target = {.ptx = ptx, .suffix = suffix}};
    if (bytes.size > IMAGE_MAX_BYTES)
        return failure(error, ERROR_INPUT, "an image of %zu bytes is above the limit of %zu",
                       bytes.size, IMAGE_MAX_BYTES);
    if (!(ptx ? ptx_open(module, bytes, error) : cubin_open(module, bytes, error)))
        return false;
    for (size_t i = 0; i < module->kernels.count; i++) {
        struct kernel *kernel = &module->kernels.kernels[i];
        snprintf(kernel->arch, sizeof kernel->arch, "%s_%d%.1s", ptx ? "compute" : "sm",
                 module->target.sm, &module->target.suffix);
        memcpy(kernel->toolkit, module->toolkit, sizeof kernel->toolkit);
        kernel->sm = module->target.sm;
        kernel->ptx_isa = module->ptx_isa;
    }
    return true;
}

void module_clear(struct module *module) {
    kernel_list_clear(&module->kernels);
    for (size_t i = 0; i < module->variable_count; i++)
        free(module->variables[i].name);
    free(module->variables);
    free(module->places);
    cubin_destroy(module->cubin);
    ptx_destroy(module->ptx);
    *module = (struct module){0};
}

bool module_examine(struct module *module, size_t kernel, struct error *error) {
    struct kernel *entry = &module->kernels.kernels[kernel];
    bool done = module->ptx ? ptx_examine(module->ptx, module->places[kernel], entry)
                            : cubin_examine(module->cubin, module->places[kernel], entry);
    return done || failure(error, ERROR_INPUT,
                           "the calls among the image's %zu kernels are too many to follow: "
                           "compile the kernel in a file of its own",
                           module->kernels.count);
}

struct hash module_hash(struct module *module, size_t kernel) {
    const struct kernel *entry = &module->kernels.kernels[kernel];
    const struct kernel_facts *facts = &entry->facts;
    struct hasher hasher;
    hasher_start(&hasher, "kernel code");
    hasher_add_text(&hasher, entry->arch);
    hasher_add_integer(&hasher, facts->registers);
    hasher_add_integer(&hasher, facts->static_shared);
    hasher_add_integer(&hasher, facts->local_bytes);
    if (module->ptx)
        ptx_hash(module->ptx, module->places[kernel], &hasher);
    else
        cubin_hash(module->cubin, module->places[kernel], &hasher);
    return hasher_finish(&hasher);
}

// Tables of the math library and the device runtime, literals, virtual tables, and the empty
// objects that the headers of libcu++ and Thrust define by the dozen.
bool variable_is_toolkits_own(const struct variable *variable) {
    static const char *const starts[] = {"__cudart_", "cudartError", "__CNPRT_", "__unnamed_",
                                         "__const.",  "gpu_tuned_",  "_ZT"};
    const char *name = variable->name;
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (strncmp(name, starts[i], strlen(starts[i])) == 0)
            return true;
    return strchr(name, '$') || strstr(name, "_cuda_device_runtime_") ||
           (variable->size == 1 && (strstr(name, "4cuda3std") || strstr(name, "6thrust")));
}

void module_reach(struct module *module, size_t kernel, struct loadable *loadable) {
    (module->ptx ? ptx_reach : cubin_reach)(module, module->places[kernel],
                                            &module->kernels.kernels[kernel]);
    for (size_t i = 0; i < module->variable_count; i++) {
        const struct variable *variable = &module->variables[i];
        // Machine code reads a constant by its place in a bank, and does not name it.
        bool reached = variable->reached || (!variable->global && module->cubin);
        if (reached && variable->size && *variable->name && !variable_is_toolkits_own(variable))
            buffer_append(variable->global ? &loadable->variables : &loadable->constants,
                          variable->name, strlen(variable->name) + 1);
    }
}

struct kernel module_take(struct module *module, size_t kernel) {
    struct kernel taken = module->kernels.kernels[kernel];
    module->kernels.kernels[kernel] = (struct kernel){0};
    return taken;
}

struct kernel *module_add_kernel(struct module *module, char *name, size_t place) {
    struct kernel_list *list = &module->kernels;
    module->places = must_grow(module->places, list->count, sizeof *module->places);
    module->places[list->count] = place;
    list->kernels = must_grow(list->kernels, list->count, sizeof *list->kernels);
    list->kernels[list->count].name = name;
    return &list->kernels[list->count++];
}

void module_add_variable(struct module *module, struct variable variable) {
    module->variables =
        must_grow(module->variables, module->variable_count, sizeof *module->variables);
    module->variables[module->variable_count++] = variable;
}

void kernel_note_external(struct kernel *kernel, struct bytes name) {
    static const char *const heap[] = {"malloc", "free", "__cuda_syscall_aligned_malloc",
                                       "__nv_aligned_device_malloc"};
    static const char *const runtime[] = {"__cudaCDP", "cudaLaunchDevice",
                                          "cudaGetParameterBuffer"};
    static const char *const launches[] = {"__cuda_syscall_cnpv2Launch", "cnpLaunch",
                                           "cudaGraphLaunch"};
    for (size_t i = 0; i < COUNT_OF(heap); i++)
        kernel->uses_heap |= bytes_equal(name, heap[i]);
    for (size_t i = 0; i < COUNT_OF(runtime); i++)
        kernel->lacks_runtime |= bytes_start_with(name, runtime[i]);
    for (size_t i = 0; i < COUNT_OF(launches); i++)
        kernel->launches_kernels |= bytes_start_with(name, launches[i]);
}

void module_read_banner(struct module *module, struct bytes banner) {
    const char *phrase = "tools, release ";
    const uint8_t *at = memmem(banner.data, banner.size, phrase, strlen(phrase));
    if (!at)
        return;
    size_t length = 0;
    for (at += strlen(phrase); at < banner.data + banner.size && (isdigit(*at) || *at == '.'); at++)
        if (length + 1 < sizeof module->toolkit)
            module->toolkit[length++] = (char)*at;
    module->toolkit[length] = '\0';
}

bool target_runs_on(struct target target, int sm) {
    bool tegra = architecture_is_tegra(sm) || architecture_is_tegra(target.sm);
    if (target.suffix == 'a' || (tegra && !target.ptx && !target.suffix))
        return target.sm == sm;
    return target.sm <= sm && (target.sm / 10 == sm / 10 || (target.ptx && !target.suffix));
}

void kernel_clear(struct kernel *kernel) {
    free(kernel->name);
    free(kernel->params);
    *kernel = (struct kernel){0};
}

void kernel_list_clear(struct kernel_list *list) {
    for (size_t i = 0; i < list->count; i++)
        kernel_clear(&list->kernels[i]);
    free(list->kernels);
    *list = (struct kernel_list){0};
}
