// The tests of the tools pass with both workers under gVisor.

import assert from 'node:assert/strict';
import path from 'node:path';
import test from 'node:test';

import { Host } from '../lib/jailbox.mjs';
import { noGvisor } from '../lib/system.mjs';

test('the banner and the log name gVisor', { skip: noGvisor }, async (t) => {
  const host = new Host(t);
  const session = await host.session(['--gvisor']);
  assert.match(session.output, /gVisor/);
  assert.equal(await session.end(), 0);
  assert.match(String(host.log('start')[0].walls), /gVisor/);
});

for (const name of ['paths', 'content', 'tools', 'undo']) {
  test(`${name}.mjs`, { skip: noGvisor }, async (t) => {
    const { status, output } = await new Host(t).run(path.resolve(process.env.JBX_SRCDIR, 'regress/lib/run-test'),
      [path.resolve(process.env.JBX_SRCDIR, `regress/e2e/${name}.mjs`)],
      { env: { ...process.env, JBX_SESSION_FLAGS: '--gvisor' } });
    assert.equal(status, 0, output);
  });
}
