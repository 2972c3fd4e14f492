# A run that is rolled back, as with a GPU, gets stand-ins for arguments with a history.
# One tensor has one stand-in.
# REQUIRES: torch
# RUN: tgdb diff %s --json | json '.unchecked == []' '.checked.calls == 1'
import tgdb.torch.live.isolation
import torch

tgdb.torch.live.isolation.can_fork.__code__ = (lambda: False).__code__


@torch.compile(backend="eager")
def attend(query, memory, *, value):
    assert query is memory[0] and query is value
    return query * memory[0] + value


x = torch.ones(4, requires_grad=True) * 2
attend(x, [x], value=x)
