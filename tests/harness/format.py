"""tgdb's test format for lit. Graphs and unit tests get the commands that they leave out."""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import tempfile
from pathlib import Path

import lit.formats
import lit.Test
from lit import TestRunner

from harness import features
from harness.warm import warm_python

ROOT = Path(__file__).resolve().parents[2]
HELPERS = shlex.quote(str(ROOT / "tests/harness/helpers.bash"))
PASSES = ("functionalize", "decompose", "simplify", "fuse", "loops", "schedule", "buffers")
HOST_TARGETS = ("ref", *(f"interp:{name}" for name in PASSES), "interp", "cpu")
TIMEOUT_SECONDS = 300
SHOWN_CHARACTERS = 6000
SANITIZER_REPORT = re.compile(r"ERROR: \w+Sanitizer|\.[ch]:\d+:\d+: runtime error: ")
DIRECTIVE = re.compile(r"(?m)^\s*(?:#|--|//) *((?:RUN|REQUIRES|CHECK)\S*?):")
CHECK = re.compile(r"(CHECK\w*)(-(NEXT|SAME|EMPTY|NOT|DAG|LABEL|COUNT-\d+))?(\{LITERAL\})?")


class Variant(lit.Test.Test):
    """A test whose commands are implied. Its name may end in a tag, such as ` [cuda]`."""

    def __init__(self, test, commands, tag="", requires=()):
        *folders, name = test.path_in_suite
        super().__init__(test.suite, (*folders, name + tag), test.config, test.getSourcePath())
        self.commands, self.requires = commands, list(requires)

    def getSourcePath(self):
        return self.file_path


def source_of(test):
    return Path(test.getSourcePath()).read_text(encoding="utf-8", errors="replace")


def ignored_directive(source):
    """One that lit and FileCheck would pass over without a word, so that it checks nothing."""
    prefixes = set()
    for flags in re.findall(r"FileCheck %s([^|\n]*)", re.sub(r"\\\n.*?RUN:", "", source)):
        named = re.search(r"--check-prefix(?:es)?[= ]([\w,]+)", flags)
        prefixes.update(named[1].split(",") if named else ["CHECK"])
    for word in DIRECTIVE.findall(source):
        check = CHECK.fullmatch(word)
        if word not in ("RUN", "REQUIRES") and not (check and check[1] in prefixes):
            return word
    return None


def run_bash(command, folder, environment):
    """Gives what went wrong, if anything did. Leaves no process behind."""
    with tempfile.TemporaryFile() as output, tempfile.NamedTemporaryFile() as checked:
        process = subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", f"source {HELPERS} {checked.name}; {command}"],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            complaint = process.wait(TIMEOUT_SECONDS) and f"exit status {process.returncode}"
        except subprocess.TimeoutExpired:
            complaint = f"stopped after {TIMEOUT_SECONDS} s"
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        output.seek(0)
        printed, piped = (file.read().decode(errors="replace") for file in (output, checked))
    if failed := re.findall(r"check failed: .*", piped):
        complaint = "\n".join(failed)
    if SANITIZER_REPORT.search(piped + printed):
        complaint, printed = "a sanitizer reported an error", piped + printed
    return complaint and f"$ {command}\n{printed[-SHOWN_CHARACTERS:]}\n{complaint}"


class TgdbTest(lit.formats.FileBasedTest):
    """Runs each RUN line in a bash of its own, since lit's shell has no variables or loops."""

    def __init__(self, scratch, is_brief):
        self.scratch, self.pid = scratch, os.getpid()
        self.targets = ("interp",) if is_brief else HOST_TARGETS

    def getTestsForPath(self, suite, path_in_suite, lit_config, config):
        for test in super().getTestsForPath(suite, path_in_suite, lit_config, config):
            source, path = source_of(test), Path(*path_in_suite)
            if "RUN:" in source:
                yield test
            elif path.suffix == ".c":
                program = f'"$TGDB_BUILD"/tests/{path.with_suffix("")}'
                yield Variant(test, [program], requires=["unit-tests"])
            elif path.suffix == ".tg" and re.search(r"(?m)^expect ", source):
                yield from self.graph_tests(test)
            else:
                yield test  # which lit refuses, for want of a RUN line

    def graph_tests(self, test):
        runs = [f"tgdb run %s --on {target}" for target in self.targets]
        yield Variant(test, [*runs, "tgdb diff %s --on cpu"])
        yield Variant(test, ["tgdb run %s --on cuda", "tgdb diff %s --on cuda"], " [cuda]", ["gpu"])
        compiles = "tgdb %s --on cuda -ex 'kernel ptx' --batch"
        yield Variant(test, [compiles], " [ptx]", ["nvrtc", "!quick"])

    def execute(self, test, lit_config):
        source, implied = source_of(test), getattr(test, "commands", [])
        if word := ignored_directive(source):
            return lit.Test.Result(lit.Test.UNRESOLVED, f"nothing reads the {word}: line")
        conditions = " ".join(test.requires + re.findall(r"REQUIRES:(.*)", source))
        names = re.findall(r"[\w.-]+", conditions)
        environment = test.config.environment
        test.config.available_features = {name for name in names if features.has(name, environment)}
        script = TestRunner.parseIntegratedTestScript(test, require_script=not implied)
        if isinstance(script, lit.Test.Result):
            return script
        # CUDA does not outlive a fork.
        uses_pytorch = any(map(features.needs_pytorch, test.config.available_features))
        if uses_pytorch and "COLD-START:" not in source and not features.has("gpu", environment):
            warm = warm_python(self.scratch, environment, self.pid)
            environment = environment | {"TGDB_PYTHON": warm}
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            return self.run_script(test, implied + script, folder, environment)

    def run_script(self, test, script, folder, environment):
        path = Path(test.getSourcePath())
        places = {"%s": path, "%S": path.parent, "%t": folder, "%R": ROOT}
        substitutions = [(key, shlex.quote(str(place))) for key, place in places.items()]
        environment = environment | {"XDG_STATE_HOME": f"{folder}/.state"}
        for line in TestRunner.applySubstitutions(script, substitutions):
            marked = re.fullmatch(TestRunner.kPdbgRegex, line)
            place, command = marked.groups() if marked else ("implied", line)
            if complaint := run_bash(command.strip(), folder, environment):
                return lit.Test.Result(lit.Test.FAIL, f"{place}\n{complaint}")
        return lit.Test.Result(lit.Test.PASS)
