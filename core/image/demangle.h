// libiberty's demangler, bounded in stack, output and time.
#pragma once

enum demangle_form {
    DEMANGLE_NAME,       // "scan<float>"
    DEMANGLE_PARAMETERS, // "scan<float>(float*, int)"
    DEMANGLE_FULL,       // "void scan<float>(float*, int)"
};

// A copy of `symbol` when it is not mangled or passes a bound. The caller frees it.
char *demangle(const char *symbol, enum demangle_form form);
