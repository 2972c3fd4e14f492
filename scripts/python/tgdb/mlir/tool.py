"""Running a compiler built on MLIR as a program, and reading its dumps and its last words."""

from __future__ import annotations

import dataclasses
import importlib.util
import os
import re
import shlex
import signal
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..target import CrashError, Stage, UnavailableError

_DUMP = re.compile(r"^// -+// IR Dump (?:Before|After) (.*?) //-+ //\n", re.MULTILINE)
_LOCATION = re.compile(r" loc\((?:[^()\n]|\((?:[^()\n]|\([^()\n]*\))*\))*\)")
_SHORT = ["--mlir-disable-threading", "--mlir-elide-elementsattrs-if-larger=16"]
_STACK_FRAME = re.compile(r" *#?\d+ +(0x|\S+ +0x)")


def _pass_name(header: str) -> str:
    """Of `CanonicalizerPass (canonicalize)` or `CanonicalizerPass: canonicalize{...}`."""
    found = re.search(r"(?:\(|: )([a-z][\w-]*)", header)
    return found[1] if found else header.split()[0]


def with_node_names(dump: str) -> str:
    def without_locations(line: str) -> str:
        names = re.findall(r'"([A-Za-z_][\w.]*)"(?!:)', "".join(_LOCATION.findall(line)))
        return _LOCATION.sub("", line) + (f"  # {names[-1]}" if names else "")

    return "".join(f"{without_locations(line)}\n" for line in dump.strip().splitlines())


def _ending(status: int) -> str:
    """A shell reports a signal as 128 and its number."""
    number = -status if status < 0 else status - 128
    is_signal = number in signal.valid_signals() and number < signal.SIGRTMIN
    return signal.Signals(number).name if is_signal else f"exit status {status}"


def _cause_of(status: int, printed: str) -> str:
    """What stays the same in a smaller graph: no types, numbers, paths or names."""
    asserted = re.search(r"Assertion .*? failed|UNREACHABLE executed.*|LLVM ERROR: .*", printed)
    error = (
        re.search(r'error: (?:(?:loc\()?"[^ ]*: |unknown: )?(.*)', printed)
        if 0 < status < 128
        else None
    )
    if asserted:
        return re.sub(r"/\S*/", "", asserted[0])[:150]
    if not error:
        return _ending(status)
    cause = re.sub(r"'[^' ]*<[^']*'|!?[\w.]+<[^ ]*>", "T", re.sub(r': (%|").*', "", error[1]))
    operator = re.search(r"'torch.operator'.*?name = \"(.*?)\"", printed, re.DOTALL)
    cause = cause.replace("torch.operator", operator[1]) if operator else cause
    return re.sub(r"(?<![A-Za-z_\d])\d+", "N", cause)[:150]


def _detail_of(printed: str) -> str:
    lines = [line for line in printed.splitlines() if line.strip()]
    words = [line[:400] for line in lines if not _STACK_FRAME.match(line)]
    frames = [line[:160] for line in lines if _STACK_FRAME.match(line)]
    return "".join(f"{line}\n" for line in [*words[:6], *frames[:12]])


def crash_from(status: int, printed: str, stage: str) -> CrashError:
    node = re.search(
        r'error: (?:loc\()?"([A-Za-z_][\w.]*)"|loc\(\W*"([\w.]+)".*?\): error', printed
    )
    name = (node[1] or node[2]) if node else ""
    return CrashError(_cause_of(status, printed), _detail_of(printed), stage, name)


@dataclasses.dataclass
class Tool:
    """The program in a package, unless the environment variable has another command."""

    variable: str
    package: str
    path_in_package: str

    @property
    def command(self) -> list[str]:
        if chosen := os.environ.get(self.variable):
            return shlex.split(chosen)
        spec = importlib.util.find_spec(self.package)
        folders = spec.submodule_search_locations if spec else None
        return [str(Path(next(iter(folders or ["."]))) / self.path_in_package)]

    def _call(self, arguments: Sequence[str], text: str) -> tuple[int, bytes, str]:
        environment = os.environ | {"LLVM_DISABLE_SYMBOLIZATION": "1"}
        try:
            ended = subprocess.run(
                [*self.command, *arguments],
                input=text.encode(),
                capture_output=True,
                check=False,
                env=os.environ if self.variable in os.environ else environment,
            )
        except OSError as error:
            raise UnavailableError(
                f"{self.command[0]} cannot be run ({error.strerror}); {self.variable} names another"
            ) from error
        return ended.returncode, ended.stdout, ended.stderr.decode(errors="replace")

    def remarks(self, arguments: Sequence[str], text: str = "") -> str:
        _, output, printed = self._call(arguments, text)
        return printed + output.decode(errors="replace")

    def compile(self, arguments: Sequence[str], text: str) -> bytes:
        """A failure is run again with a dump before each pass, to learn which one it is in."""
        status, output, printed = self._call(arguments, text)
        if status == 0:
            return output
        _, _, log = self._call([*arguments, *_SHORT, "--mlir-print-ir-before-all"], text)
        headers = _DUMP.findall(log)
        crash = crash_from(status, printed, _pass_name(headers[-1]) if headers else "parsing")
        crash.detail += (
            f"the command was: {shlex.join([Path(self.command[0]).name, *arguments])[:900]}\n"
        )
        raise crash

    def stages(self, arguments: Sequence[str], text: str) -> Iterator[Stage]:
        flags = ["--mlir-print-ir-after-all", "--mlir-print-ir-after-change"]
        flags += ["--mlir-print-ir-module-scope", "--mlir-print-debuginfo"]
        status, _, log = self._call([*arguments, *_SHORT, *flags, "--mlir-print-local-scope"], text)
        yield Stage("import", with_node_names(text))
        _, *pieces = _DUMP.split(log)
        for header, dump in zip(pieces[::2], pieces[1::2]):
            if "Failed" not in header.split("(")[0].split(":")[0]:
                yield Stage(
                    _pass_name(header), with_node_names(dump.partition("\n}\n\n")[0] + "\n}")
                )
        if status != 0:
            self.compile(arguments, text)
