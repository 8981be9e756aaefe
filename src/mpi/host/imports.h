/* Redirects the calls that one shared library makes to a function of another. Unlike an exported
 * symbol, this leaves the program and its other libraries alone. */
#pragma once

#include <stdbool.h>

typedef void any_function(void);

/* In the first library whose file's name matches `pattern`, and which imports `name`. `*previous`
 * is set beforehand. It may be called only if the library had called the function by then, since
 * the loader binds an import at its first call. */
bool import_redirect(const char *pattern, const char *name, any_function *replacement,
                     any_function **previous);
