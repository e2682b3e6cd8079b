# Builds the BPF object, the Node addon and the gate into build/.
CLANG ?= clang
ARCH_INCLUDE := /usr/include/$(shell $(CC) -print-multiarch)
WARN := -Wall -Werror
BPF_CFLAGS := -target bpf -mcpu=v3 -O2 -g $(WARN) -D__TARGET_ARCH_x86 -I bpf -idirafter $(ARCH_INCLUDE) \
	-fdebug-compilation-dir=.
ADDON_FLAGS := $(SANITIZE) -std=c++17 -O1 -fPIC -fvisibility=hidden $(WARN) -DNAPI_VERSION=8 -DNAPI_CPP_EXCEPTIONS \
	-isystem node_modules/node-addon-api -isystem node_modules/node-api-headers/include
ADDON_OBJECTS := $(patsubst native/addon/%.cc,build/addon/%.o,$(wildcard native/addon/*.cc))

# Each target is renamed into place, so that a running daemon keeps a whole file.
all: build/agentknox.bpf.o build/agentknox.node build/gate

build/agentknox.bpf.o: bpf/agentknox.bpf.c $(wildcard bpf/*.h bpf/*/*.h) | build/addon
	$(CLANG) $(BPF_CFLAGS) -c $< -o $@.new && llvm-strip -g $@.new && mv $@.new $@

build/simulator.bpf.o: test/harness/simulator.bpf.c $(wildcard bpf/*/*.h) | build/addon
	$(CLANG) $(BPF_CFLAGS) -c $< -o $@.new && llvm-strip -g $@.new && mv $@.new $@

build/addon/%.o: native/addon/%.cc native/addon/addon.h | build/addon
	$(CXX) $(ADDON_FLAGS) -c $< -o $@

# Some distributions ship no archive of a library, and there it stays shared.
linked_in = $(if $(filter /%,$(shell $(CXX) -print-file-name=lib$1.a)),-l:lib$1.a,-l$1)

# libbpf and nghttp2 are linked in. The distributions' libelf.a is not position-independent, so that one stays shared.
build/agentknox.node: $(ADDON_OBJECTS)
	$(CXX) $(SANITIZE) -shared $^ -Wl,--exclude-libs,ALL,--wrap=stderr $(call linked_in,bpf) $(call linked_in,nghttp2) -lelf -lz -o $@.new && mv $@.new $@

build/gate: $(wildcard native/gate/*.c native/gate/*.h) $(wildcard bpf/shared/*.h) | build/addon
	$(CC) -O2 -pthread -D_GNU_SOURCE -I bpf $(WARN) $(filter %.c,$^) -o $@.new && mv $@.new $@

build/addon:
	mkdir -p $@

.PHONY: all
