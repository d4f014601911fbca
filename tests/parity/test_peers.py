"""The benchmark's peers must compute the model that Pentad is checked against."""

import dataclasses

import jax
import pytest
import torch

import golden_transformer
import jax_model
import torch_model
from jax_worker import MAX_SHAPES, pad_to_few_shapes
from recipe import PAD_ID, ModelConfig

jax.config.update("jax_platforms", "cpu")

TINY = ModelConfig(
    embed_size=16,
    num_heads=2,
    mlp_size=24,
    num_layers=2,
    pre_norm=True,
    dropout_rate=0.0,
    vocab_size=37,
)
GOLDEN_BATCHES = golden_transformer.make_batches(TINY.vocab_size, batch_size=6)
BATCHES = [[(e["inputs"], e["targets"]) for e in batch] for batch in GOLDEN_BATCHES]


def stock_model(config):
    torch.manual_seed(0)
    layers = {"num_encoder_layers": config.num_layers, "num_decoder_layers": config.num_layers}
    settings = dataclasses.asdict(config) | layers | {"tie_embeddings": True}
    return golden_transformer.Transformer(settings)


def torch_peer_of(stock, config):
    weights = {"embedding": stock.source_table}

    def add(name, weight, bias):
        weights.update({f"{name}.weight": weight, f"{name}.bias": bias})

    def add_residual(name, norm, **linears):
        add(f"{name}.norm", norm.weight, norm.bias)
        for role, linear in linears.items():
            add(f"{name}.sublayer.{role}", linear.weight, linear.bias)

    for stack in ("encoder", "decoder"):
        if config.pre_norm:
            add(f"{stack}_norm", *getattr(stock, f"{stack}_norm").parameters())
        for index, layer in enumerate(getattr(stock, stack)):
            name, attention = f"{stack}.{index}.self_attention", layer.self_attn
            add_residual(name, layer.norm1, out=attention.out_proj)
            projection = (attention.in_proj_weight, attention.in_proj_bias)
            add(f"{name}.sublayer.query_key_value", *projection)
            mlp_norm = layer.norm2 if stack == "encoder" else layer.norm3
            add_residual(f"{stack}.{index}.mlp", mlp_norm, wi=layer.linear1, wo=layer.linear2)
    for index, layer in enumerate(stock.decoder):
        name, attention = f"decoder.{index}.cross_attention", layer.multihead_attn
        add_residual(name, layer.norm2, out=attention.out_proj)
        weight, bias, size = attention.in_proj_weight, attention.in_proj_bias, config.embed_size
        add(f"{name}.sublayer.query", weight[:size], bias[:size])
        add(f"{name}.sublayer.key_value", weight[size:], bias[size:])

    peer = torch_model.Transformer(config)
    peer.load_state_dict(weights)
    return peer


def jax_params_of(peer):
    weights = peer.state_dict()

    def convert(path, _):
        name = jax.tree_util.keystr(path, simple=True, separator=".")
        array = weights.pop(name).numpy().copy()
        return jax.numpy.asarray(array if name == "embedding" else array.T)

    params = jax.tree.map_with_path(convert, jax_model.initial_params(peer.config))
    assert not weights
    return params


@pytest.mark.parametrize("pre_norm", [True, False])
def test_torch_peer_gives_the_loss_of_stock_layers(pre_norm):
    config = dataclasses.replace(TINY, pre_norm=pre_norm)
    stock = stock_model(config)
    loss = torch_peer_of(stock, config)(*torch_model.to_tensors(BATCHES[0]))
    assert loss.item() == pytest.approx(stock(GOLDEN_BATCHES[0]).item(), abs=1e-5)


@pytest.mark.parametrize("pre_norm", [True, False])
def test_jax_peer_trains_as_the_torch_peer_does(pre_norm):
    config = dataclasses.replace(TINY, pre_norm=pre_norm)
    learning_rate = 0.01
    peer = torch_peer_of(stock_model(config), config)
    jax_trainer = jax_model.Trainer(config, jax_params_of(peer), learning_rate)
    torch_trainer = torch_model.Trainer(peer)
    batches = [*BATCHES[:4], BATCHES[4][:3]]
    shape = jax_model.Shape.fitting(batches)
    for batch in batches:
        expected = torch_trainer.step(torch_model.to_tensors(batch), learning_rate)
        loss = jax_trainer.step(jax_model.to_arrays(batch, shape))
        assert loss == pytest.approx(expected, abs=2e-5)


def test_jax_shapes_are_few_and_keep_every_token():
    padded = pad_to_few_shapes(BATCHES)
    assert len({tuple(array.shape for array in arrays) for arrays in padded}) <= MAX_SHAPES
    scored = sum(int((a.target.ravel()[a.real] != PAD_ID).sum()) for a in padded)
    assert scored == sum(len(target) for batch in BATCHES for _, target in batch)
