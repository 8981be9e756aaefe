/* The shared libraries of this process. A pattern is fnmatch's, extended, for a file's own name. */
#pragma once

#include <stdbool.h>

bool library_is_loaded(const char *pattern);
/* Rises with each library that is loaded. Unlike the others, it is quick. */
unsigned long long library_loads(void);
/* Whether one of the nearest callers is in such a library. */
bool library_is_calling(const char *pattern);

/* Sets a pointer to a function of the host or of what it links, if there is one of that name. */
bool library_function(const char *name, void *pointer);
/* The same for a handle of dlopen's. */
bool library_function_in(void *library, const char *name, void *pointer);
