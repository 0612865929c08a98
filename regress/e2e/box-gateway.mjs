// The gateway's check of names, its slots and its name servers, in a sealed lab.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';

import { boxArgs, boxLines } from '../lib/box.mjs';
import { Host } from '../lib/jailbox.mjs';
import { BLACK_HOLE, ECHO_PORT, FAILING, GREETING_PORT, HELLO, LINGERING_PORT, NEIGHBOUR, OTHER_PUBLIC, PUBLIC, RESOLVER,
  enterLab } from '../lib/lab.mjs';

const lab = await enterLab();

const ONLY_WWW = ['--allow-host', 'www.test'];
const GET = 'get() { curl -ksm 30 "$@" || echo no; }; getent hosts www.test >/dev/null;';
const refusals = (host) => host.log('connect').filter(({ blocked }) => blocked).map(({ status, name }) => `${status} ${name ?? ''}`);
const perl = (code) => `perl -MIO::Socket::INET -e '${code}'`;

// The lines that `program` prints when Node runs it in a box.
function nodeLines(host, program, ...args) {
  host.write('program.mjs', `await (${program})(...${JSON.stringify(args)});`);
  const node = fs.realpathSync(process.execPath);
  return boxLines(host, [...ONLY_WWW, ...(node.startsWith('/usr/') ? [] : ['--ro', node.replace(/\/bin\/[^/]+$/, '')])],
    `${node} program.mjs`);
}

test('curl and openssl reach an allowed address under its own name alone', async (t) => {
  const host = new Host(t);
  await lab.requests();
  const cases = [
    ['get https://www.test/length', '0'],
    ['get --tls-max 1.2 https://WWW.Test./length', '0'],
    ['get -H "Host: WWW.test.:80" http://www.test/length', '0'],
    ['get --http2 http://www.test/length', '0'],
    [`get --resolve evil.test:443:${PUBLIC} https://evil.test/length`, 'no', 'other-name evil.test'],
    [`get https://${PUBLIC}/length`, 'no', 'no-name '],
    [`get http://${PUBLIC}/length`, 'no', `no-name ${PUBLIC}`],
    ['get -H "Host: Evil.test." http://www.test/length', 'no', 'other-name evil.test'],
    ['get -x www.test:80 -H "Host: www.test" http://proxied.test/length', 'no', 'other-name proxied.test'],
    ['get -x www.test:80 https://tunnelled.test/', 'no', 'other-name tunnelled.test'],
    ['get --http2-prior-knowledge http://www.test/length', 'no', 'unreadable '],
    // The group that is offered first is unknown to the server, which asks for a second hello.
    ['hello -groups ffdhe8192:ffdhe2048:X25519 -servername www.test', 'yes'],
    [`hello -max_send_frag 512 -alpn ${Array(9).fill('x'.repeat(200))},http/1.1 -servername www.test`, 'yes'],
    ['hello -servername other.test', 'no', 'other-name other.test'],
    ['hello -noservername', 'no', 'no-name '],
  ];
  assert.deepEqual(await boxLines(host, ONLY_WWW, `${GET}
    hello() { openssl s_client -connect www.test:443 "$@" </dev/null >/dev/null 2>&1 && echo yes || echo no; }
    ${cases.map(([command]) => command).join('\n')}`), cases.map(([, output]) => output));
  assert.deepEqual(refusals(host), cases.flatMap(([, , ...refusal]) => refusal));
  assert.equal((await lab.requests()).length, 4);
  assert.equal(await host.verify(), 0);
});

test('each request on a kept-alive connection is checked, and bodies pass whole', async (t) => {
  const host = new Host(t);
  await lab.requests();
  assert.deepEqual(await nodeLines(host, async () => {
    const http = await import('node:http');
    const agent = new http.Agent({ keepAlive: true, maxSockets: 1 });
    const post = (headers, send) => new Promise((resolve) => {
      const request = http.request('http://www.test/length', { agent, method: 'POST', headers },
        async (response) => resolve(`${request.reusedSocket} ${await response.toArray()}`.trim()));
      send(request.on('error', (error) => resolve(`${request.reusedSocket} ${error.code}`)));
    });
    const body = 'GET / HTTP/1.1\r\nHost: evil.test\r\n\r\n'.padEnd(8e6);
    console.log(await post({}, (request) => request.end(body)));
    console.log(await post({}, (request) => request.write(body, () => request.end(body))));
    console.log(await post({ host: 'evil.test' }, (request) => request.end()));
  }), ['false 8000000', 'true 16000000', 'true ECONNRESET']);
  assert.deepEqual([await lab.requests(), refusals(host)], [['www.test /length', 'www.test /length'], ['other-name evil.test']]);
});

