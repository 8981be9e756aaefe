#include "select/settings.h"

#include "select/rules_file.h"
#include "shm/pool.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char prefix[] = "TUTTI_";
const char *const device_names[DEVICE_KINDS] = {"shm", "portals4", "ofi", "none"};

static size_t index_of(const char *text, const char *const *words, size_t count)
{
    size_t i = 0;
    while (i < count && strcasecmp(text, words[i]) != 0)
        i++;
    return i;
}

static bool parse_word(const char *text, const char *const *words, size_t count, size_t *index,
                       error_text *why)
{
    if ((*index = index_of(text, words, count)) < count)
        return true;
    set_error(why, "the choices are");
    for (size_t i = 0; i < count; i++)
        append_error(why, "%s %s", i ? "," : "", words[i]);
    return false;
}

static const char *const switch_words[] = {"off", "on", "0", "1", "no", "yes", "false", "true"};

static bool parse_switch(const char *text, bool *on, error_text *why)
{
    size_t index;
    const bool known = parse_word(text, switch_words, LENGTH(switch_words), &index, why);
    *on = index % 2;
    return known;
}

static bool read_device(settings *s, const char *text, error_text *why)
{
    size_t index;
    const bool known = parse_word(text, device_names, DEVICE_KINDS, &index, why);
    s->device = (device_kind)index;
    return known;
}

static void show_device(const settings *s, char *text, size_t room)
{
    snprintf(text, room, "%s", device_names[s->device]);
}

/* Defines read_FIELD and show_FIELD. */
#define SWITCH(field)                                                        \
    static bool read_##field(settings *s, const char *text, error_text *why) \
    {                                                                        \
        return parse_switch(text, &s->field, why);                           \
    }                                                                        \
    static void show_##field(const settings *s, char *text, size_t room)     \
    {                                                                        \
        snprintf(text, room, "%s", switch_words[s->field]);                  \
    }

SWITCH(check)
SWITCH(compare)
SWITCH(disable)
SWITCH(follow_host)
SWITCH(gpu_buffers)
SWITCH(zero_copy)
SWITCH(reproducible)

static bool read_single_copy(settings *s, const char *text, error_text *why)
{
    bool on;
    if (!strcasecmp(text, "auto"))
        s->single_copy = SINGLE_COPY_AUTO;
    else if (parse_switch(text, &on, why))
        s->single_copy = on ? SINGLE_COPY_ON : SINGLE_COPY_OFF;
    else
        return append_error(why, ", auto");
    return true;
}

static void show_single_copy(const settings *s, char *text, size_t room)
{
    snprintf(text, room, "%s",
             s->single_copy == SINGLE_COPY_AUTO ? "auto" : switch_words[s->single_copy]);
}

static bool read_pool(settings *s, const char *text, error_text *why)
{
    return (parse_bytes(text, &s->pool_share) && s->pool_share <= 1024 * MiB) ||
           set_error(why, "give a size of at most 1G, such as 16M, or 0 for no shared memory");
}

static void show_pool(const settings *s, char *text, size_t room)
{
    snprintf(text, room, "%s", format_bytes(s->pool_share).text);
}

static bool read_heap(settings *s, const char *text, error_text *why)
{
    return (parse_bytes(text, &s->heap_share) && s->heap_share <= 64 * 1024 * MiB) ||
           set_error(why, "give a size of at most 64G, such as 256M, or 0 for no heap");
}

static void show_heap(const settings *s, char *text, size_t room)
{
    snprintf(text, room, "%s", format_bytes(s->heap_share).text);
}

static bool read_name(char name[PATH_MAX], const char *text, error_text *why)
{
    return snprintf(name, PATH_MAX, "%s", text) < PATH_MAX ||
           set_error(why, "the file name is too long");
}

static bool read_report(settings *s, const char *text, error_text *why)
{
    if (parse_switch(text, &s->report, why))
        return true;
    s->report = true;
    return read_name(s->report_file, text, why);
}

/* Only the first rank uses the file's name. */
static void show_report(const settings *s, char *text, size_t room)
{
    snprintf(text, room, "%s", switch_words[s->report]);
}

static bool read_trace(settings *s, const char *text, error_text *why)
{
    return read_name(s->trace_file, text, why);
}

static void show_trace(const settings *s, char *text, size_t room)
{
    snprintf(text, room, "%s", *s->trace_file ? "a file" : "");
}

static bool read_rules(settings *s, const char *text, error_text *why)
{
    return read_name(s->rules_file, text, why);
}

/* The first rank reads the file for all, but no rank may name one in vain. */
static void show_rules(const settings *s, char *text, size_t room)
{
    snprintf(text, room, "%s", *s->rules_file ? "a file" : "");
}

static bool read_link(settings *s, const char *text, error_text *why)
{
    return link_parse(text, &s->link, why);
}

static void show_link(const settings *s, char *text, size_t room)
{
    snprintf(text, room, "%s", link_format(&s->link).text);
}

/* strtod would follow the program's locale. */
static bool read_timeout(settings *s, const char *text, error_text *why)
{
    const char *c = text;
    for (s->timeout = 0; isdigit((unsigned char)*c); c++)
        s->timeout = 10 * s->timeout + (*c - '0');
    double worth = 1;
    for (c += *c == '.'; isdigit((unsigned char)*c); c++)
        s->timeout += (*c - '0') * (worth /= 10);
    c += tolower((unsigned char)*c) == 's';
    s->waits_after_timeout = !strcasecmp(c, ",wait");
    return (isdigit((unsigned char)text[*text == '.']) && s->timeout <= 1e9 &&
            (!*c || s->waits_after_timeout)) ||
           set_error(why, "give seconds, such as 30 or 0.5, or 30,wait to let the job go on");
}

