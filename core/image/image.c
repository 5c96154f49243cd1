#include "core/image/image.h"

#include <stdlib.h>

#include "core/alloc.h"
#include "core/image/container.h"
#include "core/image/cubin.h"
#include "core/image/name.h"
#include "core/image/name_set.h"
#include "core/image/sass.h"

static bool list_module(void *context, struct module *module, struct bytes bytes,
                        struct error *error) {
    struct kernel_list *list = context;
    (void)bytes;
    for (size_t i = 0; i < module->kernels.count; i++) {
        if (!module_examine(module, i, error))
            return false;
        list->kernels = must_grow(list->kernels, list->count, sizeof *list->kernels);
        list->kernels[list->count++] = module_take(module, i);
    }
    return true;
}

bool image_kernels(const void *data, size_t size, struct kernel_list *list, struct error *error) {
    *list = (struct kernel_list){0};
    struct container_visitor visitor = {.visit = list_module, .context = list};
    if (container_walk((struct bytes){data, size}, &visitor, error))
        return true;
    kernel_list_clear(list);
    return false;
}

void loadable_clear(struct loadable *loadable) {
    buffer_clear(&loadable->image);
    buffer_clear(&loadable->variables);
    buffer_clear(&loadable->constants);
    kernel_clear(&loadable->kernel);
    *loadable = (struct loadable){0};
}

struct kernel_code {
    struct bytes instructions; // empty if the cubin is damaged, or lacks the kernel
    int sm;
    size_t variables; // of its module
};

static struct kernel_code code_of(struct bytes image, const char *symbol) {
    struct module module;
    struct error ignored;
    struct kernel_code code = {0};
    if (module_open(&module, image, false, 0, &ignored)) {
        const struct elf_file *file = &module.cubin->file;
        char *name = must_format(".text.%s", symbol);
        size_t section = elf_file_find(file, name);
        if (section)
            code = (struct kernel_code){file->sections[section].contents, module.target.sm,
                                        module.variable_count};
        free(name);
    }
    module_clear(&module);
    return code;
}

bool image_same_kernel(const void *a, size_t a_size, const void *b, size_t b_size,
                       const char *symbol) {
    struct kernel_code first = code_of((struct bytes){a, a_size}, symbol);
    struct kernel_code second = code_of((struct bytes){b, b_size}, symbol);
    return first.instructions.size && first.variables == second.variables &&
           sass_is_alike(first.instructions, second.instructions, first.sm);
}

static bool find_variable(const struct module *module, const char *name, char **symbol,
                          size_t *size, struct error *error) {
    struct name_set all = {0}, best = {0};
    enum name_match level = NAME_UNSCOPED;
    for (size_t i = 0; i < module->variable_count; i++) {
        const struct variable *variable = &module->variables[i];
        enum name_match match = name_match(name, variable->name);
        name_set_add(&all, variable->name);
        if (match > level)
            name_set_clear(&best);
        if (match >= level) {
            level = match;
            name_set_add(&best, variable->name);
            *size = variable->size;
        }
    }
    bool found = best.count == 1;
    struct buffer text = {0};
    if (found) {
        *symbol = must(strdup(best.names[0]));
    } else {
        name_set_list_symbols(best.count ? &best : &all, &text);
        error_set(error, ERROR_INPUT,
                  best.count  ? "the symbol '%.200s' is ambiguous. It fits:%s"
                  : all.count ? "the image has no variable '%.200s'. It has:%s"
                              : "the image has no variable '%.200s', nor any other __constant__ or "
                                "__device__ variable%s",
                  name, buffer_text(&text));
    }
    buffer_clear(&text);
    name_set_clear(&all);
    name_set_clear(&best);
    return found;
}

bool loadable_variable(const struct loadable *loadable, const char *name, char **symbol,
                       size_t *size, struct error *error) {
    struct module module;
    struct bytes bytes = {(const uint8_t *)loadable->image.data, loadable->image.size};
    bool found = module_open(&module, bytes, loadable->kernel.ptx_isa != 0, 0, error) &&
                 find_variable(&module, name, symbol, size, error);
    module_clear(&module);
    return found;
}
