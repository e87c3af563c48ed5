/* The checks, and the list of tests that main.c runs once for each kernel set. */
#ifndef HARNESS_H
#define HARNESS_H

#include <math.h>

#include "job.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* A test goes on after a failed check, but only its first few are printed. */
#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, "%s", #condition))
/* The tolerance is absolute for small values and relative for large ones. */
#define CHECK_CLOSE(actual, expected, tolerance) check_close(__FILE__, __LINE__, actual, expected, tolerance)

void fail(const char *file, int line, const char *format, ...);
void check_close(const char *file, int line, double actual, double expected, double tolerance);
/* Says which case is in hand, for the message of a failure. */
void describe_case(const char *format, ...);

/* Zeroed, and an allocation of its own so that the sanitizer guards both ends. It lasts until `release`, or to the
   end of the test. */
#define NEW(type, count) ((type *)allocate((count) * sizeof(type)))
void *allocate(size_t size);
/* The same lifetime for a model. */
crbm_model *keep(crbm_model *);
void release(void);

/* The core is compiled with its malloc and calloc renamed, so that tests can count calls, and make one fail. */
extern size_t n_core_allocations, failing_allocation;

/* Each test file has one such list, which ends with a NULL name. */
typedef struct {
    const char *name;
    void (*run)(const crbm_kernels *);
} test;
#define TEST(function) \
    { #function, function }

extern const test api_tests[], enumeration_tests[], gap_tests[], inference_tests[], random_tests[], sampling_tests[],
    thread_tests[], training_tests[];

#endif
