#include "core/load/numbers.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/alloc.h"
#include "core/system/path.h"
#include "core/system/text.h"
#include "proto/expr/spelling.h"
#include "proto/request/rules.h"

#define BLANKS " \t\x1a"
#define FORMULA_MARK "[i] ="
#define DIGITS "0123456789"
#define SEPARATORS ",; \t\r\n"
#define NUMERIC DIGITS ".eE+-" SEPARATORS
#define WIDEST_ELEMENT 8
#define SAMPLE_BYTES 4096

static bool is_named_as_text(const char *name) {
    const char *ending = strrchr(name, '.');
    return ending && (!strcasecmp(ending, ".txt") || !strcasecmp(ending, ".csv") ||
                      !strcasecmp(ending, ".tsv"));
}

static bool has_control(const char *data, size_t size) {
    for (size_t i = 0; i < size; i++)
        if ((unsigned char)data[i] < ' ' && !spelling_is_space(data[i]) && data[i] != '\x1a')
            return true;
    return false;
}

bool numbers_may_be_text(const char *start, size_t size) {
    return !has_control(start, size) || text_has_wide_mark(start, size);
}

// Outside the lines that are comments.
static bool is_mostly_numbers(const struct buffer *text) {
    size_t counted = 0, numeric = 0, first = text_mark_length(text->data, text->size);
    bool comment = false, hex = false;
    for (size_t i = first; i < text->size; i++) {
        const char *at = text->data + i;
        if (i == first || strchr("\r\n", at[-1]))
            comment = strchr("#%", *at);
        hex = hex ? isxdigit((unsigned char)*at) : i > first && at[-1] == '0' && *at == 'x';
        counted += !comment;
        numeric += !comment && (hex || strchr(NUMERIC, *at));
    }
    return counted && 2 * numeric >= counted;
}

// Every second byte of raw f16 values below 1 may be a digit, but the others are seldom all ASCII.
static bool is_ascii(const char *text) {
    while (*text && isascii(*text))
        text++;
    return !*text;
}

// As raw elements of one value are, whatever their size. 0.9 as an f16 reads "3;".
static bool is_repetition(const struct buffer *bytes) {
    return bytes->size % 2 == 0 &&
           memcmp(bytes->data, bytes->data + WIDEST_ELEMENT, bytes->size - WIDEST_ELEMENT) == 0;
}

// Raw elements may all be printable, as 0x41414141 is. They do not also form lines of mostly the
// characters of numbers, or hold nothing but a list of them.
static bool reads_as_numbers(const struct buffer *text) {
    if (!text->size || has_control(text->data, text->size))
        return false;
    if (strchr("\r\n", text->data[text->size - 1]))
        return is_mostly_numbers(text);
    if (text->size <= WIDEST_ELEMENT || is_repetition(text))
        return false;
    const char *list = text->data + text_mark_length(text->data, text->size);
    return strpbrk(list, "\r\n") ? is_ascii(list) && is_mostly_numbers(text)
                                 : !list[strspn(list, NUMERIC "[]naif")] && strpbrk(list, DIGITS) &&
                                       strpbrk(list, "." SEPARATORS);
}

bool numbers_are_text(const char *name, const struct buffer *bytes) {
    if (is_named_as_text(name))
        return bytes->size && numbers_may_be_text(bytes->data, bytes->size);
    if (!text_has_wide_mark(bytes->data, bytes->size))
        return reads_as_numbers(bytes);
    struct buffer start = {0};
    struct error ignored;
    buffer_append(&start, bytes->data, bytes->size < SAMPLE_BYTES ? bytes->size : SAMPLE_BYTES);
    bool text = text_decode(&start, TEXT_KEEP, &ignored) && start.size > WIDEST_ELEMENT &&
                !has_control(start.data, start.size) && is_mostly_numbers(&start);
    buffer_clear(&start);
    return text;
}

static bool append(struct buffer *out, enum scalar type, union number number, struct error *error) {
    struct element element = {type, 1};
    uint8_t bytes[8];
    if (!element_holds(element, number, false, error))
        return false;
    element_store(element, number, bytes);
    buffer_append(out, bytes, scalar_size(type));
    return !out->failed || failure_memory(error);
}

// savetxt() writes integers as floats too. A long double holds each of 64 bits.
static bool append_cell(struct buffer *out, enum scalar type, const char *cell,
                        struct error *error) {
    char *end;
    long double value = scalar_is_float(type) ? strtod(cell, &end) : strtold(cell, &end);
    if (!*cell)
        return failure(error, ERROR_INPUT, "a value is missing");
    if (*end)
        return failure(error, ERROR_INPUT,
                       "\"%.40s\" is not a number. Write 1234.5, and start a heading with #", cell);
    if (scalar_is_float(type))
        return append(out, type, (union number){.real = (double)value}, error);
    bool wide = type == SCALAR_U64;
    if (value != floorl(value) || value < (wide ? 0 : -0x1p63L) ||
        value >= (wide ? 0x1p64L : 0x1p63L))
        return failure(error, ERROR_INPUT, "%.40s does not fit %s", cell, scalar_name(type));
    if (!wide)
        return append(out, type, (union number){.integer = (int64_t)value}, error);
    return append(out, SCALAR_I64, (union number){.integer = (int64_t)(uint64_t)value}, error);
}

