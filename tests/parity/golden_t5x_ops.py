"""Writes tests/golden/t5x_tpu_ops.txt: all that JAX emits for T5X's step and decoding on a TPU.

It needs flax, and the folder of a T5X checkout on PYTHONPATH. Only lowering is done, which needs no
TPU and no libtpu.
"""

import functools
import importlib.util
import sys
import types
from pathlib import Path
from unittest import mock

import jax
import jax.numpy as jnp
from flax.core import unfreeze
from flax.traverse_util import flatten_dict

TESTS = Path(__file__).resolve().parent.parent
sys.path.append(str(TESTS / "xla"))
# The package's own __init__ would import TensorFlow and SeqIO, which these modules do not need.
package = types.ModuleType("t5x")
package.__path__ = importlib.util.find_spec("t5x").submodule_search_locations
package.utils = mock.Mock(
    flatten_dict_string_keys=lambda tree: flatten_dict(unfreeze(tree), sep="/")
)
sys.modules |= {"t5x": package, "t5x.utils": package.utils, "jestimator": mock.Mock()}

from op_vocabulary import vocabulary_of  # noqa: E402
from t5x import adafactor, decoding, losses  # noqa: E402
from t5x.examples.t5 import network  # noqa: E402


def lowered(function, *arguments):
    return jax.jit(function).trace(*arguments).lower(lowering_platforms=("tpu",)).as_text()


def modules(dtype):
    config = network.T5Config(512, dtype, 128, 2, 1, 1, 64, 256, ("gelu", "linear"), 0.1)
    model = network.Transformer(config)
    ids, key = jnp.ones((4, 16), jnp.int32), jax.random.PRNGKey(0)
    weights = model.init(key, ids, ids, ids, enable_dropout=False)["params"]
    optimizer = adafactor.Adafactor(
        factor_map=adafactor.HParamMap([(".*", adafactor.HEURISTIC_RULE)])
    ).create(weights)

    def step(optimizer, key, tokens, segments):
        def loss(weights):
            logits = model.apply(
                {"params": weights},
                tokens,
                tokens,
                tokens,
                segments,
                segments,
                segments,
                segments,
                rngs={"dropout": key},
            )
            return losses.compute_weighted_cross_entropy(
                logits, tokens, segments > 0, label_smoothing=0.1, z_loss=1e-4
            )[0]

        value, gradients = jax.value_and_grad(loss)(optimizer.target)
        return optimizer.apply_gradient(gradients, learning_rate=0.01), value

    def decode(search, weights, tokens):
        variables = {"params": weights}
        cache = model.apply(
            variables, tokens, tokens, tokens, decode=True, enable_dropout=False, mutable=["cache"]
        )[1]["cache"]
        encoded = model.apply(variables, tokens, enable_dropout=False, method=model.encode)
        expanded = [decoding.flat_batch_beam_expand(x, 2) for x in (encoded, tokens)]

        def logits_after(state):
            logits, changed = model.apply(
                variables | {"cache": state.cache},
                *expanded,
                state.cur_token,
                state.cur_token,
                enable_dropout=False,
                decode=True,
                max_decode_length=16,
                mutable=["cache"],
                method=model.decode,
            )
            return logits[:, 0], changed["cache"]

        return search(jnp.zeros_like(tokens), cache, logits_after, eos_id=1, num_decodes=2)

    yield lowered(step, optimizer, key, ids, ids)
    for search in (decoding.beam_search, functools.partial(decoding.temperature_sample, topk=5)):
        yield lowered(functools.partial(decode, search), weights, ids)


if __name__ == "__main__":
    found = {
        item
        for dtype in (jnp.bfloat16, jnp.float32)
        for text in modules(dtype)
        for item in vocabulary_of(text)
    }
    (TESTS / "golden" / "t5x_tpu_ops.txt").write_text(
        "".join(f"{item}\n" for item in sorted(found))
    )
