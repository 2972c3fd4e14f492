"""GPT-2, ResNet-18, a BERT encoder and a Llama with random weights, each under torch.compile.

Usage: architectures.py DEVICE tiny|full|long NAME...
A name is gpt2, resnet, bert or llama, and may go on with -training and -bf16.
"""

import sys

import torch
import torch.nn.functional as F
from torch import nn

device, is_full = sys.argv[1], sys.argv[2] != "tiny"
WIDTH, HEADS, LAYERS, WORDS, LENGTH = (768, 12, 12, 50257, 128) if is_full else (32, 4, 1, 50, 8)
LENGTH = 512 if sys.argv[2] == "long" else LENGTH


def by_heads(x):
    return x.unflatten(-1, (-1, WIDTH // HEADS)).transpose(1, 2)


def attend(q, k, v, **options):
    return F.scaled_dot_product_attention(q, k, v, **options).transpose(1, 2).flatten(2)


class Gpt2Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH) for _ in range(2))
        self.qkv, self.mix = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x):
        q, k, v = map(by_heads, self.qkv(self.norms[0](x)).split(WIDTH, -1))
        x = x + F.dropout(self.mix(attend(q, k, v, is_causal=True)), 0.1, self.training)
        return x + self.down(F.gelu(self.up(self.norms[1](x)), approximate="tanh"))


class Gpt2(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.places = nn.Embedding(WORDS, WIDTH), nn.Embedding(LENGTH, WIDTH)
        self.blocks = nn.Sequential(*(Gpt2Block() for _ in range(LAYERS)), nn.LayerNorm(WIDTH))
        nn.init.normal_(self.words.weight, std=0.02)

    def forward(self, words):
        x = self.words(words) + self.places(torch.arange(LENGTH, device=words.device))
        logits = F.linear(self.blocks(x), self.words.weight)
        return F.cross_entropy(logits[0, :-1], words[0, 1:]) if self.training else logits


class Bert(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.norm = nn.Embedding(WORDS, WIDTH, padding_idx=0), nn.LayerNorm(WIDTH)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(WIDTH, HEADS, 4 * WIDTH, 0.0, "gelu", batch_first=True)
            for _ in range(LAYERS)
        )
        self.pool = nn.Linear(WIDTH, WIDTH)

    def forward(self, words):
        x = self.norm(self.words(words))
        is_padding = torch.arange(LENGTH, device=words.device)[None] >= LENGTH - 3
        for layer in self.layers:
            x = layer(x, src_key_padding_mask=is_padding)
        return x, self.pool(x[:, 0]).tanh()


def rotated(x):
    size = x.shape[-1]
    rates = 10000.0 ** -(torch.arange(0, size, 2, device=x.device) / size)
    angles = torch.outer(torch.arange(LENGTH, device=x.device), rates).repeat(1, 2)
    first, second = x.chunk(2, -1)
    return x * angles.cos().to(x.dtype) + torch.cat([-second, first], -1) * angles.sin().to(x.dtype)


class LlamaBlock(nn.Module):
    def __init__(self):
        super().__init__()
        self.norms = nn.ModuleList(nn.RMSNorm(WIDTH, 1e-6) for _ in range(2))
        self.q, self.mix = (nn.Linear(WIDTH, WIDTH, bias=False) for _ in range(2))
        self.k, self.v = (nn.Linear(WIDTH, WIDTH // 2, bias=False) for _ in range(2))
        self.gate, self.up = (nn.Linear(WIDTH, 3 * WIDTH, bias=False) for _ in range(2))
        self.down = nn.Linear(3 * WIDTH, WIDTH, bias=False)

    def forward(self, x):
        y = self.norms[0](x)
        q, k, v = rotated(by_heads(self.q(y))), rotated(by_heads(self.k(y))), by_heads(self.v(y))
        x = x + self.mix(attend(q, k, v, is_causal=True, enable_gqa=True))
        y = self.norms[1](x)
        return x + self.down(F.silu(self.gate(y)) * self.up(y))


def llama():
    blocks = [LlamaBlock() for _ in range(min(LAYERS, 4))]
    ending = [nn.RMSNorm(WIDTH, 1e-6), nn.Linear(WIDTH, WORDS, bias=False)]
    return nn.Sequential(nn.Embedding(WORDS, WIDTH), *blocks, *ending).to(torch.bfloat16)


def convolved(before, after, size, stride):
    convolution = nn.Conv2d(before, after, size, stride, size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after))


class Residual(nn.Module):
    def __init__(self, before, after):
        super().__init__()
        stride = after // before
        self.first, self.second = convolved(before, after, 3, stride), convolved(after, after, 3, 1)
        self.skip = convolved(before, after, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x):
        y = self.second(self.first(x).relu_())
        y += self.skip(x)
        return y.relu_()


def resnet():
    widths = [64, 64, 64, 128, 128, 256, 256, 512, 512] if is_full else [4, 4, 8]
    start = [convolved(3, widths[0], 7, 2), nn.ReLU(True), nn.MaxPool2d(3, 2, 1)]
    ending = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(widths[-1], 10)]
    return nn.Sequential(*start, *map(Residual, widths, widths[1:]), *ending)


def run(name):
    kind, *traits = name.split("-")
    is_training = "training" in traits
    model = {"gpt2": Gpt2, "resnet": resnet, "bert": Bert, "llama": llama}[kind]()
    side = 224 if is_full else 20
    x = torch.randn(2, 3, side, side) if kind == "resnet" else torch.randint(WORDS, (1, LENGTH))
    if "bf16" in traits:
        model, x = model.bfloat16(), x.bfloat16() if x.is_floating_point() else x
    with torch.set_grad_enabled(is_training):
        result = torch.compile(model.to(device).train(is_training))(x.to(device))
        if is_training:
            result.sum().backward()
    torch.compiler.reset()


for name in sys.argv[3:]:
    run(name)
