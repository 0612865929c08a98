// What each version of Jailbox left in a state directory still verifies, and is undone.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';

import { Host, snapshot } from '../lib/jailbox.mjs';

// Each has a state directory, and its project's tree before each session and after the last. In the
// first, the last session crashed in a write that had planned a directory which was there by then.
for (const name of ['undo-1', 'undo-2']) {
  test(name, async (t) => {
    const fixture = path.join(process.env.JBX_SRCDIR, 'regress/fixtures', name);
    const trees = JSON.parse(fs.readFileSync(path.join(fixture, 'trees.json')));
    const host = new Host(t);
    fs.cpSync(path.join(fixture, 'state'), host.state, { recursive: true });
    for (const file of ['.', ...Object.keys(snapshot(host.state))]) fs.chmodSync(path.join(host.state, file), 0o700);
    for (const [file, entry] of Object.entries(trees.pop())) {
      const [, mode, content] = entry.match(/^(\d+) ([^]*)/);
      host.write(mode.startsWith('4') ? `${file}/` : file, content);
      fs.chmodSync(host.path(file), parseInt(mode, 8) & 0o7777);
    }

    for (const dir of host.sessions().reverse()) {
      const id = path.basename(dir);
      assert.equal(await host.verify(id), host.log('seal', dir).length > 0 ? 0 : 3);
      assert.match((await host.run('jbx-audit', ['diff', id])).stdout, /^diff --git/m);
      const undo = await host.run('jailbox', ['undo', '--project', host.project, id]);
      assert.equal(undo.status, 0, undo.output);
      assert.deepEqual(snapshot(host.project), trees.pop());
    }
    assert.deepEqual(trees, []);
  });
}
