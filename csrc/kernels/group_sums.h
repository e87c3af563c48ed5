/* A product with 0/1 states that are too full to list. Each group of four units gets a table of the sums of its weight
   rows for all sixteen patterns, so a row of states costs one addition for each group (Arlazarov et al. 1970). */

enum { N_PATTERNS = 1 << CRBM_GROUP, N_GROUPS = CRBM_GROUPED / CRBM_GROUP };
enum { GROUP_PANEL = LANES == CRBM_LINE ? 4 : MAX_PANEL }; /* vectors, for the tables to fit the first-level cache */

/* table: (N_PATTERNS, n_vectors). Patterns that name a unit past n_units are never looked up. */
static void tabulate(vf *table, crbm_matrix weights, size_t n_units, size_t n_vectors) {
    for (size_t v = 0; v < n_vectors; v++) {
        vf sums[N_PATTERNS] = {vf_set(0)};
        CRBM_UNROLLED (unit, CRBM_GROUP) {
            const vf term = vf_load(crbm_row(weights, crbm_min(unit, n_units - 1)) + v * LANES);
            const unsigned bit = 1u << unit;
            CRBM_UNROLLED (pattern, bit) sums[bit + pattern] = vf_add(sums[pattern], term);
        }
        CRBM_UNROLLED (pattern, N_PATTERNS) table[pattern * n_vectors + v] = sums[pattern];
    }
}

CRBM_INLINE void look_up(crbm_matrix out, crbm_matrix start, const vf *tables, const crbm_states *states, size_t first,
                         size_t n_rows, unsigned n_groups, unsigned n_vectors) {
    const uint64_t *words = states->bits + first / 64;
    const size_t n_words = states->n_words;
    EACH_ROW (n_rows) {
        const uint64_t patterns = words[row * n_words] >> first % 64;
        vf sums[GROUP_PANEL];
        CRBM_UNROLLED (v, n_vectors) sums[v] = start.data ? vf_load(crbm_row(start, row) + v * LANES) : vf_set(0);
        CRBM_UNROLLED (group, N_GROUPS) {
            if (group >= n_groups) continue;
            const vf *terms = tables + (group * N_PATTERNS + (patterns >> CRBM_GROUP * group) % N_PATTERNS) * n_vectors;
            CRBM_UNROLLED (v, n_vectors) sums[v] = vf_add(sums[v], terms[v]);
        }
        CRBM_UNROLLED (v, n_vectors) vf_store(crbm_row(out, row) + v * LANES, sums[v]);
    }
}

CRBM_INLINE void sum_groups_panel(crbm_matrix out, crbm_matrix weights, const float *bias, const crbm_states *states,
                                  size_t n_rows, vf *tables, unsigned n_vectors) {
    for (size_t first = 0; first < states->width; first += CRBM_GROUPED) {
        const size_t n_units = crbm_min(CRBM_GROUPED, states->width - first);
        const unsigned n_groups = (unsigned)crbm_divide_up(n_units, CRBM_GROUP);
        for (size_t group = 0; group < n_groups; group++)
            tabulate(tables + group * N_PATTERNS * n_vectors, crbm_from(weights, first + group * CRBM_GROUP, 0),
                     n_units - group * CRBM_GROUP, n_vectors);
        const crbm_matrix start = first ? out : crbm_repeated(bias);
        if (n_groups == N_GROUPS) look_up(out, start, tables, states, first, n_rows, N_GROUPS, n_vectors);
        else look_up(out, start, tables, states, first, n_rows, n_groups, n_vectors);
    }
}

static void sum_groups(crbm_matrix out, crbm_matrix weights, const float *bias, size_t width, const crbm_states *states,
                       size_t n_rows) {
    vf tables[N_GROUPS * N_PATTERNS * GROUP_PANEL];
#define SUM(n) \
    sum_groups_panel(crbm_from(out, 0, i), crbm_from(weights, 0, i), bias ? bias + i : NULL, states, n_rows, tables, \
                     AT_MOST(n, GROUP_PANEL))
    for (size_t i = 0, n_vectors; i < width; i += n_vectors * LANES) {
        n_vectors = next_panel(crbm_divide_up(width - i, LANES), GROUP_PANEL);
        WITH_LITERAL(n_vectors, SUM)
    }
#undef SUM
}
