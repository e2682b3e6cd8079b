# Builds the BPF object, the Node addon and the gate into $(OUT), for the machine that $(CC) compiles for.
OUT ?= build
CLANG ?= clang
BPF_ARCH := $(if $(filter aarch64%,$(shell $(CC) -dumpmachine)),arm64,x86)
# The BPF code takes only integer types from here, so this machine's folder serves a cross build too.
ARCH_INCLUDE := /usr/include/$(shell cc -print-multiarch)
WARN := -Wall -Werror
BPF_CFLAGS := -target bpf -mcpu=v3 -O2 -g $(WARN) -D__TARGET_ARCH_$(BPF_ARCH) -I bpf -idirafter $(ARCH_INCLUDE) \
	-fdebug-compilation-dir=.
ADDON_FLAGS := $(SANITIZE) -std=c++17 -O1 -fPIC -fvisibility=hidden $(WARN) -DNAPI_VERSION=8 -DNAPI_CPP_EXCEPTIONS \
	-isystem node_modules/node-addon-api -isystem node_modules/node-api-headers/include
ADDON_OBJECTS := $(patsubst native/addon/%.cc,$(OUT)/addon/%.o,$(wildcard native/addon/*.cc))

# Each target is renamed into place, so that a running daemon keeps a whole file.
all: $(OUT)/agentknox.bpf.o $(OUT)/agentknox.node $(OUT)/gate

$(OUT)/agentknox.bpf.o: bpf/agentknox.bpf.c $(wildcard bpf/*.h bpf/*/*.h) | $(OUT)/addon
	$(CLANG) $(BPF_CFLAGS) -c $< -o $@.new && llvm-strip -g $@.new && mv $@.new $@

$(OUT)/simulator.bpf.o: test/harness/simulator.bpf.c $(wildcard bpf/*/*.h) | $(OUT)/addon
	$(CLANG) $(BPF_CFLAGS) -c $< -o $@.new && llvm-strip -g $@.new && mv $@.new $@

$(OUT)/addon/%.o: native/addon/%.cc native/addon/addon.h | $(OUT)/addon
	$(CXX) $(ADDON_FLAGS) -c $< -o $@

# Some distributions ship no archive of a library, and there it stays shared.
linked_in = $(if $(filter /%,$(shell $(CXX) -print-file-name=lib$1.a)),-l:lib$1.a,-l$1)

# libbpf and nghttp2 are linked in. The distributions' libelf.a is not position-independent, so that one stays shared.
$(OUT)/agentknox.node: $(ADDON_OBJECTS)
	$(CXX) $(SANITIZE) -shared $^ -Wl,--exclude-libs,ALL,--wrap=stderr $(call linked_in,bpf) $(call linked_in,nghttp2) -lelf -lz -o $@.new && mv $@.new $@

$(OUT)/gate: $(wildcard native/gate/*.c native/gate/*.h) $(wildcard bpf/shared/*.h) | $(OUT)/addon
	$(CC) -O2 -pthread -D_GNU_SOURCE -I bpf $(WARN) $(filter %.c,$^) -o $@.new && mv $@.new $@

$(OUT)/addon:
	mkdir -p $@

.PHONY: all
