#include "core/image/ptx_lexer.h"

#include <ctype.h>
#include <stdlib.h>

static bool is_word(uint8_t character) {
    return isalnum(character) || character == '_' || character == '$';
}

static void advance(struct bytes *text, size_t length) {
    text->data += length;
    text->size -= length;
}

// Moves past `mark`, or to the end.
static void skip_past(struct bytes *text, const char *mark) {
    const uint8_t *found = memmem(text->data, text->size, mark, strlen(mark));
    advance(text, found ? (size_t)(found - text->data) + strlen(mark) : text->size);
}

static size_t token_length(struct bytes text) {
    uint8_t first = text.data[0];
    size_t length = 1;
    if (first == '"') {
        while (length < text.size && text.data[length++] != '"')
            continue;
    } else if (is_word(first) || first == '.' || first == '%') {
        while (length < text.size &&
               (is_word(text.data[length]) || (isdigit(first) && text.data[length] == '.')))
            length++;
    }
    return length;
}

static struct bytes raw_token(struct bytes *text) {
    while (text->size) {
        uint8_t first = text->data[0], second = text->size > 1 ? text->data[1] : 0;
        if (first == '/' && (second == '/' || second == '*')) {
            advance(text, 2);
            skip_past(text, second == '/' ? "\n" : "*/");
        } else if (isspace(first)) {
            advance(text, 1);
        } else {
            break;
        }
    }
    struct bytes token = {text->data, text->size ? token_length(*text) : 0};
    advance(text, token.size);
    return token;
}

// `.loc 1 5 3, function_name $L__info_string0+8, inlined_at 1 9 5` and `.file 1 "a.cu", 0, 0` have
// no closing mark, and need not end their line.
static void skip_operands(struct bytes *text) {
    bool label_follows = false;
    for (;;) {
        struct bytes rest = *text, token = raw_token(&rest);
        bool operand = token.size && (label_follows || isdigit(token.data[0]) ||
                                      token.data[0] == '"' || token.data[0] == ',' ||
                                      token.data[0] == '+' || bytes_equal(token, "inlined_at"));
        label_follows = bytes_equal(token, "function_name");
        if (!operand && !label_follows)
            return;
        *text = rest;
    }
}

struct bytes ptx_token(struct bytes *text) {
    for (;;) {
        struct bytes token = raw_token(text);
        if (!token.size || token.data[0] != '.' ||
            (!bytes_equal(token, ".loc") && !bytes_equal(token, ".file")))
            return token;
        skip_operands(text);
    }
}

struct bytes ptx_peek(struct bytes text) {
    return ptx_token(&text);
}

bool ptx_is_name(struct bytes token) {
    return token.size && (is_word(token.data[0]) || token.data[0] == '%') &&
           !isdigit(token.data[0]);
}

uint64_t ptx_number(struct bytes token) {
    char digits[32] = "";
    if (!token.size || !isdigit(token.data[0]))
        return 0;
    memcpy(digits, token.data, token.size < sizeof digits ? token.size : sizeof digits - 1);
    uint64_t value = strtoull(digits, NULL, 0);
    return value < PTX_LARGEST ? value : PTX_LARGEST;
}
