// What happens while a write is staged, and its intent is not yet on disk.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';

import { Host, descendants, snapshot, until } from '../lib/jailbox.mjs';

// Start a write to d/a, and return once its content is staged.
async function staged(t) {
  const host = new Host(t, { 'd/a': 'old\n' });
  const before = snapshot(host.project);
  const disk = (state) => path.join(host.home, state);
  host.copyPrograms();
  fs.copyFileSync(path.join(process.env.JBX_BUILDDIR, 'regress/standin/slowdisk'), path.join(host.bindir, 'jbx-monitor'));
  fs.writeFileSync(disk('slow'), '');

  const agent = await host.agent(['--write', '--standard']);
  const result = agent.call('write_file', { path: 'd/a', content: 'new\n' });
  const temporary = await until(() => fs.readdirSync(host.path('d')).map((name) => host.path(`d/${name}`))
    .find((file) => file.endsWith('.tmp') && fs.statSync(file).mode === fs.statSync(host.path('d/a')).mode));
  assert.equal(host.read('d/a'), 'old\n');
  assert.equal(host.log('intent').length, 1);

  const writer = descendants(agent.pid).find(({ argv }) => argv[0].endsWith('jbx-writer'));
  await until(() => /\) S /.test(fs.readFileSync(`/proc/${writer.pid}/stat`, 'utf8')), 'the writer to wait');
  return { host, agent, result, temporary, writer, before, disk, catchUp: () => fs.rmSync(disk('slow')) };
}

async function assertUndone({ host, before }) {
  assert.equal((await host.run('jailbox', ['undo'])).status, 0);
  assert.deepEqual(snapshot(host.project), before);
}

const meddlings = {
  'left alone': () => {},
  rewritten: (file) => fs.writeFileSync(file, 'something else\n'),
  removed: (file) => fs.rmSync(file),
};
for (const [how, meddle] of Object.entries(meddlings)) {
  test(`the write lands whole if its temporary file is ${how}`, async (t) => {
    const write = await staged(t);
    meddle(write.temporary);
    write.catchUp();
    assert.match((await write.result).text, /^Written/);
    assert.equal(write.host.read('d/a'), 'new\n');
    assert.equal(await write.agent.close(), 0);
    await assertUndone(write);
  });
}

test('a failed sync changes nothing', async (t) => {
  const { host, agent, result, before, disk, catchUp } = await staged(t);
  fs.writeFileSync(disk('broken'), '');
  catchUp();
  assert.match((await result).text, /the session has ended/i);
  assert.equal(await agent.exited, 1);
  assert.deepEqual(snapshot(host.project), before);
});

test('an abort waits for a slow writer to drop the file', async (t) => {
  const { host, agent, result, writer, before, catchUp } = await staged(t);
  const isReading = () => descendants(agent.pid).some(({ argv }) => argv[1] === 'reader');
  process.kill(writer.pid, 'SIGSTOP');
  agent.kill('SIGTERM');
  await until(() => !isReading());
  assert.deepEqual(host.log('seal'), []);

  process.kill(writer.pid, 'SIGCONT');
  assert.match((await result).text, /Nothing was changed/);
  assert.deepEqual(snapshot(host.project), before);
  catchUp();
  assert.equal(await agent.exited, 0);
  assert.equal(await host.verify(), 0);
});

test('undo removes the file that a lost writer left', async (t) => {
  const write = await staged(t);
  process.kill(write.writer.pid, 'SIGKILL');
  assert.match((await write.result).text, /the writer was lost/);
  write.catchUp();
  assert.equal(await write.agent.exited, 1);
  assert.ok(fs.existsSync(write.temporary));
  await assertUndone(write);
});
