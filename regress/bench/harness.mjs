// What the benchmarks share: choosing parts, test data, readings from /proc,
// and the Markdown table.

import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';

import { Host, descendants, seeded } from '../lib/jailbox.mjs';

export const KIB = 1 << 10;
export const MIB = 1 << 20;

export function refuse(message) {
  console.error(message);
  process.exit(2);
}

// The names in `parts` that the command line asks for; all, if it names none.
export function chosen(parts) {
  const all = Object.keys(parts);
  const asked = process.argv.slice(2);
  const unknown = asked.find((name) => !all.includes(name));
  if (unknown) refuse(`There is no part "${unknown}"; choose from: ${all.join(' ')}`);
  return asked.length > 0 ? asked : all;
}

// Run `part` on a host of its own, and remove that afterwards.
export async function onHost(part) {
  let remove;
  const host = new Host({ after: (hook) => (remove = hook) });
  try {
    return await part(host);
  } finally {
    await remove();
  }
}

export function median(values) {
  const sorted = [...values].sort((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

// The median of each side's samples. The sides take turns of `burst` samples,
// after one turn each that does not count.
export async function alternate({ turns, burst = 1 }, ...sides) {
  const samples = sides.map(() => []);
  for (let turn = 0; turn <= turns; turn++)
    for (const [i, sample] of sides.entries())
      for (let n = 0; n < burst; n++) samples[i].push(await sample());
  return samples.map((values) => median(values.slice(burst)));
}

// The milliseconds that `work` takes, and what it returns.
export async function clocked(work) {
  const start = performance.now();
  const value = await work();
  return [performance.now() - start, value];
}

// `size` bytes like source code, with its share of what JSON must escape.
export function sourceText(size, seed = 1) {
  const random = seeded(seed);
  const words = ['buffer', 'count', 'entry', 'index', 'key', 'length', 'next', 'result', 'state', 'value'];
  const word = () => words[random(words.length)];
  const forms = [
    () => `\t${word()} = ${word()}_${word()}(${word()}, ${random(1000)});`,
    () => `\tif (${word()}->${word()} == NULL)\n\t\treturn ${word()};`,
    () => `\tprintf("the ${word()} of ${word()} is %d\\n", ${word()});`,
    () => `\n\t/* Keep the ${word()} until the ${word()} has its ${word()}. */`,
  ];
  let text = '';
  while (text.length < size) text += `${forms[random(forms.length)]()}\n`;
  return `${text.slice(0, size - 1)}\n`;
}

// Make a project of 100 files, and return the first one's path and content.
export function smallProject(host) {
  for (let i = 0; i < 100; i++) host.write(`src/part${i % 10}/file${i}.c`, sourceText(4 * KIB, i));
  return [{ path: host.path('src/part0/file0.c') }, sourceText(4 * KIB, 0)];
}

// The ids of a process and its descendants.
export function family(pid) {
  return [pid, ...descendants(pid).map((child) => child.pid)];
}

// The sum, in bytes, of a field of /proc/PID/`file` that is given in kB.
export function memoryOf(pids, file, field) {
  const pattern = new RegExp(`^${field}:\\s+(\\d+) kB`, 'm');
  return pids.reduce((sum, pid) =>
    sum + KIB * Number(fs.readFileSync(`/proc/${pid}/${file}`, 'utf8').match(pattern)?.[1] ?? 0), 0);
}

const figure = (value) => (value < 100 ? value.toPrecision(value < 1 ? 2 : 3) : Math.round(value).toLocaleString('en'));

export const show = {
  count: (n) => n.toLocaleString('en'),
  time: (ms) => (ms < 1000 ? `${figure(ms)} ms` : `${figure(ms / 1000)} s`),
  memory: (bytes) => `${figure(bytes / 1e6)} MB`,
  ratio: (ratio) => `${figure(ratio)}×`,
  verdict: (met) => (met ? 'yes' : '**no**'),
};

export function printRow(...cells) {
  console.log(`| ${cells.join(' | ')} |`);
}

// The machine and the versions of any `others`, and then the table's head.
export function printHead(columns, others = []) {
  const disk = execFileSync('findmnt', ['-fno', 'FSTYPE', '-T', os.tmpdir()], { encoding: 'utf8' }).trim();
  console.log(`${[
    `${os.cpus()[0].model.trim()}, ${os.availableParallelism()} cores`,
    `${Math.round(os.totalmem() / 2 ** 30)} GiB`,
    disk,
    `Linux ${os.release().match(/^[\d.]*\d/)[0]}`,
    `Node.js ${process.versions.node}`,
    ...others,
  ].join('; ')}.\n`);
  printRow(...columns);
  printRow(...columns.map(() => '---'));
}
