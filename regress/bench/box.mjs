// The box: its start, and a download through its gateway, in a sealed lab.

import assert from 'node:assert/strict';

import { boxLines, startBox } from '../lib/box.mjs';
import { enterLab } from '../lib/lab.mjs';
import { which } from '../lib/system.mjs';
import { chosen, clocked, median, onHost, printHead, printRow, show, sourceText } from './harness.mjs';

const STARTS = 31;
const DOWNLOADS = 5;
const DOWNLOAD_MIB = 1024;

// From the spawn of `jailbox box` to its command's first output.
async function start(host) {
  for (let i = 0; i < 100; i++) host.write(`src/${i % 10}/${i}.c`, sourceText(4096, i + 1));
  host.write('.env', 'A=1\n');
  const times = [];
  for (let i = 0; i < STARTS; i++) {
    const [time, box] = await clocked(async () => {
      const started = startBox(host, [], 'echo up');
      await started.expect('up');
      return started;
    });
    assert.equal(await box.exited, 0);
    times.push(time);
  }
  printRow('start to first output, 100-file project', show.time(median(times)), '', 'under 100 ms',
    show.verdict(median(times) < 100));
}

async function download(host) {
  const curl = ['-sSf', '-o', '/dev/null', '-w', '%{speed_download}', `http://www.test/zeros/${DOWNLOAD_MIB}`];
  const [boxed, listed, direct] = [[], [], []];
  for (let i = 0; i < DOWNLOADS; i++) {
    boxed.push(Number(await boxLines(host, [], `curl ${curl.join(' ')} && echo`)));
    listed.push(Number(await boxLines(host, ['--allow-host', 'www.test'], `curl ${curl.join(' ')} && echo`)));
    direct.push(Number((await host.run(which('curl'), curl)).stdout));
  }
  const rate = (rates) => `${show.memory(median(rates))}/s`;
  printRow(`download ${DOWNLOAD_MIB} MiB`, rate(boxed), rate(direct), '200 MB/s', show.verdict(median(boxed) >= 200e6));
  printRow('the same with --allow-host', rate(listed), rate(direct), '200 MB/s', show.verdict(median(listed) >= 200e6));
}

const parts = { start, download };
const names = chosen(parts);
await enterLab();
printHead(['Work', 'In the box', 'Outside it', 'Target', 'Met']);
for (const name of names) await onHost(parts[name]);
