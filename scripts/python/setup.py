"""Builds the tgdb program into the wheel, with the libraries that it needs.

The compiler and the libraries come from conda-forge into a temporary folder. So the build needs
neither root nor anything of the system's, and its result runs wherever there is glibc 2.28.
With TGDB_PROGRAM, the wheel holds that program as it is, and suits only systems like this one.
"""

from __future__ import annotations

import asyncio
import os
import platform
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py

ROOT = Path(__file__).resolve().parents[2]
GIVEN_PROGRAM = os.environ.get("TGDB_PROGRAM")
MACHINE = platform.machine()
GLIBC = "2.28"
TERMINALS = ("xterm", "screen", "tmux", "rxvt", "vt100", "vt220", "linux", "alacritty", "dumb")
LIBRARIES = ["lua 5.4.*", "libedit", "jansson", "icu", "xxhash", "libopenblas * *pthreads*"]


async def install_toolchain(prefix: Path) -> list[Any]:
    import rattler

    system = f"linux-{MACHINE.removeprefix('x86_')}"
    tools = [f"gcc_impl_{system}", f"sysroot_{system} {GLIBC}.*", "make", "pkg-config"]
    oldest = rattler.VirtualPackageOverrides(libc=rattler.Override.string(GLIBC))
    virtual = rattler.VirtualPackage.detect(oldest)
    packages = await rattler.solve(["conda-forge"], tools + LIBRARIES, virtual_packages=virtual)
    await rattler.install(packages, prefix, cache_dir=prefix.parent, show_progress=False)
    return [rattler.PrefixRecord.from_path(x) for x in prefix.glob("conda-meta/*.json")]


def compile_program(prefix: Path, build: Path) -> Path:
    flags = {
        "BUILD": build,
        "CC": prefix / f"bin/{MACHINE}-conda-linux-gnu-gcc",
        "CFLAGS": "-O2",
        "CPPFLAGS": f"-isystem {prefix}/include",
        "LDFLAGS": r"-s -Wl,--disable-new-dtags,-rpath,\$$ORIGIN/../lib",
        "PKG_CONFIG": f"env PKG_CONFIG_LIBDIR={prefix}/lib/pkgconfig {prefix}/bin/pkg-config",
    }
    make = ["make", f"-j{len(os.sched_getaffinity(0))}", f"--directory={ROOT}"]
    subprocess.run(
        [*make, *(f"{name}={value}" for name, value in flags.items())],
        env={"PATH": f"{prefix}/bin:{os.defpath}", "LD_RUN_PATH": str(prefix / "lib")},
        check=True,
    )
    return build / "tgdb"


def libraries_of(program: Path, prefix: Path) -> set[str]:
    """Their file names, but not those of the C library. OpenBLAS is opened at run time."""
    blas = "libopenblas.so.0"
    listing = subprocess.check_output(
        ["ldd", program, prefix / "lib" / blas],
        env=os.environ | {"LD_LIBRARY_PATH": str(prefix / "lib")},
        text=True,
    )
    return {blas, *re.findall(rf"(\S+) => {re.escape(str(prefix))}/", listing)}


def pack_libraries(names: set[str], packages: list[Any], prefix: Path, folder: Path) -> None:
    """Each comes with its licence."""
    folder.mkdir()
    for package in packages:
        own = {x.name for x in package.files if x.parent == Path("lib")} & names
        for name in own:
            shutil.copy(prefix / "lib" / name, folder)
        if own:
            notices = folder / "licenses" / package.name.normalized
            notices.mkdir(parents=True)
            (notices / "NOTICE").write_text(f"{package.file_name}: {package.license}\n")
            for text in Path(package.extracted_package_dir).glob("info/licenses/**/*"):
                if text.is_file():
                    shutil.copy(text, notices)


def pack_terminals(prefix: Path, folder: Path) -> None:
    """This ncurses cannot read the system's descriptions, whose folders have other names."""
    for path in prefix.glob("share/terminfo/*/*"):
        if path.name.startswith(TERMINALS) and path.is_file():
            (folder / path.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copy(path, folder / path.parent.name)


class BuildWithProgram(build_py):  # type: ignore[misc]
    def run(self) -> None:
        package = Path(self.build_lib, "tgdb")
        shutil.rmtree(package, ignore_errors=True)
        super().run()
        (package / "bin").mkdir(parents=True)
        if GIVEN_PROGRAM:
            shutil.copy(GIVEN_PROGRAM, package / "bin/tgdb")
            return
        with tempfile.TemporaryDirectory() as folder:
            prefix = Path(folder).resolve() / "toolchain"
            packages = asyncio.run(install_toolchain(prefix))
            program = compile_program(prefix, prefix.parent / "build")
            shutil.copy(program, package / "bin")
            pack_libraries(libraries_of(program, prefix), packages, prefix, package / "lib")
            pack_terminals(prefix, package / "terminfo")


class WheelForAnyPython(bdist_wheel):  # type: ignore[misc]
    def get_tag(self) -> tuple[str, str, str]:
        system = "linux" if GIVEN_PROGRAM else f"manylinux_{GLIBC.replace('.', '_')}"
        return "py3", "none", f"{system}_{MACHINE}"


class NativeDistribution(Distribution):  # type: ignore[misc]
    def has_ext_modules(self) -> bool:
        return True


setup(
    distclass=NativeDistribution,
    cmdclass={"build_py": BuildWithProgram, "bdist_wheel": WheelForAnyPython},
)
