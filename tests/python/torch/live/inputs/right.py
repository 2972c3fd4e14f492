"""Ordinary right programs. The arguments are a device, and the names of those to run."""

import sys

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint

device, *chosen = sys.argv[1:]
torch.manual_seed(0)
PROGRAMS = {}


def program(function):
    PROGRAMS[function.__name__] = function


def data(*shape, trained=False):
    return torch.randn(*shape, device=device, requires_grad=trained)


def train(function, *inputs, **keywords):
    torch.compile(function, **keywords)(*inputs).float().square().sum().backward()


@program
def draws():
    def noisy(x):
        noise = torch.randn_like(x) * torch.rand(33, device=device)
        return F.dropout(x, 0.3) + noise + torch.randint(-5, 90, x.shape, device=device)

    train(noisy, data(5, 33, trained=True))


@program
def library_draws():
    def sampled(x):
        kept = (
            torch.empty_like(x).bernoulli_(0.6) * x.bernoulli(0.5) + torch.empty_like(x).uniform_()
        )
        return kept, torch.multinomial(x.softmax(-1), 1), torch.randperm(9, device=device)

    torch.compile(sampled)(data(4, 16))


@program
def attention():
    def attend(x, w):
        q, k, v = (x @ w).view(2, 16, 3, 2, 16).permute(2, 0, 3, 1, 4)
        return F.scaled_dot_product_attention(q, k, v, dropout_p=0.2, is_causal=True).sin()

    with torch.autocast(device, torch.bfloat16):
        train(attend, data(2, 16, 32), data(32, 96, trained=True).div(6))


@program
def checkpoints():
    layer = nn.Sequential(nn.Linear(8, 8), nn.Dropout(0.2), nn.GELU()).to(device)

    def inside(x):
        return checkpoint(layer, x, use_reentrant=False).cos()

    train(inside, data(4, 8))
    checkpoint(torch.compile(layer), data(4, 8), use_reentrant=False).sum().backward()


@program
def own_derivative():
    class Rounded(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x.round()

        @staticmethod
        def backward(ctx, gradient):
            return gradient * (ctx.saved_tensors[0].abs() < 1)

    def quantised(x):
        return Rounded.apply(x * 2).exp()

    train(quantised, data(6, trained=True))


@program
def sizes():
    def picked(x, scale):
        return x[x > 0].sum() * scale + x.mean(1) * x.shape[0]

    compiled = torch.compile(picked)
    for rows, scale in ((3, 0.5), (5, 0.25), (7, 2.0)):
        compiled(data(rows, 4), scale)


@program
def images():
    layers = [nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(True), nn.MaxPool2d(2)]
    net = nn.Sequential(*layers, nn.Conv2d(8, 4, 3), nn.Flatten(), nn.Linear(16, 5)).to(device)
    train(net, data(4, 3, 10, 10))
    with torch.inference_mode():
        torch.compile(net.eval(), options={"freezing": True})(data(4, 3, 10, 10))


@program
def writes():
    def bumped(x, y):
        x.mul_(y)
        z = x.sin()
        return z, z[1:], x[0]

    x = data(3, 4, trained=True) + 1
    results = torch.compile(bumped)(x, data(4, trained=True))
    (sum(result.sum() for result in results) + x.sum()).backward()


@program
def custom_op():
    @torch.library.custom_op("right::twice", mutates_args=())
    def twice(x: torch.Tensor) -> torch.Tensor:
        return x * 2

    twice.register_fake(torch.empty_like)

    def with_own_op(x):
        return twice(x.softmax(-1)).log()

    torch.compile(with_own_op)(data(4, 16))


@program
def experts():
    def routed(x, gate, weights):
        share, which = (x @ gate).softmax(-1).topk(2)
        if share.sum() > 0:
            x = torch.einsum("te,tkeh,tk->th", x, weights[which], share)
        return torch.cond(x.sum() > 0, torch.sin, torch.cos, (x,))

    torch.compile(routed)(data(12, 8), data(8, 4), data(4, 8, 8))


@program
def whole_step():
    model = nn.Sequential(nn.Embedding(20, 8), nn.LayerNorm(8), nn.Linear(8, 20)).to(device)
    optimizer = torch.optim.AdamW(model.parameters())

    @torch.compile
    def step(words):
        loss = F.cross_entropy(model(words), words)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.item()

    for _ in range(2):
        step(torch.randint(20, (16,), device=device))


for name in chosen or PROGRAMS:
    PROGRAMS[name]()
