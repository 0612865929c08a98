# regress/fuzz/NAME_fuzz is built from NAME_fuzz.c. `make check` replays
# corpus/NAME.txt through it, and `make fuzz` runs it under libFuzzer.

fuzz_targets =
fuzz_targets += regress/fuzz/audit_fuzz
fuzz_targets += regress/fuzz/box_fuzz
fuzz_targets += regress/fuzz/broker_fuzz
fuzz_targets += regress/fuzz/config_fuzz
fuzz_targets += regress/fuzz/console_fuzz
fuzz_targets += regress/fuzz/draft_fuzz
fuzz_targets += regress/fuzz/ipc_fuzz
fuzz_targets += regress/fuzz/mcp_fuzz
fuzz_targets += regress/fuzz/monitor_fuzz
fuzz_targets += regress/fuzz/names_fuzz
fuzz_targets += regress/fuzz/policy_fuzz
fuzz_targets += regress/fuzz/reader_fuzz
fuzz_targets += regress/fuzz/redact_fuzz
fuzz_targets += regress/fuzz/relayd_fuzz
fuzz_targets += regress/fuzz/text_fuzz
fuzz_targets += regress/fuzz/wire_fuzz

check_PROGRAMS += $(fuzz_targets)
TESTS += $(fuzz_targets)

# The linker takes main() from here only if nothing else has one.
check_LIBRARIES = regress/fuzz/libfuzz.a
regress_fuzz_libfuzz_a_SOURCES = regress/fuzz/fuzz.c regress/fuzz/fuzz.h \
	regress/fuzz/replay.c

EXTRA_DIST += regress/fuzz/corpus regress/fuzz/dict regress/fuzz/run

.PHONY: fuzz
fuzz:
	$(srcdir)/regress/fuzz/run -b fuzzing
