"""One function for each command: read, make one call of the API, write."""

from __future__ import annotations

import sys
from argparse import Namespace
from dataclasses import replace

from .._frames import LIBRARIES, PLAIN
from .._rbm import RBM, load
from . import checkpoints, inputs, outputs, report
from .cells import held_value
from .columns import find


def _load(options: Namespace) -> RBM:
    outputs.check_writable(options.output, unless=options.model)
    return load(options.model).set_params(n_threads=getattr(options, "n_threads", None))


def demo(options: Namespace) -> None:
    from .._demo import run

    run()


def fit(options: Namespace) -> None:
    outputs.check_writable(options.output, unless=options.data)
    names = RBM().get_params()
    given = {name: value for name, value in vars(options).items() if name in names and value is not None}
    rows, visible = inputs.read(options)[:2]  # which lets go of the file's text
    rbm = checkpoints.starting_point(options.output, options.resume, given | {"visible": visible})
    rbm.set_params(verbose=False if options.quiet else None)
    if rbm.warm_start and not options.quiet:
        print(f"Resuming after {rbm.settings_['n_updates']} updates.", file=sys.stderr)
    announced = options.quiet

    def announce(model: RBM) -> None:
        nonlocal announced
        if not announced:
            print(f"Read {len(rows)} rows of {options.data}:", *report.columns(model), sep="\n", file=sys.stderr)
        announced = True

    # The columns are reported at the first checkpoint, so that a long fit of the wrong thing can be stopped.
    with checkpoints.kept(rbm, options.output, announce):
        rbm.fit(rows)
        announce(rbm)
        rbm.set_params(warm_start=False, verbose=None).save(options.output)


def transform(options: Namespace) -> None:
    rbm = _load(options)
    rows = inputs.read(options, rbm).rows
    features = rbm.transform(rows, draw=options.draw, random_state=options.random_state)
    outputs.write_rows(options.output, features, rbm.get_feature_names_out().tolist())


def score(options: Namespace) -> None:
    rbm = _load(options)
    scores = rbm.score_samples(inputs.read(options, rbm).rows)
    outputs.write_rows(options.output, scores, ["log_likelihood"])
    print(f"Mean log-likelihood of {len(scores)} rows: {scores.mean():.4f} nats", file=sys.stderr)


def impute(options: Namespace) -> None:
    rbm = _load(options)
    data = inputs.read(options, rbm)
    data.write_filled(options.output, rbm.impute(data.rows, draw=options.draw, random_state=options.random_state))


def sample(options: Namespace) -> None:
    rbm = _load(options)
    names, labels = list(rbm.visible_), rbm.categories_
    held = {names[find(column, names)]: text for column, text in options.given}
    given = {name: held_value(text, labels.get(name, [])) for name, text in held.items()}
    if (schema := rbm._state.schema).container in LIBRARIES:  # a frame would only be taken apart again
        rbm._fitted = replace(rbm._state, schema=replace(schema, container=PLAIN))
    rows = rbm.sample(options.n, given=given, beta=options.beta, random_state=options.random_state)
    if isinstance(rows, list):
        outputs.write_sequences(options.output, [f"sample_{number}" for number in range(len(rows))], rows)
    else:
        outputs.write_rows(options.output, rows, names if isinstance(names[0], str) else None)


def info(options: Namespace) -> None:
    outputs.write_lines(options.output, report.model(_load(options)))
