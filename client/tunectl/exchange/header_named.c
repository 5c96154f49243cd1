// What a header says under one result's name: its launches, its parameters as constants, and for a
// range the choice by size.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/tunectl/exchange/header.h"
#include "core/alloc.h"
#include "core/image/architecture.h"
#include "proto/expr/spelling.h"
#include "proto/result/answers.h"

struct named {
    FILE *file;
    const char *prefix;
    char *name; // with the prefix
    const struct size_table *table;
    bool has_clusters; // the GPU
};

static bool is_keyword(const char *name) {
    static const char keywords[] =
        " alignas alignof and_eq asm auto bitand bitor bool break case catch char char8_t char16_t"
        " char32_t class co_await co_return co_yield compl concept const const_cast consteval"
        " constexpr constinit continue decltype default defined delete do double dynamic_cast enum"
        " explicit export extern float for friend goto inline int long mutable namespace new"
        " noexcept not_eq nullptr operator or_eq private protected public register"
        " reinterpret_cast requires return short signed sizeof static static_assert static_cast"
        " struct switch template this thread_local throw try typedef typeid typename typeof union"
        " unsigned using virtual void volatile wchar_t while xor xor_eq ";
    char *word = must_format(" %s ", name);
    bool found = strstr(keywords, word);
    free(word);
    return found;
}

// Such as a type or a number, which can stand in code as it is.
static bool is_plain(const char *text) {
    for (const char *at = text; *at; at++)
        if (!spelling_is_word(*at) && !strchr(":<>, .+-", *at))
            return false;
    return true;
}

// A program may have a macro of a parameter's name, which would take the member's place.
static void write_constants(const struct named *out, const char *ending, json_t *parameters) {
    const char *name;
    json_t *value;
    fprintf(out->file, "struct %s%s {\n", out->name, ending);
    json_object_foreach (parameters, name, value) {
        const char *text = json_string_value(value), *mark = is_keyword(name) ? "_" : "";
        long long integer = json_integer_value(value);
        if (!spelling_is_identifier(name) || (text && !is_plain(text)) || integer == INT64_MIN)
            continue;
        fprintf(out->file, "#ifndef %s%s\n    static constexpr ", name, mark);
        if (text)
            fprintf(out->file, "const char *%s%s = \"%s\";\n#endif\n#define %s%s_text_%s %s\n",
                    name, mark, text, out->name, ending, name, text);
        else
            fprintf(out->file, "%s %s%s = %lld;\n#endif\n",
                    llabs(integer) > INT32_MAX ? "long long" : "int", name, mark, integer);
    }
    fputs("};\n", out->file);
}

static void write_triple(FILE *file, const int64_t *values) {
    fprintf(file, "{%" PRId64 ", %" PRId64 ", %" PRId64 "}, ", values[0], values[1], values[2]);
}

static void write_steps(const struct named *out, const struct size_choice *choice) {
    fprintf(out->file, "static const struct %s_step %s_steps[] = {\n", out->prefix, out->name);
    for (size_t i = 0; i < choice->winner->step_count; i++) {
        const struct launch *launch = &choice->launches[i];
        fputs("    {", out->file);
        write_triple(out->file, launch->block);
        write_triple(out->file, launch->grid);
        write_triple(out->file, out->has_clusters ? launch->cluster : (int64_t[3]){0});
        fprintf(out->file, "%" PRId64 ", %" PRId64 ", %d, %d},\n", launch->shared, launch->repeat,
                choice->winner->carveout, choice->winner->steps[i].cooperative);
    }
    fputs("};\n", out->file);
}

static void write_exprs(const struct named *out, struct expr *const *exprs, size_t count,
                        int absent) {
    for (size_t i = 0; i < count; i++) {
        struct buffer text = {0};
        if (exprs[i])
            expr_print(exprs[i], NULL, out->prefix, &text);
        else
            buffer_printf(&text, "%d", absent);
        fprintf(out->file, "%s, ", buffer_text(&text));
        buffer_clear(&text);
    }
}

static void write_attempt(const struct named *out, size_t number) {
    const struct size_winner *winner = &out->table->winners[number];
    fprintf(out->file,
            "static inline int %s_try%zu(const long long *size, struct %s_step *steps) {\n"
            "    const long long when[] = {",
            out->name, number, out->prefix);
    write_exprs(out, &winner->when, 1, 1);
    fputs("};\n", out->file);
    for (size_t i = 0; i < winner->step_count; i++) {
        const struct launch_rule *rule = &winner->steps[i].launch;
        bool clustered = rule->cluster[0] && out->has_clusters;
        fprintf(out->file, "    const long long step%zu[] = {", i);
        write_exprs(out, rule->block, 3, 1);
        write_exprs(out, rule->grid, 3, 1);
        write_exprs(out, clustered ? rule->cluster : (struct expr *[3]){0}, 3, clustered);
        write_exprs(out, &rule->shared, 1, 0);
        write_exprs(out, &rule->repeat, 1, 1);
        fputs("};\n", out->file);
    }
    fprintf(out->file, "    (void)size;\n    return when[0] && when[0] != %s_op_fault",
            out->prefix);
    for (size_t i = 0; i < winner->step_count; i++)
        fprintf(out->file, " && %s_set(&steps[%zu], step%zu, %d, %d)", out->prefix, i, i,
                winner->carveout, winner->steps[i].cooperative);
    fputs(";\n}\n", out->file);
}

