// A sealed lab for all that tests the box's network. The calling script runs
// again in a network namespace of its own, the lab's host, whose only link
// leads to a second one with the servers of lab-servers.mjs. Nothing that a
// gateway dials there, DNS included, can reach a real network.

import assert from 'node:assert/strict';
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import https from 'node:https';
import net from 'node:net';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

import { which } from './system.mjs';

export const PUBLIC = '203.0.113.10';
export const OTHER_PUBLIC = '203.0.113.11';
export const PUBLIC6 = '2001:db8:f::10';
export const HOST = '10.77.0.2';
export const NEIGHBOUR = '10.77.0.3';
export const RESOLVER = '10.77.0.53';

// Each far address answers "hello" on one, and echoes on the other.
export const HELLO_PORT = 4000;
export const ECHO_PORT = 4001;

// One greets before it echoes, as SMTP does. One never closes: see linger() in lab-servers.mjs.
export const GREETING_PORT = 4002;
export const LINGERING_PORT = 4003;

// Packets for this address are dropped.
export const BLACK_HOLE = '203.0.113.99';

// Name servers that fail in these ways, over UDP and TCP.
export const FAILING = { servfail: '10.77.0.54', refused: '10.77.0.55', silent: '10.77.0.56' };

export function ip(script) {
  execFileSync('ip', ['-batch', '-'], { input: script });
}

// Exit with a skip unless these programs are installed.
export function need(...programs) {
  process.env.PATH += ':/usr/sbin:/sbin';
  const missing = programs.find((name) => !which(name));
  if (!missing) return;
  console.log(`${missing} is not installed`);
  process.exit(process.env.JBX_NO_SKIP ? 1 : 77);
}

function makeSite(dir) {
  const run = (command) => execFileSync('sh', ['-ec', command], { cwd: dir, stdio: 'pipe' });
  run(`openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=lab \
    -addext subjectAltName=DNS:www.test -keyout key -out certificate`);
  fs.mkdirSync(path.join(dir, 'source'));
  fs.writeFileSync(path.join(dir, 'source/hello.c'),
    '#include <stdio.h>\nint main(void) { puts("built in the box"); }\n');
  run(`cd source; git init -q; git add .; git -c user.name=a -c user.email=a@b.test commit -qm one
    git clone -q --bare . ../hello.git; git -C ../hello.git update-server-info`);
  fs.writeFileSync(path.join(dir, 'resolv.conf'), `nameserver ${RESOLVER}\n`);
  run('mount --bind resolv.conf /etc/resolv.conf');
}

// Call this first. It returns only in the lab.
export async function enterLab() {
  if (!process.env.JBX_IN_LAB) {
    need('unshare', 'ip', 'nft', 'openssl', 'git', 'curl');
    const { status } = spawnSync('unshare',
      ['--user', '--map-root-user', '--net', '--mount', process.execPath, ...process.execArgv, ...process.argv.slice(1)],
      { stdio: 'inherit', env: { ...process.env, JBX_IN_LAB: '1' } });
    process.exit(status ?? 1);
  }
  assert.deepEqual(os.networkInterfaces(), {}, 'the lab is not sealed');

  const dir = fs.mkdtempSync(path.join(os.tmpdir(), 'jbx-lab-'));
  process.on('exit', () => fs.rmSync(dir, { recursive: true }));
  makeSite(dir);
  const servers = spawn('unshare',
    ['--net', process.execPath, fileURLToPath(new URL('lab-servers.mjs', import.meta.url)), dir],
    { stdio: ['ignore', 'inherit', 'inherit', 'ipc'] });
  const ask = async (request) => {
    servers.channel.ref();
    servers.send(request);
    const [reply, listener] = await once(servers, 'message');
    servers.channel.unref();
    return listener ?? reply;
  };
  const roots = path.join(dir, 'roots.pem');
  fs.copyFileSync(path.join(dir, 'certificate'), roots);
  await once(servers, 'message');
  ip(`link set lo up
    link add lan type veth peer name host netns ${servers.pid}
    link set lan up
    address add ${HOST}/24 dev lan
    address add fd77::2/64 dev lan nodad
    route add default via 10.77.0.1
    route add default via fd77::1`);
  await ask('start');
  servers.unref();
  return {
    certificate: fs.readFileSync(path.join(dir, 'certificate')),
    site: dir, // what www.test serves
    // What the servers have seen since the last call.
    contacts: () => ask('contacts'),
    // The requests that the web servers have had since the last call, as "HOST PATH".
    requests: () => ask('requests'),
    // For SSL_CERT_FILE: the certificates of www.test and of each trusted server of serveTls().
    roots,
    // Serve HTTPS from this process, under any names, at a public address of its own. Returns the
    // server, which keeps no process alive. `issuedTo` makes its certificate one for other names.
    async serveTls(hosts, handler, { port = 443, trusted = true, issuedTo = hosts } = {}) {
      const pem = execFileSync('openssl', ['req', '-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes',
        '-days', '2', '-subj', `/O=${randomUUID()}`, '-keyout', '-',
        '-addext', `subjectAltName=${issuedTo.map((name) => `DNS:${name}`)}`], { stdio: 'pipe' }).toString();
      if (trusted) fs.appendFileSync(roots, pem.slice(pem.indexOf('-----BEGIN CERTIFICATE')));
      const server = https.createServer({ key: pem, cert: pem, noDelay: true }, handler);
      server.on('connection', (socket) => socket.unref());
      await once(server.listen(await ask({ hosts, port })), 'listening');
      return server.unref();
    },
    // For the boxes that test `t` starts.
    useNameServers(t, addresses) {
      const write = (list) => fs.writeFileSync(path.join(dir, 'resolv.conf'), list.map((a) => `nameserver ${a}\n`).join(''));
      write(addresses);
      t.after(() => write([RESOLVER]));
    },
  };
}

// A shell function for a box: `hello ADDRESS [PORT]` prints the answer, or "no".
export const HELLO = `hello() {
  curl -gsm 30 --http0.9 "http://$1:\${2:-${HELLO_PORT}}/" || echo no
};`;

// What a developer does first, with the lab's certificate in the project.
export const DEVELOP = `cd && git -c http.sslCAInfo=/workspace/certificate clone -q https://www.test/hello.git &&
  curl -sS --cacert /workspace/certificate https://www.test/source/hello.c | cmp - hello/hello.c &&
  gcc -o hello/hello hello/hello.c && hello/hello`;

// A server on every address of the lab's host, for the length of test `t`.
export async function listenOnHost(t) {
  const seen = { contacts: 0 };
  const server = net.createServer((socket) => {
    seen.contacts++;
    socket.on('error', () => {}).once('data', () => socket.end('hello\n'));
  });
  t.after(() => server.close());
  await once(server.listen(0), 'listening');
  return Object.assign(seen, { port: server.address().port });
}

// Send `data` to a port of the lab's loopback, and return all that comes back.
export async function exchange(port, data) {
  const socket = net.connect(port, '127.0.0.1').end(data);
  return Buffer.concat(await socket.toArray()).toString();
}
