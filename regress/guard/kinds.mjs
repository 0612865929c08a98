// The ways in which people store a secret, as files with fresh made-up values.
//
// In kinds/*.txt, "== NAME: PATH" begins a kind, and the lines after it are the
// file. Each %{VALUE} or %{VALUE:ARGUMENT} in it is drawn from `values` below.

import crypto from 'node:crypto';
import fs from 'node:fs';

const LOWER = 'abcdefghijklmnopqrstuvwxyz';
const UPPER = LOWER.toUpperCase();
const DIGITS = '0123456789';
const ALNUM = LOWER + UPPER + DIGITS;
const WORDS = ['Falcon', 'Tulip', 'Harbor', 'Winter', 'Maple', 'Rocket', 'Copper', 'Lisbon', 'Otter', 'Velvet',
  'Thunder', 'Mango', 'Glacier', 'Pepper', 'Saturn', 'Willow'];

function valuesFrom(next) {
  const pick = (from) => from[next(from.length)];
  const draw = (alphabet) => (length) => Array.from({ length: Number(length) }, () => pick(alphabet)).join('');
  const bytes = (length) => Buffer.from(Array.from({ length: Number(length) }, () => next(256)));
  const hex = draw('0123456789abcdef');
  // Passwords as people choose them: `plain` needs no quotes, and `word` may.
  const plain = () => pick([
    () => pick(WORDS) + pick(WORDS) + draw(DIGITS)(2),
    () => `${pick(WORDS).toLowerCase()}_${pick(WORDS)}${2015 + next(12)}`,
    () => pick(WORDS).replace('o', '0').replace('e', '3') + draw(DIGITS)(4),
    () => draw(ALNUM)(12),
  ])();
  return {
    plain,
    word: () => plain() + pick('!#@*?'),
    alnum: draw(ALNUM),
    upper: draw(UPPER),
    url: draw(`${ALNUM}-_`),
    base32: draw(`${UPPER}234567`),
    punct: draw(`${ALNUM}!@#$%^&*(-_=+),<>?`),
    hex,
    HEX: (length) => hex(length).toUpperCase(),
    uuid: () => [8, 4, 4, 4, 12].map(hex).join('-'),
    base64: (length) => bytes(length).toString('base64'),
    pem: () => crypto.createPrivateKey({ format: 'der', type: 'pkcs8',
      key: Buffer.concat([Buffer.from('302e020100300506032b657004220420', 'hex'), bytes(32)]),
    }).export({ type: 'pkcs8', format: 'pem' }),
  };
}

// Each kind of kinds/`half`.txt as { name, path, content, secrets }, where
// `secrets` are the values as they stand in the content. `next` is seeded().
export function drawKinds(half, next) {
  const values = valuesFrom(next);
  const text = fs.readFileSync(new URL(`kinds/${half}.txt`, import.meta.url), 'utf8');
  return [...text.matchAll(/^== (.*): (.*)\n((?:(?!== ).*\n)*)/gm)].map(([, name, path, template]) => {
    const secrets = [];
    const note = (value) => secrets[secrets.push(value) - 1];
    const fill = (part, seen) => part.replace(/%\{(\w+)(?::(\d+))?\}/g, (_, kind, length) => seen(values[kind](length)));
    // An encoded value runs to the brace that balances its own, on one line.
    const parts = template.split(/%\{encoded:((?:[^{}\n]|\{(?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\})*\})*)\}/);
    const content = parts.map((part, i) => (i % 2 === 0 ? fill(part, note)
      : note(Buffer.from(fill(part, String)).toString('base64')))).join('');
    return { name, path, content, secrets };
  });
}
