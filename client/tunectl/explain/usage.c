#include "client/tunectl/explain/usage.h"

#include "core/image/container.h"
#include "core/image/elf_file.h"
#include "core/image/ptx.h"
#include "core/image/ptx_lexer.h"
#include "core/rebuild/indexing.h"

#define PTX_COPY ".nv_debug_ptx_txt" // linking adds a number
#define GRID_BARRIER "%envreg1"      // a cooperative launch puts half of its address there

struct usage_search {
    const char *kernel;
    struct usage *usage;
};

static struct bytes bytes_of(const struct buffer *buffer) {
    return (struct bytes){(const uint8_t *)buffer->data, buffer->size};
}

static void read_routine(struct bytes routine, struct usage *usage) {
    struct axis_usage *axes = usage->axes;
    struct bytes head, body;
    if (!routine_split(routine, &head, &body))
        return;
    struct registers registers;
    registers_read(&registers, body);
    struct indexing indexing = indexing_prove(&registers, body);
    registers_clear(&registers);
    for (int axis = 0; axis < 3; axis++)
        axes[axis].global &= indexing.global[axis];
    for (struct bytes token; (token = ptx_token(&body)).size;) {
        int axis = -1;
        enum index_part part = indexing_special(token, body, &axis);
        if (axis >= 0) {
            axes[axis].thread |= part == PART_THREAD;
            axes[axis].block |= part == PART_BLOCK;
        }
        usage->grid_sync |= bytes_equal(token, GRID_BARRIER);
    }
}

static bool is_dynamic_shared(struct bytes variable) {
    return bytes_equal(ptx_token(&variable), ".extern") &&
           bytes_equal(ptx_token(&variable), ".shared");
}

static void read_kernel(struct module *module, size_t kernel, struct usage *usage) {
    struct ptx *ptx = module->ptx;
    usage->known = true;
    for (int axis = 0; axis < 3; axis++)
        usage->axes[axis] = (struct axis_usage){.global = true};
    ptx_walk(ptx, module->places[kernel]);
    for (size_t i = 0; i < ptx->item_count; i++)
        if (ptx->graph.nodes[i].rank && ptx->items[i].kind >= ITEM_FUNCTION)
            read_routine(ptx->items[i].text, usage);
        else if (ptx->graph.nodes[i].rank)
            usage->dynamic_shared |= is_dynamic_shared(ptx->items[i].text);
    for (size_t i = 0; i < module->variable_count; i++) {
        const struct variable *variable = &module->variables[i];
        struct bytes text = ptx->items[variable->place].text;
        if (ptx->graph.nodes[variable->place].rank)
            words_add(memchr(text.data, '=', text.size) ? &usage->preset : &usage->unset, "%s",
                      variable->name);
    }
}

static bool wants(void *context, struct target target) {
    const struct usage_search *search = context;
    return target.ptx && !search->usage->known;
}

static bool visit(void *context, struct module *module, struct bytes bytes, struct error *error) {
    (void)bytes, (void)error;
    const struct usage_search *search = context;
    for (size_t i = 0; wants(context, module->target) && i < module->kernels.count; i++)
        if (strcmp(module->kernels.kernels[i].name, search->kernel) == 0)
            read_kernel(module, i, search->usage);
    return true;
}

// PTX that cannot be read is as good as none.
static void search_in(struct bytes file, struct usage_search *search) {
    struct error ignored;
    container_walk(file, &(struct container_visitor){wants, visit, search}, &ignored);
}

// The copy ends each line with NUL.
static void search_copy(struct bytes copy, struct usage_search *search) {
    struct buffer text = {0};
    buffer_append(&text, copy.data, copy.size);
    for (size_t i = 0; i < text.size; i++)
        if (!text.data[i])
            text.data[i] = '\n';
    search_in(bytes_of(&text), search);
    buffer_clear(&text);
}

// Machine code does not name the constants that it reads, so these are all that the cubin has.
static void read_symbols(const struct elf_file *cubin, struct usage *usage) {
    for (size_t i = 0; i < cubin->symbol_count; i++) {
        const struct symbol *symbol = &cubin->symbols[i];
        if (symbol->type == STT_FUNC || symbol->type == STT_SECTION || !symbol->section)
            continue;
        struct bytes value = {0};
        bytes_slice(cubin->sections[symbol->section].contents, symbol->value, symbol->size, &value);
        size_t zeros = 0;
        while (zeros < value.size && !value.data[zeros])
            zeros++;
        words_add(zeros < value.size ? &usage->preset : &usage->unset, "%s", symbol->name);
    }
}

static void search_cubin(struct bytes image, struct usage_search *search) {
    struct elf_file cubin = {0};
    struct error ignored;
    if (elf_file_open(&cubin, image, &ignored)) {
        for (size_t i = 0; i < cubin.section_count; i++)
            if (strncmp(cubin.sections[i].name, PTX_COPY, strlen(PTX_COPY)) == 0)
                search_copy(cubin.sections[i].contents, search);
        if (!search->usage->known && elf_file_read_symbols(&cubin, &ignored))
            read_symbols(&cubin, search->usage);
    }
    elf_file_clear(&cubin);
}

struct usage usage_read(const struct buffer *file, const struct loadable *loadable) {
    struct usage usage = {.axes = {{true, true, true}, {.global = true}, {.global = true}}};
    struct usage_search search = {loadable->kernel.name, &usage};
    search_in(bytes_of(file), &search);
    if (!usage.known)
        search_cubin(bytes_of(&loadable->image), &search);
    return usage;
}

void usage_clear(struct usage *usage) {
    words_clear(&usage->unset);
    words_clear(&usage->preset);
}
