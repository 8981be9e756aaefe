#include "select/rules_file.h"

#include "select/text_file.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char blanks[] = " \t\f\v";
static const char *const quantity_words[QUANTITIES] = {"ranks", "nodes", "bytes"};

static char *skip_blanks(char *text)
{
    return text + strspn(text, blanks);
}

/* Cuts the first word off a text that begins with no blank. */
static char *take_word(char **rest)
{
    char *const word = *rest, *const end = word + strcspn(word, blanks);
    *rest = skip_blanks(end);
    *end = '\0';
    return word;
}

static char *without_comment(char *line)
{
    size_t length = strcspn(line, "#");
    while (length && strchr(blanks, line[length - 1]))
        length--;
    line[length] = '\0';
    return skip_blanks(line);
}

static bool is_unit(const char *word)
{
    char size[8];
    const size_t length = strcspn(word, " \t\f\v,");
    snprintf(size, sizeof size, "1%.*s", (int)length, word);
    return isalpha((unsigned char)*word) && parse_bytes(size, &(size_t){0});
}

/* Makes one word of "1 KiB". */
static void join_units(char *text)
{
    char *to = text;
    for (char *c = text; (*to = *c++); to++)
        if (isdigit((unsigned char)*to) && skip_blanks(c) > c && is_unit(skip_blanks(c)))
            c = skip_blanks(c);
}

/* Such a character may look like a known one, or like nothing. */
static bool is_ascii(const char *text, error_text *why)
{
    for (const char *c = text; *c; c++)
        if (!isascii(*c))
            return set_error(
                why,
                "only a comment may have characters beyond ASCII, such as byte %#x after '%.*s'",
                (unsigned char)*c, (int)smaller((size_t)(c - text), 200), text);
    return true;
}

typedef struct {
    char key[32], sign[4];
    const char *value;
} comparison;

/* No choice has a sign directly after its first word. */
static bool take_comparison(char **rest, comparison *c)
{
    const size_t key_length = strspn(*rest, "abcdefghijklmnopqrstuvwxyz_");
    char *const sign = skip_blanks(*rest + key_length);
    const size_t sign_length = strspn(sign, "<=>!");
    if (!sign_length)
        return false;
    snprintf(c->key, sizeof c->key, "%.*s", (int)key_length, *rest);
    snprintf(c->sign, sizeof c->sign, "%.*s", (int)sign_length, sign);
    *rest = skip_blanks(sign + sign_length);
    c->value = take_word(rest);
    return true;
}

static bool restrict_form(rule *r, const comparison *c, error_text *why)
{
    if (r->form != FORMS)
        return set_error(why, "a rule can name only one form");
    for (r->form = 0; r->form < FORMS && strcmp(c->value, form_name(r->form)) != 0;)
        r->form++;
    return (r->form < FORMS && !strcmp(c->sign, "=")) ||
           set_error(why, "expected form=blocking, nonblocking or persistent, not 'form%s%.40s'",
                     c->sign, c->value);
}

static bool restrict_bounds(bounds *b, const comparison *c, size_t value, error_text *why)
{
    if (!strcmp(c->sign, "="))
        *b = (bounds){larger(b->from, value), smaller(b->below, value + 1)};
    else if (!strcmp(c->sign, "<") || !strcmp(c->sign, "<="))
        b->below = smaller(b->below, value + (c->sign[1] == '='));
    else if (!strcmp(c->sign, ">") || !strcmp(c->sign, ">="))
        b->from = larger(b->from, value + (c->sign[1] != '='));
    else
        return set_error(why, "'%s' is not one of =, <, <=, > and >=", c->sign);
    return b->from < b->below || set_error(why, "no call can meet the conditions on %s", c->key);
}

static bool restrict_rule(rule *r, collective which, const comparison *c, error_text *why)
{
    if (!strcmp(c->key, "form"))
        return restrict_form(r, c, why);
    quantity q = 0;
    while (q < QUANTITIES && strcmp(c->key, quantity_words[q]) != 0)
        q++;
    if (q == QUANTITIES)
        return set_error(why, "a condition is on ranks, nodes, bytes or form, not on '%s'", c->key);
    if (q == BY_BYTES && !has_agreed_size(which))
        return set_error(why, "%s has no size that all ranks know, so its rules cannot name bytes",
                         collective_name(which));
    size_t value;
    if (!parse_bytes(c->value, &value) || value >= SIZE_MAX - 1 ||
        (q != BY_BYTES && c->value[strspn(c->value, "0123456789")]))
        return set_error(why, "%s must be %s, not '%.40s'", c->key,
                         q == BY_BYTES ? "a size such as 64k" : "a number", c->value);
    return restrict_bounds(&r->bounds[q], c, value, why);
}

