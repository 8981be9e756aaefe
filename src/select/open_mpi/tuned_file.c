#include "select/open_mpi/tuned_file.h"

#include "select/rules_file.h"
#include "select/text_file.h"

#include <ctype.h>
#include <jansson.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    char *rest;
    unsigned line; /* 0 where JSON no longer has one */
    const tuned_constants *all;
    rulebook *book;
    size_t earlier[COLLECTIVES]; /* the book's rules from other sources */
    error_text *why;
} reader;

rule tuned_rule(source from, unsigned line, bounds ranks)
{
    rule r = unconditional_rule(from, line);
    r.form = BLOCKING;
    r.bounds[BY_RANKS] = (bounds){larger(ranks.from, 2), ranks.below};
    return r;
}

/* The neighbourhood collectives are read, and left to the host. */
static bool add(const reader *r, collective which, const rule *added)
{
    return which == COLLECTIVES || rulebook_add(r->book, which, added, r->why);
}

/* ---- The classic format: numbers, with counts before lists ---- */

static void skip_space(reader *r)
{
    while (*r->rest == '#' || isspace((unsigned char)*r->rest)) {
        r->line += *r->rest == '\n';
        r->rest += *r->rest == '#' ? strcspn(r->rest, "\n") : 1;
    }
}

static bool is_sign(char c)
{
    return c == '-' || c == '+';
}

/* As Open MPI does, this passes over all that is no number, and what follows a lone sign. So 64k
 * is 64. */
static bool read_number(reader *r, const char *meaning, size_t most, size_t *value)
{
    for (skip_space(r); *r->rest && !isdigit((unsigned char)r->rest[is_sign(*r->rest)]);
         skip_space(r))
        r->rest += 1 + (is_sign(r->rest[0]) && is_sign(r->rest[1]));
    if (!*r->rest)
        return set_error(r->why, "the file ends where %s should be", meaning);
    const long number = strtol(r->rest, &r->rest, 0);
    *value = (size_t)number;
    if (number < 0)
        return set_error(r->why, "%s cannot be negative, as %ld is", meaning, number);
    return *value <= most ||
           set_error(r->why, "%s must be a number from 0 to %zu, not '%ld'", meaning, most, number);
}

/* A key holds up to the next one. The first communicator size also holds below itself. */
static void end_at(reader *r, collective which, size_t first_rule, quantity q, size_t key)
{
    for (size_t i = first_rule; which != COLLECTIVES && i < r->book->lists[which].count; i++)
        r->book->lists[which].rules[i].bounds[q].below = key;
}

static size_t rule_count(const reader *r, collective which)
{
    return which == COLLECTIVES ? 0 : r->book->lists[which].count;
}

static bool read_message_rules(reader *r, collective which, size_t least_ranks, size_t version)
{
    size_t count = 0, from = 0;
    if (!read_number(r, "the count of message sizes", MOST_RULES, &count))
        return false;
    rule next = tuned_rule(SOURCE_TUNED_FILE, r->line, (bounds){least_ranks, SIZE_MAX});
    for (size_t i = 0; i < count; i++) {
        size_t bytes = 0, number = 0;
        tuned_parameters given = {.requests = r->all->alltoall_requests};
        if (!read_number(r, "a message size", LONG_MAX, &bytes))
            return false;
        next.line = r->line;
        if (i == 0 && bytes)
            return set_error(r->why, "the first message size must be 0");
        if (!read_number(r, "an algorithm", LONG_MAX, &number) ||
            !read_number(r, "a fan-out", LONG_MAX, &given.fanout) ||
            !read_number(r, "a segment size", LONG_MAX, &given.segment) ||
            (version > 1 && isdigit((unsigned char)r->rest[strspn(r->rest, " \t")]) &&
             !read_number(r, "a limit on requests", LONG_MAX, &given.requests)))
            return false;
        if (i)
            end_at(r, which, rule_count(r, which) - 1, BY_BYTES, bytes);
        next.bounds[BY_BYTES].from = from = larger(from, bytes);
        next.preference = tuned_preference(which, (int)smaller(number, INT_MAX), given, r->all);
        if (!add(r, which, &next))
            return false;
    }
    return true;
}

static bool read_classic_collective(reader *r, size_t version)
{
    size_t number = 0, count = 0, from = 0, first_rule = 0;
    if (!read_number(r, "a collective's number", TUNED_COLLECTIVES - 1, &number) ||
        !read_number(r, "the count of communicator sizes", MOST_RULES, &count))
        return false;
    const collective which = tuned_collective(number);
    if (which != COLLECTIVES) /* a second section replaces the first */
        first_rule = r->book->lists[which].count = r->earlier[which];
    for (size_t i = 0, ranks = 0; i < count; i++) {
        if (!read_number(r, "a communicator size", LONG_MAX, &ranks))
            return false;
        from = larger(from, ranks); /* Open MPI stops looking at the first that is too large */
        end_at(r, which, first_rule, BY_RANKS, from);
        first_rule = rule_count(r, which);
        if (!read_message_rules(r, which, i ? from : 0, version))
            return false;
    }
    return true;
}

static bool read_classic(reader *r)
{
    static const char heading[] = "rule-file-version-";
    size_t version = 1, count = 0;
    if (!strncmp(r->rest, RULES_HEADING, strlen(RULES_HEADING)))
        return set_error(r->why, "these are Tutti's own rules, which TUTTI_RULES should name");
    if (!strncmp(r->rest, heading, strlen(heading))) {
        r->rest += strlen(heading);
        if (!read_number(r, "the version", LONG_MAX, &version))
            return false;
    }
    if (!read_number(r, "the count of collectives", TUNED_COLLECTIVES, &count))
        return false;
    while (count--)
        if (!read_classic_collective(r, version))
            return false;
    return true;
}

