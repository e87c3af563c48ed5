# The parts of csrc/ that the glue calls. The headers say what they mean.

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t


cdef extern from "job.h" nogil:
    ctypedef bint flag "bool"

    ctypedef enum crbm_outcome:
        CRBM_DONE, CRBM_OUT_OF_MEMORY, CRBM_STOPPED, CRBM_DIVERGED
    ctypedef unsigned crbm_side
    enum:
        CRBM_VISIBLE, CRBM_HIDDEN
    ctypedef enum crbm_unit_type:
        CRBM_BINARY, CRBM_CATEGORICAL, CRBM_GAUSSIAN, CRBM_DRELU
    ctypedef enum crbm_number:
        CRBM_UINT8, CRBM_FLOAT32, CRBM_FLOAT64
    ctypedef enum crbm_response:
        CRBM_MEAN
    enum:
        CRBM_GAPS, CRBM_FRACTIONS, CRBM_OUTSIDE, CRBM_UNKNOWN_LABEL, CRBM_BAD_INDEX
        CRBM_MAX_PARAMS, CRBM_PACK_ALL, CRBM_LINE

    ctypedef struct crbm_matrix:
        float *data
        size_t stride
    ctypedef struct crbm_arena:
        char *base
        size_t used
    ctypedef struct crbm_stream:
        uint64_t seed, step
        uint32_t sweep, chain, purpose
    ctypedef struct crbm_kernels:
        const char *name
    ctypedef struct crbm_block_shape:
        crbm_unit_type type
        uint32_t n_columns, n_labels
    ctypedef struct crbm_layer:
        uint32_t n_columns, n_slots
        flag discrete, binary
        float *bias
        crbm_matrix params
    ctypedef struct crbm_grid:
        uint32_t count
    ctypedef struct crbm_model:
        crbm_layer layers[2]
        float *visible_means
        crbm_matrix weights[2]
    ctypedef struct crbm_scaling:
        const uint32_t *order
        const double *offsets
        const double *factors
    ctypedef struct crbm_rows:
        size_t n_rows
        const int64_t *picks
        crbm_number number
        const void *values
        ptrdiff_t row_bytes
        crbm_scaling scaling
        const int64_t *starts
        const int32_t *indices
        size_t n_stored
    ctypedef struct crbm_team:
        size_t n_workers
        flag (*should_stop)(void *) noexcept nogil
        void *host
    ctypedef void crbm_gemm(crbm_matrix, crbm_matrix, flag, crbm_matrix, flag, size_t, size_t, size_t, float) noexcept nogil
    ctypedef struct crbm_blas:
        crbm_gemm *gemm
        flag always
    ctypedef struct crbm_job:
        const crbm_model *model
        crbm_blas blas
        crbm_team *team
        unsigned found
    ctypedef struct crbm_chains:
        unsigned found
    ctypedef struct crbm_walk:
        size_t n_chains
        uint64_t n_sweeps
        const crbm_rows *start
        const float *bases[2]
        const float *betas
        crbm_stream stream
        double *log_weights
        crbm_matrix out

    void *crbm_arena_allocate(crbm_arena *, flag)
    const crbm_kernels *crbm_kernel_set(size_t)

    crbm_model *crbm_model_new(const crbm_kernels *, const crbm_block_shape *, size_t, crbm_block_shape)
    void crbm_model_free(crbm_model *)
    unsigned crbm_packs_beside_gemm(const crbm_model *)
    crbm_outcome crbm_model_pack(crbm_model *, unsigned)
    void crbm_layer_respond(const crbm_layer *, crbm_matrix, crbm_matrix, size_t, const crbm_stream *)
    void crbm_layer_add_log_normaliser(const crbm_layer *, double *, crbm_matrix, size_t)
    crbm_grid crbm_layer_grid(const crbm_layer *, uint32_t, double, double)

    int crbm_current_core()
    ctypedef struct crbm_post:
        crbm_team *team
        size_t worker
    void crbm_post_serve(crbm_post *)
    bint crbm_post_offer(crbm_post *, crbm_team *, size_t)
    void crbm_team_close(crbm_team *)

    crbm_chains crbm_take_chains(crbm_arena *, const crbm_model *, const crbm_blas *, size_t)
    void crbm_chains_reset(crbm_chains *, size_t, crbm_stream)
    unsigned crbm_chains_read(crbm_chains *, crbm_side, const crbm_rows *, size_t)
    unsigned crbm_chains_peek(crbm_chains *, const crbm_rows *, size_t)
    void crbm_respond_block(crbm_chains *, crbm_matrix, crbm_side, unsigned, crbm_response)

    crbm_outcome crbm_respond(crbm_job *, crbm_matrix, crbm_side, const crbm_rows *, const crbm_stream *)
    crbm_outcome crbm_impute(crbm_job *, crbm_matrix, const crbm_rows *, const crbm_stream *)
    crbm_outcome crbm_log_weights(crbm_job *, double *, const crbm_rows *, const crbm_rows *)
    crbm_outcome crbm_add_totals(crbm_job *, double *, const crbm_rows *, const float *)
    crbm_outcome crbm_sum_out_gaps(crbm_job *, double *, const crbm_rows *, uint32_t)
    crbm_outcome crbm_column_log_weights(crbm_job *, double *, const crbm_rows *, uint32_t)
    crbm_outcome crbm_pseudo_log_likelihood(crbm_job *, double *, const crbm_rows *)
    crbm_outcome crbm_enumerate(crbm_job *, double *, crbm_side, uint64_t, size_t)
    crbm_outcome crbm_count_similar(const crbm_kernels *, crbm_team *, uint32_t *, const uint32_t *, size_t, size_t, uint32_t)
    crbm_outcome crbm_run_walk(crbm_job *, const crbm_walk *)


cdef extern from "train.h" nogil:
    ctypedef enum crbm_method:
        CRBM_CD, CRBM_PCD, CRBM_PT, CRBM_PTT
    enum:
        CRBM_RESERVOIR_ROWS

    ctypedef struct crbm_training:
        crbm_method method
        size_t k, n_chains
        flag centred
        const float *scales
        const float *gains
        float l2, l1
        uint64_t seed, n_updates
        float *hidden_means
        float *hidden_variances
        float *squares
        float *chains
        size_t n_betas
        const float *betas
        const float *bases[2]
        const crbm_model *checkpoint
        float *reservoir
        float *acceptances
    ctypedef struct crbm_batches:
        const crbm_rows *rows
        const float *weights
        const int64_t *bounds
        const float *rates
        size_t n_updates

    crbm_outcome crbm_train(crbm_model *, crbm_training *, const crbm_batches *, const crbm_blas *, crbm_team *)
