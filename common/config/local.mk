common_libcommon_a_SOURCES += common/config/flags.c common/config/flags.h
