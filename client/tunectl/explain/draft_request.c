#include "client/tunectl/explain/draft_request.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "client/tunectl/explain/declarations.h"
#include "client/tunectl/explain/draft_launch.h"
#include "client/tunectl/explain/sizes.h"
#include "core/image/name.h"
#include "proto/fields.h"
#include "proto/request/request.h"

// Each has a few million elements.
static const struct {
    const char *sides[3], *elements;
    int side;
} problems[] = {
    {{"n"}, "n", 1 << 22},
    {{"nx", "ny"}, "nx * ny", 2048},
    {{"nx", "ny", "nz"}, "nx * ny * nz", 128},
};

// The kernel's arguments, and then the __constant__ variables that it leaves to its program.
struct inputs_to_guess {
    struct signature_param *items;
    size_t count, argument_count;
};

static bool has_size(const struct inputs_to_guess *inputs, enum size_kind kind) {
    for (size_t i = 0; i < inputs->count; i++)
        if (size_kind_of(&inputs->items[i]) == kind)
            return true;
    return false;
}

// A kernel with one index may still work on rows and columns.
static void guess_problem(struct draft *draft, const struct inputs_to_guess *inputs) {
    draft->rank = 1;
    for (int axis = 1; axis < 3; axis++)
        if (draft->usage->axes[axis].thread || draft->usage->axes[axis].block)
            draft->rank = axis + 1;
    if (draft->rank < 3 && has_size(inputs, EXTENT_WIDTH) && has_size(inputs, EXTENT_HEIGHT))
        draft->rank = has_size(inputs, EXTENT_DEPTH) ? 3 : 2;
    memcpy(draft->sides, problems[draft->rank - 1].sides, sizeof draft->sides);
    draft->elements = problems[draft->rank - 1].elements;
    json_t *problem = must(json_object());
    for (int axis = 0; axis < draft->rank; axis++)
        json_object_set_new(problem, draft->sides[axis],
                            json_integer(problems[draft->rank - 1].side));
    json_object_set_new(draft->request, "problem", problem);
    draft_guess(draft, "problem", "a size that fills a GPU. The winner depends on it: give yours");
}

// Two sizes of a vector would multiply the work, so the likeliest one alone is n.
static bool is_the_length(const struct inputs_to_guess *inputs, size_t index) {
    size_t best = SIZE_MAX;
    int best_score = 0;
    for (size_t i = 0; i < inputs->count; i++) {
        enum size_kind kind = size_kind_of(&inputs->items[i]);
        int score = (kind != EXTENT_NONE) + (kind >= EXTENT_SIDE) +
                    (kind != EXTENT_NONE && strcasecmp(inputs->items[i].name, "n") == 0);
        if (score > best_score)
            best = i, best_score = score;
    }
    return best == index;
}

static bool is_only_integer(const struct inputs_to_guess *inputs, size_t index) {
    for (size_t i = 0; i < inputs->argument_count; i++)
        if (size_fits(&inputs->items[i]) != (i == index))
            return false;
    return true;
}

// Alone, k could be anything. Beside m, it is a matrix product's third size.
static bool is_inner_size(const struct inputs_to_guess *inputs, const struct signature_param *k) {
    for (size_t i = 0; size_fits(k) && strcasecmp(k->name, "k") == 0 && i < inputs->count; i++)
        if (strcasecmp(inputs->items[i].name, "m") == 0)
            return true;
    return false;
}

// The expression for a size, or NULL. It gives the reason in either case.
static const char *choose_size(const struct draft *draft, const struct inputs_to_guess *inputs,
                               size_t index, const char **why) {
    const struct signature_param *param = &inputs->items[index];
    enum size_kind kind = is_inner_size(inputs, param) ? EXTENT_SIDE : size_kind_of(param);
    if (param->nameless && is_only_integer(inputs, index)) {
        *why = "since it is the only integer, and the file gives no names";
        return draft->sides[0];
    }
    *why = !size_fits(param) ? "a placeholder"
           : param->nameless ? "a placeholder, since the file gives no names"
                             : "a placeholder, since it is not named like a size";
    if (kind == EXTENT_NONE)
        return NULL;
    int axis = kind < EXTENT_SIDE ? (int)(kind - EXTENT_WIDTH) : 0;
    if (draft->rank == 1 ? !is_the_length(inputs, index) : axis >= draft->rank) {
        *why = "a placeholder: it is named like a size, but another argument has the problem's";
        return NULL;
    }
    *why = "since it is named like a size";
    return draft->rank == 1 || kind == EXTENT_TOTAL ? draft->elements : draft->sides[axis];
}

