/* Every state of a discrete layer. The inputs due to the first few columns are tabulated, so that a state costs
   one row add, and none of the rounding drift of a Gray code. */
#include <stdlib.h>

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
    crbm_matrix table, scratch; /* scratch: n_table_rows + 1 rows for each worker */
    bool exponentiated;         /* the table, as the quick way for a binary layer needs */
    float largest;              /* magnitude in it before that */
    double table_log_weights[MOST_TABLE_ROWS];
} enumeration;

/* inputs = start + the weight rows for the values whose digits spell `number`. Returns their own log-weight. */
static double add_columns(float *inputs, const float *start, const enumeration *e, const crbm_grid *grids,
                          size_t n_grids, uint64_t number) {
    uint32_t indices[MOST_COLUMNS], count = 0;
    float amounts[MOST_COLUMNS];
    double log_weight = 0;
    for (const crbm_grid *grid = grids; grid < grids + n_grids; number /= grid->count, grid++) {
        const uint32_t digit = (uint32_t)(number % grid->count);
        indices[count] = grid->slot + digit * grid->slot_step;
        amounts[count] = (float)(grid->value + digit * grid->value_step);
        log_weight += amounts[count] * e->model->layers[e->side].bias[indices[count]];
        count += amounts[count] != 0;
    }
    const crbm_lists list = {.indices = indices, .amounts = amounts, .counts = &count};
    e->model->kernels->sum_rows(crbm_repeated(inputs), e->model->weights[e->side], start,
                                e->model->layers[crbm_other(e->side)].n_slots, &list, 1);
    return log_weight;
}

static void run_states(void *context, size_t task, size_t worker) {
    const enumeration *e = context;
    const crbm_layer *other = &e->model->layers[crbm_other(e->side)];
    const crbm_matrix inputs = crbm_from(e->scratch, worker * (e->n_table_rows + 1), 0);
    float *shared = crbm_row(inputs, e->n_table_rows);
    uint64_t state = e->first + (uint64_t)task * TASK_STATES;
    const uint64_t end = state + TASK_STATES < e->end ? state + TASK_STATES : e->end;
    while (state < end && !crbm_team_stopped(e->team, worker)) {
        const size_t low = state % e->n_table_rows, n = crbm_min(e->n_table_rows - low, (size_t)(end - state));
        double *out = e->out + (state - e->first);
        double log_weight = add_columns(shared, e->fixed_inputs, e, e->grids + e->n_tabulated,
                                        e->n_grids - e->n_tabulated, state / e->n_table_rows);
        for (size_t i = 0; i < n; i++) out[i] = log_weight + e->table_log_weights[low + i];
        const crbm_matrix table = crbm_from(e->table, low, 0);
        if (e->exponentiated) {
            other->kernels->add_softplus_table(out, table, e->largest, shared, inputs, n, other->n_slots);
        } else {
            other->kernels->axpy(inputs, 1, crbm_repeated(shared), table, n, other->n_slots);
            crbm_layer_add_log_normaliser(other, out, inputs, n);
        }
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
            e->fixed_log_weight + add_columns(crbm_row(e->table, row), NULL, e, e->grids, e->n_tabulated, row);
    e->largest = other->kernels->largest_magnitude(e->table, e->n_table_rows, other->n_slots);
    e->exponentiated = other->binary && e->n_table_rows >= 2 && e->largest < 40;
    if (e->exponentiated) other->kernels->exponentiate(e->table, e->n_table_rows, other->n_slots);
}

static void lay_out(enumeration *e, crbm_arena *arena, size_t most_rows) {
    const size_t width = e->model->layers[crbm_other(e->side)].n_slots;
    e->fixed_inputs = crbm_take(arena, width, sizeof(float));
    e->table = crbm_take_matrix(arena, most_rows, width);
    e->scratch = crbm_take_matrix(arena, crbm_team_size(e->team) * (most_rows + 1), width);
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
