#include "select/link.h"

#include "algorithms/cost.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char *const kind_names[LINK_KINDS] = {"auto", "tcp", "fabric", "memory"};

/* Hosts differ in their eager limits, and one that is too low costs far less than one too high. */
const link_model built_in_links[LINK_KINDS] = {
    [LINK_TCP] = {LINK_TCP, 20000, 8000, 1000000000, 28 * KiB},
    [LINK_FABRIC] = {LINK_FABRIC, 3000, 200, 100000000000, 12 * KiB},
    [LINK_MEMORY] = {LINK_MEMORY, MEMORY_LATENCY, MEMORY_OVERHEAD, MEMORY_SPEED * 8000000000,
                     MEMORY_EAGER},
};

/* As measured, many streams share a link better if their segments stay well below the limit. */
size_t link_segment(const link_model *link)
{
    enum { OVERHEAD_SHARE = 8 }; /* of a segment's time on the link, at most */
    const size_t size = (size_t)1 << bit_width(link->eager / 2);
    const bool is_slow = size * link_per_byte(link) >= OVERHEAD_SHARE * link->overhead * NANOSECOND;
    return link->kind == LINK_TCP && is_slow ? size : 0;
}

link_model link_between(const placement *where, const link_model *preference)
{
    if (!where)
        return built_in_links[LINK_MEMORY];
    const link_kind found = where->has_fabric ? LINK_FABRIC : LINK_TCP;
    const link_model *const usual = &built_in_links[preference->kind ? preference->kind : found];
    const uint64_t bandwidth =
        where->bandwidth && !preference->kind ? where->bandwidth : usual->bandwidth;
    return (link_model){usual->kind, preference->latency ? preference->latency : usual->latency,
                        preference->overhead ? preference->overhead : usual->overhead,
                        preference->bandwidth ? preference->bandwidth : bandwidth,
                        preference->eager ? preference->eager : usual->eager};
}

/* Figures are read as whole numbers of a small step, so that no locale's decimal point matters. */
typedef struct {
    const char *name;
    uint64_t steps;
} unit;

typedef struct {
    unit units[8]; /* rising; the first is one step */
    const char *example;
} dimension;

#define MOST_STEPS UINT64_C(100000000000000)

static const dimension times = {{{"ns", 1}, {"us", 1000}, {"ms", 1000000}, {"s", 1000000000}},
                                "a time such as 1.5us"};
static const dimension rates = {{{"bit", 1},
                                 {"kbit", 1000},
                                 {"Mbit", 1000000},
                                 {"MB/s", 8000000},
                                 {"Gbit", 1000000000},
                                 {"GB/s", 8000000000}},
                                "a rate such as 400Mbit, 100Gbit or 12.5GB/s"};

static bool parse_figure(const char *key, const char *text, const dimension *d, uint64_t *figure,
                         error_text *why)
{
    uint64_t digits = 0, scale = 1;
    bool past_point = false;
    const char *c = text;
    for (; c < text + 9 && ((*c >= '0' && *c <= '9') || (*c == '.' && !past_point)); c++) {
        scale *= past_point ? 10 : 1;
        past_point |= *c == '.';
        digits = *c == '.' ? digits : 10 * digits + (uint64_t)(*c - '0');
    }
    for (const unit *u = d->units; u->name; u++) {
        const uint64_t steps = digits * u->steps / scale;
        if (!strcasecmp(c, u->name) && steps && steps <= MOST_STEPS) {
            *figure = steps;
            return true;
        }
    }
    return set_error(why, "%s must be %s, above zero, not '%s'", key, d->example, text);
}

static bool parse_setting(char *setting, link_model *preference, error_text *why)
{
    const char *const key = strsep(&setting, "=");
    if (!setting)
        return set_error(why, "expected key=value, not '%s'", key);
    if (!strcasecmp(key, "latency"))
        return parse_figure(key, setting, &times, &preference->latency, why);
    if (!strcasecmp(key, "overhead"))
        return parse_figure(key, setting, &times, &preference->overhead, why);
    if (!strcasecmp(key, "bandwidth"))
        return parse_figure(key, setting, &rates, &preference->bandwidth, why);
    if (strcasecmp(key, "eager") != 0)
        return set_error(why, "a link has latency, overhead, bandwidth and eager, not '%s'", key);
    return (parse_bytes(setting, &preference->eager) && preference->eager) ||
           set_error(why, "eager must be a size such as 60k, above zero, not '%s'", setting);
}

bool link_parse(const char *text, link_model *preference, error_text *why)
{
    char copy[256], *rest = copy;
    if ((size_t)snprintf(copy, sizeof copy, "%s", text) >= sizeof copy)
        return set_error(why, "a link may have at most %zu characters", sizeof copy - 1);
    link_model read = {0};
    if (copy[strcspn(copy, ":=")] != '=') {
        const char *const name = strsep(&rest, ":");
        while (read.kind < LINK_KINDS && strcasecmp(name, kind_names[read.kind]) != 0)
            read.kind++;
        if (read.kind == LINK_KINDS)
            return set_error(why, "the kinds of link are auto, tcp, fabric and memory, not '%s'",
                             name);
    }
    while (rest)
        if (!parse_setting(strsep(&rest, ","), &read, why))
            return false;
    *preference = read;
    return true;
}

static void append(link_text *to, const char *key, const char *value)
{
    const size_t used = strlen(to->text);
    snprintf(to->text + used, sizeof to->text - used, "%c%s=%s", strchr(to->text, ':') ? ',' : ':',
             key, value);
}

static void append_figure(link_text *to, const char *key, uint64_t steps, const dimension *d)
{
    const unit *best = d->units;
    for (const unit *u = d->units; u->name; u++)
        if (steps % u->steps == 0 && !strchr(u->name, '/'))
            best = u;
    char value[32];
    snprintf(value, sizeof value, "%ju%s", (uintmax_t)(steps / best->steps), best->name);
    if (steps)
        append(to, key, value);
}

link_text link_format(const link_model *preference)
{
    link_text result;
    snprintf(result.text, sizeof result.text, "%s", kind_names[preference->kind]);
    append_figure(&result, "latency", preference->latency, &times);
    append_figure(&result, "overhead", preference->overhead, &times);
    append_figure(&result, "bandwidth", preference->bandwidth, &rates);
    if (preference->eager)
        append(&result, "eager", format_bytes(preference->eager).text);
    return result;
}
