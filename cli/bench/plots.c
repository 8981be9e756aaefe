#include "bench/plots.h"

#include "base/text.h"
#include "bench/output.h"
#include "drawing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { WIDTH = 300, HEIGHT = 220, LEFT = 54, RIGHT = 8, TOP = 42, BOTTOM = 36, INSET = 18 };
enum { COLUMNS = 3, HEADING = 52, LABEL_ROOM = 30 };

static const char *const colours[SIDES] = {BLUE, ORANGE};
static const char muted[] = "fill=\"" GREY "\"", bold[] = "font-size=\"13\" font-weight=\"600\"";

/* The cells of one collective that have figures, by rising size. */
typedef struct {
    const cell *points[MOST_SIZES];
    size_t count;
} series;

/* Both axes are logarithmic. */
typedef struct {
    FILE *to;
    const series *of;
    double least, most;
} panel;

static bool find_series(const bench_results *results, collective which, series *s)
{
    s->count = 0;
    for (const cell *c = results->cells; c < results->cells + results->count; c++) {
        if (c->collective != which || !is_comparable(c))
            continue;
        size_t at = s->count++;
        for (; at && s->points[at - 1]->bytes > c->bytes; at--)
            s->points[at] = s->points[at - 1];
        s->points[at] = c;
    }
    return s->count;
}

static double x_of(const panel *p, size_t i)
{
    const double first = (double)p->of->points[0]->bytes;
    const double last = (double)p->of->points[p->of->count - 1]->bytes;
    const double share =
        first < last ? log((double)p->of->points[i]->bytes / first) / log(last / first) : 0.5;
    return LEFT + INSET + share * (WIDTH - LEFT - RIGHT - 2 * INSET);
}

static double y_of(const panel *p, double value)
{
    return HEIGHT - BOTTOM -
           log(value / p->least) / log(p->most / p->least) * (HEIGHT - TOP - BOTTOM);
}

static void draw_level(const panel *p, double value, const char *label, const char *colour)
{
    draw_line(p->to, LEFT, y_of(p, value), WIDTH - RIGHT, y_of(p, value), colour);
    draw_label(p->to, LEFT - 6, y_of(p, value) + 4, "end", muted, label);
}

static figure_text format_ratio(double ratio, const char *format)
{
    figure_text result;
    snprintf(result.text, sizeof result.text, format, ratio);
    return result;
}

static void draw_frame(const panel *p, const char *title, bool with_speedups)
{
    draw_label(p->to, LEFT, 18, "start", bold, title);
    double taken = 0;
    for (size_t i = 0; i < p->of->count; i++) {
        const cell *const c = p->of->points[i];
        if (x_of(p, i) < taken)
            continue;
        taken = x_of(p, i) + LABEL_ROOM;
        draw_label(p->to, x_of(p, i), HEIGHT - BOTTOM + 15, "middle", muted,
                   format_bytes(c->bytes).text);
        if (with_speedups)
            draw_label(p->to, x_of(p, i), TOP - 7, "middle", "fill=\"" BLUE "\"",
                       format_ratio(speedup(c), speedup(c) < 10 ? "%.1f×" : "%.0f×").text);
    }
    draw_label(p->to, (LEFT + WIDTH - RIGHT) / 2.0, HEIGHT - 7, "middle", muted,
               "bytes in a block");
}

/* With SIDES, the speed-up. */
static double value_of(const cell *c, side of)
{
    return of == SIDES ? speedup(c) : c->microseconds[of] * 1e-6;
}

static void draw_curve(const panel *p, side of, const char *colour)
{
    fprintf(p->to, "<polyline fill=\"none\" stroke=\"%s\" stroke-width=\"2\"%s points=\"", colour,
            of == HOST ? " stroke-dasharray=\"5 3\"" : "");
    for (size_t i = 0; i < p->of->count; i++)
        fprintf(p->to, "%.1f,%.1f ", x_of(p, i), y_of(p, value_of(p->of->points[i], of)));
    fputs("\"/>\n", p->to);
    for (size_t i = 0; i < p->of->count; i++) {
        const double value = value_of(p->of->points[i], of);
        fprintf(p->to,
                "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"3\" fill=\"%s\"><title>%s bytes: "
                "%s</title></circle>\n",
                x_of(p, i), y_of(p, value), colour, format_bytes(p->of->points[i]->bytes).text,
                (of == SIDES ? format_ratio(value, "%.2f×") : format_seconds(value)).text);
    }
}

static void include(panel *p, side of)
{
    for (size_t i = 0; i < p->of->count; i++) {
        p->least = fmin(p->least, value_of(p->of->points[i], of));
        p->most = fmax(p->most, value_of(p->of->points[i], of));
    }
}

