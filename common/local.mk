# What two or more programs use. It depends on none of them.

noinst_LIBRARIES += common/libcommon.a
common_libcommon_a_SOURCES =

# The layers. Each may use only those above it, which .ci/lint checks.
include common/base/local.mk
include common/ipc/local.mk
include common/confine/local.mk
include common/text/local.mk
include common/policy/local.mk
include common/protocol/local.mk
include common/state/local.mk
include common/config/local.mk
include common/audit/local.mk
include common/spawn/local.mk
include common/txn/local.mk
include common/wire/local.mk
