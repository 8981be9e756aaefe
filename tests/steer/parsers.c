/* Gives any bytes to each parser of choices. What is refused must say why; what is read must print
 * as text that reads back alike. With LIBFUZZER defined, libFuzzer supplies the bytes. */
#include "fixture.h"
#include "select/open_mpi/tuned_file.h"
#include "select/rules_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static size_t accepted;

#define REQUIRE(condition) \
    ((condition) ? (void)0 : (log_line("line %d: not so: %s", __LINE__, #condition), abort()))

static void check_book(const rulebook *book)
{
    for (collective which = 0; which < COLLECTIVES; which++)
        for (size_t i = 0; i < book->lists[which].count; i++) {
            const preference *const w = &book->lists[which].rules[i].preference;
            preference again;
            if (w->kind == PREFERENCE_NONE)
                continue;
            REQUIRE(preference_parse(which, preference_format(w).text, &again, &(error_text){""}));
            REQUIRE(again.kind == w->kind && methods_equal(&again.method, &w->method));
        }
}

static void try_file(const char *name, bool as_open_mpi)
{
    rulebook book = {0};
    error_text why = {""};
    const bool read = as_open_mpi ? tuned_file_read(name, &(tuned_constants){5, 4, 0}, &book, &why)
                                  : rules_file_read(name, &book, &(link_model){0}, &why);
    REQUIRE(read || (strstr(why.text, name) == why.text && !strpbrk(why.text, "\n\r\033")));
    accepted += read;
    check_book(&book);
    rulebook_free(&book);
}

static void try_variable(const uint8_t *data, size_t size)
{
    static settings s, again;
    char variable[512];
    error_text why = {""};
    snprintf(variable, sizeof variable, "TUTTI_%.*s", (int)smaller(size, sizeof variable), data);
    if (!settings_read(&s, (char *[]){variable, NULL}, &why)) {
        REQUIRE(strstr(why.text, "TUTTI_") == why.text);
        return;
    }
    for (size_t i = 0; i < settings_count(); i++) {
        setting_text shown = setting_format(&s, i);
        accepted += !strncmp(variable, shown.text, strcspn(shown.text, "=") + 1); /* not ignored */
        REQUIRE(settings_read(&again, (char *[]){shown.text, NULL}, &why));
        REQUIRE(!strcmp(shown.text, setting_format(&again, i).text));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *const name = file_of(data, size);
    try_file(name, false);
    try_file(name, true);
    try_variable(data, size);
    return 0;
}

#ifndef LIBFUZZER

/* Puts a word, a byte or a piece of the text itself in the place of a few bytes. */
static size_t mutate(uint8_t *text, size_t length)
{
    static const char *const words[] = {"",   "0",  "-1", "4096", "18446744073709551615",
                                        "1t", "\r", "\n", "#",    "=",
                                        ",",  ":",  "<",  "[",    "}",
                                        "\"", ".",  "e9"};
    uint8_t piece[32] = {(uint8_t)roll(256)};
    const char *const word = words[roll(LENGTH(words))];
    const size_t at = roll(length + 1), cut = smaller(roll(4), length - at), kind = roll(3);
    const size_t from = roll(length + 1);
    const size_t added = kind == 0   ? 1
                         : kind == 1 ? strlen(word)
                                     : smaller(roll(32), length - from);
    if (kind)
        memcpy(piece, kind == 1 ? (const void *)word : text + from, added);
    memmove(text + at + added, text + at + cut, length - at - cut);
    memcpy(text + at, piece, added);
    return length + added - cut;
}

int main(void)
{
    static const char *const seeds[] = {"format-1.rules",
                                        "open-mpi-1.conf",
                                        "open-mpi-2.conf",
                                        "open-mpi.json",
                                        "BCAST=chain:fanout=4,segment=32k,on=device",
                                        "LINK=tcp:latency=30us,bandwidth=2.5Gbit,eager=64k",
                                        "TIMEOUT=0.5,wait",
                                        "POOL=16M"};
    enum { TRIALS = 24000 };
    for (size_t trial = 0; trial < TRIALS; trial++) {
        const char *const seed = seeds[trial % LENGTH(seeds)];
        uint8_t text[4096] = "";
        size_t length =
            (size_t)sprintf((char *)text, "%s", strchr(seed, '=') ? seed : sample(seed));
        for (size_t i = roll(3); i < 3; i++)
            length = mutate(text, length);
        LLVMFuzzerTestOneInput(text, length);
    }
    printf("%zu of %d inputs were read\n", accepted, TRIALS);
    REQUIRE(accepted > TRIALS / 20 && accepted < TRIALS / 2);
    return EXIT_SUCCESS;
}

#endif