// Adds to `json`, and says in `why` what it chose.
static void guess_value(const struct draft *draft, const struct inputs_to_guess *inputs,
                        size_t index, json_t *json, struct buffer *why) {
    const struct signature_param *param = &inputs->items[index];
    const char *reason, *size = choose_size(draft, inputs, index, &reason);
    json_t *value = size                           ? json_string(size)
                    : param->boolean               ? json_false()
                    : scalar_is_float(param->type) ? json_real(1)
                                                   : json_integer(!param->opaque);
    if (param->tensor_map)
        buffer_printf(why,
                      "a tensor map, all zero here. List its memory in \"buffers\", and give it "
                      "as {\"tensor_map\": NAME}, with its \"shape\" and \"box\"");
    else if (param->opaque)
        buffer_printf(why, "%u bytes by value, all zero here: describe it as a struct",
                      param->size);
    else
        buffer_printf(why, "%s, %s", size ? size : param->boolean ? "false" : "1", reason);
    size_t count = param->opaque ? param->size / scalar_size(param->type) : param->lanes;
    json_t *list = must(json_array());
    for (size_t i = 0; i < count; i++)
        json_array_append(list, value);
    json_object_set(json, "value", count == 1 ? value : list);
    json_decref(list);
    json_decref(value);
}

static void guess_fill(const struct signature_param *param, json_t *json, struct buffer *why) {
    // Small integers are also safe as indices.
    int high = scalar_is_float(param->type) ? 1 : param->boolean ? 2 : 100;
    json_object_set_new(json, "fill",
                        param->opaque ? json_pack("{si}", "constant", 0)
                                      : json_pack("{s[ii]}", "uniform", 0, high));
    if (param->opaque)
        buffer_printf(why, "all zero");
    else
        buffer_printf(why, "random below %d", high);
}

static void guess_buffer(const struct draft *draft, const struct signature_param *param,
                         json_t *json, struct buffer *why) {
    json_object_update_new(json, must(json_pack("{ss ss}", "count", draft->elements, "access",
                                                param->constant ? "in" : "inout")));
    buffer_printf(why, "%s elements, ", draft->elements);
    guess_fill(param, json, why);
    buffer_printf(why, "; %s",
                  param->constant ? "in, since it points to const"
                                  : "inout, since the kernel may write it");
}

static json_t *guess_input(struct draft *draft, const struct inputs_to_guess *inputs, size_t index,
                           const char *name) {
    const struct signature_param *param = &inputs->items[index];
    bool argument = index < inputs->argument_count;
    char type[16];
    snprintf(type, sizeof type, param->lanes > 1 ? "%sx%u" : "%s",
             param->boolean && !param->pointer ? "bool" : scalar_name(param->type), param->lanes);
    json_t *json = must(json_pack("{so ss}", "name", text_to_json(name), "type", type));
    struct buffer why = {0};
    if (!param->pointer) {
        guess_value(draft, inputs, index, json, &why);
    } else if (argument) {
        guess_buffer(draft, param, json, &why);
    } else {
        size_t count = param->size / (scalar_size(param->type) * param->lanes);
        json_object_set_new(json, "count", json_integer((json_int_t)count));
        guess_fill(param, json, &why);
        buffer_printf(&why, ": give what your program copies there");
    }
    if (param->guessed && (param->pointer || !param->opaque))
        buffer_printf(&why, ". Its type is a guess too");
    if (!argument && !draft->usage->known)
        buffer_printf(&why, ". Without PTX, the file does not tell whether this kernel reads it");
    char *place = must_format("%s.%s", argument ? "args" : "symbols", name);
    utf8_repair(place);
    draft_guess(draft, place, "%s", buffer_text(&why));
    free(place);
    buffer_clear(&why);
    return json;
}

static bool listed(const struct words *words, const char *text) {
    for (size_t i = 0; i < words->count; i++)
        if (strcmp(words->items[i], text) == 0)
            return true;
    return false;
}

// The shortest name that picks this variable: a static one's symbol changes with the file's path.
static char *variable_name(const struct loadable *loadable, const char *symbol, size_t *size) {
    char *plain = name_plain(symbol), *chosen = NULL;
    char *names[] = {name_bare(plain), plain, must(strdup(symbol))};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char *found = NULL;
        struct error ignored;
        if (!chosen && loadable_variable(loadable, names[i], &found, size, &ignored) &&
            strcmp(found, symbol) == 0)
            chosen = names[i];
        else
            free(names[i]);
        free(found);
    }
    return chosen;
}

