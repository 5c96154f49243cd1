#include "client/tunectl/explain/listing.h"

#include <stdlib.h>
#include <string.h>

#include "core/alloc.h"
#include "core/image/module.h"
#include "core/image/name.h"

static const char *version_of(const struct kernel *kernel) {
    return strchr(kernel->arch, '_') + 1;
}

// Linked code knows its registers best, and has no fewer than before linking.
static int compare_kernels(const void *left, const void *right) {
    const struct kernel *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    order = order ? order : a->sm - b->sm;
    order = order ? order : strcmp(version_of(a), version_of(b));
    order = order ? order : a->ptx_isa - b->ptx_isa;
    return order ? order : b->facts.registers - a->facts.registers;
}

// Keeps the kernels whose score is the highest, and at least `least`.
static void keep_best(struct kernel_list *list, const int *scores, int least) {
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        least = scores[i] > least ? scores[i] : least;
    for (size_t i = 0; i < list->count; i++) {
        if (scores[i] == least)
            list->kernels[kept++] = list->kernels[i];
        else
            kernel_clear(&list->kernels[i]);
    }
    list->count = kept;
}

static bool runs_on(const struct kernel *kernel, int sm) {
    const char *suffix = version_of(kernel) + strspn(version_of(kernel), "0123456789");
    return target_runs_on((struct target){kernel->ptx_isa != 0, kernel->sm, *suffix}, sm);
}

static bool same_name(const struct kernel_list *list, size_t a, size_t b) {
    return strcmp(list->kernels[a].name, list->kernels[b].name) == 0;
}

// Of each kernel's entries, the one that such a GPU would load.
static void score_by_arch(const struct kernel_list *list, int sm, int *scores) {
    size_t best = SIZE_MAX;
    for (size_t i = 0; i < list->count; i++) {
        scores[i] = 0;
        if (best != SIZE_MAX && !same_name(list, best, i))
            best = SIZE_MAX;
        if (!runs_on(&list->kernels[i], sm) ||
            (best != SIZE_MAX && list->kernels[i].ptx_isa && !list->kernels[best].ptx_isa))
            continue;
        if (best != SIZE_MAX)
            scores[best] = 0;
        scores[best = i] = 1;
    }
}

static void filter(const struct kernel_file *file, struct kernel_list *list) {
    const char *wanted = kernel_file_wanted(file);
    const struct kernel *kernels = list->kernels;
    int *scores = must_calloc(list->count, sizeof *scores);
    for (size_t i = 0; i < list->count; i++)
        scores[i] = !i || !same_name(list, i - 1, i) ||
                    strcmp(version_of(&kernels[i - 1]), version_of(&kernels[i])) != 0;
    keep_best(list, scores, 1);
    if (wanted) {
        for (size_t i = 0; i < list->count; i++)
            scores[i] = i && same_name(list, i - 1, i) ? scores[i - 1]
                                                       : (int)name_match(wanted, kernels[i].name);
        keep_best(list, scores, NAME_UNSCOPED);
    }
    if (file->sm) {
        score_by_arch(list, file->sm, scores);
        keep_best(list, scores, 1);
    }
    free(scores);
}

bool listing_read(const struct kernel_file *file, struct kernel_list *list, struct error *error) {
    if (!image_kernels(file->image.data, file->image.size, list, error))
        return failure_within(error, "%s: ", file->path);
    int sm = file->sm ? file->sm : list->count ? list->kernels[0].sm : 0;
    bool had_any = list->count;
    if (had_any)
        qsort(list->kernels, list->count, sizeof *list->kernels, compare_kernels);
    filter(file, list);
    if (list->count || (!had_any && !file->kernel))
        return true;
    // The selection that tuning makes has the words for what is missing.
    struct loadable loadable;
    kernel_list_clear(list);
    if (image_select(file->image.data, file->image.size, kernel_file_wanted(file), sm, &loadable,
                     error))
        error_set(error, ERROR_INPUT, "no kernel fits");
    loadable_clear(&loadable);
    return failure_within(error, "%s: ", file->path);
}
