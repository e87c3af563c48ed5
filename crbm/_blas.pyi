gemm: object
