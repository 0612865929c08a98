// --secret: the start of a box beside sandbox-runtime's, and the broker's cost, in a sealed lab.

import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

import { boxLines, startBox } from '../lib/box.mjs';
import { enterLab } from '../lib/lab.mjs';
import { which } from '../lib/system.mjs';
import { MIB, alternate, chosen, clocked, median, onHost, printHead, printRow, refuse, show, smallProject,
  sourceText } from './harness.mjs';

const PEER = fileURLToPath(new URL('../node_modules/@anthropic-ai/sandbox-runtime', import.meta.url));
const API = 'api.test';
const REQUESTS = 2000;
const STREAM_MIB = 512;
const KEY = randomBytes(40).toString('base64url');
const flags = ['--secret', `KEY=${API}`];

// From the spawn to the command's first output.
async function start(host) {
  smallProject(host);
  const settings = path.join(host.root, 'settings.json');
  fs.writeFileSync(settings, JSON.stringify({
    network: { allowedDomains: [API], deniedDomains: [] },
    filesystem: { denyRead: [], allowWrite: ['.'], denyWrite: [] },
  }));
  const side = (spawn) => async () => {
    const [ms, program] = await clocked(async () => {
      const started = spawn();
      await started.expect('up\n');
      return started;
    });
    assert.equal(await program.exited, 0, program.output);
    return ms;
  };
  const [ours, plain, theirs] = await alternate({ turns: 21 },
    side(() => startBox(host, ['--draft', ...flags], 'echo up', { env })),
    side(() => startBox(host, [], 'echo up')),
    side(() => host.start(process.execPath, [path.join(PEER, 'dist/cli.js'), '--settings', settings, 'echo', 'up'], { cwd: host.project })));
  printRow('start with a draft and a secret, against sandbox-runtime', show.time(ours), show.time(theirs),
    `${show.ratio(theirs / ours)} as fast`, `${show.ratio(8)}`, show.verdict(theirs / ours >= 8));
  printRow('start with neither, against sandbox-runtime', show.time(plain), show.time(theirs),
    `${show.ratio(theirs / plain)} as fast`, 'none', '');
}

// The median of what curl prints with `format`: through the broker, and with no box at all.
function compare(host, format, args) {
  const script = `curl -sSf -H "x-api-key: $KEY" -w '%{stderr}%{${format}}\\n' ${args} 2>&1 >/dev/null`;
  const figure = (lines) => {
    assert.ok(lines.every((line) => Number(line) > 0), lines[0]);
    return median(lines.map(Number));
  };
  return alternate({ turns: 3 },
    async () => figure(await boxLines(host, flags, script, { env })),
    async () => figure((await host.run('/bin/sh', ['-c', script], { env })).stdout.trim().split('\n')));
}

async function request(host) {
  const [ours, direct] = (await compare(host, 'time_total', `'https://${API}/small/[1-${REQUESTS}]'`)).map((seconds) => seconds * 1000);
  assert.equal(host.log('secret').length, REQUESTS);
  printRow('a request on an open connection, against no box', show.time(ours), show.time(direct),
    `${show.time(ours - direct)} more`, 'under 1 ms', show.verdict(ours - direct < 1));
}

async function stream(host) {
  fs.closeSync(fs.openSync(host.path('zeros'), 'w'));
  fs.truncateSync(host.path('zeros'), STREAM_MIB * MIB);
  for (const [way, args] of [['download', `https://${API}/stream`], ['upload', `-T ${host.path('zeros')} https://${API}/small`]]) {
    const [ours, direct] = await compare(host, `speed_${way}`, args);
    printRow(`${way} ${STREAM_MIB} MiB, against no box`, `${show.memory(ours)}/s`, `${show.memory(direct)}/s`, '', '200 MB/s',
      show.verdict(ours >= 200e6));
  }
}

const parts = { start, request, stream };
const names = chosen(parts);
if (names.includes('start') && !(fs.existsSync(PEER) && which('socat') && which('rg')))
  refuse('The start part needs `npm ci` in regress/, and the socat and ripgrep packages.');
const lab = await enterLab();
const env = { KEY, SSL_CERT_FILE: lab.roots, CURL_CA_BUNDLE: lab.roots };
const block = Buffer.from(sourceText(MIB));
await lab.serveTls([API], async (incoming, response) => {
  assert.equal(incoming.headers['x-api-key'], KEY);
  await once(incoming.resume(), 'end');
  for (let i = 0; incoming.url === '/stream' && i < STREAM_MIB; i++) if (!response.write(block)) await once(response, 'drain');
  response.end('done\n');
});
printHead(['Work', 'Jailbox', 'Peer', 'Difference', 'Target', 'Met'],
  names.includes('start') ? [`sandbox-runtime ${JSON.parse(fs.readFileSync(path.join(PEER, 'package.json'))).version}`] : []);
for (const name of names) await onHost(parts[name]);
