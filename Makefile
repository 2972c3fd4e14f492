# Builds build/tgdb. Other targets: test, sanitize, lint, format, clean.
#   WERROR=1  makes warnings errors
#   STATIC=1  links the libraries in, for a machine that lacks them

BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

LUA := $(firstword $(foreach name,lua5.4 lua-5.4 lua54 lua,\
	$(shell $(PKG_CONFIG) --exists '$(name) >= 5.4 $(name) < 5.5' 2>/dev/null && echo $(name))))
PACKAGES := $(LUA) libedit jansson

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes \
	-Wno-missing-field-initializers -Wno-missing-braces $(if $(WERROR),-Werror)
# Generated data and the reference must not depend on whether a compiler fuses a multiply and an add.
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -ffp-contract=off -Icore -I. -I$(BUILD) \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags-only-I $(PACKAGES) 2>/dev/null))
ifdef STATIC
LIBRARIES := -Wl,-Bstatic -ledit -ltinfo -lbsd -lmd -l$(LUA) -ljansson -Wl,-Bdynamic
else
LIBRARIES := $(shell $(PKG_CONFIG) --libs $(PACKAGES) 2>/dev/null)
endif

CORE := $(sort $(shell find core -name '*.c'))
SOURCES := $(CORE) $(wildcard lua/*.c repl/*.c)
EMBEDDED := $(wildcard core/emit/runtime/* lua/tg/*.lua)
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)

$(BUILD)/tgdb: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES) -lm -ldl

$(BUILD)/%.o: %.c | $(EMBEDDED:%=$(BUILD)/%.inc) dependencies
	@mkdir -p $(@D)
	@echo "  CC $<"
	@$(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/%.inc: %
	@mkdir -p $(@D)
	@od -An -v -td1 $< | sed 's/-\{0,1\}[0-9][0-9]*/&,/g' > $@

dependencies:
	@test -n "$(LUA)" && $(PKG_CONFIG) --exists $(PACKAGES) libxxhash || { \
		echo "tgdb needs the headers of Lua 5.4, libedit, Jansson and xxHash: run scripts/setup" >&2; \
		exit 1; }

test: $(BUILD)/tgdb
	@TGDB=$(BUILD)/tgdb python3 tests/run.py $(TESTS)

clean:
	rm -rf $(BUILD)

.PHONY: dependencies test clean
.SECONDARY:
-include $(OBJECTS:.o=.d)
