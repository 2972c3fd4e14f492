# Installing and packaging, which docs/install.md describes. The Makefile includes this.

VERSION := $(shell sed -n 's/^__version__ = "\([^"]*\)".*/\1/p' scripts/python/tgdb/__init__.py)
PREFIX ?= /usr/local
PACKAGE_FOLDER ?= $(BUILD)/dist
# Naming a program that is built already keeps make from compiling.
PROGRAM ?= $(BUILD)/tgdb

$(BUILD)/repl/main.o: $(BUILD)/tgdb_version.h
$(BUILD)/tgdb_version.h: scripts/python/tgdb/__init__.py
	@mkdir -p $(@D)
	@echo '#define TGDB_VERSION "$(VERSION)"' > $@

install: $(PROGRAM)
	@scripts/release/install.sh install "$(DESTDIR)" "$(PREFIX)" "$(PROGRAM)"

uninstall:
	@scripts/release/install.sh uninstall "$(DESTDIR)" "$(PREFIX)"

dist:
	@scripts/release/tarball.sh $(VERSION) "$(PACKAGE_FOLDER)"

deb: $(PROGRAM)
	@scripts/release/deb.sh $(VERSION) "$(PACKAGE_FOLDER)" "$(PROGRAM)"

wheel:
	@scripts/release/wheel.sh "$(PACKAGE_FOLDER)" $(if $(filter command,$(origin PROGRAM)),"$(abspath $(PROGRAM))")

# Needs PyTorch and root: it installs the Debian package, and removes it again.
distcheck:
	+@scripts/release/distcheck.sh

.PHONY: install uninstall dist deb wheel distcheck