static void show_timeout(const settings *s, char *text, size_t room)
{
    snprintf(text, room, "%g%s", s->timeout, s->waits_after_timeout ? ",wait" : "");
}

/* Beside these, each collective has a setting. */
static const struct {
    const char *name;
    bool (*read)(settings *, const char *text, error_text *why);
    void (*show)(const settings *, char *text, size_t room);
} named[] = {
    {"CHECK", read_check, show_check},
    {"COMPARE", read_compare, show_compare},
    {"DEVICE", read_device, show_device},
    {"DISABLE", read_disable, show_disable},
    {"FOLLOW_HOST", read_follow_host, show_follow_host},
    {"GPU_BUFFERS", read_gpu_buffers, show_gpu_buffers},
    {"HEAP", read_heap, show_heap},
    {"LINK", read_link, show_link},
    {"POOL", read_pool, show_pool},
    {"REPORT", read_report, show_report},
    {"REPRODUCIBLE", read_reproducible, show_reproducible},
    {"RULES", read_rules, show_rules},
    {"SINGLE_COPY", read_single_copy, show_single_copy},
    {"TIMEOUT", read_timeout, show_timeout},
    {"TRACE", read_trace, show_trace},
    {"ZERO_COPY", read_zero_copy, show_zero_copy},
};

size_t settings_count(void)
{
    return COLLECTIVES + LENGTH(named);
}

static setting_text name_of(size_t i)
{
    setting_text name;
    snprintf(name.text, sizeof name.text, "%s%s", prefix,
             i < COLLECTIVES ? collective_name((collective)i) : named[i - COLLECTIVES].name);
    for (char *c = name.text; *c; c++)
        *c = (char)toupper((unsigned char)*c);
    return name;
}

setting_text setting_format(const settings *s, size_t i)
{
    setting_text result = name_of(i);
    char *const value = result.text + strlen(result.text) + 1;
    const size_t room = sizeof result.text - (size_t)(value - result.text);
    value[-1] = '=';
    if (i < COLLECTIVES)
        snprintf(value, room, "%s", preference_format(&s->preferences[i]).text);
    else
        named[i - COLLECTIVES].show(s, value, room);
    return result;
}

/* Whether so many letters added, dropped, changed or swapped make one text the other. */
static bool is_within(const char *a, const char *b, int slips)
{
    while (*a && toupper((unsigned char)*a) == *b)
        a++, b++;
    if (!*a || !*b)
        return strlen(a) + strlen(b) <= (size_t)slips;
    const bool swapped = toupper((unsigned char)a[1]) == *b && toupper((unsigned char)*a) == b[1];
    return slips > 0 && (is_within(a + 1, b, slips - 1) || is_within(a, b + 1, slips - 1) ||
                         is_within(a + 1 + swapped, b + 1 + swapped, slips - 1));
}

/* Other names are somebody else's: environment modules and job scripts define their own. */
static bool is_meant_as_setting(const char *name)
{
    for (size_t i = 0; i < settings_count(); i++) {
        const setting_text known = name_of(i);
        const size_t length = strlen(known.text);
        if (is_within(name, known.text, length - strlen(prefix) > 6 ? 2 : 1) ||
            (i < COLLECTIVES && !strncasecmp(name, known.text, length) && name[length] == '_'))
            return true;
    }
    return false;
}

static bool refuse_name(const char *name, error_text *why)
{
    set_error(why, "%s is not a setting; after %s may come", name, prefix);
    for (size_t i = 0; i < settings_count(); i++)
        append_error(why, "%s %s", i ? "," : "", name_of(i).text + strlen(prefix));
    return false;
}

static bool read_variable(settings *s, const char *variable, error_text *why)
{
    char name[64];
    const size_t length = strcspn(variable, "=");
    snprintf(name, sizeof name, "%.*s", (int)length, variable);
    const char *const value = variable + length + (variable[length] != '\0');
    size_t i = 0;
    while (i < settings_count() && strcasecmp(name, name_of(i).text) != 0)
        i++;
    if (i == settings_count())
        return !is_meant_as_setting(name) || refuse_name(name, why);
    error_text cause;
    return !*value ||
           (i < COLLECTIVES ? preference_parse((collective)i, value, &s->preferences[i], &cause)
                            : named[i - COLLECTIVES].read(s, value, &cause)) ||
           set_error(why, "%s=%.80s: %s", name, value, cause.text);
}

static void set_defaults(settings *s)
{
    *s = (settings){.single_copy = SINGLE_COPY_AUTO,
                    .follow_host = true,
                    .gpu_buffers = true,
                    .pool_share = POOL_SHARE};
}

bool settings_read(settings *s, char *const *variables, error_text *why)
{
    bool understood = true;
    error_text later;
    set_defaults(s);
    for (; *variables; variables++)
        if (!strncmp(*variables, prefix, strlen(prefix)))
            understood &= read_variable(s, *variables, understood ? why : &later);
    s->counted = s->report || s->compare || *s->trace_file;
    s->watched = s->counted || s->check || s->timeout > 0;
    if (s->disable)
        settings_keep_report(s);
    return understood || s->disable;
}

void settings_keep_report(settings *s)
{
    const settings old = *s;
    set_defaults(s);
    s->disable = old.disable;
    s->report = s->counted = s->watched = old.report;
    memcpy(s->report_file, old.report_file, sizeof s->report_file);
}

bool settings_read_rules(settings *s, error_text *why)
{
    link_model link = {0};
    if (*s->rules_file && !rules_file_read(s->rules_file, &s->book, &link, why))
        return false;
    if (link_is_automatic(&s->link))
        s->link = link;
    return true;
}
