#include "choose/settings.h"

#include "pool/pool.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static const char prefix[] = "TUTTI_";
static const char *const wish_names[] = {"auto", "host", "node"};
const char *const device_names[DEVICE_KINDS] = {"shm", "portals4", "ofi", "none"};

static size_t index_of(const char *text, const char *const *words, size_t count)
{
    size_t i = 0;
    while (i < count && strcasecmp(text, words[i]) != 0)
        i++;
    return i;
}

static bool parse_word(const char *text, const char *const *words, size_t count, size_t *index,
                       refusal *why)
{
    if ((*index = index_of(text, words, count)) < count)
        return true;
    refuse(why, "the choices are");
    for (size_t i = 0; i < count; i++)
        refuse_more(why, "%s %s", i ? "," : "", words[i]);
    return false;
}

static const char *const switch_words[] = {"off", "on", "0", "1", "no", "yes", "false", "true"};

static bool parse_switch(const char *text, bool *on, refusal *why)
{
    size_t index;
    const bool known = parse_word(text, switch_words, LENGTH(switch_words), &index, why);
    *on = index % 2;
    return known;
}

bool wish_parse(collective which, const char *text, wish *result, refusal *why)
{
    *result = (wish){.kind = (wish_kind)index_of(text, wish_names, LENGTH(wish_names))};
    return result->kind != WISH_METHOD || method_parse(which, text, &result->method, why) ||
           refuse_more(why, " (or auto, node or host)");
}

method_text wish_format(const wish *w)
{
    if (w->kind == WISH_METHOD)
        return method_format(&w->method);
    method_text result;
    snprintf(result.text, sizeof result.text, "%s", wish_names[w->kind]);
    return result;
}

static bool read_device(settings *s, const char *text, refusal *why)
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

static bool read_single_copy(settings *s, const char *text, refusal *why)
{
    return parse_switch(text, &s->single_copy, why);
}

static void show_single_copy(const settings *s, char *text, size_t room)
{
    snprintf(text, room, "%s", switch_words[s->single_copy]);
}

static bool read_pool(settings *s, const char *text, refusal *why)
{
    return (parse_bytes(text, &s->pool_share) && s->pool_share <= 1024 * MiB) ||
           refuse(why, "give a size of at most 1G, such as 16M, or 0 for no shared memory");
}

static void show_pool(const settings *s, char *text, size_t room)
{
    snprintf(text, room, "%s", format_bytes(s->pool_share).text);
}

static bool read_report(settings *s, const char *text, refusal *why)
{
    if (parse_switch(text, &s->report, why))
        return true;
    s->report = true;
    return snprintf(s->report_file, sizeof s->report_file, "%s", text) < PATH_MAX ||
           refuse(why, "the file name is too long");
}

/* Only the first rank uses the file's name. */
static void show_report(const settings *s, char *text, size_t room)
{
    snprintf(text, room, "%s", switch_words[s->report]);
}

/* Beside these, each collective has a setting. */
static const struct {
    const char *name;
    bool (*read)(settings *, const char *text, refusal *why);
    void (*show)(const settings *, char *text, size_t room);
} named[] = {
    {"DEVICE", read_device, show_device},
    {"POOL", read_pool, show_pool},
    {"REPORT", read_report, show_report},
    {"SINGLE_COPY", read_single_copy, show_single_copy},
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
        snprintf(value, room, "%s", wish_format(&s->wishes[i]).text);
    else
        named[i - COLLECTIVES].show(s, value, room);
    return result;
}

/* Environment modules define such variables for every package. */
static bool is_install_location(const char *name)
{
    static const char *const words[] = {"ROOT", "DIR", "HOME", "PREFIX", "PATH",
                                        "LIB",  "INC", "BIN",  "VERSION"};
    return index_of(name + strlen(prefix), words, LENGTH(words)) < LENGTH(words);
}

static bool refuse_name(const char *name, refusal *why)
{
    refuse(why, "%s is not a setting; after %s may come", name, prefix);
    for (size_t i = 0; i < settings_count(); i++)
        refuse_more(why, "%s %s", i ? "," : "", name_of(i).text + strlen(prefix));
    return false;
}

static bool read_variable(settings *s, const char *variable, refusal *why)
{
    char name[64];
    const size_t length = strcspn(variable, "=");
    snprintf(name, sizeof name, "%.*s", (int)length, variable);
    const char *const value = variable + length + (variable[length] != '\0');
    size_t i = 0;
    while (i < settings_count() && strcasecmp(name, name_of(i).text) != 0)
        i++;
    if (i == settings_count())
        return is_install_location(name) || refuse_name(name, why);
    refusal cause;
    return !*value ||
           (i < COLLECTIVES ? wish_parse((collective)i, value, &s->wishes[i], &cause)
                            : named[i - COLLECTIVES].read(s, value, &cause)) ||
           refuse(why, "%s=%.80s: %s", name, value, cause.text);
}

bool settings_read(settings *s, char *const *variables, refusal *why)
{
    *s = (settings){.single_copy = true, .pool_share = POOL_SHARE};
    for (; *variables; variables++)
        if (!strncmp(*variables, prefix, strlen(prefix)) && !read_variable(s, *variables, why))
            return false;
    return true;
}
