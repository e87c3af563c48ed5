#define _DEFAULT_SOURCE /* for madvise */
#include "base.h"

#include <stdlib.h>
#include <string.h>

#ifdef __linux__
#include <sys/mman.h>
#endif

static void *allocate_aligned(crbm_arena *arena, size_t size, size_t alignment, bool zeroed) {
    char *memory = zeroed ? calloc(size + alignment, 1) : malloc(size + alignment);
    if (memory) *arena = (crbm_arena){memory + (alignment - (uintptr_t)memory % alignment) % alignment, 0};
    return memory;
}

void *crbm_arena_allocate(crbm_arena *arena, bool zeroed) {
    return allocate_aligned(arena, arena->used, CRBM_LINE * sizeof(float), zeroed);
}

void *crbm_arena_allocate_hot(crbm_arena *arena) {
#ifdef MADV_HUGEPAGE
    /* Weights about the size of the second-level cache fit it only if their pages are contiguous. */
    const size_t huge_page = (size_t)2 << 20, used = arena->used, size = crbm_round_up(used, huge_page);
    if (used > huge_page / 4) {
        void *memory = allocate_aligned(arena, size, huge_page, false);
        if (!memory) return NULL;
        madvise(arena->base, size, MADV_HUGEPAGE);
        madvise(arena->base, size, MADV_DONTNEED); /* drops any small pages that the heap had here */
        memset(arena->base, 0, used);
        return memory;
    }
#endif
    return crbm_arena_allocate(arena, true);
}