test('no byte of a refused hello reaches the server, and other protocols pass', async (t) => {
  const host = new Host(t);
  assert.deepEqual(await nodeLines(host, async (echoPort, greetingPort) => {
    const [net, tls, { once }] = await Promise.all(['net', 'tls', 'events'].map((name) => import(`node:${name}`)));
    const next = (socket) => once(socket, 'data').then(([data]) => data.toString('latin1').split('\r')[0], (error) => error.code);
    const talk = async (port, ...messages) => {
      const socket = net.connect(port, 'www.test');
      for (const message of messages) {
        socket.write(message, 'latin1');
        console.log(await next(socket));
      }
      socket.destroy();
    };
    // The echo of a hello is no answer to it, so the reset shows that none came back.
    console.log(await next(tls.connect(echoPort, 'www.test', { servername: 'evil.test' })));
    await talk(greetingPort, '', 'EHLO box\r\n');
    await talk(echoPort, 'SSH-2.0-test\r\n', 'GET / HTTP/1.1\r\n');
    await talk(echoPort, 'ping', 'pong');
    await talk(echoPort, 'GE', 'T / HTTP/1.1\r\nHost: slow.test\r\n\r\n');
    await talk(80, 'GET / HTTP/1.1\r\nHost: www.test\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n', '\x81frame');
  }, ECHO_PORT, GREETING_PORT), ['ECONNRESET', '220 lab', 'EHLO box', 'SSH-2.0-test', 'GET / HTTP/1.1', 'ping', 'pong',
    'GE', 'ECONNRESET', 'HTTP/1.1 101 OK', '\x81frame']);
  assert.deepEqual(refusals(host), ['other-name evil.test', 'other-name slow.test']);
});

test('an exception is not subject to names, and the summary says what would allow the rest', async (t) => {
  const host = new Host(t);
  const { stdout, stderr } = await host.run('jailbox', boxArgs(host, [...ONLY_WWW, '--allow-addr', `${PUBLIC}:443`],
    `${GET} ${HELLO} get https://${PUBLIC}/length; get -H "Host: evil.test" www.test; hello EVIL.test; hello other.test
    get -H 'Host: $(id)' www.test; hello ${OTHER_PUBLIC}; hello ${NEIGHBOUR}; hello ${NEIGHBOUR}; hello [fd77::1]`));
  assert.match(stdout, /^0\n(no\n){8}$/);
  assert.match(stderr, /except +203.0.113.10:443\n +a proxy there opens all that it can reach/);
  assert.deepEqual(stderr.match(/(?<=^ {2}refused +)\S.*/gm), ['--allow-host evil.test', '--allow-host other.test',
    `--allow-addr ${PUBLIC}:80 (unreadable)`, `--allow-addr ${OTHER_PUBLIC}:4000 (unlisted)`,
    `--allow-addr ${NEIGHBOUR}:4000 (private)`, '--allow-addr \'[fd77::1]:4000\' (unique-local)']);
});

test('under an allowlist, the records with keys for Encrypted Client Hello are withheld', async (t) => {
  const ask = perl(`$s = IO::Socket::INET->new(PeerAddr => "${PUBLIC}:53", Proto => "udp");
    $s->send("\\0\\1\\1\\0\\0\\1\\0\\0\\0\\0\\0\\0\\3www\\4test\\0\\0A\\0\\1"); $s->recv($r, 512); print unpack("x3C", $r) % 16, "\\n"`);
  await lab.contacts();
  assert.deepEqual([await boxLines(new Host(t), ONLY_WWW, ask), await lab.contacts()], [['0'], []]);
  assert.deepEqual([await boxLines(new Host(t), [], ask), await lab.contacts()], [['0'], [`udp ${RESOLVER} www.test`]]);
});

test('a close frees its slot, and a half-close keeps it', async (t) => {
  const host = new Host(t);
  const lingering = `${PUBLIC}:${LINGERING_PORT}`;
  assert.deepEqual(await boxLines(host, [], perl(`$SIG{PIPE} = "IGNORE";
    $half = IO::Socket::INET->new("${lingering}"); print $half "wait"; shutdown $half, 1;
    for (1 .. 1100) { $s = IO::Socket::INET->new($_ % 2 ? "${BLACK_HOLE}:80" : "${lingering}") or next;
      print $s "x" if $_ % 4 < 2; close $s }
    $s = IO::Socket::INET->new("${lingering}"); print $s "release"; print scalar(<$s>) || exit, scalar <$half>`)),
  ['released', 'released']);
  assert.deepEqual(refusals(host), []);
});

// Behind QEMU every close looks like this.
test('when no client is gone, silent half-closed connections make room', async (t) => {
  const host = new Host(t);
  assert.deepEqual(await boxLines(host, [], `ulimit -n 2000; ${perl(`$SIG{PIPE} = "IGNORE";
    $live = IO::Socket::INET->new("${PUBLIC}:${ECHO_PORT}");
    for (1 .. 1023) { push @all, IO::Socket::INET->new("${BLACK_HOLE}:80"); shutdown $all[-1], 1 }
    for $s (IO::Socket::INET->new("${PUBLIC}:${ECHO_PORT}"), $live) { print $s "echo\\n"; print scalar <$s> }`)}`),
  ['echo', 'echo']);
});

for (const [fault, address] of Object.entries(FAILING)) {
  test(`the next name server is asked after one that is ${fault}, over UDP and TCP`, async (t) => {
    lab.useNameServers(t, [address, RESOLVER]);
    await lab.contacts();
    assert.deepEqual(await boxLines(new Host(t), [], perl('@all = gethostbyname "many.test"; print @all - 4, "\\n"')), ['100']);
    assert.deepEqual([...new Set(await lab.contacts())], [`udp ${RESOLVER} many.test`, `tcp ${RESOLVER} many.test`]);
  });
}
