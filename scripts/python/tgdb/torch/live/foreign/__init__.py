"""Other people's kernels inside a graph: custom ops, Triton kernels and collectives.

The reference cannot compute those. So calls.py notes what each really got and gave, and eager.py
calls it again on that. The graph that is judged has the operands as outputs, and eager's results
as inputs.
"""
