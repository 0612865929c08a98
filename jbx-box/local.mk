pkglibexec_PROGRAMS += jbx-box/jbx-box

box_libs = jbx-box/libbox.a common/libcommon.a $(CAP_LIBS) $(NETTLE_LIBS) \
	$(EVENT_LIBS) $(JANSSON_LIBS) $(SECCOMP_LIBS) $(SODIUM_LIBS) \
	$(UTF8PROC_LIBS)

jbx_box_jbx_box_SOURCES = jbx-box/main.c
jbx_box_jbx_box_LDADD = $(box_libs)

# All but main() is a library, so that the unit tests can link it.

noinst_LIBRARIES += jbx-box/libbox.a

jbx_box_libbox_a_SOURCES =
jbx_box_libbox_a_SOURCES += jbx-box/box.c
jbx_box_libbox_a_SOURCES += jbx-box/command.c jbx-box/command.h
jbx_box_libbox_a_SOURCES += jbx-box/control/client.c jbx-box/control/client.h
jbx_box_libbox_a_SOURCES += jbx-box/control/request.c jbx-box/control/request.h
jbx_box_libbox_a_SOURCES += jbx-box/control/running.c jbx-box/control/running.h
jbx_box_libbox_a_SOURCES += jbx-box/control/server.c jbx-box/control/server.h
jbx_box_libbox_a_SOURCES += jbx-box/draft/finisher.c jbx-box/draft/finisher.h
jbx_box_libbox_a_SOURCES += jbx-box/draft/start.c jbx-box/draft/start.h
jbx_box_libbox_a_SOURCES += jbx-box/files.c jbx-box/files.h
jbx_box_libbox_a_SOURCES += jbx-box/gateway/access.c jbx-box/gateway/access.h
jbx_box_libbox_a_SOURCES += jbx-box/gateway/attempt.c jbx-box/gateway/attempt.h
jbx_box_libbox_a_SOURCES += jbx-box/gateway/dns.c jbx-box/gateway/dns.h
jbx_box_libbox_a_SOURCES += jbx-box/gateway/gateway.c jbx-box/gateway/gateway.h
jbx_box_libbox_a_SOURCES += jbx-box/gateway/hello.c jbx-box/gateway/hello.h
jbx_box_libbox_a_SOURCES += jbx-box/gateway/names.c jbx-box/gateway/names.h
jbx_box_libbox_a_SOURCES += jbx-box/gateway/refusals.c jbx-box/gateway/refusals.h
jbx_box_libbox_a_SOURCES += jbx-box/gateway/neighbours.c jbx-box/gateway/neighbours.h
jbx_box_libbox_a_SOURCES += jbx-box/gateway/resolver.c
jbx_box_libbox_a_SOURCES += jbx-box/gateway/sniff.c jbx-box/gateway/sniff.h
jbx_box_libbox_a_SOURCES += jbx-box/git/filters.c
jbx_box_libbox_a_SOURCES += jbx-box/git/index.c jbx-box/git/index.h
jbx_box_libbox_a_SOURCES += jbx-box/git/outer.c jbx-box/git/outer.h
jbx_box_libbox_a_SOURCES += jbx-box/git/settings.c jbx-box/git/settings.h
jbx_box_libbox_a_SOURCES += jbx-box/git/git.h jbx-box/git/config.c
jbx_box_libbox_a_SOURCES += jbx-box/git/report.c jbx-box/git/trees.c
jbx_box_libbox_a_SOURCES += jbx-box/homes.c jbx-box/homes.h
jbx_box_libbox_a_SOURCES += jbx-box/inside/init.c jbx-box/inside/init.h
jbx_box_libbox_a_SOURCES += jbx-box/inside/process.c jbx-box/inside/process.h
jbx_box_libbox_a_SOURCES += jbx-box/inside/sshd.c jbx-box/inside/sshd.h
jbx_box_libbox_a_SOURCES += jbx-box/joiner.c jbx-box/joiner.h
jbx_box_libbox_a_SOURCES += jbx-box/log.c jbx-box/log.h
jbx_box_libbox_a_SOURCES += jbx-box/builder/internal.h
jbx_box_libbox_a_SOURCES += jbx-box/builder/builder.c jbx-box/builder/builder.h
jbx_box_libbox_a_SOURCES += jbx-box/builder/etc.c
jbx_box_libbox_a_SOURCES += jbx-box/builder/mounts.c
jbx_box_libbox_a_SOURCES += jbx-box/builder/network.c
jbx_box_libbox_a_SOURCES += jbx-box/builder/overlay.c
jbx_box_libbox_a_SOURCES += jbx-box/builder/overmounts.c
jbx_box_libbox_a_SOURCES += jbx-box/builder/places.c
jbx_box_libbox_a_SOURCES += jbx-box/builder/root.c
jbx_box_libbox_a_SOURCES += jbx-box/builder/stand_ins.c
jbx_box_libbox_a_SOURCES += jbx-box/builder/worktrees.c
jbx_box_libbox_a_SOURCES += jbx-box/mux.c jbx-box/mux.h
jbx_box_libbox_a_SOURCES += jbx-box/net/address.c jbx-box/net/address.h
jbx_box_libbox_a_SOURCES += jbx-box/net/classify.c
jbx_box_libbox_a_SOURCES += jbx-box/net/link.c jbx-box/net/link.h
jbx_box_libbox_a_SOURCES += jbx-box/net/sockets.c jbx-box/net/sockets.h
jbx_box_libbox_a_SOURCES += jbx-box/net/tunnel.c jbx-box/net/tunnel.h
jbx_box_libbox_a_SOURCES += jbx-box/options.c jbx-box/options.h
jbx_box_libbox_a_SOURCES += jbx-box/plan.c jbx-box/plan.h
jbx_box_libbox_a_SOURCES += jbx-box/protocol.c jbx-box/protocol.h
jbx_box_libbox_a_SOURCES += jbx-box/report.c jbx-box/report.h
jbx_box_libbox_a_SOURCES += jbx-box/restrictions.c jbx-box/restrictions.h
jbx_box_libbox_a_SOURCES += jbx-box/conffiles.c jbx-box/conffiles.h
jbx_box_libbox_a_SOURCES += jbx-box/supervisor.c jbx-box/supervisor.h
jbx_box_libbox_a_SOURCES += jbx-box/terminal.c jbx-box/terminal.h
jbx_box_libbox_a_SOURCES += jbx-box/toolchains.c jbx-box/toolchains.h
jbx_box_libbox_a_SOURCES += jbx-box/verify/lab.c jbx-box/verify/lab.h
jbx_box_libbox_a_SOURCES += jbx-box/verify/trials.c jbx-box/verify/trials.h
jbx_box_libbox_a_SOURCES += jbx-box/verify/verify.c jbx-box/verify/verify.h
jbx_box_libbox_a_SOURCES += jbx-box/view.c jbx-box/view.h
jbx_box_libbox_a_SOURCES += jbx-box/available.c jbx-box/available.h
jbx_box_libbox_a_SOURCES += jbx-box/limits/cgroup.c jbx-box/limits/cgroup.h
jbx_box_libbox_a_SOURCES += jbx-box/limits/limits.c jbx-box/limits/limits.h
jbx_box_libbox_a_SOURCES += jbx-box/limits/scope.c jbx-box/limits/scope.h
jbx_box_libbox_a_SOURCES += jbx-box/nested.c jbx-box/nested.h
jbx_box_libbox_a_SOURCES += jbx-box/verify/nested.c jbx-box/verify/nested.h
jbx_box_libbox_a_SOURCES += jbx-box/vm/containers.c jbx-box/vm/containers.h
jbx_box_libbox_a_SOURCES += jbx-box/vm/guest.c
jbx_box_libbox_a_SOURCES += jbx-box/vm/initramfs.c jbx-box/vm/initramfs.h
jbx_box_libbox_a_SOURCES += jbx-box/vm/kernel.c jbx-box/vm/kernel.h
jbx_box_libbox_a_SOURCES += jbx-box/vm/machine.c jbx-box/vm/machine.h
jbx_box_libbox_a_SOURCES += jbx-box/vm/tmpfs.c jbx-box/vm/tmpfs.h
