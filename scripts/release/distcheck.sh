#!/bin/sh
# Installs the last commit from a tarball, a Debian package, a wheel and a git URL, and uses each
# with its source deleted. It works on a clone, and takes PyTorch from TGDB_PYTHON.
# shellcheck source=scripts/release/common.sh
. scripts/release/common.sh
TGDB_PYTHON=$(command -v "${TGDB_PYTHON:-python3}") || fail "TGDB_PYTHON names no program"
export TGDB_PYTHON
unset PYTHONPATH TGDB
path=$PATH

step() {
    printf '\n== %s\n' "$*"
}

# shows STATUS TEXT COMMAND...: the command must exit so, and print that.
shows() {
    wanted=$1 text=$2 status=0
    shift 2
    "$@" >"$scratch/log" 2>&1 || status=$?
    if [ $status -ne "$wanted" ] || ! grep -m 1 -F -e "$text" "$scratch/log"; then
        cat "$scratch/log" >&2
        fail "expected status $wanted and '$text', got status $status: $*"
    fi
}

build() {
    make --silent BUILD=build DESTDIR= PACKAGE_FOLDER="$scratch/packages" "$@" >"$scratch/log"
}

# Into a new virtual environment, which borrows PyTorch and pytest.
pip_install() {
    "$TGDB_PYTHON" -m venv "$1"
    "$1/bin/pip" install --quiet --disable-pip-version-check "$2"
    packages='import site; print(site.getsitepackages()[0])'
    "$TGDB_PYTHON" -c "$packages" >"$("$1/bin/python" -c "$packages")/borrowed.pth"
}

check_program() (
    PATH=$1/bin:$path
    XDG_CACHE_HOME=$(mktemp -d -p "$scratch")
    export XDG_CACHE_HOME
    cd "$XDG_CACHE_HOME"
    examples=$1/share/tgdb/examples
    shows 0 "$1/bin/tgdb" command -v tgdb
    shows 0 "guilty: decompose: shifted-triu" "$1/share/tgdb/demo"
    shows 0 "cases hold" env TGDB_PYTHON=false python3 "$scratch/releases/inputs/replay.py" \
        "$scratch"/releases/*/results/*.json
    shows 0 "Saved" tgdb import "$examples/buckets.py" -o buckets.tg
    shows 0 "exact: inductor" tgdb diff "$scratch/releases/1.0/inputs/chain.tg" --on inductor
    shows 0 "rewrite" gdb -q -batch -x "$1/share/tgdb/tgdb_gdb.py" -ex 'break sweep_replace' \
        -ex run -ex 'tgdb where' --args tgdb lower "$examples/attention.tg"
)

check_python_package() (
    cd "$(mktemp -d -p "$scratch")"
    unset TGDB_PYTHON
    PATH=$1/bin:$path
    ! ldd "$1"/lib/python*/site-packages/tgdb/bin/tgdb | grep -v "$1" |
        grep -Ev 'ld-linux|linux-vdso|lib(c|m|dl|pthread|rt)\.so' || fail "the program needs those"
    shows 0 "$1/lib" python -c '
import tgdb, torch
tgdb.save(lambda x: x.relu().sum(), torch.ones(3), "saved.tg")
torch.compile(lambda x: x * 2, backend="tgdb")(torch.ones(3))
print(tgdb.__file__)'
    shows 0 "= 3.0" tgdb run saved.tg --on cpu
    shows 0 "exact" tgdb diff tgdb_graphs/graph1.tg --on cpu
    shows 1 "guilty:" tgdb diagnose "$scratch/from-git/share/tgdb/examples/buckets.py"
    shows 0 "is right" tgdb check "$scratch/check/reference.py" "$scratch/check/candidate.py"
    shows 1 "findings: 1" python -m pytest --tgdb "$scratch/check/suite.py"
)

is_checkout || fail "this needs a git checkout"
[ "$(id -u)" -eq 0 ] || fail "installing the Debian package needs root; use a container"
! dpkg --status tgdb >/dev/null 2>&1 || fail "the package tgdb is installed; remove it first"
for tool in lintian gdb; do
    command -v $tool >/dev/null || fail "this needs $tool"
done
"$TGDB_PYTHON" -c 'import torch, pytest' || fail "TGDB_PYTHON must have PyTorch and pytest"

step "building from a git URL"
git clone --quiet "file://$PWD" "$scratch/clone"
cd "$scratch"
cp -R clone/tests/releases releases
cp -R clone/tests/python/torch/check/inputs check
build -C clone install dist PREFIX="$scratch/from-git"
pip_install "$scratch/site-git" "git+file://$scratch/clone#subdirectory=scripts/python"
rm -rf clone

step "building from the tarball, without git"
mkdir unpacked no-git
ln -s /bin/false no-git/git
tar -xf packages/tgdb-*.tar.gz -C unpacked --strip-components 1
PATH=$scratch/no-git:$path build -C unpacked install deb wheel PREFIX="$scratch/from-tarball"
rm -rf unpacked
pip_install "$scratch/site-wheel" packages/tgdb-*.whl

for source in git tarball; do
    step "the program from $source"
    check_program "$scratch/from-$source"
done
for source in git wheel; do
    step "the Python package from $source"
    check_python_package "$scratch/site-$source"
done

step "the Debian package"
lintian --allow-root --fail-on error packages/tgdb_*.deb
trap 'dpkg --purge tgdb; rm -rf "$scratch"' EXIT
dpkg --install packages/tgdb_*.deb
check_program /usr
step "all hold"
