#include "random/basis.h"

#include <string.h>

#ifdef __SIZEOF_FLOAT128__
typedef __float128 quad;
#else
typedef long double quad;
#endif

enum {
    ARITHMETIC = 1 << SUM | 1 << PROD,
    ORDERED = ARITHMETIC | 1 << MIN | 1 << MAX,
    LOGICAL = 1 << LAND | 1 << LOR | 1 << LXOR,
    BITWISE = 1 << BAND | 1 << BOR | 1 << BXOR,
    LOCATING = 1 << MINLOC | 1 << MAXLOC,
    C_INTEGER = ORDERED | LOGICAL | BITWISE,
    OTHER_INTEGER = ORDERED | BITWISE,
};

#define ONE(type, reductions, kind, c_type)      \
    {                                            \
#type, type, reductions, sizeof(c_type), \
        {                                        \
            {                                    \
                kind, 0, sizeof(c_type)          \
            }                                    \
        }                                        \
    }
#define RECORD(first, second) \
    struct {                  \
        first a;              \
        second b;             \
    }
#define TWO(type, reductions, first_kind, first, second_kind, second)           \
    {                                                                           \
#type, type, reductions, sizeof(RECORD(first, second)),                 \
        {                                                                       \
            {first_kind, 0, sizeof(first)},                                     \
            {                                                                   \
                second_kind, offsetof(RECORD(first, second), b), sizeof(second) \
            }                                                                   \
        }                                                                       \
    }
#define COMPLEX(type, kind, part)                  \
    {                                              \
#type, type, ARITHMETIC, 2 * sizeof(part), \
        {                                          \
            {kind, 0, sizeof(part)},               \
            {                                      \
                kind, sizeof(part), sizeof(part)   \
            }                                      \
        }                                          \
    }

const basis user_basis = ONE(MPI_UINT32_T, 0, UNSIGNED, uint32_t);

