#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* for sched_getcpu */
#endif
#include "team.h"

#ifdef _WIN32
#include <windows.h>
#define yield_thread SwitchToThread
#else
#include <sched.h>
#define yield_thread sched_yield
#endif

#if defined(_MSC_VER) && !defined(__clang__)
static uint64_t load(uint64_t *p) { return (uint64_t)ReadAcquire64((LONG64 *)p); }
static void store(uint64_t *p, uint64_t x) { WriteRelease64((LONG64 *)p, (LONG64)x); }
static void increment(uint64_t *p) { InterlockedIncrement64((LONG64 *)p); }
static bool replace(uint64_t *p, uint64_t old, uint64_t x) {
    return InterlockedCompareExchange64((LONG64 *)p, (LONG64)x, (LONG64)old) == (LONG64)old;
}
#define relax YieldProcessor
#else
static uint64_t load(uint64_t *p) { return __atomic_load_n(p, __ATOMIC_ACQUIRE); }
static void store(uint64_t *p, uint64_t x) { __atomic_store_n(p, x, __ATOMIC_RELEASE); }
static void increment(uint64_t *p) { __atomic_fetch_add(p, 1, __ATOMIC_ACQ_REL); }
static bool replace(uint64_t *p, uint64_t old, uint64_t x) {
    return __atomic_compare_exchange_n(p, &old, x, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}
#ifdef CRBM_X86
#define relax __builtin_ia32_pause
#else
#define relax() ((void)0)
#endif
#endif

/* The next task is usually microseconds away, but a busy machine needs the core back. */
static void spin(unsigned *n_spins) {
    if (++*n_spins < 256) relax();
    else yield_thread();
}

/* Even workers claim from the front and odd ones from the back, so that from one update to the next a worker
   tends to get the weights that are already in its cache. */
static bool run_one(crbm_team *team, size_t worker) {
    for (;;) {
        uint64_t range = load(&team->unclaimed), first = range & UINT32_MAX, end = range >> 32;
        if (first == end) return false;
        if (!replace(&team->unclaimed, range, worker % 2 ? range - ((uint64_t)1 << 32) : range + 1)) continue;
        /* The job cannot end before this task does, so its fields are now safe to read. */
        team->task(team->context, worker % 2 ? end - 1 : first, worker);
        increment(&team->n_finished);
        return true;
    }
}

void crbm_team_run(crbm_team *team, crbm_task *task, void *context, size_t n_tasks) {
    if (crbm_team_size(team) == 1 || n_tasks == 1) {
        for (size_t i = 0; i < n_tasks; i++) task(context, i, 0);
        return;
    }
    team->task = task;
    team->context = context;
    store(&team->n_finished, 0);
    store(&team->unclaimed, (uint64_t)n_tasks << 32);
    while (run_one(team, 0)) continue;
    for (unsigned n_spins = 0; load(&team->n_finished) < n_tasks; spin(&n_spins)) crbm_team_stopped(team, 0);
}

void crbm_team_serve(crbm_team *team, size_t worker) {
    for (unsigned n_spins = 0; !load(&team->closed); spin(&n_spins))
        if (run_one(team, worker)) n_spins = 0;
}

enum { NOT_WAITING, WAITING, RESERVED, MOST_WAITING_SPINS = 600 }; /* which take about 0.1 ms */

void crbm_post_serve(crbm_post *post) {
    for (;;) {
        crbm_team_serve(post->team, post->worker);
        store(&post->state, WAITING);
        for (unsigned n_spins = 0; load(&post->state) != NOT_WAITING; spin(&n_spins))
            if (n_spins > MOST_WAITING_SPINS && replace(&post->state, WAITING, NOT_WAITING)) return;
    }
}

bool crbm_post_offer(crbm_post *post, crbm_team *team, size_t worker) {
    if (!replace(&post->state, WAITING, RESERVED)) return false;
    post->team = team, post->worker = worker;
    store(&post->state, NOT_WAITING);
    return true;
}

void crbm_team_close(crbm_team *team) { store(&team->closed, 1); }

bool crbm_team_stopped(crbm_team *team, size_t worker) {
    if (!team) return false;
    if (load(&team->stopped)) return true;
    if (worker != 0 || !team->should_stop || !team->should_stop(team->host)) return false;
    store(&team->stopped, 1);
    return true;
}

size_t crbm_block_rows(size_t n_rows, size_t most) {
    size_t n_blocks = crbm_divide_up(n_rows, most);
    if (n_rows >= 16) n_blocks = crbm_round_up(n_blocks, 2); /* so that two threads finish together */
    return crbm_divide_up(n_rows, n_blocks);
}

int crbm_current_core(void) {
#ifdef __linux__
    return sched_getcpu();
#else
    return -1;
#endif
}
