// The console as the buyer sees it: in tmux, started from a shell.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { descendants, until } from '../lib/jailbox.mjs';
import { Terminal } from '../lib/terminal.mjs';

// Start a write that is never answered.
function propose(agent, file, content) {
  agent.request('tools/call', { name: 'write_file', arguments: { path: file, content } });
}

test('the feed leaves a half-typed command alone', async (t) => {
  const terminal = new Terminal(t, { a: 'x', '漢字.key': 'k' });
  const agent = await terminal.session();
  terminal.type('llow 漢字x');
  terminal.press('BSpace');
  await terminal.sees(/\njailbox> llow 漢字$/);
  await terminal.cursorAt(18);
  terminal.press('C-a');
  await terminal.cursorAt(9);
  await agent.ok('read_file', { path: 'a' });
  await terminal.sees(/\n[\d:]+ read +a +1 B +reads 1\njailbox> llow 漢字$/);
  await terminal.cursorAt(9);
  terminal.press('a', 'C-e');
  terminal.type('.key\n');
  await terminal.sees(/\n> allow 漢字\.key\n/);
  await until(async () => !(await agent.call('read_file', { path: '漢字.key' })).isError);
  // Two columns for each wide character keep the sizes in line.
  await terminal.sees(/read {3}a {33}1 B[^]*read {3}漢字\.key {26}1 B/);
  terminal.press('Up');
  await terminal.sees(/\njailbox> allow 漢字\.key$/);
});

test('an answer begun before its prompt is discarded; a later one counts', async (t) => {
  const terminal = new Terminal(t, { a: 'let port = 80;\n' });
  const agent = await terminal.session();
  terminal.type('y');
  await terminal.sees(/\njailbox> y$/);
  const written = agent.ok('write_file', { path: 'a', content: 'let port = 443;\n' });
  await terminal.sees(/\nApprove a\? \[a\/r\/v\] y$/);
  assert.ok(terminal.text('-e').includes('\x1b[7m443'));
  terminal.press('Enter');
  await terminal.sees(/discarded/);
  assert.equal(terminal.host.read('a'), 'let port = 80;\n');
  terminal.type('y\n');
  await written;
  await terminal.sees(/approved\njailbox>$/);
});

test('a long diff is paged, and the feed waits for it', async (t) => {
  const terminal = new Terminal(t, { a: 'x' });
  const agent = await terminal.session();
  const content = Array.from({ length: 100 }, (_, i) => `line ${i + 1}\n`).join('');
  propose(agent, 'long', content);
  await terminal.sees(/Not shown: 85 changed lines[^]*\[a\/r\/v\]$/);
  terminal.type('v\n');
  await terminal.sees(/\+line 20\n-- More --.*$/);
  await agent.ok('read_file', { path: 'a' });
  terminal.press('Space');
  await terminal.sees(/\+line 42\n-- More --.*$/);
  terminal.press('Enter');
  await terminal.sees(/\+line 43\n-- More --.*$/);
  terminal.press('q');
  await terminal.sees(/\+line 43\n.* read +a .*\n.*not shown.*\nApprove long.*$/);
  terminal.type('v\n');
  await terminal.sees(/\+line 20\n-- More --.*$/);
  terminal.press('G');
  await terminal.sees(/\+line 100\nApprove long.*$/);
});

test('the pager goes back, searches and follows a resize', async (t) => {
  const terminal = new Terminal(t);
  const agent = await terminal.session();
  const lines = Array.from({ length: 100 }, (_, i) => `line ${i + 1}\n`);
  lines[49] = `${'x'.repeat(68)}Needle\n`;
  lines[97] = 'a needle\n';
  propose(agent, 'long', lines.join(''));
  await terminal.sees(/\[a\/r\/v\]$/);
  const steps = [
    ['v\n', /\+line 20\n-- More --.*$/],
    [' ', /\+line 42\n-- More --.*$/],
    ['k', /\+line 41\n-- More --.*$/],
    ['b', /top\)\n +new file long(.*\n){21}.*\+line 20\n-- More --.*$/],
    ['/needle\n', /xNee\n +: \+dle\n(.*\n){15}.*\+line 66\n-- More --.*$/],
    ['n', /\+line 100\n-- End --.*$/],
    ['N', /\+line 66\n-- More --.*$/],
    ['/haystack\n', /\+line 66\n-- Not found --.*$/],
    ['\n', /\+line 66\n.*\+line 67\n-- More --.*$/],
  ];
  for (const [keys, screen] of steps) {
    terminal.type(keys);
    await terminal.sees(screen);
  }
  assert.ok(terminal.text('-e').includes('a \x1b[4mneedle'));
  terminal.tmux('resize-window', '-x', '40');
  await terminal.sees(/\+x{31}\n +: \+x{31}\n +: \+x{6}Needle\n(.*\n){16}.*\+line 67\n-- More --.*$/);
});

test('a long call does not push a question off the screen', async (t) => {
  const terminal = new Terminal(t);
  const agent = await terminal.session();
  const long = Array(16).fill('x'.repeat(250)).join('/');
  propose(agent, '.envrc', 'echo hello\n');
  await terminal.sees(/\n! runs unasked: Approve \.envrc\? \[a\/r\/v\]$/);
  await agent.call('read_file', { path: long });
  await agent.call('search_files', { path: long, pattern: `(${long}` });
  await agent.call('move_file', { source: long, destination: `${long}y` });
  await terminal.sees(/ move +\.\.\.x+ to \.\.\.x+y\n[^]*\[a\/r\/v\]$/);
  assert.match(terminal.tmux('capture-pane', '-p'), /\+echo hello\n[^]*read +\.\.\.x+\n/);
});