const basis bases[] = {
    ONE(MPI_BYTE, BITWISE, UNSIGNED, char),
    ONE(MPI_CHAR, 0, UNSIGNED, char),
    ONE(MPI_WCHAR, 0, UNSIGNED, wchar_t),
    ONE(MPI_SIGNED_CHAR, C_INTEGER, SIGNED, char),
    ONE(MPI_SHORT, C_INTEGER, SIGNED, short),
    ONE(MPI_INT, C_INTEGER, SIGNED, int),
    ONE(MPI_LONG, C_INTEGER, SIGNED, long),
    ONE(MPI_LONG_LONG, C_INTEGER, SIGNED, long long),
    ONE(MPI_UNSIGNED_CHAR, C_INTEGER, UNSIGNED, char),
    ONE(MPI_UNSIGNED_SHORT, C_INTEGER, UNSIGNED, short),
    ONE(MPI_UNSIGNED, C_INTEGER, UNSIGNED, int),
    ONE(MPI_UNSIGNED_LONG, C_INTEGER, UNSIGNED, long),
    ONE(MPI_UNSIGNED_LONG_LONG, C_INTEGER, UNSIGNED, long long),
    ONE(MPI_INT8_T, C_INTEGER, SIGNED, int8_t),
    ONE(MPI_INT16_T, C_INTEGER, SIGNED, int16_t),
    ONE(MPI_INT32_T, C_INTEGER, SIGNED, int32_t),
    ONE(MPI_INT64_T, C_INTEGER, SIGNED, int64_t),
    ONE(MPI_UINT8_T, C_INTEGER, UNSIGNED, uint8_t),
    ONE(MPI_UINT16_T, C_INTEGER, UNSIGNED, uint16_t),
    ONE(MPI_UINT32_T, C_INTEGER, UNSIGNED, uint32_t),
    ONE(MPI_UINT64_T, C_INTEGER, UNSIGNED, uint64_t),
    ONE(MPI_AINT, OTHER_INTEGER, SIGNED, MPI_Aint),
    ONE(MPI_OFFSET, OTHER_INTEGER, SIGNED, MPI_Offset),
    ONE(MPI_COUNT, OTHER_INTEGER, SIGNED, MPI_Count),
    ONE(MPI_INTEGER, OTHER_INTEGER, SIGNED, int),
    ONE(MPI_INTEGER1, OTHER_INTEGER, SIGNED, int8_t),
    ONE(MPI_INTEGER2, OTHER_INTEGER, SIGNED, int16_t),
    ONE(MPI_INTEGER4, OTHER_INTEGER, SIGNED, int32_t),
    ONE(MPI_INTEGER8, OTHER_INTEGER, SIGNED, int64_t),
    ONE(MPI_C_BOOL, LOGICAL, TRUTH, bool),
    ONE(MPI_CXX_BOOL, LOGICAL, TRUTH, bool),
    ONE(MPI_LOGICAL, LOGICAL, TRUTH, int),
    ONE(MPI_FLOAT, ORDERED, REAL, float),
    ONE(MPI_DOUBLE, ORDERED, REAL, double),
    ONE(MPI_LONG_DOUBLE, ORDERED, REAL, long double),
    ONE(MPI_REAL, ORDERED, REAL, float),
    ONE(MPI_DOUBLE_PRECISION, ORDERED, REAL, double),
    ONE(MPI_REAL4, ORDERED, REAL, float),
    ONE(MPI_REAL8, ORDERED, REAL, double),
#ifdef MPI_REAL16
    ONE(MPI_REAL16, ORDERED, QUAD, quad),
#endif
    COMPLEX(MPI_C_FLOAT_COMPLEX, REAL, float),
    COMPLEX(MPI_C_DOUBLE_COMPLEX, REAL, double),
    COMPLEX(MPI_C_LONG_DOUBLE_COMPLEX, REAL, long double),
    COMPLEX(MPI_CXX_FLOAT_COMPLEX, REAL, float),
    COMPLEX(MPI_CXX_DOUBLE_COMPLEX, REAL, double),
    COMPLEX(MPI_CXX_LONG_DOUBLE_COMPLEX, REAL, long double),
    COMPLEX(MPI_COMPLEX, REAL, float),
    COMPLEX(MPI_DOUBLE_COMPLEX, REAL, double),
    COMPLEX(MPI_COMPLEX8, REAL, float),
    COMPLEX(MPI_COMPLEX16, REAL, double),
#ifdef MPI_COMPLEX32
    COMPLEX(MPI_COMPLEX32, QUAD, quad),
#endif
    TWO(MPI_SHORT_INT, LOCATING, SIGNED, short, SIGNED, int),
    TWO(MPI_2INT, LOCATING, SIGNED, int, SIGNED, int),
    TWO(MPI_LONG_INT, LOCATING, SIGNED, long, SIGNED, int),
    TWO(MPI_FLOAT_INT, LOCATING, REAL, float, SIGNED, int),
    TWO(MPI_DOUBLE_INT, LOCATING, REAL, double, SIGNED, int),
    TWO(MPI_LONG_DOUBLE_INT, LOCATING, REAL, long double, SIGNED, int),
    TWO(MPI_2INTEGER, LOCATING, SIGNED, int, SIGNED, int),
    TWO(MPI_2REAL, LOCATING, REAL, float, REAL, float),
    TWO(MPI_2DOUBLE_PRECISION, LOCATING, REAL, double, REAL, double),
};
const int basis_count = COUNT(bases);

const char *const reduction_names[REDUCTIONS] = {"sum",
                                                 "prod",
                                                 "min",
                                                 "max",
                                                 "land",
                                                 "lor",
                                                 "lxor",
                                                 "band",
                                                 "bor",
                                                 "bxor",
                                                 "minloc",
                                                 "maxloc",
                                                 "a commuting user's",
                                                 "an ordered user's"};

MPI_Op predefined_op(reduction op)
{
    const MPI_Op ops[] = {MPI_SUM,  MPI_PROD, MPI_MIN, MPI_MAX,  MPI_LAND,   MPI_LOR,
                          MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR, MPI_MINLOC, MPI_MAXLOC};
    return ops[op];
}

/* Wraps a number to the field's width. */
static uint64_t narrowed(const field *f, uint64_t whole)
{
    const size_t spare = 64 - 8 * smaller(f->size, 8);
    return f->kind == SIGNED ? (uint64_t)((int64_t)(whole << spare) >> spare)
                             : whole << spare >> spare;
}

