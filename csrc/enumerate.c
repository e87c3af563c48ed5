/* Every state of a discrete layer. The inputs due to the first few columns are tabulated, so that a state costs
   one row add, and none of the rounding drift of a Gray code. */
#include <stdlib.h>

#include "cavity.h"
#include "job.h"

enum { MOST_COLUMNS = 64, MOST_TABLE_ROWS = 64, TASK_STATES = 4096 };

typedef struct {
    const crbm_model *model;
    crbm_side side;
    crbm_team *team;
    double *out;
    uint64_t first, end;
    crbm_grid grids[MOST_COLUMNS]; /* of the columns that have more than one value */
    size_t n_grids, n_tabulated, n_table_rows;
    float *fixed_inputs; /* the bias, and the columns that have only one */
    double fixed_log_weight;
    crbm_table table; /* with the scratch rows of every worker, and one more for each */
    double table_log_weights[MOST_TABLE_ROWS];
} enumeration;

/* inputs = start + the weight rows for the values whose digits spell `number`. Returns their own log-weight. */
static double add_columns(float *inputs, const float *start, const enumeration *e, const crbm_grid *grids,
                          size_t n_grids, uint64_t number) {
    uint32_t indices[MOST_COLUMNS], count;
    float amounts[MOST_COLUMNS];
    const crbm_lists list = {.indices = indices, .amounts = amounts, .counts = &count};
    const double log_weight = crbm_spell(&list, 0, &e->model->layers[e->side], grids, n_grids, number);
    e->model->kernels->sum_rows(crbm_repeated(inputs), e->model->weights[e->side], start,
                                e->model->layers[crbm_other(e->side)].n_slots, &list, 1);
    return log_weight;
}

static void run_states(void *context, size_t task, size_t worker) {
    const enumeration *e = context;
    crbm_table table = e->table;
    table.scratch = crbm_from(table.scratch, worker * (CRBM_TABLE_SCRATCH + 1), 0);
    float *shared = crbm_row(table.scratch, CRBM_TABLE_SCRATCH);
    uint64_t state = e->first + (uint64_t)task * TASK_STATES;
    const uint64_t end = state + TASK_STATES < e->end ? state + TASK_STATES : e->end;
    while (state < end && !crbm_team_stopped(e->team, worker)) {
        const size_t low = state % e->n_table_rows, n = crbm_min(e->n_table_rows - low, (size_t)(end - state));
        double *out = e->out + (state - e->first);
        double log_weight = add_columns(shared, e->fixed_inputs, e, e->grids + e->n_tabulated,
                                        e->n_grids - e->n_tabulated, state / e->n_table_rows);
        for (size_t i = 0; i < n; i++) out[i] = log_weight + e->table_log_weights[low + i];
        crbm_add_table_normalisers(&table, out, shared, NULL, low, n);
        state += n;
    }
}

static void tabulate(enumeration *e, size_t most_rows) {
    const crbm_layer *layer = &e->model->layers[e->side], *other = &e->model->layers[crbm_other(e->side)];
    e->model->kernels->copy(crbm_repeated(e->fixed_inputs), crbm_repeated(other->bias), 1,
                            crbm_round_up(other->n_slots, CRBM_LINE));
    for (uint32_t column = 0; column < layer->n_columns && e->n_grids < MOST_COLUMNS; column++) {
        const crbm_grid grid = crbm_layer_grid(layer, column, 0, 0);
        if (grid.count > 1) e->grids[e->n_grids++] = grid;
        else e->fixed_log_weight += add_columns(e->fixed_inputs, e->fixed_inputs, e, &grid, 1, 0);
    }
    for (e->n_table_rows = 1;
         e->n_tabulated < e->n_grids && e->n_table_rows * e->grids[e->n_tabulated].count <= most_rows;)
        e->n_table_rows *= e->grids[e->n_tabulated++].count;
    for (size_t row = 0; row < e->n_table_rows; row++)
        e->table_log_weights[row] =
            e->fixed_log_weight + add_columns(crbm_row(e->table.rows, row), NULL, e, e->grids, e->n_tabulated, row);
    crbm_seal_table(&e->table, e->n_table_rows);
}

static void lay_out(enumeration *e, crbm_arena *arena, size_t most_rows) {
    const crbm_layer *other = &e->model->layers[crbm_other(e->side)];
    e->fixed_inputs = crbm_take(arena, other->n_slots, sizeof(float));
    e->table = (crbm_table){.layer = other, .n_scratch_rows = CRBM_TABLE_SCRATCH};
    e->table.rows = crbm_take_matrix(arena, most_rows, other->n_slots);
    e->table.scratch = crbm_take_matrix(arena, crbm_team_size(e->team) * (CRBM_TABLE_SCRATCH + 1), other->n_slots);
}

crbm_outcome crbm_enumerate(crbm_job *job, double *out, crbm_side side, uint64_t first, size_t count) {
    enumeration e = {
        .model = job->model, .side = side, .team = job->team, .out = out, .first = first, .end = first + count};
    const size_t most_rows = job->model->layers[crbm_other(side)].n_slots > 128 ? 32 : MOST_TABLE_ROWS;
    crbm_arena arena = {0};
    lay_out(&e, &arena, most_rows);
    void *memory = crbm_arena_allocate(&arena, false);
    if (!memory) return CRBM_OUT_OF_MEMORY;
    lay_out(&e, &arena, most_rows);
    tabulate(&e, most_rows);
    crbm_team_run(job->team, run_states, &e, crbm_divide_up(count, TASK_STATES));
    free(memory);
    return crbm_team_stopped(job->team, 0) ? CRBM_STOPPED : CRBM_DONE;
}
