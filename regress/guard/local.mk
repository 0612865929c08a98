# The measurements of docs/guard.md: measure builds the tool and runs it.

EXTRA_PROGRAMS += regress/guard/findings
regress_guard_findings_SOURCES = regress/guard/findings.c regress/guard/samples.h

EXTRA_DIST += regress/guard/measure regress/guard/recall.mjs \
	regress/guard/kinds.mjs regress/guard/kinds/set-aside.txt regress/guard/kinds/tuning.txt \
	regress/guard/kinds/more.txt
