# tgdb's requests are served from a table, and the copies of buffers make way when memory is short.
# REQUIRES: torch
# RUN: PYTHONPATH=%R/scripts/python $TGDB_PYTHON -B %s
import gc
import socket
import struct
import unittest
from unittest import mock

import torch
from tgdb.bridge.channel import Channel
from tgdb.torch.live import buffers, loans, originals


def request(verb, data=b""):
    return struct.pack("<q", -len(verb)) + verb + struct.pack("<q", len(data)) + data


class Loans(unittest.TestCase):
    def test_requests_are_served_until_the_answer(self):
        ours, theirs = socket.socketpair()
        self.addCleanup(ours.close)
        self.addCleanup(theirs.close)
        tensor = torch.tensor([1, 2, 3], dtype=torch.uint8)
        ours.sendall(request(b"read", struct.pack("<Qqq", tensor.data_ptr() + 1, 2, -1)))
        ours.sendall(request(b"fail") + request(b"nothing"))
        ours.sendall(struct.pack("<q", 8) + b'{"a": 1}' + struct.pack("<q", 0))
        handlers = loans.HANDLERS | {"fail": lambda _: {}["key"], "nothing": lambda _: None}
        self.assertEqual(Channel(theirs.makefile("rwb")).serve(handlers), {"a": 1})
        failure = struct.pack("<qq", -1, 15) + b"KeyError: 'key'"
        self.assertEqual(ours.recv(999), struct.pack("<q", 2) + b"\2\3" + failure + bytes(8))

    def test_a_device_is_read_by_address(self):
        tensor = torch.arange(9, dtype=torch.uint8)
        self.assertEqual(loans.copy_to_host(tensor.data_ptr() + 6, 3, tensor.device), b"\6\7\10")

    def test_a_strided_weight_is_lent_in_place(self):
        weight = torch.randn(8, 4, 3, 3).contiguous(memory_format=torch.channels_last)
        memory = loans.memory_under(weight)
        self.assertEqual((memory.data_ptr(), memory.shape), (weight.data_ptr(), (288,)))
        self.assertIsNone(loans.memory_under(torch.randn(100, 8)[90:]))

    def test_a_checksum_sees_signs_and_order(self):
        weight = torch.randn(256, 256)
        last = weight.clone()
        last[-1, -1] += 1
        for other in (-weight, weight.t().contiguous(), weight.flip(0), last):
            self.assertFalse(torch.equal(originals.checksum(weight), originals.checksum(other)))

    def test_the_oldest_copies_make_way(self):
        gc.collect()
        block = torch.arange(256.0)
        kept = [buffers.copied("k", block) for _ in range(3)]
        buffers._rooms[block.device].allowance = 0
        with mock.patch.object(buffers, "_shortage", lambda device: block.nbytes):
            kept.append(buffers.copied("k", block))
        self.assertEqual([x.device is not None for x in kept], [True, True, False, False])
        with mock.patch.object(buffers, "_shortage", lambda device: 1 << 20):
            kept.append(buffers.copied("k", block))
        self.assertTrue(all(x.device and torch.equal(x.at_home(), block) for x in kept))


unittest.main()
