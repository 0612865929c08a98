// Under JBX_NO_SKIP, run-test fails a test that is skipped in any way.

import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';

import { Host } from '../lib/jailbox.mjs';

const { JBX_SRCDIR } = process.env;
const IMPORTS = "import { describe, it, test } from 'node:test';\n";

function run(t, name, text, JBX_NO_SKIP) {
  const host = new Host(t, { [name]: text });
  return host.run(path.join(JBX_SRCDIR, 'regress/lib/run-test'), [host.path(name)], { env: { JBX_SRCDIR, JBX_NO_SKIP } });
}

const SPELLINGS = [
  "test('gone', { skip: true }, () => {})",
  "test('gone', { skip: 'a reason' }, () => {})",
  "test('gone', (t) => t.skip())",
  "test('gone', (t) => t.skip(''))",
  "test.skip('gone', () => {})",
  "test('outer', (t) => t.test('gone', { skip: true }))",
  "describe.skip('gone', () => it('inner'))",
  "describe('outer', () => it.skip('gone'))",
  "describe.todo('gone', () => it('inner'))",
  "test.todo('gone')",
  "test('gone', (t) => { t.todo(); throw new Error('not yet'); })",
];

for (const code of SPELLINGS) {
  test(code, async (t) => {
    const { status, output } = await run(t, 'case.mjs', IMPORTS + code, '1');
    assert.equal(status, 1, output);
    assert.match(output, /JBX_NO_SKIP is set, and "gone" is marked (skip|todo)/);
  });
}

test('without the variable they all pass', async (t) => {
  assert.equal((await run(t, 'case.mjs', IMPORTS + SPELLINGS.join(';\n'), '')).status, 0);
});

test('a test that runs keeps its result', async (t) => {
  assert.equal((await run(t, 'case.mjs', `${IMPORTS}test('runs', { skip: false }, () => {})`, '1')).status, 0);
  assert.equal((await run(t, 'case.mjs', `${IMPORTS}test('fails', () => { throw 1; })`, '1')).status, 1);
});

test('a whole file that skips itself', async (t) => {
  for (const [name, text] of [['case.mjs', 'process.exit(77)'], ['case.sh', 'exit 77']]) {
    assert.equal((await run(t, name, text, '')).status, 77);
    assert.equal((await run(t, name, text, '1')).status, 1);
  }
});