// A variable with an initial value keeps it, and so does one that the kernel may write. Their names
// go to `kept`, and the others' to `names`.
static void find_variables(const struct loadable *loadable, const struct usage *usage,
                           const char *source, struct inputs_to_guess *inputs, struct words *names,
                           struct words *kept) {
    const struct buffer *lists[] = {&loadable->constants, &loadable->variables};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (size_t at = 0; at < lists[i]->size; at += strlen(lists[i]->data + at) + 1) {
            const char *symbol = lists[i]->data + at;
            bool unset = listed(&usage->unset, symbol);
            size_t size;
            char *name = unset || listed(&usage->preset, symbol)
                             ? variable_name(loadable, symbol, &size)
                             : NULL;
            if (name && unset && lists[i] == &loadable->constants) {
                inputs->items = must_grow(inputs->items, inputs->count, sizeof *inputs->items);
                inputs->items[inputs->count++] = signature_of_constant(name, size, source);
                words_take(names, name);
            } else if (name) {
                words_take(kept, name);
            }
        }
}

static void guess_inputs(struct draft *draft, const struct inputs_to_guess *inputs,
                         const struct words *symbol_names) {
    json_t *args = json_object_get(draft->request, "args"), *symbols = must(json_array());
    bool writes = false;
    for (size_t i = 0; i < inputs->argument_count; i++) {
        json_array_append_new(args, guess_input(draft, inputs, i, inputs->items[i].name));
        writes |= inputs->items[i].pointer && !inputs->items[i].constant;
    }
    for (size_t i = 0; i < symbol_names->count; i++)
        json_array_append_new(symbols, guess_input(draft, inputs, inputs->argument_count + i,
                                                   symbol_names->items[i]));
    json_object_set_new(draft->request, "symbols", symbols);
    if (!writes)
        draft_guess(draft, "verify",
                    "no argument is a buffer that the kernel writes: say what to check, or set "
                    "verify to false");
}

static void note_kept(struct draft *draft, const struct words *kept) {
    for (size_t i = 0; i < kept->count; i++) {
        char *place = must_format("symbols.%s", kept->items[i]);
        utf8_repair(place);
        draft_guess(draft, place,
                    "left out, so it keeps its initial value. Add it if your program sets it");
        free(place);
    }
}

static void note_hardware(struct draft *draft, const struct kernel *kernel) {
    if (kernel->uses_textures)
        draft_guess(draft, "buffers",
                    "none, but the kernel uses textures or surfaces. List their memory there, and "
                    "give each handle as {\"texture\": NAME} or {\"surface\": NAME}, with its "
                    "\"shape\"");
    if (kernel->uses_clusters && !kernel->facts.required_cluster[0])
        draft_guess(draft, "launch.cluster",
                    "left out, but the kernel uses clusters: give the blocks in one");
}

// Puts the members in the order in which people write them, and drops empty lists.
static json_t *arrange(json_t *request) {
    static const char *const order[] = {"kernel", "problem", "parameters", "constraints", "launch",
                                        "args",   "symbols", "baseline",   "guesses"};
    json_t *arranged = must(json_object());
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        json_t *value = json_object_get(request, order[i]);
        if (!json_is_array(value) || json_array_size(value))
            json_object_set(arranged, order[i], value);
    }
    json_decref(request);
    return arranged;
}

json_t *draft_request(json_t *kernel, const struct kernel_file *file,
                      const struct loadable *loadable) {
    const char *source = buffer_text(&file->declarations);
    struct kernel_signature signature = signature_read(&loadable->kernel, source);
    struct usage usage = usage_read(&file->image, loadable);
    struct inputs_to_guess inputs = {NULL, 0, signature.count};
    for (; inputs.count < signature.count; inputs.count++) {
        inputs.items = must_grow(inputs.items, inputs.count, sizeof *inputs.items);
        inputs.items[inputs.count] = signature.params[inputs.count];
    }
    struct words symbols = {0}, kept = {0};
    find_variables(loadable, &usage, source, &inputs, &symbols, &kept);

    struct draft draft = {must(json_pack("{s{}}", "kernel")), must(json_object()), &usage};
    guess_problem(&draft, &inputs);
    draft_launch(&draft, &loadable->kernel.facts);
    guess_inputs(&draft, &inputs, &symbols);
    note_kept(&draft, &kept);
    note_hardware(&draft, &loadable->kernel);
    json_object_set_new(draft.request, "kernel", kernel);
    json_object_set_new(draft.request, "guesses", draft.guesses);

    words_clear(&symbols);
    words_clear(&kept);
    usage_clear(&usage);
    free(inputs.items);
    free(signature.params);
    return arrange(draft.request);
}
