# The front of the CMake build. docs/commands.md describes the targets and the variables.
BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)

# CMake remembers MPICC, SANITIZE and PORTALS4 for a folder, so they are passed on only when given.
CHOICES = $(if $(MPICC),-DMPICC="$(MPICC)") $(if $(SANITIZE),-DTUTTI_SANITIZE="$(SANITIZE)")
CHOICES += $(if $(PORTALS4),-DPORTALS4="$(PORTALS4)")
CONFIGURE = cmake -S . $(CHOICES) -B
COMPILE = MAKEFLAGS=--no-print-directory cmake --build
CTEST = cd "$(BUILD)" && ctest --output-on-failure --no-tests=error
# These tests only compute. They get a turn of their own, since beside a process that never yields
# a waiting rank loses a time slice at every message.
COMPUTING = ^(unit|plans)[.]
# Holds the programs that Debian has no package of.
TOOLS = $(abspath $(BUILD))/tools
export MPICC TOOLS

.PHONY: all demo test test-slow test-sanitized test-intel test-arm lint install package clean
.NOTPARALLEL:

all:
	$(CONFIGURE) "$(BUILD)"
	$(COMPILE) "$(BUILD)" -j $(JOBS)

demo: packages-demo
	@examples/demo "$(BUILD)" $(JOBS) $(CHOICES)

test: packages-test all
	$(CTEST) -j $(JOBS) -LE slow -R '$(COMPUTING)' $(if $(SKIP),-E '$(SKIP)')
	$(CTEST) -j $(JOBS) -LE slow -E '$(COMPUTING)$(if $(SKIP),|$(SKIP))'

test-slow: packages-test all
	$(CTEST) -L slow $(if $(SKIP),-E '$(SKIP)')

test-sanitized: packages-test
	$(MAKE) test BUILD="$(BUILD)/sanitized" SANITIZE=address,undefined MPICC="$(or $(MPICC),mpicc)"

test-intel: packages-test packages-intel
	cp tests/intel/mpicc "$(TOOLS)/bin/mpicc"
	cp tests/intel/mpicc "$(TOOLS)/bin/mpifort"
	$(MAKE) test BUILD="$(BUILD)/intel" MPICC="$(TOOLS)/bin/mpicc"

test-arm: packages-arm
	cp tests/arm/mpicc "$(TOOLS)/arm64/mpicc"
	cmake -S . -B "$(BUILD)/arm" -DCMAKE_TOOLCHAIN_FILE=cmake/aarch64.cmake \
		-DARM_ROOT="$(TOOLS)/arm64" -DMPICC="$(TOOLS)/arm64/mpicc"
	$(COMPILE) "$(BUILD)/arm" -j $(JOBS) --target arm-tests
	cd "$(BUILD)/arm" && ctest --output-on-failure --no-tests=error --timeout 600 -j $(JOBS) -R '^arm[.]'

lint: packages-lint
	mkdir -p "$(BUILD)"
	PATH="$$PATH:$(TOOLS)/bin" scripts/lint-scripts "$(BUILD)"
	scripts/check-includes
	find $(wildcard src cli tests bench examples) -name '*.[ch]' | xargs clang-format --dry-run -Werror
	$(CONFIGURE) "$(BUILD)/strict" -DTUTTI_STRICT=ON -DCMAKE_BUILD_TYPE=Debug
	$(COMPILE) "$(BUILD)/strict" -j $(JOBS)
	$(CONFIGURE) "$(BUILD)"
	scripts/tidy "$(BUILD)" $(JOBS)

install:
	$(CONFIGURE) "$(BUILD)"
	$(COMPILE) "$(BUILD)" -j $(JOBS) --target product
	cmake --install "$(BUILD)" --prefix "$(PREFIX)"

package: packages-package
	$(CONFIGURE) "$(BUILD)"
	$(COMPILE) "$(BUILD)" -j $(JOBS) --target product
	cd "$(BUILD)" && cpack

clean:
	$(COMPILE) "$(BUILD)" --target clean

packages-%:
	@scripts/install-packages $*