/* ---- JSON ---- */

/* Leaves *value alone if the key is absent. Open MPI keeps message sizes unsigned, so a negative
 * one lies beyond all others. */
static bool read_field(const reader *r, const json_t *object, const char *key, size_t *value)
{
    const json_t *const field = json_object_get(object, key);
    const char *const text = json_string_value(field);
    if (json_is_integer(field) && json_integer_value(field) < 0)
        *value = strstr(key, "msg_size") ? SIZE_MAX : 0;
    else if (json_is_integer(field))
        *value = (size_t)json_integer_value(field);
    else if (text && !strncmp(text, "inf", 3))
        *value = SIZE_MAX;
    else if (field && !(text && parse_bytes(text, value)))
        return set_error(r->why, "%s must be a whole number or \"inf\"", key);
    return true;
}

static bool read_bounds(const reader *r, const json_t *object, const char *least, const char *most,
                        bounds *b)
{
    *b = (bounds){0, SIZE_MAX};
    const bool read =
        read_field(r, object, least, &b->from) && read_field(r, object, most, &b->below);
    b->below += b->below < SIZE_MAX;
    return read;
}

static bool read_json_rule(const reader *r, collective which, const json_t *object, rule next)
{
    const json_t *const named = json_object_get(object, "alg");
    tuned_parameters given = {0};
    if (!read_bounds(r, object, "msg_size_min", "msg_size_max", &next.bounds[BY_BYTES]) ||
        !read_field(r, object, "faninout", &given.fanout) ||
        !read_field(r, object, "seg_size", &given.segment) ||
        !read_field(r, object, "reqs", &given.requests))
        return false;
    char digits[24]; /* without a name or a number it is 0, as in Open MPI */
    snprintf(digits, sizeof digits, "%" JSON_INTEGER_FORMAT, json_integer_value(named));
    const int number =
        tuned_algorithm(which, json_is_string(named) ? json_string_value(named) : digits);
    next.preference = tuned_preference(which, number, given, r->all);
    return number < 0 || add(r, which, &next); /* Open MPI too passes over an unknown one */
}

static bool read_json_group(const reader *r, collective which, const json_t *group)
{
    const json_t *const rules = json_object_get(group, "rules");
    const char *const spread = json_string_value(json_object_get(group, "comm_rank_distribution"));
    bounds ranks;
    if (!json_is_array(rules))
        return set_error(r->why, "rules must be a list");
    if (!read_bounds(r, group, "comm_size_min", "comm_size_max", &ranks))
        return false;
    rule all_sizes = tuned_rule(SOURCE_TUNED_FILE, 0, ranks);
    all_sizes.one_rank_per_node = spread && !strcmp(spread, "one-per-node");
    if (spread && !strcmp(spread, "single-node"))
        all_sizes.bounds[BY_NODES] = (bounds){1, 2};
    for (size_t i = 0; i < json_array_size(rules); i++)
        if (!read_json_rule(r, which, json_array_get(rules, i), all_sizes))
            return append_error(r->why, ", in rule %zu", i + 1);
    return add(r, which, &all_sizes); /* only the first group that fits is looked at */
}

static bool read_json_collectives(const reader *r, json_t *collectives)
{
    if (!json_is_object(collectives))
        return set_error(r->why, "collectives must be an object");
    const char *name;
    json_t *groups;
    json_object_foreach(collectives, name, groups)
    {
        collective which;
        if (!strncmp(name, "neighbor_", strlen("neighbor_")))
            continue;
        if (!parse_collective(name, &which, r->why))
            return false;
        if (!json_is_array(groups))
            return set_error(r->why, "%s must be a list", name);
        for (size_t i = 0; i < json_array_size(groups); i++)
            if (!read_json_group(r, which, json_array_get(groups, i)))
                return append_error(r->why, ", in entry %zu of %s", i + 1, name);
    }
    return true;
}

/* Open MPI takes a comma before a closing bracket, and its manual's example has one. It also takes
 * strings in any encoding, and none that it knows goes beyond ASCII. */
static void make_strict(char *text)
{
    for (char *c = text; *c; c++) {
        const char *const next = *c == ',' ? c + 1 + strspn(c + 1, " \t\n") : c;
        if (next > c && (*next == '}' || *next == ']'))
            *c = ' ';
        else if (!isascii(*c))
            *c = '?';
    }
}

/* Braces may also stand between the numbers of the classic format. */
static bool is_json(const char *text)
{
    return *text == '{' && !isdigit((unsigned char)text[strspn(text, "{ \t\n")]);
}

static bool read_json(reader *r)
{
    json_error_t error;
    make_strict(r->rest);
    json_t *const root = json_loads(r->rest, 0, &error);
    r->line = root || error.line < 1 ? 0 : r->line + (unsigned)error.line - 1;
    const bool read = root ? read_json_collectives(r, json_object_get(root, "collectives"))
                           : set_error(r->why, "%s", error.text);
    json_decref(root);
    return read;
}

bool tuned_file_read(const char *name, const tuned_constants *all, rulebook *book, error_text *why)
{
    char *const text = read_text_file(name, why);
    if (!text)
        return false;
    reader r = {.rest = text, .line = 1, .all = all, .book = book, .why = why};
    for (collective which = 0; which < COLLECTIVES; which++)
        r.earlier[which] = book->lists[which].count;
    skip_space(&r);
    const bool read = is_json(r.rest) ? read_json(&r) : read_classic(&r);
    free(text);
    for (collective which = 0; !read && which < COLLECTIVES; which++)
        book->lists[which].count = r.earlier[which];
    return read || locate_error(why, name, r.line);
}
