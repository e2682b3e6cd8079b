OUT ?= ../../build
SOURCES := $(wildcard act/*.c)
# The verbs in these files are written in x86 assembly.
ifeq ($(filter x86_64%,$(shell $(CC) -dumpmachine)),)
SOURCES := $(filter-out act/%32.c,$(SOURCES))
endif

# Static and at a fixed low address: it runs in any chroot, and 32-bit syscalls can reach its buffers.
$(OUT)/act: $(SOURCES) $(wildcard act/*.h)
	mkdir -p $(@D)
	$(CC) -O1 -Wall -Werror -D_GNU_SOURCE -static -no-pie -pthread -s -o $@.$$$$ $(SOURCES) && mv $@.$$$$ $@

# The arm64 guest has no compiler, so its 32-bit programs are built here: one for each instruction set and signal frame.
arm64: $(OUT)/act $(OUT)/signalled-arm $(OUT)/signalled-thumb

$(OUT)/signalled-arm: HANDLER_FLAGS := 0
$(OUT)/signalled-thumb: HANDLER_FLAGS := 4
$(OUT)/signalled-%: ../fixtures/signalled32.c
	clang -target armv7-linux-gnueabi -m$* -O1 -fno-pie -fno-stack-protector -fomit-frame-pointer \
		-DHANDLER_FLAGS=$(HANDLER_FLAGS) -c $< -o $@.o
	$(CC:gcc=ld) -m armelf_linux_eabi -z noexecstack $@.o -o $@ && rm $@.o

.PHONY: arm64
