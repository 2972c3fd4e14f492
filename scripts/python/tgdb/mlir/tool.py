"""Running a compiler built on MLIR as a program, and reading its dumps and its last words."""

import ctypes
import dataclasses
import importlib.util
import os
import re
import shlex
import signal
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..target import CrashError, Graph, Stage, UnavailableError

TIMED_OUT = -signal.SIGALRM
_DUMP = re.compile(r"^// -+// IR Dump (?:Before|After) (.*?) //-+ //\n", re.MULTILINE)
_LOCATION = re.compile(r" loc\((?:[^()\n]|\((?:[^()\n]|\([^()\n]*\))*\))*\)")
_LOCATING = ["--mlir-print-debuginfo", "--mlir-print-local-scope"]
_DUMPING = [*_LOCATING, "--mlir-disable-threading", "--mlir-elide-elementsattrs-if-larger=16"]
_STACK_FRAME = re.compile(r" *#?\d+ +(0x|\S+ +0x)")
_PARSING = "parsing"  # core/target/python/targets.c knows this stage


def die_with_parent() -> None:
    """Else one that hangs would outlive a tgdb that is killed."""
    set_death_signal = 1
    ctypes.CDLL(None).prctl(set_death_signal, signal.SIGKILL)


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
    if status == TIMED_OUT:
        return "timeout"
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
    cause = cause.removesuffix(" that was explicitly marked illegal")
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


def _name_unlowered_op(crash: CrashError, dump: str) -> None:
    """Where an op is left over, the complaint is about whichever of its operands comes first."""
    left = re.search(
        r"(?m)= (torch\.(?:aten|prims)\.[\w.]+) .*  # ([\w.]+)$", with_node_names(dump)
    )
    if left and not re.search(r"'torch\.(aten|prims)\.", crash.cause):
        crash.cause, crash.node = f"failed to legalize operation '{left[1]}'", left[2]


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

    def _call(self, arguments: Sequence[str], text: str, seconds: float) -> tuple[int, bytes, str]:
        """The package's programs have no symbols, and looking for them takes a while."""
        is_packaged = self.variable not in os.environ
        try:
            ended = subprocess.run(
                [*self.command, *arguments],
                input=text.encode(),
                capture_output=True,
                check=False,
                env=os.environ | ({"LLVM_DISABLE_SYMBOLIZATION": "1"} if is_packaged else {}),
                timeout=seconds or None,
                preexec_fn=die_with_parent,
            )
        except subprocess.TimeoutExpired as late:
            return TIMED_OUT, b"", (late.stderr or b"").decode(errors="replace")
        except OSError as error:
            raise UnavailableError(
                f"{self.command[0]} cannot be run ({error.strerror}); {self.variable} names another"
            ) from error
        return ended.returncode, ended.stdout, ended.stderr.decode(errors="replace")

    def remarks(self, arguments: Sequence[str]) -> str:
        _, output, printed = self._call(arguments, "", 0)
        return printed + output.decode(errors="replace")

    def _log_until_death(self, arguments: Sequence[str], graph: Graph, status: int) -> str:
        """Runs it again with a dump before each pass. Empty if it then ends in another way."""
        flags = [*arguments, *_DUMPING, "--mlir-print-ir-before-all"]
        again, _, log = self._call(flags, graph.mlir, graph.timeout)
        return log if again == status else ""

    def compile(self, arguments: Sequence[str], graph: Graph) -> bytes:
        flags = [*arguments, *_LOCATING, "--mlir-print-ir-after-failure"]
        status, output, log = self._call(flags, graph.mlir, graph.timeout)
        if status == 0:
            return output
        printed, *dumps = _DUMP.split(log)
        printed += "".join(dump.partition("\n\n")[2] for dump in dumps[1::2])
        if not dumps:
            dumps = _DUMP.split(self._log_until_death(arguments, graph, status))[1:][-2:]
        stage = _pass_name(dumps[0]) if dumps else _PARSING if status == 1 else ""
        crash = crash_from(status, printed, stage)
        if dumps and crash.cause.startswith("failed to legalize"):
            _name_unlowered_op(crash, dumps[1])
        command = shlex.join([Path(self.command[0]).name, *arguments])
        crash.detail += f"the command was: {command[:900]}\n"
        raise crash

    def stages(self, arguments: Sequence[str], graph: Graph) -> Iterator[Stage]:
        flags = ["--mlir-print-ir-after-all", "--mlir-print-ir-after-change"]
        flags += ["--mlir-print-ir-module-scope"]
        status, _, log = self._call([*arguments, *_DUMPING, *flags], graph.mlir, graph.timeout)
        yield Stage("import", with_node_names(graph.mlir))
        _, *pieces = _DUMP.split(log)
        for header, dump in zip(pieces[::2], pieces[1::2]):
            if "Failed" not in header.split("(")[0].split(":")[0]:
                yield Stage(_pass_name(header), with_node_names(dump.partition("\n\n")[0]))
        if status != 0:
            self.compile(arguments, graph)
