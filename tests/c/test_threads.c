/* Every name here has "threads" in it, which is how the ThreadSanitizer build picks them. */
#include <pthread.h>
#include <sched.h>
#include <string.h>

#include "cases.h"
#include "crbm.h"

enum { N_WORKERS = 3 };

typedef struct {
    pthread_t thread;
    crbm_team *team;
    size_t number;
} helper;

typedef struct {
    crbm_team team;
    helper helpers[N_WORKERS];
} crew;

static void *serve(void *own) {
    crbm_team_serve(((helper *)own)->team, ((helper *)own)->number);
    return NULL;
}

static crew *hire(size_t n_workers) {
    crew *c = NEW(crew, 1);
    c->team.n_workers = n_workers;
    for (size_t w = 1; w < n_workers; w++) {
        c->helpers[w] = (helper){.team = &c->team, .number = w};
        CHECK(!pthread_create(&c->helpers[w].thread, NULL, serve, &c->helpers[w]));
    }
    return c;
}

static void dismiss(crew *c) {
    crbm_team_close(&c->team);
    for (size_t w = 1; w < c->team.n_workers; w++) pthread_join(c->helpers[w].thread, NULL);
}

enum { MOST_TASKS = 40 };

typedef struct {
    size_t by_task[MOST_TASKS], by_worker[N_WORKERS];
} tally;

static void count_run(void *context, size_t task, size_t worker) {
    ((tally *)context)->by_task[task]++;
    ((tally *)context)->by_worker[worker]++;
    sched_yield(); /* so that helpers get a turn even on one core */
}

static void threads_run_each_task_once(const crbm_kernels *kernels) {
    (void)kernels;
    crew *c = hire(N_WORKERS);
    tally runs = {{0}, {0}};
    for (size_t n_tasks = 0; n_tasks <= MOST_TASKS; n_tasks++) crbm_team_run(&c->team, count_run, &runs, n_tasks);
    dismiss(c);
    for (size_t task = 0; task < MOST_TASKS; task++) CHECK(runs.by_task[task] == MOST_TASKS - task);
    CHECK(runs.by_worker[1] + runs.by_worker[2] > 0);
}

static void *serve_post(void *post) {
    crbm_post_serve(post);
    return NULL;
}

/* Whether the offer comes in time is up to the scheduler, and the second team must finish either way. */
static void threads_go_from_team_to_team(const crbm_kernels *kernels) {
    (void)kernels;
    crbm_team teams[2] = {{.n_workers = 2}, {.n_workers = 3}};
    crbm_post post = {.team = teams, .worker = 1};
    pthread_t thread;
    tally runs = {{0}, {0}};
    CHECK(!pthread_create(&thread, NULL, serve_post, &post));
    crbm_team_run(teams, count_run, &runs, MOST_TASKS);
    CHECK(!crbm_post_offer(&post, teams + 1, 2)); /* it is still busy */
    crbm_team_close(teams);
    bool taken = false;
    for (int attempt = 0; attempt < 1000 && !(taken = crbm_post_offer(&post, teams + 1, 2)); attempt++) sched_yield();
    crbm_team_run(teams + 1, count_run, &runs, MOST_TASKS);
    crbm_team_close(teams + 1);
    pthread_join(thread, NULL);
    for (size_t task = 0; task < MOST_TASKS; task++) CHECK(runs.by_task[task] == 2);
    CHECK(taken || !runs.by_worker[2]);
    CHECK(!crbm_post_offer(&post, teams, 1)); /* it has left */
}

enum { N_ROWS = 140, N_COLUMNS = 24, N_HIDDEN = 130, N_STATES = 9000 };

typedef struct {
    float features[N_ROWS * N_HIDDEN], walked[N_ROWS * 2 * N_COLUMNS];
    float settled[N_ROWS * N_HIDDEN];
    double log_weights[N_ROWS], pseudo[N_ROWS], summed[N_ROWS], enumerated[N_STATES];
} results;

static results *train_and_use(const crbm_kernels *kernels, size_t n_workers, crbm_method method,
                              crbm_unit_type hidden) {
    const shape s = {DISCRETE, hidden, N_COLUMNS, N_HIDDEN, N_ROWS, {method == CRBM_CD ? naive_gemm : NULL, false}};
    crbm_model *model = random_model(kernels, s);
    float *cells = random_rows(model, CRBM_VISIBLE, N_ROWS, 0.3);
    const crbm_rows rows = dense_rows(cells, N_ROWS, 2 * N_COLUMNS);
    crbm_training training = training_for(model, method, N_ROWS);
    const crbm_batches batches = full_batches(rows, 3, 0.01f);
    crew *c = hire(n_workers);
    CHECK(crbm_train(model, &training, &batches, &s.blas, &c->team) == CRBM_DONE);
    CHECK(crbm_model_pack(model, CRBM_PACK_ALL) == CRBM_DONE);

    results *r = NEW(results, 1);
    crbm_job job = job_for(model, s.blas);
    job.team = &c->team;
    const crbm_walk walk = {.n_chains = N_ROWS, .n_sweeps = 3, .start = &rows, .out = {r->walked, 2 * N_COLUMNS}};
    CHECK(crbm_respond(&job, (crbm_matrix){r->features, N_HIDDEN}, CRBM_VISIBLE, &rows, NULL) == CRBM_DONE);
    CHECK(crbm_log_weights(&job, r->log_weights, &rows, NULL) == CRBM_DONE);
    CHECK(crbm_run_walk(&job, &walk) == CRBM_DONE);
    CHECK(crbm_pseudo_log_likelihood(&job, r->pseudo, &rows) == CRBM_DONE);
    for (size_t row = 0; row < N_ROWS; row++)
        for (size_t gap = 0; gap < row % 10; gap++) cells[row * 2 * N_COLUMNS + 5 * gap] = NAN;
    CHECK(crbm_respond(&job, (crbm_matrix){r->settled, N_HIDDEN}, CRBM_VISIBLE, &rows, NULL) == CRBM_DONE);
    CHECK(crbm_sum_out_gaps(&job, r->summed, &rows, 16) == CRBM_DONE);
    if (hidden == CRBM_BINARY) CHECK(crbm_enumerate(&job, r->enumerated, CRBM_VISIBLE, 0, N_STATES) == CRBM_DONE);
    dismiss(c);
    return r;
}

