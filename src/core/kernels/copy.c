#include "core/kernels/copy.h"

#include "base/clock.h"
#include "core/kernels/race.h"

#include <unistd.h>

#if !defined(__x86_64__)
size_t line_bytes = CACHE_LINE;

__attribute__((constructor)) static void ask_line_bytes(void)
{
    const long told = sysconf(_SC_LEVEL1_DCACHE_LINESIZE);
    if (told > CACHE_LINE)
        line_bytes = (size_t)told;
}
#endif

#if defined(__x86_64__)
#include <immintrin.h>

typedef void line_copier(char *to, const char *from, size_t bytes);
typedef void pair_copier(char *to, const char *from, size_t first, size_t second);

#define UNROLLED _Pragma("GCC unroll 4")

enum { AHEAD = 8 * CACHE_LINE };

/* The processor prefetches only a few lines ahead in each stream, and none for writing. So a long
 * copy has several streams, which may ask for their lines. They keep to different offsets in their
 * pages: at one offset, streaming stores can be twenty times slower on Zen 3. */
ALWAYS_INLINE void copy_in_streams(char *to, const char *from, size_t bytes, pair_copier *pair,
                                   size_t streams, bool asks)
{
    const size_t skew = PAGE_BYTES / streams, asking = asks ? streams : 0;
    const size_t each =
        bytes > PAGE_BYTES ? ((bytes / streams + skew) & -(size_t)PAGE_BYTES) - skew : 0;
    for (size_t i = 0; i < each; i += CACHE_LINE) {
        UNROLLED for (size_t s = 0; s < asking; s++)
        {
            const size_t ahead = s * each + smaller(i + AHEAD, each - CACHE_LINE);
            __builtin_prefetch(from + ahead);
            prefetch_to_write(to + ahead, 1);
        }
        UNROLLED for (size_t s = 0; s < streams; s += 2)
            pair(to, from, s * each + i, (s + 1) * each + i);
    }
    size_t at = streams * each;
    for (; at + CACHE_LINE < bytes; at += 2 * CACHE_LINE)
        pair(to, from, at, at + CACHE_LINE);
    if (at < bytes)
        pair(to, from, at, at);
}

/* Both lines are loaded first, since a load waits for an earlier store at the same offset in
 * another page. The empty assembly keeps the stores in order, and the loop from becoming memcpy. */
