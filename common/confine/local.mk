common_libcommon_a_SOURCES += common/confine/confine.c common/confine/confine.h
common_libcommon_a_SOURCES += common/confine/filter.c
common_libcommon_a_SOURCES += common/confine/landlock.c
common_libcommon_a_SOURCES += common/confine/probe.c common/confine/probe.h
common_libcommon_a_SOURCES += common/confine/sanitizer.h
common_libcommon_a_SOURCES += common/confine/stages.h
common_libcommon_a_SOURCES += common/confine/syscalls.c common/confine/syscalls.h
common_libcommon_a_SOURCES += common/confine/ready.c
