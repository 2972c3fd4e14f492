"""Trains a small transformer with Flax and Optax: train.py [STEPS [BLOCKS]]."""

import functools
import sys

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax

STEPS, BLOCKS = map(int, [*sys.argv[1:], *("20", "2")[len(sys.argv) - 1 :]])


class Block(nn.Module):
    @nn.compact
    def __call__(self, x, mask):
        attention = nn.MultiHeadDotProductAttention(4, dropout_rate=0.1, deterministic=False)
        x += attention(nn.LayerNorm()(x), mask=mask)
        return x + nn.Dense(x.shape[-1])(nn.gelu(nn.Dense(128)(nn.LayerNorm()(x))))


class Transformer(nn.Module):
    @nn.compact
    def __call__(self, tokens):
        x = nn.Embed(64, 32)(tokens) + nn.Embed(16, 32)(jnp.arange(tokens.shape[1]))
        for _ in range(BLOCKS):
            x = Block()(x, nn.make_causal_mask(tokens))
        return nn.Dense(64)(nn.LayerNorm()(x))


model = Transformer()
optimizer = optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(1e-3))


def loss_of(parameters, tokens, key):
    logits = model.apply(parameters, tokens, rngs={"dropout": key})
    targets = jnp.roll(tokens, -1, 1)
    return optax.softmax_cross_entropy_with_integer_labels(logits, targets).mean()


@functools.partial(jax.jit, donate_argnums=(0, 1))
def train_step(parameters, state, tokens, key):
    loss, gradients = jax.value_and_grad(loss_of)(parameters, tokens, key)
    updates, state = optimizer.update(gradients, state, parameters)
    return optax.apply_updates(parameters, updates), state, loss


key = jax.random.key(0)
parameters = model.init({"params": key, "dropout": key}, jnp.zeros((8, 16), jnp.int32))
state = optimizer.init(parameters)
for _ in range(STEPS):
    key, for_data, for_dropout = jax.random.split(key, 3)
    tokens = jax.random.randint(for_data, (8, 16), 0, 64)
    parameters, state, loss = train_step(parameters, state, tokens, for_dropout)
print(f"loss {loss:.4f}")
