/* Looking algorithms up, and methods as text. */
#include "algorithms/catalogue.h"

#include "plan/shapes/tree.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

const parameter_range parameter_ranges[PARAMETERS] = {
    [PARAMETER_RADIX] = {"radix", 2, LARGEST_RADIX, false},
    [PARAMETER_FANOUT] = {"fanout", 1, LARGEST_RADIX, false},
    [PARAMETER_WINDOW] = {"window", 1, 1024, false},
    [PARAMETER_SEGMENT] = {"segment", 0, (MiB * MiB), true},
    [PARAMETER_SLICE] = {"slice", 0, (MiB * MiB), true},
    [PARAMETER_CELL] = {"cell", 0, MiB, true},
    [PARAMETER_FRAGMENT] = {"fragment", 0, (MiB * MiB), true},
    [PARAMETER_THRESHOLD] = {"threshold", 0, (MiB * MiB), true},
};

bool parse_collective(const char *name, collective *result, error_text *why)
{
    *result = collective_named(name);
    if (*result != COLLECTIVES)
        return true;
    set_error(why, "there is no collective '%.100s'; choose from", name);
    for (collective which = 0; which < COLLECTIVES; which++)
        append_error(why, "%s %s", which ? "," : "", collective_name(which));
    return false;
}

const algorithm *algorithm_named(collective which, const char *name)
{
    FOR_EACH_ALGORITHM_OF (which, a)
        if (!strcasecmp(a->name, name))
            return a;
    return NULL;
}

const algorithm *algorithm_numbered(collective which, int open_mpi_number)
{
    FOR_EACH_ALGORITHM_OF (which, a)
        if (a->number && a->number == open_mpi_number)
            return a;
    return NULL;
}

bool algorithm_takes(const algorithm *a, parameter which)
{
    return a->parameters[which].taken || (which == PARAMETER_FRAGMENT && a->on_device);
}

bool algorithm_applies(const algorithm *a, const problem *x)
{
    return a->collective == x->collective && a->between_groups == (x->remote_ranks > 0) &&
           (!a->when || a->when->holds(x));
}

method method_of(const algorithm *a)
{
    method how = {.algorithm = a};
    for (parameter i = 0; i < PARAMETERS; i++)
        how.value[i] = a->parameters[i].preset;
    return how;
}

bool methods_equal(const method *a, const method *b)
{
    return a->algorithm == b->algorithm && a->on_device == b->on_device &&
           !memcmp(a->value, b->value, sizeof a->value);
}

static char *trimmed(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (size_t n = strlen(text); n && isspace((unsigned char)text[n - 1]); n--)
        text[n - 1] = '\0';
    return text;
}

static bool parse_count(const char *text, size_t *count)
{
    return !text[strspn(text, "0123456789")] && parse_bytes(text, count);
}

static bool parse_name(collective which, const char *name, method *how, error_text *why)
{
    size_t number;
    const algorithm *found = parse_count(name, &number) && number <= ALGORITHMS
                                 ? algorithm_numbered(which, (int)number)
                                 : algorithm_named(which, name);
    if (found) {
        *how = method_of(found);
        return true;
    }
    set_error(why, "%s has no algorithm '%s'", collective_name(which), name);
    const char *separator = "; choose from ";
    FOR_EACH_ALGORITHM_OF (which, a) {
        append_error(why, "%s%s", separator, a->name);
        separator = ", ";
    }
    return false;
}

static bool parse_place(const char *value, method *how, error_text *why)
{
    how->on_device = !strcasecmp(value, "device");
    if (!how->on_device && strcasecmp(value, "p2p") != 0)
        return set_error(why, "on must be p2p or device, not '%s'", value);
    if (!how->on_device || how->algorithm->on_device)
        return true;
    const collective which = how->algorithm->collective;
    set_error(why, "%s %s cannot run on a device", collective_name(which), how->algorithm->name);
    const char *separator = "; these can: ";
    FOR_EACH_ALGORITHM_OF (which, a)
        if (a->on_device) {
            append_error(why, "%s%s", separator, a->name);
            separator = ", ";
        }
    return false;
}

static bool parse_value(const parameter_range *range, const char *text, size_t *value,
                        error_text *why)
{
    const bool read = range->is_bytes ? parse_bytes(text, value) : parse_count(text, value);
    if (read && *value >= range->least && *value <= range->most)
        return true;
    if (range->is_bytes)
        return set_error(why, "%s must be a size such as 32k, up to %s, not '%s'", range->name,
                         format_bytes(range->most).text, text);
    return set_error(why, "%s must be a number from %zu to %zu, not '%s'", range->name,
                     range->least, range->most, text);
}

static bool parse_setting(char *setting, method *how, error_text *why)
{
    const char *key = trimmed(strsep(&setting, "="));
    if (!setting)
        return set_error(why, "expected key=value, not '%s'", key);
    const char *value = trimmed(setting);
    const algorithm *a = how->algorithm;
    if (!strcasecmp(key, "on") && a->build)
        return parse_place(value, how, why);
    for (parameter i = 0; i < PARAMETERS; i++)
        if (algorithm_takes(a, i) && !strcasecmp(key, parameter_ranges[i].name))
            return parse_value(&parameter_ranges[i], value, &how->value[i], why);
    set_error(why, "%s %s has no parameter '%s'; it takes ", collective_name(a->collective),
              a->name, key);
    const char *separator = "";
    for (parameter i = 0; i < PARAMETERS; i++)
        if (algorithm_takes(a, i)) {
            append_error(why, "%s%s", separator, parameter_ranges[i].name);
            separator = ", ";
        }
    return a->build ? append_error(why, "%son", separator)
                    : !*separator && append_error(why, "none");
}

bool method_parse(collective which, const char *text, method *result, error_text *why)
{
    char copy[256], *rest = copy;
    if ((size_t)snprintf(copy, sizeof copy, "%s", text) >= sizeof copy)
        return set_error(why, "an algorithm and its parameters may have at most %zu characters",
                         sizeof copy - 1);
    method how;
    if (!parse_name(which, trimmed(strsep(&rest, ":")), &how, why))
        return false;
    while (rest)
        if (!parse_setting(strsep(&rest, ","), &how, why))
            return false;
    *result = how;
    return true;
}

static void append(method_text *to, const char *key, const char *value)
{
    const size_t used = strlen(to->text);
    snprintf(to->text + used, sizeof to->text - used, "%c%s=%s", strchr(to->text, ':') ? ',' : ':',
             key, value);
}

method_text method_format(const method *how)
{
    method_text result;
    snprintf(result.text, sizeof result.text, "%s", how->algorithm->name);
    for (parameter i = 0; i < PARAMETERS; i++) {
        if (!how->value[i] && !how->algorithm->parameters[i].preset)
            continue;
        bytes_text value = format_bytes(how->value[i]);
        if (!parameter_ranges[i].is_bytes)
            snprintf(value.text, sizeof value.text, "%zu", how->value[i]);
        append(&result, parameter_ranges[i].name, value.text);
    }
    if (how->on_device)
        append(&result, "on", "device");
    return result;
}
