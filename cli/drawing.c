#include "drawing.h"

#include <math.h>
#include <string.h>

/* The length of the UTF-8 character at `c` if XML allows it, or else 0. */
static size_t character_length(const unsigned char *c)
{
    static const unsigned least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (*c < 0x80)
        return *c >= ' ';
    const size_t length = *c >= 0xf8 ? 0 : *c >= 0xf0 ? 4 : *c >= 0xe0 ? 3 : *c >= 0xc0 ? 2 : 0;
    unsigned code = *c & 0x7fu >> length;
    for (size_t i = 1; i < length; i++) {
        if ((c[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (c[i] & 0x3f);
    }
    const bool reserved = (code >= 0xd800 && code < 0xe000) || code == 0xfffe || code == 0xffff;
    return code < least[length] || code > 0x10ffff || reserved ? 0 : length;
}

void write_text(FILE *to, const char *text)
{
    while (*text) {
        const size_t length = character_length((const unsigned char *)text);
        if (!length)
            fputs("&#65533;", to);
        else if (strchr("<>&\"'", *text))
            fprintf(to, "&#%d;", *text);
        else
            fwrite(text, 1, length, to);
        text += length ? length : 1;
    }
}

void begin_svg(FILE *to, int width, int height, const char *title)
{
    fprintf(to,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
            "viewBox=\"0 0 %d %d\" role=\"img\" font-family=\"system-ui,sans-serif\" "
            "font-size=\"11\" fill=\"#1d2939\">\n<title>",
            width, height, width, height);
    write_text(to, title);
    fputs("</title>\n<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n", to);
}

void draw_label(FILE *to, double x, double y, const char *anchor, const char *style,
                const char *text)
{
    fprintf(to, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\" %s>", x, y, anchor, style);
    write_text(to, text);
    fputs("</text>\n", to);
}

void draw_line(FILE *to, double x1, double y1, double x2, double y2, const char *colour)
{
    fprintf(to, "<path d=\"M%.1f %.1fL%.1f %.1f\" stroke=\"%s\"/>\n", x1, y1, x2, y2, colour);
}

figure_text format_seconds(double seconds)
{
    static const char *const units[] = {"s", "ms", "us", "ns"};
    int steps = 0;
    for (; steps < 3 && seconds > 0 && seconds < 0.9995; steps++)
        seconds *= 1000;
    figure_text result;
    snprintf(result.text, sizeof result.text, seconds < 999 ? "%.3g %s" : "%.0f %s", seconds,
             units[steps]);
    return result;
}

double round_step(double least)
{
    const double power = pow(10, floor(log10(least)));
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}