static void threads_change_no_bit(const crbm_kernels *kernels) {
    for (crbm_method method = CRBM_CD; method <= CRBM_PT; method++) {
        const crbm_unit_type hidden = method == CRBM_CD ? CRBM_DRELU : CRBM_BINARY;
        describe_case("method %d", method);
        CHECK(!memcmp(train_and_use(kernels, 1, method, hidden), train_and_use(kernels, N_WORKERS, method, hidden),
                      sizeof(results)));
    }
}

static bool after_some_polls(void *n_polls) { return ++*(int *)n_polls > 5; }

static void threads_stop_when_asked(const crbm_kernels *kernels) {
    const crbm_model *model = random_model(kernels, (shape){.n_columns = 9, .n_hidden = 9});
    const crbm_rows rows = dense_rows(random_rows(model, CRBM_VISIBLE, N_ROWS, 0.3), N_ROWS, 9);
    const crbm_walk endless = {
        .n_chains = N_ROWS, .n_sweeps = UINT64_MAX, .start = &rows, .out = {NEW(float, N_ROWS * 9), 9}};
    crew *c = hire(N_WORKERS);
    c->team.should_stop = after_some_polls, c->team.host = NEW(int, 1);
    crbm_job job = job_for(model, (crbm_blas){0});
    job.team = &c->team;
    CHECK(crbm_run_walk(&job, &endless) == CRBM_STOPPED);
    dismiss(c);
}

typedef struct {
    pthread_t thread;
    crbm_workspace *workspace;
    float drawn[3], features[2];
} reader;

static void *read_model(void *own) {
    reader *r = own;
    if (crbm_gibbs(r->drawn, (float[]){0, 1, 0}, 1, 100, 0, r->workspace) == CRBM_OK)
        crbm_features(r->features, r->drawn, 1, r->workspace);
    return NULL;
}

static void threads_share_a_public_model(const crbm_kernels *kernels) {
    const float values[] = {0.5f, -1, 2, 0.25f, 1, -2};
    const crbm_spec spec = {.n_columns = 3,
                            .n_hidden = 2,
                            .components = values,
                            .intercept_visible = values,
                            .intercept_hidden = values,
                            .kernels = kernels->name};
    crbm_rbm *rbm;
    CHECK(crbm_create(&rbm, &spec) == CRBM_OK);
    const size_t size = crbm_workspace_size(rbm, 1);
    reader *readers = NEW(reader, N_WORKERS);
    for (reader *r = readers; r < readers + N_WORKERS; r++) {
        CHECK(crbm_workspace_init(&r->workspace, allocate(size), size, rbm) == CRBM_OK);
        CHECK(!pthread_create(&r->thread, NULL, read_model, r));
    }
    for (reader *r = readers; r < readers + N_WORKERS; r++) {
        pthread_join(r->thread, NULL);
        CHECK(r->features[0] > 0 && !memcmp(r->features, readers->features, sizeof r->features));
    }
    crbm_destroy(rbm);
}

static void threads_change_no_bit_of_a_small_batch(const crbm_kernels *kernels) {
    enum { N_CHAINS = 5 };
    const shape s = {.n_columns = N_COLUMNS, .n_hidden = N_HIDDEN};
    const crbm_model *models[2];
    for (size_t i = 0; i < 2; i++) {
        crbm_model *model = random_model(kernels, s);
        crbm_training training = training_for(model, CRBM_PCD, N_CHAINS);
        const crbm_rows rows = dense_rows(random_rows(model, CRBM_VISIBLE, N_CHAINS, 0.3), N_CHAINS, N_COLUMNS);
        const crbm_batches batches = full_batches(rows, 50, 0.01f);
        crew *c = hire(i ? N_WORKERS : 1);
        training.k = 1;
        CHECK(crbm_train(model, &training, &batches, &s.blas, &c->team) == CRBM_DONE);
        dismiss(c);
        models[i] = model;
    }
    const crbm_matrix alone = models[0]->weights[CRBM_VISIBLE], shared = models[1]->weights[CRBM_VISIBLE];
    CHECK(!memcmp(alone.data, shared.data, N_COLUMNS * alone.stride * sizeof *alone.data));
}

const test thread_tests[] = {TEST(threads_go_from_team_to_team),
                             TEST(threads_change_no_bit_of_a_small_batch),
                             TEST(threads_run_each_task_once),
                             TEST(threads_change_no_bit),
                             TEST(threads_stop_when_asked),
                             TEST(threads_share_a_public_model),
                             {0}};
