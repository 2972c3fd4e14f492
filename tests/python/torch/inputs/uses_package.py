import tgdb
import torch
from model import Model

tgdb.save(Model(), (torch.randn(5, 8),), "saved.tg")
print(torch.compile(lambda x: x.exp().sum(), backend="tgdb")(torch.zeros(300)))
tgdb.save(torch.real, torch.full([300], 1.5 - 2j, dtype=torch.complex128), "complex.tg")
for _ in range(torch._dynamo.config.recompile_limit + 1):
    tgdb.save(lambda x: -x, torch.ones(2), "again.tg")