item draw_item(const basis *b, dice *d)
{
    item result = {0};
    const double scale = 1 + below(d, 2);
    for (int i = 0; i < 2 && b->fields[i].size; i++) {
        const field *const f = &b->fields[i];
        const bool small = b->reductions == LOCATING ? i == 0 : one_in(d, 6); /* ties and zeros */
        if (f->kind >= REAL)
            result.fields[i].real = one_in(d, 2) ? scale : -scale;
        else if (f->kind == TRUTH)
            result.fields[i].whole = (uint64_t)below(d, 2);
        else
            result.fields[i].whole = narrowed(f, small ? (uint64_t)below(d, 3) - 1 : roll(d));
    }
    return result;
}

static bool is_less(const basis *b, int i, const item *left, const item *right)
{
    const uint64_t x = left->fields[i].whole, y = right->fields[i].whole;
    if (b->fields[i].kind >= REAL)
        return left->fields[i].real < right->fields[i].real;
    return b->fields[i].kind == SIGNED ? (int64_t)x < (int64_t)y : x < y;
}

/* The ordered one composes maps x -> scale * x + shift, with 16 bits for each. */
uint32_t combine_as_user(reduction op, uint32_t left, uint32_t right)
{
    if (op == USER_COMMUTING)
        return left + right + 2 * left * right;
    const uint32_t scale = left >> 16 | 1;
    return (scale * (right >> 16 | 1)) << 16 | ((scale * right + left) & 0xffff);
}

static uint64_t combine_wholes(reduction op, uint64_t x, uint64_t y)
{
    const uint64_t results[] = {[SUM] = x + y,     [PROD] = x * y, [LAND] = x && y, [LOR] = x || y,
                                [LXOR] = !x != !y, [BAND] = x & y, [BOR] = x | y,   [BXOR] = x ^ y};
    return op >= USER_COMMUTING ? combine_as_user(op, (uint32_t)x, (uint32_t)y) : results[op];
}

item combine_items(const basis *b, reduction op, item left, item right)
{
    if (op == MIN || op == MAX || op == MINLOC || op == MAXLOC) {
        const bool less = is_less(b, 0, &left, &right), more = is_less(b, 0, &right, &left);
        if (!less && !more)
            return is_less(b, 1, &left, &right) ? left : right;
        return less == (op == MIN || op == MINLOC) ? left : right;
    }
    item result = {0};
    const double p = left.fields[0].real, q = left.fields[1].real;
    const double r = right.fields[0].real, s = right.fields[1].real;
    result.fields[0].real = op == SUM ? p + r : p * r - q * s;
    result.fields[1].real = op == SUM ? q + s : p * s + q * r;
    result.fields[0].whole =
        narrowed(b->fields, combine_wholes(op, left.fields[0].whole, right.fields[0].whole));
    return result;
}

/* Does the action with the C type of a field. Whole numbers are handled without their sign. */
#define BY_TYPE(f, ACTION)                           \
    do {                                             \
        if ((f)->kind < REAL && (f)->size == 1)      \
            ACTION(uint8_t, whole);                  \
        else if ((f)->kind < REAL && (f)->size == 2) \
            ACTION(uint16_t, whole);                 \
        else if ((f)->kind < REAL && (f)->size == 4) \
            ACTION(uint32_t, whole);                 \
        else if ((f)->kind < REAL)                   \
            ACTION(uint64_t, whole);                 \
        else if ((f)->kind == QUAD)                  \
            ACTION(quad, real);                      \
        else if ((f)->size == sizeof(float))         \
            ACTION(float, real);                     \
        else if ((f)->size == sizeof(double))        \
            ACTION(double, real);                    \
        else                                         \
            ACTION(long double, real);               \
    } while (0)
#define FIELD(type) (*(type *)(at + b->fields[i].offset))

void store_item(const basis *b, char *at, const item *value)
{
#define STORE(type, part) FIELD(type) = (type)value->fields[i].part
    for (int i = 0; i < 2 && b->fields[i].size; i++)
        BY_TYPE(&b->fields[i], STORE);
}

bool item_is(const basis *b, const char *at, const item *value)
{
    bool same = true;
#define COMPARE(type, part) same &= FIELD(const type) == (type)value->fields[i].part
    for (int i = 0; i < 2 && b->fields[i].size; i++)
        BY_TYPE(&b->fields[i], COMPARE);
    return same;
}

void blank_item(const basis *b, char *at)
{
    for (int i = 0; i < 2 && b->fields[i].size; i++)
        memset(at + b->fields[i].offset, BLANK_BYTE, b->fields[i].size);
}
