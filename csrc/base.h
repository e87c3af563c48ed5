/* What every part of the core shares: compiler glue, matrices, memory and the address of a random number. */
#ifndef CRBM_BASE_H
#define CRBM_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Lets AddressSanitizer see an overrun from one piece of an arena into the next. It is for the tests only, because
   a caller's own workspace memory would stay poisoned. */
#ifdef CRBM_RED_ZONES
#include <sanitizer/asan_interface.h>
#endif

#if defined(_MSC_VER) && !defined(__clang__)
#include <intrin.h>
#define CRBM_INLINE static __forceinline
#define CRBM_UNROLL
#define CRBM_PREFETCH(address) ((void)(address))
CRBM_INLINE uint32_t crbm_lowest_bit(uint64_t word) {
    unsigned long position;
    _BitScanForward64(&position, word);
    return position;
}
CRBM_INLINE uint32_t crbm_count_bits(uint64_t word) { return (uint32_t)__popcnt64(word); }
#else
#define CRBM_INLINE static inline __attribute__((always_inline, unused))
#ifdef __clang__
#define CRBM_UNROLL _Pragma("unroll")
#else
#define CRBM_UNROLL _Pragma("GCC unroll 16")
#endif
#define CRBM_PREFETCH(address) __builtin_prefetch(address)
CRBM_INLINE uint32_t crbm_lowest_bit(uint64_t word) { return (uint32_t)__builtin_ctzll(word); }
CRBM_INLINE uint32_t crbm_count_bits(uint64_t word) { return (uint32_t)__builtin_popcountll(word); }
#endif

/* A loop whose count is known when it is compiled, so that arrays of vectors become registers. */
#define CRBM_UNROLLED(i, count) CRBM_UNROLL for (unsigned i = 0; i < (count); i++)

#if defined(__x86_64__) || defined(_M_X64)
#define CRBM_X86
#elif defined(__aarch64__) || defined(_M_ARM64)
#define CRBM_ARM
#endif

typedef enum { CRBM_DONE, CRBM_OUT_OF_MEMORY, CRBM_STOPPED, CRBM_DIVERGED } crbm_outcome;

typedef enum { CRBM_VISIBLE, CRBM_HIDDEN } crbm_side;

CRBM_INLINE crbm_side crbm_other(crbm_side side) { return side == CRBM_VISIBLE ? CRBM_HIDDEN : CRBM_VISIBLE; }

CRBM_INLINE size_t crbm_min(size_t a, size_t b) { return a < b ? a : b; }
CRBM_INLINE size_t crbm_max(size_t a, size_t b) { return a > b ? a : b; }
CRBM_INLINE size_t crbm_divide_up(size_t n, size_t by) { return (n + by - 1) / by; }
CRBM_INLINE size_t crbm_round_up(size_t n, size_t to) { return crbm_divide_up(n, to) * to; }

enum { CRBM_LINE = 16 }; /* floats in a cache line, and in the widest vector */

/* Whole lines, and an odd number of them for long rows, so that a panel of columns spreads over all cache sets. */
CRBM_INLINE size_t crbm_stride(size_t width) {
    size_t lines = crbm_divide_up(width, CRBM_LINE);
    return (lines < 8 ? lines : lines | 1) * CRBM_LINE;
}

/* A row-major view. */
typedef struct {
    float *data;
    size_t stride;
} crbm_matrix;

CRBM_INLINE float *crbm_row(crbm_matrix matrix, size_t row) { return matrix.data + row * matrix.stride; }
CRBM_INLINE crbm_matrix crbm_from(crbm_matrix matrix, size_t row, size_t column) {
    return (crbm_matrix){crbm_row(matrix, row) + column, matrix.stride};
}
/* One row that stands for every row. */
CRBM_INLINE crbm_matrix crbm_repeated(const float *row) { return (crbm_matrix){(float *)row, 0}; }

/* Hands out line-aligned pieces of one allocation. With no base it only measures, so a layout is written once
   and run twice. */
typedef struct {
    char *base;
    size_t used;
} crbm_arena;

CRBM_INLINE void *crbm_take(crbm_arena *arena, size_t count, size_t size) {
    const size_t start = arena->used, line = CRBM_LINE * sizeof(float);
    arena->used += crbm_round_up(count * size, line);
#ifdef CRBM_RED_ZONES
    if (arena->base) __asan_poison_memory_region(arena->base + arena->used, line);
    arena->used += line;
#endif
    return arena->base ? arena->base + start : NULL;
}
CRBM_INLINE crbm_matrix crbm_take_matrix(crbm_arena *arena, size_t n_rows, size_t width) {
    return (crbm_matrix){crbm_take(arena, n_rows * crbm_stride(width), sizeof(float)), crbm_stride(width)};
}

/* Gives a measured arena its memory and rewinds it. Returns the pointer to pass to `free`, or NULL. */
void *crbm_arena_allocate(crbm_arena *arena, bool zeroed);
/* The same, zeroed, for memory of which every byte will be read over and over. */
void *crbm_arena_allocate_hot(crbm_arena *);

/* A random number is a function of these and of its unit's slot, never of who computes it or in what order. */
typedef struct {
    uint64_t seed;
    uint64_t step;    /* the update, or the sweep of a sampling job */
    uint32_t sweep;   /* within an update */
    uint32_t chain;   /* of the first row; later rows count up */
    uint32_t purpose; /* a crbm_purpose, plus the side being drawn */
} crbm_stream;

typedef enum {
    CRBM_FOR_CHAINS = 0,
    CRBM_FOR_GAPS = 2,
    CRBM_FOR_START = 4,
    CRBM_FOR_NEXT = 5,
    CRBM_FOR_SWAP = 6,
    CRBM_FOR_PARTNER = 7
} crbm_purpose;

#endif