struct text_table {
    enum scalar type;
    struct buffer elements;
    bool has_point; // some number has a decimal point, or some row's first an exponent
    bool has_comma;
    bool separated; // by something else than spaces, and then its rows are equally long
    size_t width;   // of the first row
};

static char *trim(char *text, const char *unwanted) {
    text += strspn(text, unwanted);
    for (size_t length = strlen(text); length && strchr(unwanted, text[length - 1]);)
        text[--length] = '\0';
    return text;
}

// A separator between quotes belongs to the cell.
static char *next_cell(char **line, const char *separators) {
    char *cell = *line, *closing = *cell == '"' ? strchr(cell + 1, '"') : NULL;
    *line = closing ? closing : cell;
    strsep(line, separators);
    *line = *line ? *line + strspn(*line, BLANKS) : NULL;
    return trim(cell, BLANKS "\"");
}

// Beside another separator, a comma is left in its cell, and so is refused.
static bool read_row(struct text_table *table, char *line, struct error *error) {
    char *comment = line + strcspn(line, "#");
    if (text_is_comment(comment))
        *comment = '\0';
    const char *separators = strchr(line, ';')    ? ";"
                             : strchr(line, '\t') ? BLANKS
                             : strchr(line, ',')  ? ","
                                                  : BLANKS;
    bool separated = strpbrk(line, ",;\t");
    size_t cells = 0;
    table->has_point |= strchr(line, '.') || strcspn(line, "eE") < strcspn(line, ",");
    for (line += strspn(line, BLANKS); line && line[strspn(line, BLANKS ",;")]; cells++)
        if (!append_cell(&table->elements, table->type, next_cell(&line, separators), error))
            return false;
    if (!cells)
        return true;
    table->has_comma |= *separators == ',';
    table->separated |= separated;
    table->width = table->width ? table->width : cells;
    return !table->separated || cells == table->width ||
           failure(error, ERROR_INPUT, "it has %zu values, and the first row %zu", cells,
                   table->width);
}

bool numbers_from_text(struct buffer *bytes, enum scalar type, struct error *error) {
    struct text_table table = {type};
    bool ok = text_decode(bytes, TEXT_DETECT, error);
    text_end_lines(bytes);
    char *rest = bytes->data;
    for (size_t number = 1; ok && rest; number++)
        ok = read_row(&table, trim(strsep(&rest, "\n"), "\r"), error) ||
             failure_within(error, "line %zu: ", number);
    if (ok && scalar_is_float(type) && table.has_comma && table.width == 2 && !table.has_point)
        ok = failure(error, ERROR_INPUT,
                     "a row such as 1,5 may be one number or two. Write 1.5, or 1 5");
    buffer_clear(bytes);
    *bytes = table.elements;
    return ok;
}

const char *numbers_formula(const char *name) {
    const char *mark = strstr(name, FORMULA_MARK);
    return mark ? mark + strlen(FORMULA_MARK) : NULL;
}

bool numbers_from_formula(struct buffer *bytes, const char *name,
                          const struct request_buffer *buffer, struct error *error) {
    const char *text = numbers_formula(name);
    size_t length = strlen(buffer->name);
    // That makes it one name for one content, as a file's is.
    if (name + length + strlen(FORMULA_MARK) != text || strncmp(name, buffer->name, length) != 0)
        return failure(error, ERROR_INPUT, "a formula for %s starts with \"%s" FORMULA_MARK "\"",
                       buffer->name, buffer->name);
    if (buffer->sized_by_device)
        return failure(error, ERROR_INPUT, "a formula cannot fill a count that uses sm_count");
    if (!buffer_reserve(bytes, buffer->count * scalar_size(buffer->type)))
        return failure_memory(error);
    bool real = scalar_is_float(buffer->type);
    struct arena arena = {0};
    struct expr_symbol index = {"i", .parameter = &(struct parameter){"i"}};
    struct expr *expr =
        expr_compile(&arena, &(struct expr_scope){&index, 1}, "the formula",
                     text + strspn(text, " "), real ? EXPR_FOR_REAL : EXPR_FOR_INTEGER, error);
    bool ok = expr != NULL;
    for (int64_t i = 0; ok && (uint64_t)i < buffer->count; i++) {
        union expr_value value;
        ok = (expr_evaluate(expr, &i, &value, error) &&
              append(bytes, buffer->type,
                     real ? (union number){.real = value.real}
                          : (union number){.integer = value.integer},
                     error)) ||
             failure_within(error, "element %" PRId64 ": ", i);
    }
    arena_clear(&arena);
    return ok;
}
