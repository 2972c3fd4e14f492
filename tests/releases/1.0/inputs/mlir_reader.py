"""A target that takes the torch dialect, and knows only how to negate."""

from tgdb.target import Target


class Reader(Target):
    reads_mlir = True

    def takes(self, node):
        return node.op == "neg"

    def run(self, graph, switched_off):
        assert "torch.aten.neg" in graph.mlir
        return [-graph.mlir_arguments[0]]