#define COPY_LINES(name, instructions, vector, load, store, is_cached)                          \
    __attribute__((target(instructions))) static inline void name##_pair(                       \
        char *to, const char *from, size_t first, size_t second)                                \
    {                                                                                           \
        enum { EACH = CACHE_LINE / sizeof(vector) };                                            \
        vector parts[2 * EACH];                                                                 \
        UNROLLED for (size_t i = 0; i < LENGTH(parts); i++) parts[i] =                          \
            load((const vector *)(from + (i < EACH ? first : second)) + i % EACH);              \
        UNROLLED for (size_t i = 0; i < LENGTH(parts); i++)                                     \
        {                                                                                       \
            store((vector *)(to + (i < EACH ? first : second)) + i % EACH, parts[i]);           \
            __asm__("" : : : "memory");                                                         \
        }                                                                                       \
    }                                                                                           \
    __attribute__((target(instructions), flatten)) static void name(char *to, const char *from, \
                                                                    size_t bytes)               \
    {                                                                                           \
        if ((is_cached) && bytes >= 4 * PAGE_BYTES)                                             \
            copy_in_streams(to, from, bytes, name##_pair, 4, true);                             \
        else                                                                                    \
            copy_in_streams(to, from, bytes, name##_pair, 2, false);                            \
    }
COPY_LINES(store_avx2, "avx2", __m256i, _mm256_loadu_si256, _mm256_store_si256, true)
COPY_LINES(store_avx512, "avx512f", __m512i, _mm512_loadu_si512, _mm512_store_si512, true)
COPY_LINES(stream_avx2, "avx2", __m256i, _mm256_loadu_si256, _mm256_stream_si256, false)
COPY_LINES(stream_avx512, "avx512f", __m512i, _mm512_loadu_si512, _mm512_stream_si512, false)

static inline void copy_by_lines(char *to, const char *from, size_t bytes, line_copier *avx2,
                                 line_copier *avx512)
{
    if (bytes < 4 * CACHE_LINE || !__builtin_cpu_supports("avx2")) {
        memcpy(to, from, bytes);
        return;
    }
    const size_t head = -(uintptr_t)to % CACHE_LINE, tail = (bytes - head) % CACHE_LINE;
    if (head)
        memcpy(to, from, CACHE_LINE);
    (__builtin_cpu_supports("avx512f") ? avx512 : avx2)(to + head, from + head,
                                                        bytes - head - tail);
    if (tail)
        memcpy(to + bytes - CACHE_LINE, from + bytes - CACHE_LINE, CACHE_LINE);
}

void copy_by_vectors(void *to, const void *from, size_t bytes)
{
    copy_by_lines(to, from, bytes, store_avx2, store_avx512);
}

void copy_streaming(void *to, const void *from, size_t bytes)
{
    copy_by_lines(to, from, bytes, stream_avx2, stream_avx512);
    _mm_sfence();
}
#elif defined(__aarch64__)
#include <arm_neon.h>

/* Barriers order a non-temporal store like any other, so it needs no fence of its own. */
ALWAYS_INLINE void copy_pair(char *to, const char *from, bool streams)
{
    const uint8x16_t low = vld1q_u8((const uint8_t *)from),
                     high = vld1q_u8((const uint8_t *)from + 16);
    char(*const pair)[32] = (void *)to;
    if (streams)
        __asm__("stnp %q1, %q2, %0" : "=Q"(*pair) : "w"(low), "w"(high));
    else
        __asm__("stp %q1, %q2, %0" : "=Q"(*pair) : "w"(low), "w"(high));
}

/* A line that is written whole, from its start, need not be fetched. */
ALWAYS_INLINE void copy_by_lines(char *to, const char *from, size_t bytes, bool streams)
{
    const size_t line = line_bytes;
    if (bytes < 4 * line) {
        memcpy(to, from, bytes);
        return;
    }
    const size_t head = -(uintptr_t)to & (line - 1), end = bytes - ((bytes - head) & (line - 1));
    memcpy(to, from, head);
    for (size_t at = head; at < end; at += CACHE_LINE) {
        copy_pair(to + at, from + at, streams);
        copy_pair(to + at + 32, from + at + 32, streams);
    }
    memcpy(to + end, from + end, bytes - end);
}

void copy_by_vectors(void *to, const void *from, size_t bytes)
{
    copy_by_lines(to, from, bytes, false);
}

void copy_streaming(void *to, const void *from, size_t bytes)
{
    copy_by_lines(to, from, bytes, true);
}
#else
void copy_by_vectors(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

void copy_streaming(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
}
#endif

#if defined(__x86_64__)
static uint64_t time_string_copy(size_t past)
{
    enum { BYTES = 2 * PAGE_BYTES, TRIES = 5, COPIES = 4 };
    static _Alignas(PAGE_BYTES) char room[2 * BYTES + 2 * PAGE_BYTES];
    uint64_t least = UINT64_MAX;
    for (int try = 0; try < TRIES; try++) {
        const uint64_t start = monotonic_nanoseconds();
        for (int copy = 0; copy < COPIES; copy++) {
            char *to = room + BYTES + PAGE_BYTES + past;
            const char *from = room;
            size_t bytes = BYTES;
            __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
        }
        least = smaller(least, monotonic_nanoseconds() - start);
    }
    return least;
}

/* Where it does, it takes over ten times as long as one that is merely not aligned. */
bool string_copy_crawls(void)
{
    return time_string_copy(16) > 3 * time_string_copy(PAGE_BYTES / 2 + 16);
}
#else
bool string_copy_crawls(void)
{
    return false;
}
#endif

__attribute__((noinline)) static void copy_timed(race *r, heat h, void *to, const void *from,
                                                 size_t bytes)
{
    const uint64_t start = monotonic_nanoseconds();
    (h.by_rival ? copy_bytes : copy_by_vectors)(to, from, bytes);
    race_score(r, h, monotonic_nanoseconds() - start, bytes);
}

void copy_shared(void *to, const void *from, size_t bytes)
{
    static race races[64]; /* for each power of two */
    race *const r = &races[log_2(bytes)];
    const heat h = bytes < KiB ? (heat){0} : race_next(r);
    if (h.is_timed)
        copy_timed(r, h, to, from, bytes);
    else if (h.by_rival)
        copy_bytes(to, from, bytes);
    else
        copy_by_vectors(to, from, bytes);
}
