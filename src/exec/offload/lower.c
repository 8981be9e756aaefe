#include "exec/offload/lower.h"

#include <stdlib.h>

enum { MOST_SEGMENTS = 256 };

typedef struct {
    program *program;
    const plan *plan;
    const lowering *how;
    size_t *instruction_of; /* by step */
    prerequisite *next_prerequisite;
    size_t round;
} translation;

static instruction *emit(translation *t, step s)
{
    instruction *const i = &t->program->instructions[t->program->length++];
    *i = (instruction){
        .step = s, .round = t->round, .fragments = 1, .prerequisites = t->next_prerequisite};
    return i;
}

static void require(translation *t, instruction *i, prerequisite c)
{
    *t->next_prerequisite++ = c;
    i->prerequisite_count++;
}

static void require_instruction(translation *t, instruction *i, size_t number)
{
    instruction *const earlier = &t->program->instructions[number];
    earlier->dependents++;
    require(t, i, (prerequisite){COUNT_OF_INSTRUCTION, number, earlier->fragments});
}

static void require_waits(translation *t, instruction *i, const step *s)
{
    for (size_t k = 0; k < s->waits; k++)
        require_instruction(t, i, t->instruction_of[plan_wait(t->plan, s, k)]);
}

static void make_transfer(translation *t, instruction *i)
{
    const step *const s = &i->step;
    const bool atomic = s->kind == STEP_CONTRIBUTE || s->kind == STEP_COMBINE;
    const size_t bytes = transfer_bytes(s);
    i->fragment_bytes = smaller(bytes, atomic ? t->how->atomic_bytes : t->how->message_bytes);
    i->fragments = bytes ? divide_up(bytes, i->fragment_bytes) : 1;
    if (s->follows != NO_STEP)
        i->turn = t->program->instructions[t->instruction_of[s->follows]].turn + 1;
    /* A count does not say which window is ready, so signals to a peer go in order. */
    require(t, i,
            step_sends(s->kind) ? (prerequisite){COUNT_SIGNALS_IN, 0, i->turn + 1}
                                : (prerequisite){COUNT_SIGNALS_OUT, 0, i->turn});
}

static void translate(translation *t, size_t number)
{
    const step *const s = plan_step(t->plan, number);
    const bool copies = s->kind == STEP_COMBINE && !t->how->seeds && !spans_equal(s->to, s->from);
    const step copy = {.kind = STEP_COPY, .peer = NOBODY, .to = s->to, .from = s->from};
    instruction *i = emit(t, copies ? copy : *s);
    require_waits(t, i, s);
    if (copies) {
        i = emit(t, *s);
        i->step.from = s->to;
        require_instruction(t, i, t->program->length - 2);
    }
    if (s->peer != NOBODY)
        make_transfer(t, i);
    t->instruction_of[number] = t->program->length - 1;
}

static void note_use(program *p, const step *s, span used)
{
    if (!used.bytes)
        return;
    p->extent[used.area] = larger(p->extent[used.area], used.offset + used.bytes);
    if (s->kind != STEP_COPY)
        p->largest_transfer[used.area] = larger(p->largest_transfer[used.area], used.bytes);
}

static void note_span(span_list *list, span s)
{
    if (s.bytes && s.area != AREA_SCRATCH)
        list->items[list->count++] = s;
}

/* To load a span that turns out to be written first is harmless. */
static void note_input(program *p, const instruction *i, span read)
{
    for (size_t k = 0; k < i->prerequisite_count; k++) {
        const prerequisite *const c = &i->prerequisites[k];
        if (c->kind == COUNT_OF_INSTRUCTION &&
            span_covers(p->instructions[c->instruction].step.to, read))
            return;
    }
    note_span(&p->inputs, read);
}

static int compare_spans(const void *left, const void *right)
{
    const span *const a = left, *const b = right;
    if (a->area != b->area)
        return a->area < b->area ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static void merge(span_list *list)
{
    if (list->count < 2)
        return;
    qsort(list->items, list->count, sizeof *list->items, compare_spans);
    span *last = list->items;
    for (const span *s = last + 1; s < list->items + list->count; s++) {
        if (s->area == last->area && s->offset <= last->offset + last->bytes)
            last->bytes = larger(last->bytes, s->offset + s->bytes - last->offset);
        else
            *++last = *s;
    }
    list->count = (size_t)(last + 1 - list->items);
}

static void survey(program *p)
{
    for (const instruction *i = p->instructions; i < p->instructions + p->length; i++) {
        note_use(p, &i->step, i->step.to);
        note_use(p, &i->step, i->step.from);
        note_use(p, &i->step, i->step.with);
        note_input(p, i, i->step.from);
        note_input(p, i, i->step.with);
        note_span(&p->outputs, i->step.to);
    }
    merge(&p->inputs);
    merge(&p->outputs);
}

bool is_short_enough_to_lower(const problem *x, const method *how)
{
    const size_t segment = how->value[PARAMETER_SEGMENT];
    return !segment || x->bytes / segment <= MOST_SEGMENTS;
}

bool lower(program *result, const plan *p, const size_t *round_ends, const lowering *how)
{
    *result = (program){0};
    if (!p->end)
        return true;
    const size_t most = how->seeds ? p->end : 2 * p->end;
    size_t prerequisites = most;
    for (size_t number = 0; number < p->end; number++)
        prerequisites += plan_step(p, number)->waits;
    result->instructions = malloc(most * sizeof(instruction));
    result->prerequisites = malloc(prerequisites * sizeof(prerequisite));
    result->inputs.items = malloc(2 * most * sizeof(span));
    result->outputs.items = malloc(most * sizeof(span));
    translation t = {result, p, how, calloc(p->end, sizeof(size_t)), result->prerequisites, 0};
    const bool has_memory = result->instructions && result->prerequisites && result->inputs.items &&
                            result->outputs.items && t.instruction_of;
    for (size_t number = 0; has_memory && number < p->end; number++) {
        while (number >= round_ends[t.round])
            t.round++;
        translate(&t, number);
    }
    free(t.instruction_of);
    if (has_memory)
        survey(result);
    else
        program_free(result);
    return has_memory;
}

void program_free(program *p)
{
    free(p->instructions);
    free(p->prerequisites);
    free(p->inputs.items);
    free(p->outputs.items);
    *p = (program){0};
}
