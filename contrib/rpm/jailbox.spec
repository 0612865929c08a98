Name:           jailbox
Version:        0.1.0
Release:        1%{?dist}
Summary:        Give an untrusted AI agent one project directory and nothing else
License:        ISC
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  pkgconfig(jansson)
BuildRequires:  pkgconfig(libcap)
BuildRequires:  pkgconfig(libevent)
BuildRequires:  pkgconfig(libpcre2-8)
BuildRequires:  pkgconfig(libseccomp)
BuildRequires:  pkgconfig(libsodium)
BuildRequires:  pkgconfig(libssl)
BuildRequires:  pkgconfig(libutf8proc)
BuildRequires:  pkgconfig(nettle)
BuildRequires:  pkgconfig(sqlite3)
BuildRequires:  systemd-rpm-macros
BuildRequires:  pkgconfig(libwslay)
# For the tests.
BuildRequires:  bubblewrap
BuildRequires:  diffutils
BuildRequires:  fish
BuildRequires:  pkgconfig(cmocka)
BuildRequires:  zsh

Requires:       bubblewrap
Recommends:     ca-certificates

%description
Jailbox serves file tools to a local MCP client, or through a relay to a
remote agent, from sandboxed processes that see only the project. It hides
secrets, asks before each write, can undo what the agent changed, and keeps
a signed log that a third party can verify.

It is privilege-separated, and needs no root, daemon or container engine.

%package box
Summary:        Development environment with the internet but no host and no LAN
Requires:       %{name}%{?_isa} = %{version}-%{release}
Requires:       nftables
Requires:       iproute
Suggests:       openssh-server
Suggests:       podman
Suggests:       qemu-kvm

%description box
"jailbox box" runs a shell, an AI agent or an untrusted build where the public
internet works, while the host, the local network and every private address
are out of reach, even for root inside.

%package relayd
Summary:        Relay that joins a Jailbox session to a remote AI agent

%description relayd
jbx-relayd forwards a remote agent's calls to a person who shares a project
with Jailbox, and the results back. It stores no file contents.

%prep
%autosetup

%build
%configure --disable-silent-rules --docdir=%{_docdir}/%{name}
%make_build

%install
%make_install
install -Dpm644 -t %{buildroot}%{_unitdir} contrib/jbx-relayd.service

%check
%make_build check VERBOSE=1

%post relayd
%systemd_post jbx-relayd.service

%preun relayd
%systemd_preun jbx-relayd.service

%postun relayd
%systemd_postun_with_restart jbx-relayd.service

%files
%license LICENSE
%doc %{_docdir}/%{name}
%{_bindir}/*
%{_libexecdir}/%{name}
%{_mandir}/man?/*
%{_datadir}/bash-completion
%{_datadir}/fish
%{_datadir}/zsh
%exclude %{_libexecdir}/%{name}/agents
%exclude %{_libexecdir}/%{name}/jbx-box
%exclude %{_libexecdir}/%{name}/jbx-broker
%exclude %{_mandir}/man1/jailbox-box.1*
%exclude %{_bindir}/jbx-relayd
%exclude %{_datadir}/*/*/*jbx-relayd*

%files box
%{_libexecdir}/%{name}/agents
%{_libexecdir}/%{name}/jbx-box
%{_libexecdir}/%{name}/jbx-broker
%{_mandir}/man1/jailbox-box.1*

%files relayd
%license LICENSE
%{_bindir}/jbx-relayd
%{_datadir}/*/*/*jbx-relayd*
%{_unitdir}/jbx-relayd.service

%changelog
* Fri Dec 25 2026 The Jailbox authors <jailbox@example.org> - 0.1.0-1
- Initial release.
