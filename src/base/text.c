#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char prefixes[] = "kMGT";

void log_line(const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "tutti: %s\n", text);
}

bool set_error(error_text *why, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why->text, sizeof why->text, format, arguments);
    va_end(arguments);
    return false;
}

bool append_error(error_text *why, const char *format, ...)
{
    const size_t used = strlen(why->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why->text + used, sizeof why->text - used, format, arguments);
    va_end(arguments);
    return false;
}

bool parse_bytes(const char *text, size_t *bytes)
{
    char *unit;
    errno = 0;
    const unsigned long long number = strtoull(text, &unit, 10);
    if (!isdigit((unsigned char)*text) || errno)
        return false;
    unsigned shift = 0;
    for (unsigned i = 0; prefixes[i]; i++)
        if (tolower((unsigned char)*unit) == tolower(prefixes[i]))
            shift = 10 * (i + 1);
    unit += shift > 0;
    const bool ends = !*unit || !strcasecmp(unit, "B") || (shift && !strcasecmp(unit, "iB"));
    if (!ends || number > SIZE_MAX >> shift)
        return false;
    *bytes = (size_t)number << shift;
    return true;
}

bytes_text format_bytes(size_t bytes)
{
    size_t steps = 0;
    for (; bytes && bytes % KiB == 0 && prefixes[steps]; steps++)
        bytes /= KiB;
    bytes_text result;
    snprintf(result.text, sizeof result.text, "%zu%.*s", bytes, steps > 0,
             prefixes + steps - (steps > 0));
    return result;
}
