// The far side of lab.mjs: the LAN and the internet, in a namespace of their own.

import dgram from 'node:dgram';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import path from 'node:path';

import { ECHO_PORT, FAILING, GREETING_PORT, HELLO_PORT, LINGERING_PORT, NEIGHBOUR, OTHER_PUBLIC, PUBLIC, PUBLIC6, RESOLVER,
  ip } from './lab.mjs';

const [, , site] = process.argv;
const contacts = [];
const requests = [];

const names = {
  'www.test': [PUBLIC],
  'a.cdn.test': [PUBLIC],
  'other.test': [OTHER_PUBLIC],
  'rebind.test': [NEIGHBOUR],
  'many.test': Array.from({ length: 100 }, (_, i) => `203.0.113.${i + 100}`),
};

function resolve(query, server, room) {
  const labels = [];
  let at = 12;
  for (; query[at]; at += query[at] + 1) labels.push(query.toString('latin1', at + 1, at + 1 + query[at]));
  const name = labels.join('.').toLowerCase();
  contacts.push(`${server} ${name}`);
  const records = (query.readUInt16BE(at + 1) === 1 ? names[name] ?? [] : []).map((address) =>
    Buffer.from([0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4, ...address.split('.').map(Number)]));
  const fits = at + 5 + records.length * 16 <= room;
  const header = [query[0], query[1], fits ? 0x81 : 0x83, name in names ? 0x80 : 0x83,
    0, 1, 0, fits ? records.length : 0, 0, 0, 0, 0];
  return Buffer.concat([Buffer.from(header), query.subarray(12, at + 5), ...(fits ? records : [])]);
}

function resolveStream(socket) {
  socket.on('error', () => {}).on('data', (data) => {
    const reply = resolve(data.subarray(2), `tcp ${RESOLVER}`, 65535);
    socket.write(Buffer.concat([Buffer.from([reply.length >> 8, reply.length & 255]), reply]));
  });
}

// With no code it never answers.
function failingNameServers(address, code) {
  const spoil = (message, at) => message.fill(0x81, at + 2, at + 3).fill(0x80 | code, at + 3, at + 4);
  const udp = dgram.createSocket('udp4');
  udp.on('message', (query, from) => code && udp.send(spoil(query, 0), from.port, from.address));
  const tcp = net.createServer((socket) => socket.on('error', () => {}).on('data', (data) => code && socket.write(spoil(data, 2))));
  return [udp.bind(53, address), tcp.listen(53, address)];
}

// It takes any offer to switch protocols, and then echoes.
function upgrade(request, socket) {
  socket.on('error', () => {}).write(`HTTP/1.1 101 OK\r\nConnection: upgrade\r\nUpgrade: ${request.headers.upgrade}\r\n\r\n`);
  socket.pipe(socket);
}

// /zeros/N is N MiB, and /length is that of the request's body; the rest are the site's files.
async function serve(request, response) {
  const { pathname } = new URL(request.url, 'http://lab');
  requests.push(`${request.headers.host} ${pathname}`);
  if (pathname === '/length') {
    let length = 0;
    request.on('data', (data) => { length += data.length; }).on('end', () => response.end(`${length}\n`));
    return;
  }
  const mebibytes = Number(pathname.match(/^\/zeros\/(\d+)$/)?.[1]);
  if (!mebibytes) {
    fs.readFile(path.join(site, pathname), (error, data) => response.writeHead(error ? 404 : 200).end(data));
    return;
  }
  const block = Buffer.alloc(1 << 20);
  response.writeHead(200, { 'content-length': mebibytes * block.length });
  for (let i = 0; i < mebibytes; i++) if (!response.write(block)) await once(response, 'drain');
  response.end();
}

function greet(socket) {
  contacts.push(socket.localAddress.replace('::ffff:', ''));
  socket.on('error', () => {}).once('data', () => socket.end('hello\n'));
}

// A connection that says "wait" is answered when another says "release".
const waiting = [];
function linger(socket) {
  socket.on('error', () => {}).on('data', (data) => {
    if (`${data}` === 'wait') waiting.push(socket);
    if (`${data}` === 'release') for (const each of [socket, ...waiting.splice(0)]) each.write('released\n');
  });
}

async function start() {
  ip(`link set lo up
    link set host up
    ${['10.77.0.1', NEIGHBOUR, RESOLVER, ...Object.values(FAILING)].map((address) => `address add ${address}/24 dev host`).join('\n')}
    address add ${PUBLIC}/32 dev host
    address add ${OTHER_PUBLIC}/32 dev host
    address add fd77::1/64 dev host nodad
    address add ${PUBLIC6}/128 dev host nodad`);
  const tls = { key: fs.readFileSync(path.join(site, 'key')), cert: fs.readFileSync(path.join(site, 'certificate')) };
  const nameServers = [RESOLVER, NEIGHBOUR, PUBLIC].map((address) => {
    const socket = dgram.createSocket('udp4');
    socket.on('message', (query, from) => socket.send(resolve(query, `udp ${address}`, 512), from.port, from.address));
    return socket.bind(53, address);
  });
  await Promise.all([
    ...nameServers,
    ...failingNameServers(FAILING.servfail, 2),
    ...failingNameServers(FAILING.refused, 5),
    ...failingNameServers(FAILING.silent),
    net.createServer((socket) => {
      socket.on('error', () => {}).write('220 lab\r\n');
      socket.pipe(socket);
    }).listen(GREETING_PORT),
    net.createServer({ allowHalfOpen: true }, linger).listen({ port: LINGERING_PORT, backlog: 2048 }),
    net.createServer(resolveStream).listen(53, RESOLVER),
    net.createServer(greet).listen(HELLO_PORT),
    net.createServer({ allowHalfOpen: true }, (socket) => socket.on('error', () => {}).pipe(socket))
      .listen({ port: ECHO_PORT, backlog: 2048 }),
    http.createServer(serve).on('upgrade', upgrade).listen(80),
    https.createServer(tls, serve).listen(443, PUBLIC),
    https.createServer(tls, serve).listen(443, OTHER_PUBLIC),
    https.createServer(tls, serve).listen(443, PUBLIC6),
  ].map((server) => once(server, 'listening')));
  return 'started';
}

// Give `hosts` a new public address, and the test a socket that listens there.
let lent = 0;
async function lendListener({ hosts, port }) {
  const address = `198.51.100.${++lent}`;
  ip(`address add ${address}/32 dev host`);
  for (const name of hosts) names[name] = [address];
  const server = net.createServer().listen(port, address);
  await once(server, 'listening');
  process.send(address, server, () => server.close());
}

process.on('disconnect', () => process.exit());
process.on('message', async (request) => {
  if (request.hosts) await lendListener(request);
  else process.send(request === 'start' ? await start() : { contacts, requests }[request].splice(0));
});
process.send('here');
