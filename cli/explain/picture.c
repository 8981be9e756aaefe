#include "explain/picture.h"

#include "drawing.h"

#include <math.h>

enum { MOST_DRAWN_STEPS = 100000, WIDTH = 1100, LEFT = 110, RIGHT = 30, TOP = 84, BOTTOM = 34 };

typedef enum { SENDING, RECEIVING, COMPUTING, IN_NODE, ACTIVITIES } activity;

static const struct {
    const char *name, *colour;
    double top, height; /* as shares of a row */
} looks[ACTIVITIES] = {{"send", BLUE, 0.1, 0.38},
                       {"receive", ORANGE, 0.52, 0.38},
                       {"copy or reduce", GREEN, 0.3, 0.4},
                       {"collective within the node", PURPLE, 0.3, 0.4}};

typedef struct {
    FILE *to;
    const picture *of;
    double row; /* a rank's height */
} canvas;

bool picture_is_drawable(const timeline *t, error_text *why)
{
    size_t steps = 0;
    for (int rank = 0; rank < t->ranks; rank++)
        steps += t->of[rank].count;
    return steps <= MOST_DRAWN_STEPS ||
           set_error(
               why,
               "the schedule has %zu steps, and at most %d are drawn; try fewer ranks or bytes",
               steps, MOST_DRAWN_STEPS);
}

static activity activity_of(step_kind kind)
{
    return step_sends(kind)      ? SENDING
           : step_receives(kind) ? RECEIVING
           : kind == STEP_NODE   ? IN_NODE
                                 : COMPUTING;
}

static double x_of(const canvas *c, double seconds)
{
    return LEFT + (WIDTH - LEFT - RIGHT) * seconds / fmax(c->of->timeline->end, 1e-9);
}

/* The ranks of a node lie together. */
static double y_of(const canvas *c, int rank, double share)
{
    return TOP + c->row * ((c->of->placement ? c->of->placement->position_of[rank] : rank) + share);
}

static void draw_rows(const canvas *c)
{
    const placement *const where = c->of->placement;
    const int every = (int)ceil(12 / c->row);
    char label[32];
    for (int node = 0, free_from = 0; where && node < where->nodes; node++) {
        const double y = TOP + c->row * where->first[node];
        if (node % 2 == 0)
            fprintf(c->to,
                    "<rect x=\"8\" y=\"%.1f\" width=\"%d\" height=\"%.1f\" fill=\"#f2f4f7\"/>\n", y,
                    WIDTH - 16, c->row * node_size(where, node));
        if (where->first[node] < free_from)
            continue;
        free_from = where->first[node] + every;
        snprintf(label, sizeof label, "node %d", node);
        draw_label(c->to, 12, y + fmax(c->row / 2 + 4, 10), "start", "fill=\"" GREY "\"", label);
    }
    for (int position = 0; position < c->of->timeline->ranks; position += every) {
        const int rank = where ? where->members[position] : position;
        snprintf(label, sizeof label, "%d", rank);
        draw_label(c->to, LEFT - 8, y_of(c, rank, 0.5) + 4, "end", "", label);
    }
    draw_label(c->to, LEFT - 8, TOP - 6, "end", "fill=\"" GREY "\"", "rank");
}

static void draw_time_axis(const canvas *c, double bottom)
{
    const double end = fmax(c->of->timeline->end, 1e-9), tick = round_step(end / 10);
    for (int i = 0; i * tick <= end; i++) {
        const double x = x_of(c, i * tick);
        draw_line(c->to, x, TOP, x, bottom + 4, PALE);
        draw_label(c->to, x, bottom + 18, "middle", "fill=\"" GREY "\"",
                   i ? format_seconds(i * tick).text : "0");
    }
}

static const timed_step *partner_of(const canvas *c, const timed_step *s)
{
    return &c->of->timeline->of[s->step.peer].steps[s->partner];
}

/* A receive may be posted long before. It is drawn from when its data sets out. */
static void draw_step(const canvas *c, int rank, const timed_step *s)
{
    const activity doing = activity_of(s->step.kind);
    const double start =
        doing == RECEIVING ? fmin(fmax(s->start, partner_of(c, s)->start), s->end) : s->start;
    const double width = x_of(c, s->end) - x_of(c, start);
    fprintf(
        c->to,
        "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"%s\"><title>rank %d: %s",
        x_of(c, start), y_of(c, rank, looks[doing].top), fmax(width - 0.6, 0.8),
        c->row * looks[doing].height, looks[doing].colour, rank, step_name(s->step.kind));
    if (s->step.peer != NOBODY)
        fprintf(c->to, " %s %d", doing == SENDING ? "to" : "from", s->step.peer);
    fprintf(c->to, ", %s bytes</title></rect>\n",
            format_bytes(larger(s->step.from.bytes, s->step.to.bytes)).text);
}

/* The more there are, the fainter each. */
static void draw_messages(const canvas *c)
{
    const timeline *const t = c->of->timeline;
    fprintf(c->to, "<g stroke=\"#1d2939\" stroke-width=\"0.7\" stroke-opacity=\"%.2f\">\n",
            fmin(fmax(5 / sqrt((double)t->messages + 1), 0.05), 0.7));
    for (int rank = 0; rank < t->ranks; rank++)
        for (const timed_step *s = t->of[rank].steps; s < t->of[rank].steps + t->of[rank].count;
             s++)
            if (step_sends(s->step.kind))
                fprintf(c->to, "<path d=\"M%.1f %.1fL%.1f %.1f\"/>\n", x_of(c, s->start),
                        y_of(c, rank, 0.3), x_of(c, partner_of(c, s)->end),
                        y_of(c, s->step.peer, 0.7));
    fputs("</g>\n", c->to);
}

static void draw_key(FILE *to)
{
    static const int places[ACTIVITIES + 1] = {0, 64, 142, 262, 450};
    for (activity a = 0; a < ACTIVITIES; a++) {
        fprintf(to, "<rect x=\"%d\" y=\"58\" width=\"16\" height=\"9\" fill=\"%s\"/>\n",
                LEFT + places[a], looks[a].colour);
        draw_label(to, LEFT + places[a] + 21, 66, "start", "", looks[a].name);
    }
    draw_line(to, LEFT + places[ACTIVITIES], 58, LEFT + places[ACTIVITIES] + 16, 67, GREY);
    draw_label(to, LEFT + places[ACTIVITIES] + 21, 66, "start", "",
               "a message, from its start to its arrival");
}

bool write_picture(const void *what, FILE *to)
{
    const picture *const p = what;
    const timeline *const t = p->timeline;
    const canvas c = {to, p, fmin(fmax(800.0 / t->ranks, 2), 32)};
    const double bottom = TOP + c.row * t->ranks;
    begin_svg(to, WIDTH, (int)bottom + BOTTOM, p->title);
    draw_label(to, 12, 24, "start", "font-size=\"15\" font-weight=\"600\"", p->title);
    draw_label(to, 12, 43, "start", "font-size=\"12\" fill=\"" GREY "\"", p->subtitle);
    draw_key(to);
    draw_rows(&c);
    draw_time_axis(&c, bottom);
    for (int rank = 0; rank < t->ranks; rank++)
        for (size_t i = 0; i < t->of[rank].count; i++)
            draw_step(&c, rank, &t->of[rank].steps[i]);
    draw_messages(&c);
    return fputs("</svg>\n", to) != EOF;
}
