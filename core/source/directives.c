#include "core/source/directives.h"

#include <ctype.h>
#include <string.h>

#include "core/alloc.h"

#define MAX_RAW_DELIMITER 16

struct directive_scanner {
    const char *text, *at, *end;
    struct directives found;
};

static bool take(struct directive_scanner *scanner, const char *word) {
    size_t length = strlen(word);
    if ((size_t)(scanner->end - scanner->at) < length || memcmp(scanner->at, word, length) != 0)
        return false;
    scanner->at += length;
    return true;
}

static void skip_past(struct directive_scanner *scanner, const char *word, size_t length) {
    const char *found = memmem(scanner->at, (size_t)(scanner->end - scanner->at), word, length);
    scanner->at = found ? found + length : scanner->end;
}

static bool take_splice(struct directive_scanner *scanner) {
    return take(scanner, "\\\n") || take(scanner, "\\\r\n");
}

// Skips what counts as white space within a line.
static void skip_space(struct directive_scanner *scanner) {
    for (;;) {
        if (take(scanner, "/*"))
            skip_past(scanner, "*/", 2);
        else if (!take(scanner, " ") && !take(scanner, "\t") && !take_splice(scanner))
            return;
    }
}

// Stops after `close`, or at the end of the line: text under #if 0 need not close its quotes.
static void skip_until(struct directive_scanner *scanner, char close) {
    while (scanner->at < scanner->end && *scanner->at != '\n') {
        if (take_splice(scanner))
            continue;
        char next = *scanner->at++;
        if (next == close)
            return;
        if (next == '\\' && close != '\n' && scanner->at < scanner->end)
            scanner->at++;
    }
}

static void skip_raw_string(struct directive_scanner *scanner) {
    char close[MAX_RAW_DELIMITER + 2] = ")";
    size_t length = 1;
    while (scanner->at < scanner->end && *scanner->at != '(' && length <= MAX_RAW_DELIMITER)
        close[length++] = *scanner->at++;
    close[length++] = '"';
    skip_past(scanner, close, length);
}

// An identifier or a number, which may hold apostrophes.
static size_t skip_word(struct directive_scanner *scanner) {
    const char *start = scanner->at;
    while (scanner->at < scanner->end &&
           (isalnum((unsigned char)*scanner->at) || *scanner->at == '_' ||
            (*scanner->at == '\'' && isdigit((unsigned char)*start))))
        scanner->at++;
    return (size_t)(scanner->at - start);
}

static bool word_is(const char *word, size_t length, const char *wanted) {
    return length == strlen(wanted) && memcmp(word, wanted, length) == 0;
}

static void read_name(struct directive_scanner *scanner) {
    skip_space(scanner);
    bool quoted = take(scanner, "\"");
    struct directives *found = &scanner->found;
    if (!quoted && !take(scanner, "<")) {
        found->computed = true;
        return;
    }
    const char *start = scanner->at, *close = quoted ? "\"" : ">";
    while (scanner->at < scanner->end && *scanner->at != *close && !strchr("\n", *scanner->at))
        scanner->at++;
    size_t length = (size_t)(scanner->at - start);
    if (!take(scanner, close) || !length)
        return;
    found->items = must_grow(found->items, found->count, sizeof *found->items);
    found->items[found->count++] =
        (struct directive){(size_t)(start - scanner->text), length, quoted};
}

static void read_word(struct directive_scanner *scanner, bool after_hash) {
    const char *word = scanner->at;
    size_t length = skip_word(scanner);
    if (!length) {
        scanner->at += !after_hash;
    } else if (after_hash && word_is(word, length, "include")) {
        read_name(scanner);
    } else if (word_is(word, length, "__has_include")) {
        skip_space(scanner);
        if (take(scanner, "("))
            read_name(scanner);
    } else if (length <= 3 && word[length - 1] == 'R' && take(scanner, "\"")) {
        skip_raw_string(scanner);
    }
}

struct directives directives_scan(const char *text, size_t size) {
    struct directive_scanner scanner = {text, text, text + size};
    for (skip_space(&scanner); scanner.at < scanner.end; skip_space(&scanner)) {
        if (take(&scanner, "//")) {
            skip_until(&scanner, '\n');
        } else if (take(&scanner, "\"") || take(&scanner, "'")) {
            skip_until(&scanner, scanner.at[-1]);
        } else {
            bool after_hash = take(&scanner, "#");
            skip_space(&scanner);
            read_word(&scanner, after_hash);
        }
    }
    return scanner.found;
}

// Returns the length of a word, and 0 for anything else.
static size_t skip_token(struct directive_scanner *scanner) {
    const char *word = scanner->at;
    size_t length = skip_word(scanner);
    if (length) {
        if (length <= 3 && word[length - 1] == 'R' && take(scanner, "\""))
            skip_raw_string(scanner);
    } else if (take(scanner, "//")) {
        skip_until(scanner, '\n');
    } else if (*scanner->at++ == '"' || *word == '\'') {
        skip_until(scanner, *word);
    }
    return length;
}

static void skip_line(struct directive_scanner *scanner) {
    for (skip_space(scanner); scanner->at < scanner->end && *scanner->at != '\n';
         skip_space(scanner))
        skip_token(scanner);
}

bool directives_next_line(const char *text, size_t size, struct span *line) {
    struct directive_scanner scanner = {text, text + line->end, text + size};
    take(&scanner, "\xef\xbb\xbf");
    do {
        skip_space(&scanner);
        bool directive = take(&scanner, "#");
        line->start = (size_t)(scanner.at - text);
        skip_line(&scanner);
        line->end = (size_t)(scanner.at - text);
        if (directive)
            return true;
    } while (take(&scanner, "\n"));
    return false;
}

void directives_skip_space(const char *text, struct span *line) {
    struct directive_scanner scanner = {text, text + line->start, text + line->end};
    skip_space(&scanner);
    bool ends = take(&scanner, "//") || take(&scanner, "\r");
    line->start = ends ? line->end : (size_t)(scanner.at - text);
}

bool directives_define(const char *text, size_t size, const char *name) {
    for (struct span line = {0}; directives_next_line(text, size, &line);) {
        struct directive_scanner scanner = {text, text + line.start, text + line.end};
        skip_space(&scanner);
        if (!take(&scanner, "define"))
            continue;
        skip_space(&scanner);
        const char *word = scanner.at;
        if (word_is(word, skip_word(&scanner), name))
            return true;
    }
    return false;
}

bool directives_always_include(const char *text, size_t size, const char *header) {
    int depth = 0;
    for (struct span line = {0}; directives_next_line(text, size, &line);) {
        struct directive_scanner scanner = {text, text + line.start, text + line.end};
        skip_space(&scanner);
        depth += take(&scanner, "if");
        depth -= take(&scanner, "endif");
        if (depth || !take(&scanner, "include"))
            continue;
        skip_space(&scanner);
        if (take(&scanner, "<") && take(&scanner, header) && take(&scanner, ">"))
            return true;
    }
    return false;
}

bool directives_mention(const char *text, size_t size, const char *name) {
    struct directive_scanner scanner = {text, text, text + size};
    for (skip_space(&scanner); scanner.at < scanner.end; skip_space(&scanner)) {
        const char *word = scanner.at;
        if (word_is(word, skip_token(&scanner), name))
            return true;
    }
    return false;
}