static void draw_latency(FILE *to, const series *s)
{
    panel p = {to, s, INFINITY, 0};
    include(&p, TUTTI);
    include(&p, HOST);
    const int lowest = (int)floor(log10(p.least)), highest = (int)floor(log10(p.most)) + 1;
    p.least = pow(10, lowest);
    p.most = pow(10, highest);
    for (int power = lowest; power <= highest; power++)
        draw_level(&p, pow(10, power), format_seconds(pow(10, power)).text, PALE);
    draw_frame(&p, collective_name(s->points[0]->collective), true);
    draw_curve(&p, HOST, colours[HOST]);
    draw_curve(&p, TUTTI, colours[TUTTI]);
}

static void draw_speedup(FILE *to, const series *s, bool stands_alone)
{
    panel p = {to, s, 0.5, 4};
    include(&p, SIDES);
    const int lowest = (int)floor(log2(p.least)), highest = (int)ceil(log2(p.most));
    p.least = exp2(lowest);
    p.most = exp2(highest);
    for (int power = lowest; power <= highest; power++)
        draw_level(&p, exp2(power), format_ratio(exp2(power), "%g×").text, power ? PALE : ORANGE);
    draw_frame(&p, stands_alone ? collective_name(s->points[0]->collective) : "speed-up",
               stands_alone);
    draw_curve(&p, SIDES, colours[TUTTI]);
}

static void draw_legend(FILE *to)
{
    static const char *const names[SIDES] = {"Tutti, with its speed-up", "the host MPI"};
    for (side s = 0; s < SIDES; s++) {
        const int x = 12 + 180 * (int)s;
        fprintf(to, "<path d=\"M%d 12h21\" stroke=\"%s\" stroke-width=\"2\"%s/>\n", x, colours[s],
                s == HOST ? " stroke-dasharray=\"5 3\"" : "");
        draw_label(to, x + 27, 16, "start", "", names[s]);
    }
}

bool write_svg(const bench_results *results, FILE *to)
{
    series s;
    int panels = 0;
    for (collective which = 0; which < COLLECTIVES; which++)
        panels += find_series(results, which, &s);
    const heading title = describe_run(results);
    begin_svg(to, WIDTH * (panels < COLUMNS ? 2 : COLUMNS),
              HEADING + HEIGHT * ((panels + COLUMNS - 1) / COLUMNS), title.text);
    draw_label(to, 12, 24, "start", bold, "Speed-up of Tutti over the host MPI");
    draw_label(to, 12, 42, "start", muted, title.text);
    int placed = 0;
    for (collective which = 0; which < COLLECTIVES; which++)
        if (find_series(results, which, &s)) {
            fprintf(to, "<g transform=\"translate(%d %d)\">\n", placed % COLUMNS * WIDTH,
                    HEADING + placed / COLUMNS * HEIGHT);
            draw_speedup(to, &s, true);
            fputs("</g>\n", to);
            placed++;
        }
    return fputs("</svg>\n", to) != EOF;
}

static void write_figure(FILE *to, const series *s)
{
    begin_svg(to, 2 * WIDTH, HEIGHT, collective_name(s->points[0]->collective));
    draw_latency(to, s);
    fprintf(to, "<g transform=\"translate(%d 0)\">\n", WIDTH);
    draw_speedup(to, s, false);
    fputs("</g></svg>\n", to);
}

static bool write_table(const bench_results *results, FILE *to)
{
    char *table = NULL;
    size_t length;
    FILE *const memory = open_memstream(&table, &length);
    if (!memory)
        return false;
    print_table(results, memory);
    const bool printed = fclose(memory) == 0;
    fputs("<h2>All figures</h2>\n<pre>", to);
    for (char *rest = table, *line; printed && (line = strsep(&rest, "\n")); fputc('\n', to))
        write_text(to, line);
    free(table);
    return fputs("</pre>\n", to) != EOF && printed;
}

bool write_html(const bench_results *results, FILE *to)
{
    fputs(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
        "<meta name=\"viewport\" content=\"width=device-width\">\n<title>Tutti benchmark</title>\n"
        "<style>body{font:15px/1.5 system-ui,sans-serif;color:#1d2939;background:#fff;"
        "max-width:1240px;margin:24px auto;padding:0 16px}svg{max-width:100%;height:auto}"
        "pre{overflow:auto}</style>\n<h1>Tutti benchmark</h1>\n<p>",
        to);
    write_text(to, describe_run(results).text);
    const bench_summary summary = summarise(results);
    if (summary.worst)
        fprintf(to,
                ".<br>The geometric mean of the speed-ups is <b>%.2f</b>. The least is "
                "<b>%.2f</b>, for %s of %s bytes",
                summary.geometric_mean, speedup(summary.worst),
                collective_name(summary.worst->collective),
                format_bytes(summary.worst->bytes).text);
    fprintf(to, ".</p>\n<p>%s</p>\n<div>", results->crowded ? crowding_warning : "");
    begin_svg(to, 2 * WIDTH, 24, "legend");
    draw_legend(to);
    fputs("</svg></div>\n", to);
    series s;
    for (collective which = 0; which < COLLECTIVES; which++)
        if (find_series(results, which, &s))
            write_figure(to, &s);
    return write_table(results, to) && fputs("</html>\n", to) != EOF;
}
