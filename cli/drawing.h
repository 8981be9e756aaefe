/* What the command's pictures share. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Colours that stay apart for colour-blind readers. */
#define BLUE "#0b6fb8"
#define ORANGE "#d9690f"
#define GREEN "#149170"
#define PURPLE "#d2b0d4"
#define GREY "#667085"
#define PALE "#e4e7ec"

/* Writes any bytes so that they stay text, in HTML and in XML. */
void write_text(FILE *to, const char *text);

/* Has a white ground, so that it can be read on a dark page. The caller writes </svg>. */
void begin_svg(FILE *to, int width, int height, const char *title);
/* `anchor` is start, middle or end; `style` is further attributes. The text is escaped. */
void draw_label(FILE *to, double x, double y, const char *anchor, const char *style,
                const char *text);
void draw_line(FILE *to, double x1, double y1, double x2, double y2, const char *colour);

typedef struct {
    char text[32];
} figure_text;

/* Three digits, and a unit from ns to s. */
figure_text format_seconds(double seconds);
/* The least of 1, 2 and 5 times a power of ten that is no less than `least`. */
double round_step(double least);
