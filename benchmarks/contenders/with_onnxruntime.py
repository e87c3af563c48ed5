"""Hand-written ONNX graphs, with the weights as constants that the runtime packs once. It cannot train."""

from collections.abc import Iterator

import numpy as np
import onnx
import onnx.parser
import onnxruntime

from ..jobs import CORES, Job, Run
from ..model import Array
from .shared import blocks, call_on_each

FEATURES = """
features (float[n, v] visible) => (float[n, h] means) {
    inputs = Gemm(visible, weights, hidden_bias)
    means = Sigmoid(inputs)
}"""

# The runtime's own Softplus is not vectorised, so it is spelt as max(x, 0) - log(sigmoid(|x|)).
FREE_ENERGY = """
free_energy (float[n, v] visible) => (float[n] energies) {
    inputs = Gemm(visible, weights, hidden_bias)
    linear = Relu(inputs)
    sizes = Abs(inputs)
    shares = Sigmoid(sizes)
    logs = Log(shares)
    terms = Sub(logs, linear)
    axes = Constant<value_ints = [1]>()
    hidden_terms = ReduceSum<keepdims = 0>(terms, axes)
    visible_terms = MatMul(visible, visible_bias)
    energies = Sub(hidden_terms, visible_terms)
}"""

# The uniforms come from NumPy, whose generator is faster than the runtime's.
SWEEP = """
sweep (float[n, v] visible, float[n, h] hidden_uniforms, float[n, v] visible_uniforms)
    => (float[n, v] drawn) {
    hidden_inputs = Gemm(visible, weights, hidden_bias)
    hidden_means = Sigmoid(hidden_inputs)
    hidden_on = Less(hidden_uniforms, hidden_means)
    hidden = Cast<to = 1>(hidden_on)
    visible_inputs = Gemm<transB = 1>(hidden, weights, visible_bias)
    visible_means = Sigmoid(visible_inputs)
    visible_on = Less(visible_uniforms, visible_means)
    drawn = Cast<to = 1>(visible_on)
}"""


def compile_graph(job: Job, graph: str) -> onnxruntime.InferenceSession:
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]>{graph}')
    for name, array in job.parameters._asdict().items():
        if name in graph:
            model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = CORES
    return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


def embed(job: Job) -> Iterator[Run]:
    run = compile_graph(job, FEATURES).run
    yield call_on_each(lambda row: run(["means"], {"visible": row})[0], job.rows[:, None])


transform_row = embed


def on_all_rows(job: Job, graph: str) -> Iterator[Run]:
    if not job.is_sparse:
        compiled = compile_graph(job, graph)

        def of_rows(rows: Array) -> Array:
            return compiled.run(None, {"visible": rows})[0]

        yield lambda: of_rows(job.rows)
        yield lambda: np.concatenate([of_rows(job.rows[block]) for block in blocks(len(job.rows))])


def features(job: Job) -> Iterator[Run]:
    return on_all_rows(job, FEATURES)


def free_energy(job: Job) -> Iterator[Run]:
    return on_all_rows(job, FREE_ENERGY)


def gibbs(job: Job) -> Iterator[Run]:
    compiled, start = compile_graph(job, SWEEP), job.start_rows()
    random = np.random.Generator(np.random.SFC64(0))
    uniforms = {
        "hidden_uniforms": np.empty((job.n_chains, job.n_hidden), np.float32),
        "visible_uniforms": np.empty_like(start),
    }

    def run() -> Array:
        visible = start
        for _ in range(job.n_steps):
            for buffer in uniforms.values():
                random.random(dtype=np.float32, out=buffer)
            (visible,) = compiled.run(["drawn"], {"visible": visible, **uniforms})
        return visible

    yield run
