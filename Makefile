# Builds build/tgdb. Other targets: test, test-quick, sanitize, conformance, models, bench, lint, format, clean.
# scripts/release/release.mk adds install, uninstall and the packages.
#   WERROR=1  makes warnings errors
#   STATIC=1  links the libraries in, for a machine that lacks them
#   TESTS=lua runs only the tests with that in their path

BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

LUA := $(firstword $(foreach name,lua5.4 lua-5.4 lua54 lua,\
	$(shell $(PKG_CONFIG) --exists '$(name) >= 5.4 $(name) < 5.5' 2>/dev/null && echo $(name))))
PACKAGES := $(LUA) libedit jansson icu-i18n icu-uc

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes \
	-Wno-missing-field-initializers -Wno-missing-braces $(if $(WERROR),-Werror)
# Generated data and the reference must not depend on whether a compiler fuses a multiply and an add.
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -ffp-contract=off -Icore -I. -I$(BUILD) \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags-only-I $(PACKAGES) 2>/dev/null))
ifdef STATIC
LIBRARIES := -Wl,-Bstatic -ledit -ltinfo -lbsd -lmd -l$(LUA) -ljansson \
	-licui18n -licuuc -licudata -lstdc++ -Wl,-Bdynamic
else
LIBRARIES := $(shell $(PKG_CONFIG) --libs $(PACKAGES) 2>/dev/null)
endif

