#include "kernels/copy.h"

#include <string.h>

#if defined(__x86_64__)
#include <immintrin.h>

#define STREAM_LINES(name, instructions, vector, load, store)                          \
    __attribute__((target(instructions))) static void name(char *to, const char *from, \
                                                           size_t bytes)               \
    {                                                                                  \
        for (size_t i = 0; i < bytes; i += sizeof(vector))                             \
            store((void *)(to + i), load((const void *)(from + i)));                   \
    }
STREAM_LINES(stream_sse2, "sse2", __m128i, _mm_loadu_si128, _mm_stream_si128)
STREAM_LINES(stream_avx2, "avx2", __m256i, _mm256_loadu_si256, _mm256_stream_si256)
STREAM_LINES(stream_avx512, "avx512f", __m512i, _mm512_loadu_si512, _mm512_stream_si512)

void copy_streaming(void *to, const void *from, size_t bytes)
{
    char *const target = to;
    const char *const source = from;
    const size_t head = smaller(-(uintptr_t)to % CACHE_LINE, bytes);
    const size_t lines = (bytes - head) / CACHE_LINE * CACHE_LINE;
    memcpy(target, source, head);
    if (__builtin_cpu_supports("avx512f"))
        stream_avx512(target + head, source + head, lines);
    else if (__builtin_cpu_supports("avx2"))
        stream_avx2(target + head, source + head, lines);
    else
        stream_sse2(target + head, source + head, lines);
    memcpy(target + head + lines, source + head + lines, bytes - head - lines);
    _mm_sfence();
}
#else
void copy_streaming(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
}
#endif
