#include "base.h"

#include <stdlib.h>

void *crbm_arena_allocate(crbm_arena *arena, bool zeroed) {
    const size_t line = CRBM_LINE * sizeof(float);
    char *memory = zeroed ? calloc(arena->used + line, 1) : malloc(arena->used + line);
    if (memory) *arena = (crbm_arena){memory + (line - (uintptr_t)memory % line) % line, 0};
    return memory;
}
