/* Counting similar sequences, with four letters to a word and one other sequence to a lane. */

/* For each of CRBM_LINE sequences, adds how many of the others differ from it at no more than `most` sites.
   others: (n_tiles, n_words, CRBM_LINE)   own: one such tile. Letters are below 128. */
static void count_similar(uint32_t *counts, const uint32_t *own, const uint32_t *others, size_t n_tiles, size_t n_words,
                          uint32_t most) {
    enum { AT_ONCE = 8, SPAN = 255 }; /* sequences that share each load; words before a byte's count could overflow */
    for (const uint32_t *tile = others; tile < others + n_tiles * n_words * CRBM_LINE; tile += n_words * CRBM_LINE) {
        for (size_t lane = 0; lane < CRBM_LINE; lane += LANES) {
            for (size_t first = 0; first < CRBM_LINE; first += AT_ONCE) {
                vi totals[AT_ONCE], bytes[AT_ONCE];
                CRBM_UNROLLED (s, AT_ONCE) totals[s] = vi_set(0);
                for (size_t start = 0; start < n_words; start += SPAN) {
                    CRBM_UNROLLED (s, AT_ONCE) bytes[s] = vi_set(0);
                    for (size_t word = start; word < crbm_min(start + SPAN, n_words); word++) {
                        const vi letters = vi_load(tile + word * CRBM_LINE + lane);
                        CRBM_UNROLLED (s, AT_ONCE) {
                            /* Adding 127 carries into a byte's top bit unless the byte is 0. */
                            vi carried =
                                vi_add(vi_xor(letters, vi_set(own[word * CRBM_LINE + first + s])), vi_set(0x7f7f7f7f));
                            bytes[s] = vi_add(bytes[s], vi_and(vi_shr(carried, 7), vi_set(0x01010101)));
                        }
                    }
                    CRBM_UNROLLED (s, AT_ONCE) {
                        vi pairs = vi_add(vi_and(bytes[s], vi_set(0x00ff00ff)),
                                          vi_and(vi_shr(bytes[s], 8), vi_set(0x00ff00ff)));
                        totals[s] = vi_add(totals[s], vi_add(vi_and(pairs, vi_set(0xffff)), vi_shr(pairs, 16)));
                    }
                }
                CRBM_UNROLLED (s, AT_ONCE)
                    counts[first + s] +=
                        crbm_count_bits(vm_bits(vf_less(vf_from_int(totals[s]), vf_set((float)most + 0.5f))));
            }
        }
    }
}