LOADED := core/tensor/summary.c
CORE := $(filter-out $(LOADED),$(sort $(shell find core -name '*.c')))
SOURCES := $(CORE) $(sort $(shell find lua repl -name '*.c'))
BRIDGE := $(sort $(shell find scripts/python/tgdb -name '*.py'))
LUA_LIBRARY := $(sort $(shell find lua/tg -name '*.lua'))
GPU_SOURCES := core/ref/jobs/kernels.cu $(filter-out %.cu,$(sort $(wildcard core/ref/jobs/*))) \
	$(addprefix core/,ir/prim_id.h ir/pointwise.def tensor/dtype.h tensor/dtypes.def tensor/layout.h tensor/random.h tensor/rounding.h)
EMBEDDED := $(GPU_SOURCES) $(wildcard core/emit/runtime/*) $(wildcard core/format/python/*.py) \
	lua/tg/report/page.css scripts/python/bootstrap.py $(BRIDGE) $(LUA_LIBRARY)
MODULE_TABLES := $(BUILD)/python_modules.inc $(BUILD)/lua_modules.inc $(BUILD)/gpu_sources.inc
FOUND_TABLES := $(BUILD)/commands.inc $(BUILD)/targets.inc
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)

$(BUILD)/tgdb: $(OBJECTS)
	@echo "  LD $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES) -lm -ldl -pthread

$(BUILD)/%.o: %.c | $(EMBEDDED:%=$(BUILD)/%.inc) $(MODULE_TABLES) $(FOUND_TABLES) dependencies
	@mkdir -p $(@D)
	@echo "  CC $<"
	@$(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(VECTORISE) -MMD -MP -c -o $@ $<

# The reference's loops are written to become vector code. Three of GCC's passes would put branches into them.
$(BUILD)/core/ref/jobs/%.o: VECTORISE = $(if $(filter -O2,$(CFLAGS)),-O3) -fno-math-errno -fno-trapping-math \
	$(if $(findstring clang,$(shell $(CC) --version)),,-fno-thread-jumps -fno-tree-pre -fno-tree-sink)

AS_NUMBERS = od -An -v -td1 | sed 's/-\{0,1\}[0-9][0-9]*/&,/g'
$(BUILD)/%.inc: %
	@mkdir -p $(@D)
	@{ $(AS_NUMBERS); } < $< > $@

# A recorded program loads this, so it has no sanitizer.
$(BUILD)/core/io/run_folder.o: $(BUILD)/summary.so.inc
$(BUILD)/summary.so.inc: $(LOADED) $(LOADED:.c=.h)
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) $(WARNINGS) -O3 -s -shared -fPIC -o $(basename $@) $<
	@{ $(AS_NUMBERS); } < $(basename $@) > $@

# A row for each module of a package: its name, and its text.
$(BUILD)/python_modules.inc: $(BRIDGE)
$(BUILD)/lua_modules.inc: $(LUA_LIBRARY)
$(BUILD)/gpu_sources.inc: $(GPU_SOURCES)
$(BUILD)/gpu_sources.inc: module_name = $(1:core/%=%)
$(MODULE_TABLES):
	@mkdir -p $(@D)
	@{ $(foreach file,$^,printf '{"%s", (const char[]){\n#include "%s.inc"\n0}},\n' \
		$(call module_name,$(file)) $(file);) } > $@

# The tables of commands and the kinds of target that the sources define; the reference comes first.
$(BUILD)/commands.inc: $(wildcard repl/commands/*.c)
$(BUILD)/commands.inc: FIND := s/^const Command \(.*\)_commands\[\].*/TABLE(\1)/p
$(BUILD)/targets.inc: $(addprefix core/target/,reference.c builtin/builtin.c python/targets.c) $(wildcard core/target/*.c core/target/*/*.c)
$(BUILD)/targets.inc: FIND := s/^const TargetKind \(.*_target\) =.*/KIND(\1)/p
$(FOUND_TABLES):
	@mkdir -p $(@D)
	@sed -n '$(FIND)' $^ > $@

dotted = $(subst /,.,$(basename $(patsubst lua/%,%,$(patsubst scripts/python/%,%,$(1)))))
module_name = $(patsubst %.init,%,$(patsubst %.__init__,%,$(dotted)))

dependencies:
	@test -n "$(LUA)" && $(PKG_CONFIG) --exists $(PACKAGES) libxxhash || { \
		echo "tgdb needs the headers of Lua 5.4, libedit, Jansson, ICU and xxHash: run scripts/setup" >&2; \
		exit 1; }

UNIT_SOURCES := $(shell find tests -name inputs -prune -o -name '*.c' -print)
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/%)

$(UNIT_TESTS): %: %.o $(CORE:%.c=$(BUILD)/%.o)
	@echo "  LD $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES) -lcmocka -lm -ldl -pthread

test: $(BUILD)/tgdb $(UNIT_TESTS)
	@TGDB=$(BUILD)/tgdb python3 tests/run.py $(TESTS)

test-quick: $(BUILD)/tgdb $(UNIT_TESTS)
	@TGDB=$(BUILD)/tgdb TGDB_PYTHON=false python3 tests/run.py --quick $(TESTS)

test-kit:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/static STATIC=1
	@tests/harness/make-kit.sh $(BUILD)/static/tgdb $(BUILD)/kit

# A sanitizer's exit status must be none of tgdb's. Tests plant faults in kernels, so signals are
# left to tgdb, and they ask for more memory than there is.
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
sanitize: export ASAN_OPTIONS := exitcode=99:handle_segv=0:allocator_may_return_null=1:quarantine_size_mb=64
sanitize: export UBSAN_OPTIONS := exitcode=99:print_stacktrace=1
sanitize:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/sanitize CFLAGS='-Og -g $(SANITIZERS)' test

# Needs clang and its libFuzzer.
SECONDS ?= 600
PARSERS ?= tg mlir expression npy safetensors recording stablehlo
fuzz-parsers: $(BUILD)/tgdb
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/libfuzzer CC=clang WARNINGS=-w \
		CFLAGS='-O1 -g -DMOST_NODES=4096 -fsanitize=fuzzer-no-link $(SANITIZERS)' $(BUILD)/libfuzzer/fuzzer
	@tests/core/format/parsers/inputs/campaign.sh $< $(BUILD)/libfuzzer/fuzzer $(BUILD)/corpus $(SECONDS) $(PARSERS)

$(BUILD)/fuzzer: $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/core/format/parsers/inputs/*.c) $(CORE))
	@$(CC) $(CFLAGS) -fsanitize=fuzzer -Wl,--wrap=mem_try_alloc -o $@ $^ $(LIBRARIES) -lm -ldl -pthread

# Needs PyTorch and transformers. DEVICE=cuda measures on the GPU.
DEVICE ?= cpu
bench: $(BUILD)/tgdb
	@python3 tests/bench/answer.py $(BUILD)/tgdb $(DEVICE)
	@"$${TGDB_PYTHON:-python3}" tests/bench/kernels.py $(BUILD)/tgdb $(DEVICE)
	@"$${TGDB_PYTHON:-python3}" tests/bench/judging/compare.py $(BUILD)/tgdb $(DEVICE)
	@python3 tests/bench/live_worker.py $(BUILD)/tgdb
	@python3 tests/bench/prompt_memory.py $(BUILD)/tgdb
	@"$${TGDB_PYTHON:-python3}" tests/bench/debugging.py $(BUILD)/tgdb

# Needs PyTorch. FLAGS may give the target, the number of rounds and the first seed of the small graphs.
# LARGE names the targets for the blocks of real size.
LARGE ?= $(DEVICE) inductor$(if $(filter cuda,$(DEVICE)),:cuda)
bench-verdicts: $(BUILD)/tgdb
	@"$${TGDB_PYTHON:-python3}" tests/bench/verdicts/compare.py $(BUILD)/tgdb $(FLAGS)
	@for target in $(LARGE); do \
		"$${TGDB_PYTHON:-python3}" tests/bench/verdicts/large/compare.py $(BUILD)/tgdb $$target || exit 1; done

# Needs PyTorch, Triton and a GPU. FLAGS may choose kernels, or be `time`.
bench-check: $(BUILD)/tgdb
	@"$${TGDB_PYTHON:-python3}" tests/bench/check/compare.py $(BUILD)/tgdb $(FLAGS)

# Needs PyTorch. FLAGS may give the number of blocks and the device.
bench-reduce: $(BUILD)/tgdb
	@python3 tests/bench/minifier.py $(BUILD)/tgdb $(FLAGS)

# Needs PyTorch 2.13. Reduces each hazard that fails there from among 200 other ops.
# With AVX-512, one of them is too short to be vectorised there, and Inductor gets it right.
HAZARDS := $(abspath tests/python/torch/inputs/hazards)
buried: export ATEN_CPU_CAPABILITY := avx2
buried: $(BUILD)/tgdb
	@mkdir -p $(BUILD)/buried
	@cd $(BUILD)/buried && ../tgdb lua $(abspath tests/core/reduce/inputs/buried.lua) inductor \
		$$(awk -F'\t' '$$2 ~ /^(bug|crash|precision)/ {print "$(HAZARDS)/" $$1 ".py"}' $(HAZARDS)/inductor.tsv)

# Runs the standalone repro of each bug that the fuzzer found. Needs PyTorch 2.16, or 2.11 with DEVICE=cuda.
found: $(BUILD)/tgdb
	@"$${TGDB_PYTHON:-python3}" tests/lua/fuzz/inputs/confirm.py $(BUILD)/tgdb \
		scripts/examples/inductor$(if $(filter cuda,$(DEVICE)),-cuda)/*.tg

# Needs PyTorch, and the package expecttest beside it. FLAGS go to tests/python/torch/conformance/run.py.
conformance: $(BUILD)/tgdb
	@python3 tests/python/torch/conformance/run.py --tgdb $(BUILD)/tgdb --folder $(BUILD)/conformance $(FLAGS)

# Needs JAX. FOLDER is stablehlo/tests/interpret in a checkout of openxla/stablehlo.
stablehlo-conformance: $(BUILD)/tgdb
	@"$${TGDB_PYTHON:-python3}" tests/python/stablehlo/conformance/run.py $(BUILD)/tgdb $(FOLDER) -v

# Needs PyTorch 2.16 or 2.13, each with rows of its own, transformers and jq. ROWS may name some of the programs.
programs: $(BUILD)/tgdb
	@rm -rf $(BUILD)/programs && mkdir $(BUILD)/programs
	@cd $(BUILD)/programs && PATH="$(abspath $(BUILD)):$$PATH" CACHES="$$PWD/caches" \
		$(abspath tests/python/torch/live/inputs/diagnose-programs.sh) $(ROWS)

# Needs PyTorch and transformers, and downloads the weights. A training step gives two graphs.
models: $(BUILD)/tgdb
	@for model in gpt2:1 resnet:1 bert:1 llama:1 gpt2-training:2 \
		"gpt2 bfloat16:1" "resnet bfloat16:1" "bert bfloat16:1"; do \
		$(BUILD)/tgdb lua tests/python/torch/models/inputs/check.lua tests/python/torch/models/inputs/pretrained.py \
			eager,cpu "$${model%:*}" $${model#*:} || exit 1; done

# Needs the packages onnx, onnxruntime and huggingface_hub. Downloads all-MiniLM-L6-v2 (90 MB).
onnx-model: $(BUILD)/tgdb
	@tests/python/torch/models/inputs/minilm.sh $(BUILD)/tgdb $(BUILD)/minilm

# The list of ops is the last block of its page.
docs: $(BUILD)/tgdb
	@{ sed '/^`make docs` writes/q' docs/ops.md; printf '\n```\n'; $(BUILD)/tgdb ops; echo '```'; } > $(BUILD)/ops.md
	@mv $(BUILD)/ops.md docs/ops.md

# Needs PyTorch and torch-mlir.
mlir-ops:
	@"$${TGDB_PYTHON:-python3}" scripts/mlir_ops.py > $(BUILD)/ops.def
	@mv $(BUILD)/ops.def core/format/mlir/ops.def

C_FILES = $(shell find core lua repl tests -name '*.[ch]' -o -name '*.cu')
SHELL_FILES = scripts/setup scripts/start scripts/demo .ci/run .ci/install-torch $(shell find scripts tests -name '*.sh' -o -name '*.bash')
TYPED_PYTHON = $(shell find scripts -name '*.py')
TIDY_STAMPS := $(patsubst %.c,$(BUILD)/%.tidy,$(SOURCES) $(LOADED) $(UNIT_SOURCES))

# scripts/setup --lint puts ruff and mypy in build/venv when the system has none.
RUFF := $(firstword $(wildcard build/venv/bin/ruff) ruff)
MYPY := $(firstword $(wildcard build/venv/bin/mypy) mypy)

lint: lint-format lint-top-level lint-layers lint-lua lint-python lint-shell $(TIDY_STAMPS)

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

# A tool that was run from here may have left a file.
TOP_LEVEL := \..*|repl|core|scripts|lua|tests|docs|Makefile|README.md|LICENSE
lint-top-level:
	@! git ls-files | cut -d / -f 1 | grep -Evx '$(TOP_LEVEL)' | sed 's/$$/ does not belong at the top level/' | grep .

lint-layers:
	@awk -f .ci/layers.awk $(filter-out tests/%,$(C_FILES)) $(shell find core -name '*.def')

lint-lua:
	@luacheck --quiet --no-color lua scripts tests

lint-python:
	@$(RUFF) format --quiet --diff scripts tests
	@$(RUFF) check --quiet scripts tests
	$(if $(TYPED_PYTHON),@$(MYPY) --strict $(TYPED_PYTHON))

lint-shell:
	@shellcheck $(SHELL_FILES)

# The object file stands for the source and every header that it includes.
$(BUILD)/%.tidy: $(BUILD)/%.o .clang-tidy
	@echo "  TIDY $*.c"
	@clang-tidy --quiet $*.c -- $(LANGUAGE) > $@.log 2>&1 || { cat $@.log; exit 1; }
	@mv $@.log $@

format:
	@clang-format -i $(C_FILES)
	@$(RUFF) format --quiet scripts tests

include scripts/release/release.mk

clean:
	rm -rf $(BUILD)

.PHONY: dependencies test test-quick test-kit sanitize fuzz-parsers bench bench-verdicts bench-reduce buried found conformance models
.PHONY: stablehlo-conformance bench-check programs onnx-model docs mlir-ops format clean
.PHONY: lint lint-format lint-top-level lint-layers lint-lua lint-python lint-shell
.SECONDARY:
-include $(OBJECTS:.o=.d) $(UNIT_TESTS:=.d)
