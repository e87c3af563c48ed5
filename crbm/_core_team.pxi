# The jobs, each run without the GIL by a team that answers Ctrl-C.

METHODS = {"cd": CRBM_CD, "pcd": CRBM_PCD, "pt": CRBM_PT, "ptt": CRBM_PTT}

cdef long POLL_NANOSECONDS = 50_000_000


cdef long poll_period() noexcept nogil:
    cdef timespec now
    timespec_get(&now, TIME_UTC)
    return now.tv_nsec // POLL_NANOSECONDS


cdef flag should_stop(void *team) noexcept nogil:
    # Taking the GIL can mean waiting for it, so look for signals only when the clock has moved on.
    cdef long period = poll_period()
    if period == (<Team>team).last_period:
        return False
    (<Team>team).last_period = period
    with gil:
        try:
            PyErr_CheckSignals()
        except BaseException as error:
            (<Team>team).interruption = error
            return True
    return False


cdef const crbm_stream *optional_stream(crbm_stream *stream, seed) except? NULL:
    if seed is None:
        return NULL
    stream[0] = crbm_stream(seed, 0, 0, 0, 0)
    return stream


cdef class Team:
    cdef crbm_team c
    cdef crbm_job job
    cdef long last_period
    cdef object interruption

    def __cinit__(self, size_t n_workers, gemm):
        self.c.n_workers = n_workers
        self.c.should_stop = should_stop
        self.c.host = <void *>self
        self.last_period = poll_period()
        self.job.team = &self.c
        if gemm is not None:
            self.job.blas = crbm_blas(<crbm_gemm *>PyCapsule_GetPointer(gemm, "crbm.gemm"), always_gemm)

    def close(self):
        crbm_team_close(&self.c)

    cdef crbm_job *start(self, Model model, bint needs_packs) except NULL:
        if needs_packs:
            model.pack()
        self.job.model = model.c
        self.job.found = 0
        return &self.job

    cdef finish(self, crbm_outcome outcome):
        if self.interruption is not None:
            error, self.interruption = self.interruption, None
            raise error
        if outcome == CRBM_OUT_OF_MEMORY:
            raise MemoryError("Not enough memory for the workspace.")
        if outcome == CRBM_DIVERGED:
            raise FloatingPointError("The weights grew without bound.")
        return self.job.found

    def respond(self, Model model not None, Rows rows not None, out not None, crbm_side side, seed):
        cdef crbm_job *job = self.start(model, side == CRBM_HIDDEN or seed is not None)
        cdef const crbm_rows *given = rows.of(model, side)
        cdef crbm_matrix result = matrix(out, given.n_rows, model.n_columns(<crbm_side>(1 - side)))
        cdef crbm_stream storage
        cdef const crbm_stream *stream = optional_stream(&storage, seed)
        with nogil:
            outcome = crbm_respond(job, result, side, given, stream)
        return self.finish(outcome)

    def impute(self, Model model not None, Rows rows not None, out not None, seed):
        cdef crbm_job *job = self.start(model, seed is not None)
        cdef const crbm_rows *given = rows.of(model, CRBM_VISIBLE)
        cdef crbm_matrix result = matrix(out, given.n_rows, model.n_columns(CRBM_VISIBLE))
        cdef crbm_stream storage
        cdef const crbm_stream *stream = optional_stream(&storage, seed)
        with nogil:
            outcome = crbm_impute(job, result, given, stream)
        return self.finish(outcome)

    def log_weights(self, Model model not None, Rows rows not None, out not None, Rows hidden=None):
        cdef crbm_job *job = self.start(model, False)
        cdef const crbm_rows *given = rows.of(model, CRBM_VISIBLE)
        cdef const crbm_rows *partners = NULL
        if hidden is not None:
            partners = hidden.of(model, CRBM_HIDDEN)
        cdef double *result = doubles(out, given.n_rows)
        if partners and partners.n_rows != given.n_rows:
            raise ValueError("The two layers' rows do not pair up.")
        with nogil:
            outcome = crbm_log_weights(job, result, given, partners)
        return self.finish(outcome)

    def sum_out_gaps(self, Model model not None, Rows rows not None, out not None, uint32_t most):
        cdef crbm_job *job = self.start(model, False)
        cdef const crbm_rows *given = rows.of(model, CRBM_VISIBLE)
        cdef double *result = doubles(out, given.n_rows)
        with nogil:
            outcome = crbm_sum_out_gaps(job, result, given, most)
        return self.finish(outcome)

    def column_log_weights(self, Model model not None, Rows rows not None, out not None, uint32_t column):
        cdef crbm_job *job = self.start(model, False)
        cdef const crbm_rows *given = rows.of(model, CRBM_VISIBLE)
        if column >= model.n_columns(CRBM_VISIBLE):
            raise IndexError("The model has no such column.")
        cdef double *result = doubles(out, given.n_rows * crbm_layer_grid(&model.c.layers[0], column, 0, 0).count)
        with nogil:
            outcome = crbm_column_log_weights(job, result, given, column)
        return self.finish(outcome)

    def pseudo_log_likelihood(self, Model model not None, Rows rows not None, out not None):
        cdef crbm_job *job = self.start(model, False)
        cdef const crbm_rows *given = rows.of(model, CRBM_VISIBLE)
        cdef double *result = doubles(out, given.n_rows)
        with nogil:
            outcome = crbm_pseudo_log_likelihood(job, result, given)
        return self.finish(outcome)

    def add_totals(self, Model model not None, Rows rows not None, totals not None, weights):
        cdef crbm_job *job = self.start(model, False)
        cdef const crbm_rows *given = rows.of(model, CRBM_VISIBLE)
        parts = np.zeros((self.c.n_workers, 2, model.n_slots(CRBM_VISIBLE)))
        cdef double *sums = doubles(parts, parts.size)
        cdef const float *row_weights = floats(weights, given.n_rows)
        with nogil:
            outcome = crbm_add_totals(job, sums, given, row_weights)
        totals += parts.sum(axis=0)
        return self.finish(outcome)

    def enumerate(self, Model model not None, out not None, crbm_side side, uint64_t first):
        cdef crbm_job *job = self.start(model, side == CRBM_HIDDEN)
        cdef size_t count = len(out)
        cdef double *result = doubles(out, count)
        if not model.is_discrete(side):
            raise ValueError("Only discrete units can be enumerated.")
        with nogil:
            outcome = crbm_enumerate(job, result, side, first, count)
        self.finish(outcome)

    def count_similar(self, counts not None, tiles not None, uint32_t most):
        cdef size_t n_tiles = tiles.shape[0], n_words = tiles.shape[1]
        cdef uint32_t *result = <uint32_t *>pointer(counts, cnp.NPY_UINT32, n_tiles * CRBM_LINE)
        cdef uint32_t *letters = <uint32_t *>pointer(tiles, cnp.NPY_UINT32, n_tiles * n_words * CRBM_LINE)
        with nogil:
            outcome = crbm_count_similar(kernels, &self.c, result, letters, n_tiles, n_words, most)
        self.finish(outcome)

    def walk(self, Model model not None, Rows start, out not None, uint64_t n_sweeps, uint64_t seed, path=None):
        cdef crbm_job *job = self.start(model, True)
        cdef crbm_walk walk
        memset(&walk, 0, sizeof(walk))
        walk.n_chains = len(out) if start is None else len(start)
        walk.n_sweeps = n_sweeps
        walk.stream.seed = seed
        walk.out = matrix(out, walk.n_chains, model.n_columns(CRBM_VISIBLE))
        if start is not None:
            walk.start = start.of(model, CRBM_VISIBLE)
        if path is not None or start is None:
            (visible_base, hidden_base), betas, log_weights = path
            walk.bases[0] = floats(visible_base, model.n_slots(CRBM_VISIBLE))
            walk.bases[1] = floats(hidden_base, model.n_slots(CRBM_HIDDEN))
            walk.betas = floats(betas, n_sweeps + 1)
            walk.log_weights = doubles(log_weights, walk.n_chains)
        with nogil:
            outcome = crbm_run_walk(job, &walk)
        return self.finish(outcome)

    def train(self, Model model not None, state, settings, batches, scales, gains, tempering, reservoir):
        cdef size_t n_visible = model.n_slots(CRBM_VISIBLE), n_hidden = model.n_slots(CRBM_HIDDEN)
        cdef crbm_training t
        memset(&t, 0, sizeof(t))
        t.method, t.k, t.n_chains = METHODS[settings.method], settings.k, settings.n_chains
        t.centred, t.l2, t.l1 = settings.centered, settings.l2, settings.l1 / n_visible
        t.scales, t.gains = floats(scales, n_visible), floats(gains, n_visible)
        t.seed, t.n_updates, t.n_betas = state.seed, state.n_updates, 1
        t.hidden_means = floats(state.hidden_means, n_hidden)
        if not model.is_discrete(CRBM_HIDDEN):
            t.hidden_variances = floats(state.hidden_variances, n_hidden)
        t.squares = floats(state.squares, (n_visible + CRBM_MAX_PARAMS + 1) * n_hidden)
        if t.method == CRBM_PT:
            (visible_base, hidden_base), betas = tempering
            t.n_betas, t.betas = len(betas), floats(betas, len(betas))
            t.bases[0], t.bases[1] = floats(visible_base, n_visible), floats(hidden_base, n_hidden)
        if t.method == CRBM_PTT:
            t.checkpoint = (<Model?>reservoir.checkpoint).c
            t.reservoir = floats(reservoir.states, t.n_chains * CRBM_RESERVOIR_ROWS * n_visible)
            t.acceptances = floats(reservoir.acceptances, t.n_chains)
        if t.method != CRBM_CD:
            t.chains = floats(state.chains, t.n_betas * t.n_chains * n_hidden)

        rows, weights, bounds, rates = batches
        cdef crbm_batches b
        b.rows, b.n_updates = (<Rows?>rows).of(model, CRBM_VISIBLE), len(rates)
        b.weights, b.rates = floats(weights, len(rows)), floats(rates, b.n_updates)
        b.bounds = <int64_t *>pointer(bounds, cnp.NPY_INT64, b.n_updates + 1)
        if bounds[0] != 0 or bounds[b.n_updates] != len(rows) or np.diff(bounds).min() < 1 or not t.n_chains:
            raise ValueError("Every update needs rows and chains.")
        model.packed = False
        with nogil:
            outcome = crbm_train(model.c, &t, &b, &self.job.blas, &self.c)
        state.n_updates = t.n_updates
        self.finish(outcome)
