"""A user's target that takes PyTorch source, and forgets the writes to its inputs."""

from tgdb.target import Target
from tgdb.torch.execute import Program


class Forgetful(Target):
    reads_pytorch = True

    def run(self, graph, switched_off):
        program = Program(graph)
        return program.call(lambda *inputs: program.function(*(x.clone() for x in inputs)))
