// `make bench-baseline BASELINE=PREFIX`: this build against another that is
// installed under PREFIX, taking turns. Nothing may get a tenth slower.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';

import { bindir } from '../lib/jailbox.mjs';
import { Client } from './client.mjs';
import { KIB, MIB, alternate, chosen, clocked, onHost, printHead, printRow, refuse, show, smallProject, sourceText }
  from './harness.mjs';

const WRITABLE = ['--write', '--standard'];
const tree = process.env.LINUX_TREE;
const programs = [bindir, path.resolve(process.env.BASELINE ?? '', 'bin')].map((dir) => path.join(dir, 'jailbox'));

// `sampler` is given a program and its number, and returns what takes one sample of it.
async function compare(work, plan, sampler) {
  const [ours, theirs] = await alternate(plan, ...await Promise.all(programs.map(sampler)));
  printRow(work, show.time(ours), show.time(theirs), show.ratio(ours / theirs), show.verdict(ours <= 1.1 * theirs));
}

// The same for a call in an open session. `call` gives its name and arguments.
async function compareCalls(host, work, plan, call, [dir, ...flags] = [host.project, ...WRITABLE]) {
  const clients = [];
  await compare(work, plan, async (program, side) => {
    const client = (clients[side] = await Client.start(host, program, ['mcp', dir, ...flags]));
    let count = 0;
    return async () => (await client.call(...call(side, count++))).ms;
  });
  for (const client of clients) await client.close();
}

const compareRuns = (host, work, turns, args) => compare(work, { turns }, (program) => async () => {
  const [ms, { status, output }] = await clocked(() => host.run(program, args));
  assert.equal(status, 0, output);
  return ms;
});

async function start(host) {
  const [args, text] = smallProject(host);
  await compare('start to first result, 100 files', { turns: 61 }, (program) => async () => {
    const [ms, client] = await clocked(async () => {
      const started = await Client.start(host, program, ['mcp', host.project, ...WRITABLE]);
      await started.timed('read_file', args, text);
      return started;
    });
    await client.close();
    return ms;
  });
  await compareRuns(host, 'a box that runs `true`', 41, ['box', host.project, '--no-net', '--', 'true']);
}

async function read(host) {
  for (const [name, size, burst] of [['4 KiB', 4 * KIB, 100], ['1 MiB', MIB, 5], ['8 MiB', 8 * MIB, 1]]) {
    host.write('file.c', sourceText(size));
    await compareCalls(host, `read ${name}`, { turns: 20, burst }, () => ['read_file', { path: 'file.c' }]);
  }
  for (let i = 0; i < 1000; i++) host.write(`many/file${1000 + i}.c`, 'x');
  await compareCalls(host, 'list 1,000 entries', { turns: 20, burst: 10 }, () => ['list_directory', { path: 'many' }]);
}

async function write(host) {
  for (const [name, size, burst] of [['4 KiB', 4 * KIB, 20], ['1 MiB', MIB, 1]]) {
    await compareCalls(host, `write ${name} over a file`, { turns: 20, burst },
      (side, n) => ['write_file', { path: `${side}.c`, content: sourceText(size, n + 1) }]);
    for (const side of [0, 1]) host.write(`${side}.c`, `${sourceText(size)}edit 0;\n`);
    await compareCalls(host, `edit a line of ${name}`, { turns: 20, burst },
      (side, n) => ['edit_file', { path: `${side}.c`, edits: [{ oldText: `edit ${n};`, newText: `edit ${n + 1};` }] }]);
  }
}

async function search(host) {
  await compareCalls(host, 'search the large tree', { turns: 7 },
    () => ['search_files', { pattern: 'sched_core_balance', literal: true, includeIgnored: true }], [tree]);
  await compareRuns(host, 'pre-scan the large tree', 5, ['scan', tree, '--json']);
}

const parts = { start, read, write, search };
const names = chosen(parts);
if (!process.env.BASELINE || !fs.existsSync(programs[1])) refuse('Set BASELINE to the prefix of another installed Jailbox.');
if (names.includes('search') && !tree) refuse('The search part needs LINUX_TREE; docs/performance.md says how.');

printHead(['Work', 'This build', 'Baseline', 'Ratio', 'Within a tenth']);
for (const name of names) await onHost(parts[name]);
