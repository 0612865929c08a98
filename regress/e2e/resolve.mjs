// Finding a relay by name. The test starts itself again in a sealed network
// namespace, with a hosts file and a name server of its own.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import dgram from 'node:dgram';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import os from 'node:os';
import { test } from 'node:test';

import { Host, until } from '../lib/jailbox.mjs';
import { Relay, certificate } from '../lib/relay.mjs';

// libevent lets resolv.conf name a port, which spares the server a privilege.
const DNS_PORT = 5353;
const SERVERS = ['127.0.0.1', '127.0.0.2'];
const ETC = {
  'resolv.conf': `search lan.test\n${SERVERS.map((address) => `nameserver ${address}:${DNS_PORT}\n`).join('')}`,
  'hosts': '127.0.0.1 listed.test\n',
};

if (process.argv[2] !== 'sealed') {
  const dir = fs.mkdtempSync(`${os.tmpdir()}/jbx-`);
  const mounts = Object.entries(ETC).flatMap(([name, text]) => {
    fs.writeFileSync(`${dir}/${name}`, text);
    return ['--ro-bind', `${dir}/${name}`, fs.realpathSync(`/etc/${name}`)];
  });
  const { status } = spawnSync('bwrap', ['--unshare-user', '--unshare-net', '--uid', '1000', '--gid', '1000',
    '--die-with-parent', '--dev-bind', '/', '/', ...mounts, process.execPath, ...process.execArgv,
    process.argv[1], 'sealed'], { stdio: 'inherit' });
  fs.rmSync(dir, { recursive: true });
  process.exit(status ?? 1);
}
assert.deepEqual(Object.keys(os.networkInterfaces()), ['lo']);

// The answer from the IPv4 addresses in `zone`, unless `code` is an error or `truncated` is set.
function answer(query, zone, { code, truncated }) {
  const end = query.indexOf(0, 12) + 5;
  const name = query.toString('latin1', 13, end - 5).replace(/[\0-\x1f]/g, '.');
  const addresses = query.readUInt16BE(end - 4) === 1 && !code ? zone[name] ?? [] : [];
  const cut = truncated && addresses.length > 0;
  const records = cut ? [] : addresses.map((address) =>
    [0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4, ...address.split('.').map(Number)]);
  const head = [...query.subarray(0, 2), cut ? 0x83 : 0x81, 0x80 | (code ?? (zone[name] ? 0 : 3)),
    0, 1, 0, records.length, 0, 0, 0, 0];
  return Buffer.from([...head, ...query.subarray(12, end), ...records.flat()]);
}

// Both name servers, for a `zone` that may change. `faults` has one entry for each; `tcp` has it listen there too.
async function nameServer(t, zone, faults = []) {
  for (const [i, address] of SERVERS.entries()) {
    const { code, truncated, silent, tcp } = faults[i] ?? {};
    const datagrams = dgram.createSocket('udp4').on('message', (query, from) =>
      silent || datagrams.send(answer(query, zone, { code, truncated }), from.port, from.address));
    await once(datagrams.bind(DNS_PORT, address), 'listening');
    t.after(() => new Promise((resolve) => datagrams.close(resolve)));
    if (!tcp) continue;
    const streams = net.createServer((socket) => socket.on('error', () => {}).on('data', (data) => {
      const reply = answer(data.subarray(2), zone, { code });
      socket.write(Buffer.from([reply.length >> 8, reply.length & 255, ...reply]));
    }));
    await once(streams.listen(DNS_PORT, address), 'listening');
    t.after(() => streams.close());
  }
}

for (const [what, fault, other] of [
  ['SERVFAIL', { code: 2 }, {}],
  ['REFUSED', { code: 5 }, {}],
  ['silence', { silent: true }, {}],
  ['a truncated answer', { truncated: true, tcp: true }, { truncated: true }],
  ['SERVFAIL and then a truncated answer', { code: 2, tcp: true }, { truncated: true, tcp: true }],
]) {
  for (const [which, faults] of [['first', [fault, other]], ['second', [other, fault]]].slice(0, fault.silent ? 1 : 2)) {
    test(`the relay is found after ${what} from the ${which} name server`, async (t) => {
      const relay = await Relay.start(t);
      await nameServer(t, { 'relay.test': ['127.0.0.1'] }, faults);
      await relay.session(new Host(t), [], { url: `http://relay.test:${relay.port}` });
    });
  }
}

test('every address is tried, and remembered for when the name server fails', async (t) => {
  const zone = { 'relay.test': ['127.0.0.2', '127.0.0.3', '127.0.0.1'] };
  const host = new Host(t);
  const tls = certificate(host.root, 'DNS:relay.test');
  const relay = await Relay.start(t, { tls });
  // The first address refuses, and the second accepts but never speaks.
  const mute = net.createServer((socket) => socket.on('error', () => {}).unref());
  await once(mute.listen(relay.port, '127.0.0.3'), 'listening');
  t.after(() => mute.close());
  await nameServer(t, zone);

  await relay.session(host, [], { url: `https://relay.test:${relay.port}`,
    env: { SSL_CERT_FILE: tls.file, HTTPS_PROXY: '127.0.0.1:1', no_proxy: 'example.org, .test' } });
  delete zone['relay.test'];
  relay.buyer.conn.close();
  await until(() => relay.logins.length === 2);
});

test('a name in the hosts file, and an IPv6 address', async (t) => {
  const relay = await Relay.start(t);
  await relay.session(new Host(t), [], { url: `http://listed.test:${relay.port}` });

  if (!os.networkInterfaces().lo.some(({ address }) => address === '::1')) return t.skip('no IPv6 here');
  const host = new Host(t);
  const tls = certificate(host.root, 'IP:::1');
  await (await Relay.start(t, { tls, address: '::1' })).session(host, [], { env: { SSL_CERT_FILE: tls.file } });
});

test('plain http is judged by the address, and an unknown name is named', async (t) => {
  const host = new Host(t);
  await nameServer(t, { 'localhost.test': ['192.0.2.1'] });

  for (const [url, pattern] of [['http://localhost.test', /not loopback; use https/],
    ['https://absent.test', /cannot reach absent.test: no such host/]]) {
    const { status, output } = await host.run('jailbox', [host.project, '--yes', '--uid', 'x'.repeat(32), '--relay', url]);
    assert.equal(status, 1);
    assert.match(output, pattern);
  }
});
