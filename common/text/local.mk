common_libcommon_a_SOURCES += common/text/align.c common/text/align.h
common_libcommon_a_SOURCES += common/text/detect.c
common_libcommon_a_SOURCES += common/text/diff.c common/text/diff.h
common_libcommon_a_SOURCES += common/text/encoding.c common/text/encoding.h
common_libcommon_a_SOURCES += common/text/gitconfig.c common/text/gitconfig.h
common_libcommon_a_SOURCES += common/text/json.c common/text/json.h
common_libcommon_a_SOURCES += common/text/jsonr.c common/text/jsonr.h
common_libcommon_a_SOURCES += common/text/utf8.c common/text/utf8.h