test('rows follow the width of the window, with wide characters too', async (t) => {
  const terminal = new Terminal(t);
  const agent = await terminal.session();
  propose(agent, 'wide', `x${'漢'.repeat(50)}\n`);
  await terminal.sees(/\| \+x漢{35}\n +: \+漢{15}\n[^]*\[a\/r\/v\]$/);

  terminal.type(`r ${'x'.repeat(40)}!`);
  await terminal.sees(/x!$/);
  terminal.tmux('resize-window', '-x', '50');
  await terminal.sees(/\nApprove wide\? \[a\/r\/v\] x{26}!$/);
  terminal.press('C-u');
  terminal.type('v\n');
  await terminal.sees(/\| \+x漢{20}\n +: \+漢{20}\n +: \+漢{10}\nApprove wide.*$/);
});

test('with NO_COLOR it still edits, and writes no escape sequence', async (t) => {
  const terminal = new Terminal(t, { '.env': 'A=1\n' });
  const copy = path.join(terminal.host.root, 'copy');
  await terminal.sees(/\$$/);
  terminal.type('NO_COLOR=1 jailbox .\n');
  await terminal.sees(/1 +\.env [^]*\nProceed\? \[Y\/n\]$/);
  terminal.tmux('pipe-pane', `cat >'${copy}'`);
  terminal.press('Enter');
  await terminal.sees(/\njailbox>$/);
  terminal.type('something long');
  await terminal.sees(/long$/);
  terminal.press('C-w', 'C-w');
  terminal.type('accept\n');
  await terminal.sees(/\n> accept\n/);
  await until(() => fs.existsSync(copy) && fs.readFileSync(copy, 'utf8').includes('to verify'));
  assert.ok(!fs.readFileSync(copy, 'utf8').split('to verify')[0].includes('\x1b'));
});

test('a long hidden path breaks at a slash, with its reason below', async (t) => {
  const terminal = new Terminal(t, { '.env': 'A=1\n', [`${'a-directory/'.repeat(7)}server.key`]: 'k' });
  const folded = String.raw`\n  1  \.env  \S.*\n  2  (a-directory/){6}\n {5}a-directory/server\.key\n {11}\S.*\n`;
  await terminal.sees(/\$$/);
  terminal.type('jailbox .\n');
  await terminal.sees(new RegExp(`${folded}[^]*Proceed`));
  terminal.type('list\n');
  await terminal.sees(new RegExp(`list${folded}Proceed`));
});

test("^D at the pre-scan's question starts nothing", async (t) => {
  const terminal = new Terminal(t, { '.env': 'A=1\n' });
  await terminal.sees(/\$$/);
  terminal.type('jailbox .\n');
  await terminal.sees(/\nProceed\? \[Y\/n\]$/);
  terminal.press('C-d');
  assert.doesNotMatch(await terminal.sees(/\n\$$/), /Session active/);
});

test('undo asks before it reaches into a project that you are not in', async (t) => {
  const terminal = new Terminal(t, { a: 'old' });
  const agent = await terminal.host.agent(['--write', '--standard']);
  await agent.ok('write_file', { path: 'a', content: 'new' });
  await agent.close();
  await terminal.sees(/\$$/);

  for (const [answer, content] of [['', 'new'], ['y', 'old']]) {
    terminal.type('(cd ..; jailbox undo)\n');
    await terminal.sees(/\[y\/N\]$/);
    assert.ok(terminal.text('-J').includes(terminal.host.project));
    terminal.type(`${answer}\n`);
    await terminal.sees(/\n\$$/);
    assert.equal(terminal.host.read('a'), content);
  }
  terminal.type('jailbox undo\n');
  await until(() => terminal.host.read('a') === 'new');
  await terminal.sees(/\n\$$/);
});

test('the terminal is restored on every way out', async (t) => {
  const terminal = new Terminal(t);
  const endings = {
    accept: () => terminal.type('accept\n'),
    interrupt: () => terminal.press('C-z', 'C-c'),
    terminate: () => process.kill(terminal.monitor(), 'SIGTERM'),
    failure: () => process.kill(descendants(terminal.monitor()).at(-1).pid, 'SIGKILL'),
  };
  await terminal.sees(/\$$/);
  for (const [name, end] of Object.entries(endings)) {
    // The shell's own line editor would put the modes right by itself.
    terminal.type(`old=$(stty -g); jailbox . --yes; test "$old" = "$(stty -g)"; echo ${name} $?\n`);
    await terminal.sees(/\njailbox>$/);
    end();
    assert.match(await terminal.sees(new RegExp(`\\n${name} \\d\\n\\$$`)), /to verify .*\n\w+ 0\n\$$/);
  }
});

test('a job in the background runs on, and takes the terminal in the foreground', async (t) => {
  const terminal = new Terminal(t, { a: 'x' });
  await terminal.sees(/\$$/);
  const before = terminal.modes();
  terminal.type('jailbox . --yes --write &\n');
  await terminal.sees(/Session active/);
  const agent = await terminal.host.agent();
  const written = agent.ok('write_file', { path: 'a', content: 'y' });
  await terminal.sees(/Pending approval: write to a/);
  terminal.type('echo for the $((1 + 1))nd shell\n');
  await terminal.sees(/for the 2nd shell/);
  assert.equal(terminal.modes(), before);

  terminal.type('fg\n');
  await terminal.sees(/\nApprove a\? \[a\/r\/v\]$/);
  terminal.type('a\n');
  await written;
  terminal.press('C-d');
  await until(() => terminal.modes() === before);
  assert.equal(await agent.ok('read_file', { path: 'a' }), 'y');
});