// "long long size0, long long size1, ", or without the types.
static void write_sizes(const struct named *out, const char *type) {
    for (size_t i = 0; i < out->table->axes.count; i++)
        fprintf(out->file, "%ssize%zu, ", type, i);
}

static void write_refusal(FILE *file, const struct size_axis *axis, size_t number) {
    if (!axis->values && axis->step == 1)
        return;
    fputs("    if (", file);
    for (size_t i = 0; axis->values && i < axis->count; i++)
        fprintf(file, "%ssize%zu != %" PRId64, i ? " && " : "", number, axis->values[i]);
    if (!axis->values)
        fprintf(file, "size%zu %% %" PRId64 " != %" PRId64, number, axis->step,
                axis->from % axis->step);
    fputs(")\n        return -1;\n", file);
}

static void write_choose(const struct named *out) {
    const struct size_table *table = out->table;
    for (size_t i = 0; i < table->winner_count; i++)
        write_attempt(out, i);
    fputs("/* For", out->file);
    for (size_t i = 0; i < table->axes.count; i++)
        fprintf(out->file, "%s %s", i ? "," : "", table->axes.items[i].name);
    fprintf(out->file,
            ": sets %zu of `steps`, and returns the winner's number, or -1 if there is none. */\n"
            "static inline int %s_choose(",
            table->winners->step_count, out->name);
    write_sizes(out, "long long ");
    fprintf(out->file, "struct %s_step *steps) {\n    const long long size[] = {", out->prefix);
    write_sizes(out, "");
    fputs("};\n", out->file);
    for (size_t i = 0; i < table->axes.count; i++)
        write_refusal(out->file, &table->axes.items[i], i);
    for (const struct size_range *range = table->ranges; range < table->ranges + table->range_count;
         range++)
        for (size_t w = 0; w < range->winner_count; w++) {
            fputs("    if (", out->file);
            for (size_t i = 0; i < table->axes.count; i++)
                fprintf(out->file, "size%zu >= %" PRId64 " && size%zu <= %" PRId64 " && ", i,
                        range->box.low.values[i], i, range->box.high.values[i]);
            fprintf(out->file, "%s_try%zu(size, steps)", out->name, range->winners[w]);
            if (range->most_blocks[w])
                fprintf(out->file,
                        " &&\n        1ULL * steps->grid[0] * steps->grid[1] * steps->grid[2] <= "
                        "%" PRId64,
                        range->most_blocks[w]);
            fprintf(out->file, ")\n        return %zu;\n", range->winners[w]);
        }
    fputs("    return -1;\n}\n", out->file);
}

static void write_dispatch(const struct named *out) {
    const struct size_table *table = out->table;
    for (size_t i = 0; i < table->winner_count; i++) {
        char *ending = must_format("_winner%zu", i);
        write_constants(out, ending, table->winners[i].parameters);
        free(ending);
    }
    fprintf(
        out->file,
        "/* Calls use(winner, steps) for the size, with one of those. False if there is none. */\n"
        "template <class Use> inline bool %s_for(",
        out->name);
    write_sizes(out, "long long ");
    fprintf(out->file, "Use &&use) {\n    %s_step steps[%d];\n    switch (%s_choose(", out->prefix,
            REQUEST_MAX_STEPS, out->name);
    write_sizes(out, "");
    fputs("steps)) {\n", out->file);
    for (size_t i = 0; i < table->winner_count; i++)
        fprintf(out->file,
                "    case %zu:\n        use(%s_winner%zu(), steps);\n        return true;\n", i,
                out->name, i);
    fputs("    }\n    return false;\n}\n", out->file);
}

size_t header_write_named(const struct document *document, const struct result *result,
                          const char *name, struct error *error) {
    struct size_table table;
    struct size_choice choice;
    struct architecture architecture;
    struct error ignored;
    size_t count = 0;
    bool usable = result_table(result, &table, error);
    struct size largest = size_largest(&table.axes);
    if (usable && size_table_choose(&table, &largest, &choice, error)) {
        struct named out = {document->file, document->prefix,
                            must_format("%s_%s", document->prefix, name), &table,
                            result->device.arch &&
                                architecture_parse(result->device.arch, &architecture, &ignored) &&
                                architecture.sm >= CLUSTER_SM};
        count = choice.winner->step_count;
        fputc('\n', out.file);
        write_steps(&out, &choice);
        if (table.axes.count)
            write_choose(&out);
        header_write(document, "#ifdef @_CXX11\nextern \"C++\" {\n");
        if (table.axes.count)
            write_dispatch(&out);
        else
            write_constants(&out, "", choice.winner->parameters);
        fputs("}\n#endif\n", out.file);
        free(out.name);
    }
    size_table_clear(&table);
    return count;
}
