#include "core/kernels/copy.h"

#include "core/kernels/processor.h"

#if defined(__x86_64__)
#include <immintrin.h>

typedef void line_copier(char *to, const char *from, size_t bytes);

/* The processor prefetches only a few lines ahead in each stream, so several streams keep more in
 * flight. The empty assembly keeps the compiler from turning the loop into memcpy. */
#define COPY_LINES(name, instructions, vector, load, store, streams)                          \
    __attribute__((target(instructions))) static inline void name##_line(char *to,            \
                                                                         const char *from)    \
    {                                                                                         \
        for (size_t i = 0; i < CACHE_LINE; i += sizeof(vector))                               \
            store((void *)(to + i), load((const void *)(from + i)));                          \
        __asm__("");                                                                          \
    }                                                                                         \
    __attribute__((target(instructions))) static void name(char *to, const char *from,        \
                                                           size_t bytes)                      \
    {                                                                                         \
        const size_t each = bytes / (streams) & -(size_t)CACHE_LINE, even = each * (streams); \
        for (size_t i = 0; i < each; i += CACHE_LINE)                                         \
            for (size_t at = i; at < even; at += each)                                        \
                name##_line(to + at, from + at);                                              \
        for (size_t at = even; at < bytes; at += CACHE_LINE)                                  \
            name##_line(to + at, from + at);                                                  \
    }
#define BY_LENGTH (bytes < 4 * PAGE_BYTES ? 2u : 4u)
COPY_LINES(store_avx2, "avx2", __m256i, _mm256_loadu_si256, _mm256_store_si256, BY_LENGTH)
COPY_LINES(store_avx512, "avx512f", __m512i, _mm512_loadu_si512, _mm512_store_si512, BY_LENGTH)
COPY_LINES(stream_avx2, "avx2", __m256i, _mm256_loadu_si256, _mm256_stream_si256, 2)
COPY_LINES(stream_avx512, "avx512f", __m512i, _mm512_loadu_si512, _mm512_stream_si512, 2)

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
        memcpy(to + bytes - tail, from + bytes - tail, tail);
}

void copy_by_vectors(void *to, const void *from, size_t bytes)
{
    copy_by_lines(to, from, bytes, store_avx2, store_avx512);
}

void copy_shared(void *to, const void *from, size_t bytes)
{
    if (bytes >= 4 * CACHE_LINE && this_processor()->fetches_by_memcpy)
        copy_bytes(to, from, bytes);
    else
        copy_by_vectors(to, from, bytes);
}

void copy_streaming(void *to, const void *from, size_t bytes)
{
    copy_by_lines(to, from, bytes, stream_avx2, stream_avx512);
    _mm_sfence();
}
#else
void copy_by_vectors(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

void copy_shared(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

void copy_streaming(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
}
#endif