static bool read_rule(collective which, char *rest, unsigned line, rulebook *book, error_text *why)
{
    rule r = unconditional_rule(SOURCE_RULES, line);
    for (comparison c; take_comparison(&rest, &c);)
        if (!restrict_rule(&r, which, &c, why))
            return false;
    if (!*rest)
        return set_error(why,
                         "the rule must end with its choice: an algorithm, auto, node or host");
    const size_t first_word = strcspn(rest, " \t\f\v:");
    const char next = *skip_blanks(rest + first_word);
    if (next && next != ':')
        return set_error(why,
                         "expected conditions such as bytes<64k and one choice such as "
                         "chain:fanout=2, not '%.60s'",
                         rest);
    if (!preference_parse(which, rest, &r.preference, why))
        return false;
    if (r.preference.kind == PREFERENCE_METHOD && r.preference.method.algorithm->between_groups)
        return set_error(why, "rules are not used between groups, so they cannot name inter");
    return rulebook_add(book, which, &r, why);
}

static bool refuse_heading(error_text *why)
{
    return set_error(why, "a rules file begins with '%s %d'", RULES_HEADING, RULES_FORMAT);
}

static bool read_heading(char *rest, error_text *why)
{
    char *end;
    if (strcmp(take_word(&rest), RULES_HEADING) != 0 || !*rest)
        return refuse_heading(why);
    return (strtol(rest, &end, 10) == RULES_FORMAT && !*end) ||
           set_error(why, "this Tutti reads format %d, not '%.40s'", RULES_FORMAT, rest);
}

static bool read_line(char *rest, unsigned line, rulebook *book, link_model *link, error_text *why)
{
    const char *const heading = strstr(rest, RULES_HEADING);
    if (heading) /* of a file that was joined to this one */
        return heading == rest ? read_heading(rest, why)
                               : set_error(why, "a joined file must begin on a line of its own");
    join_units(rest);
    const char *const subject = take_word(&rest);
    collective which;
    if (!strcmp(subject, "link"))
        return link_parse(rest, link, why);
    return parse_collective(subject, &which, why) && read_rule(which, rest, line, book, why);
}

bool rules_file_read(const char *name, rulebook *book, link_model *link, error_text *why)
{
    char *const text = read_text_file(name, why);
    if (!text)
        return false;
    bool read = true, begun = false;
    unsigned line = 0;
    for (char *rest = text; read && rest;) {
        char *const words = without_comment(strsep(&rest, "\n"));
        line++;
        if (*words)
            read = is_ascii(words, why) &&
                   (begun ? read_line(words, line, book, link, why) : read_heading(words, why));
        begun |= *words != '\0';
    }
    free(text);
    return (read && (begun || refuse_heading(why))) || locate_error(why, name, begun ? line : 1);
}

static void append(conditions_text *to, const char *key, const char *sign, const char *value)
{
    const size_t used = strlen(to->text);
    snprintf(to->text + used, sizeof to->text - used, "%s%s%s%s", used ? " " : "", key, sign,
             value);
}

static void append_bound(conditions_text *to, quantity q, const char *sign, size_t value)
{
    bytes_text number = format_bytes(value);
    if (q != BY_BYTES)
        snprintf(number.text, sizeof number.text, "%zu", value);
    append(to, quantity_words[q], sign, number.text);
}

conditions_text conditions_format(const rule *r)
{
    conditions_text result = {""};
    if (r->form != FORMS)
        append(&result, "form", "=", form_name(r->form));
    for (quantity q = 0; q < QUANTITIES; q++) {
        const bounds b = r->bounds[q];
        const bool exact = b.from + 1 == b.below;
        if (exact || b.from)
            append_bound(&result, q, exact ? "=" : ">=", b.from);
        if (!exact && b.below != SIZE_MAX)
            append_bound(&result, q, "<", b.below);
    }
    return result;
}

bool link_is_automatic(const link_model *link)
{
    return !strcmp(link_format(link).text, link_format(&(link_model){0}).text);
}
