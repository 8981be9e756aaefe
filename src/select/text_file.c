#include "select/text_file.h"

#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool locate_error(error_text *why, const char *name, unsigned line)
{
    const error_text cause = *why;
    const char *const end = name + strlen(name) - smaller(strlen(name), 200);
    set_error(why, "%s%s", end > name ? "..." : "", end);
    if (line)
        append_error(why, ":%u", line);
    append_error(why, ": %s", cause.text);
    for (char *c = why->text; *c; c++) /* a file's bytes must not drive the terminal */
        if ((unsigned char)*c < ' ')
            *c = *c == '\t' ? ' ' : '?';
    return false;
}

static bool load(const char *name, char *text, size_t *length, error_text *why)
{
    FILE *const file = fopen(name, "re");
    if (!file)
        return set_error(why, "%s", strerror(errno));
    *length = fread(text, 1, LARGEST_TEXT_FILE + 1, file);
    const bool read = !ferror(file) || set_error(why, "%s", strerror(errno));
    fclose(file);
    return read &&
           (*length <= LARGEST_TEXT_FILE ||
            set_error(why, "the file is larger than %s", format_bytes(LARGEST_TEXT_FILE).text));
}

static bool convert_utf16(char **text, size_t *length, error_text *why)
{
    size_t room = 2 * *length;
    char *const converted = malloc(room + 1), *from = *text, *to = converted;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    const bool opened = (intptr_t)converter != -1;
    const bool done = converted && opened && iconv(converter, &from, length, &to, &room) == 0;
    if (!done)
        set_error(why, "cannot read it as UTF-16: %s", strerror(errno));
    if (opened)
        iconv_close(converter);
    free(*text);
    *text = converted;
    *length = done ? (size_t)(to - converted) : 0;
    return done;
}

/* Each is replaced by one byte or none. A joined file brings its own byte-order mark. */
static const struct {
    const char *written, *meant;
} spellings[] = {{"\r\n", "\n"},  {"\r", "\n"},    {"\ufeff", ""},
                 {"\u00a0", " "}, {"\u2007", " "}, {"\u202f", " "}};

/* Returns the line of the first zero byte, or 0. */
static unsigned tidy(char *text, size_t length)
{
    unsigned line = 1;
    char *to = text;
    text[length] = '\0';
    for (const char *c = text; c < text + length;) {
        if (!*c)
            return line;
        size_t i = 0;
        while (i < LENGTH(spellings) &&
               strncmp(c, spellings[i].written, strlen(spellings[i].written)) != 0)
            i++;
        const bool plain = i == LENGTH(spellings);
        *to = (char)(!plain ? *spellings[i].meant : *c >= 'A' && *c <= 'Z' ? *c - 'A' + 'a' : *c);
        c += plain ? 1 : strlen(spellings[i].written);
        line += *to == '\n';
        to += *to != '\0';
    }
    *to = '\0';
    return 0;
}

char *read_text_file(const char *name, error_text *why)
{
    size_t length = 0;
    unsigned line = 0;
    char *text = malloc(LARGEST_TEXT_FILE + 1);
    bool read = text && load(name, text, &length, why);
    if (!text)
        set_error(why, "out of memory");
    if (read && length >= 2 && (!memcmp(text, "\xff\xfe", 2) || !memcmp(text, "\xfe\xff", 2)))
        read = convert_utf16(&text, &length, why);
    if (read && !(line = tidy(text, length)))
        return text;
    if (line)
        set_error(why, "this is not text, or not UTF-8: it has a zero byte");
    locate_error(why, name, line);
    free(text);
    return NULL;
}
