# One build of the C tests. The repository's Makefile and wheels/cross.sh choose the compilers and flags:
#
#   make -C tests/c BUILD=name [CC=...] [FLAGS=...] [RUN=emulator] [ONLY=part of a test's name]

BUILD ?= plain
FLAGS ?= -O2
ROOT := ../..
OUT := $(ROOT)/build/c/$(BUILD)
RED_ZONES := $(if $(findstring -fsanitize=address,$(FLAGS)),-DCRBM_RED_ZONES)
COMPILE = $(CC) -std=c11 -Wall -Wextra -Werror $(FLAGS) $(RED_ZONES) -I$(ROOT)/csrc -I$(ROOT)/csrc/include -MMD -MP -c $< -o $@

CORE := $(patsubst $(ROOT)/csrc/%.c,$(OUT)/core/%.o,$(wildcard $(ROOT)/csrc/*.c))
TESTS := $(patsubst %.c,$(OUT)/%.o,$(wildcard *.c))

.PHONY: run link consumers

run: link
	$(RUN) $(OUT)/tests $(ONLY)

link: $(CORE) $(TESTS)
	$(CC) $(FLAGS) $^ -pthread -lm -o $(OUT)/tests

# The library as a user builds it, with no flag of ours, under the C example and a C++ program.
consumers: | $(OUT)/core
	cd $(OUT) && $(CC) -O2 -c $(abspath $(ROOT)/csrc)/*.c && rm -f libcrbm.a && $(AR) rc libcrbm.a $(notdir $(CORE))
	$(CC) -I$(ROOT)/csrc/include $(ROOT)/examples/c/features.c $(OUT)/libcrbm.a -lm -o $(OUT)/features
	test "$$($(OUT)/features)" = "features 0.982 0.018, free energy -4.036"
	$(CXX) -Wall -Wextra -Wpedantic -Werror -I$(ROOT)/csrc/include from_cpp.cpp $(OUT)/libcrbm.a -o $(OUT)/from_cpp
	$(OUT)/from_cpp

# MSVC has no variable-length arrays. harness.h says why the allocators are renamed.
$(OUT)/core/%.o: $(ROOT)/csrc/%.c | $(OUT)/core
	$(COMPILE) -Wvla -Dmalloc=counted_malloc -Dcalloc=counted_calloc

$(OUT)/%.o: %.c | $(OUT)/core
	$(COMPILE)

$(OUT)/core:
	mkdir -p $@

-include $(CORE:.o=.d) $(TESTS:.o=.d)
