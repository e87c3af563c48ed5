/* The program that test_export.py builds around two exported models. Rows come in and results go out as raw bytes. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "first.h"
#include "second.h"

enum { N_THREADS = 4, MOST_ROWS = 100, MOST_CELLS = 100 };

static struct {
    float cells[MOST_CELLS], features[MOST_CELLS];
    double free_energy;
    int status;
} rows[MOST_ROWS];
static size_t n_rows;
static bool use_first;

static void *work(void *start) {
    for (size_t r = *(size_t *)start; r < n_rows; r += N_THREADS) {
        rows[r].status = (use_first ? first_features : second_features)(rows[r].features, rows[r].cells);
        if (!rows[r].status)
            rows[r].status = (use_first ? first_free_energy : second_free_energy)(&rows[r].free_energy, rows[r].cells);
    }
    return NULL;
}

static int print_names(void) {
    for (size_t c = 0; c < FIRST_N_COLUMNS; c++) {
        printf("%s%c", first_column_names[c], 0);
        for (const char *const *label = first_labels[c]; label && *label; label++) printf("%s%c", *label, 0);
    }
    return 0;
}

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    if (!strcmp(argv[1], "names")) return print_names();
    use_first = !strcmp(argv[1], "first");
    const size_t n_columns = use_first ? (size_t)FIRST_N_COLUMNS : (size_t)SECOND_N_COLUMNS;
    const size_t n_hidden = use_first ? (size_t)FIRST_N_HIDDEN : (size_t)SECOND_N_HIDDEN;
    while (n_rows < MOST_ROWS && fread(rows[n_rows].cells, sizeof(float), n_columns, stdin) == n_columns) n_rows++;

    pthread_t threads[N_THREADS];
    size_t starts[N_THREADS];
    for (size_t t = 0; t < N_THREADS; t++) {
        starts[t] = t;
        if (pthread_create(&threads[t], NULL, work, &starts[t])) return 2;
    }
    for (size_t t = 0; t < N_THREADS; t++) pthread_join(threads[t], NULL);

    for (size_t r = 0; r < n_rows; r++) {
        if (rows[r].status) {
            fputs(first_crbm_message((first_crbm_status)rows[r].status), stderr);
            return 1;
        }
        fwrite(rows[r].features, sizeof(float), n_hidden, stdout);
        fwrite(&rows[r].free_energy, sizeof(double), 1, stdout);
    }
    return 0;
}
