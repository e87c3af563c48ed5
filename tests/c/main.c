/* Runs every test whose name holds the argument, if there is one, on every kernel set that this CPU has. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness.h"

enum { MOST_PRINTED = 5, MOST_KEPT = 4096 };

static char current_case[200];
static size_t n_failed_checks;

void describe_case(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(current_case, sizeof current_case, format, arguments);
    va_end(arguments);
}

void fail(const char *file, int line, const char *format, ...) {
    if (n_failed_checks++ >= MOST_PRINTED) return;
    va_list arguments;
    va_start(arguments, format);
    printf("%s:%d: ", file, line);
    vprintf(format, arguments);
    printf(" [%s]\n", current_case);
    va_end(arguments);
}

void check_close(const char *file, int line, double actual, double expected, double tolerance) {
    if (!(fabs(actual - expected) <= tolerance * fmax(1, fabs(expected))))
        fail(file, line, "%.9g, where %.9g was expected", actual, expected);
}

static struct {
    void *memory;
    crbm_model *model;
} kept[MOST_KEPT];
static size_t n_kept;

void *allocate(size_t size) {
    if (n_kept == MOST_KEPT || !(kept[n_kept].memory = calloc(size + !size, 1))) abort();
    return kept[n_kept++].memory;
}

crbm_model *keep(crbm_model *model) {
    if (n_kept == MOST_KEPT || !model) abort();
    return kept[n_kept++].model = model;
}

void release(void) {
    for (size_t i = 0; i < n_kept; i++) free(kept[i].memory), crbm_model_free(kept[i].model);
    memset(kept, 0, n_kept * sizeof *kept);
    n_kept = 0;
}

size_t n_core_allocations, failing_allocation;

void *counted_malloc(size_t size) {
    void *memory = ++n_core_allocations == failing_allocation ? NULL : malloc(size);
    return memory ? memset(memory, 0xFF, size) : NULL; /* NaNs, so that a use before writing shows */
}

void *counted_calloc(size_t count, size_t size) {
    return ++n_core_allocations == failing_allocation ? NULL : calloc(count, size);
}

static bool passes(const test *one, const crbm_kernels *kernels) {
    n_failed_checks = failing_allocation = 0;
    current_case[0] = '\0';
    one->run(kernels);
    release();
    if (n_failed_checks) printf("FAILED %s on %s\n", one->name, kernels->name);
    fflush(stdout);
    return !n_failed_checks;
}

int main(int argc, char **argv) {
    const test *const files[] = {random_tests,   inference_tests, enumeration_tests, gap_tests,
                                 sampling_tests, training_tests,  api_tests,         thread_tests};
    unsigned n_run = 0, n_passed = 0;
    for (size_t rank = 0; crbm_kernel_set(rank); rank++) {
        printf("kernels: %s\n", crbm_kernel_set(rank)->name);
        for (size_t file = 0; file < COUNT(files); file++) {
            for (const test *one = files[file]; one->name; one++) {
                if (argc > 1 && !strstr(one->name, argv[1])) continue;
                n_run++;
                n_passed += passes(one, crbm_kernel_set(rank));
            }
        }
    }
    printf("%u passed, %u failed\n", n_passed, n_run - n_passed);
    return n_run && n_passed == n_run ? EXIT_SUCCESS : EXIT_FAILURE;
}
