"""A target that fails as TROUBLE says."""

import errno
import os
import time
from pathlib import Path

from tgdb.target import Target


class Troubled(Target):
    def run(self, graph, switched_off):
        if os.environ["TROUBLE"] == "memory":
            raise MemoryError
        if os.environ["TROUBLE"] == "disk":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        Path("announced").write_text(f"{os.getpid()}\n")
        time.sleep(600)
