// The monitor's own binary messages, for tests that play a child of it.

import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';

import { until } from './jailbox.mjs';

// The names of a C enum, in order.
function names(header, name) {
  const source = fs.readFileSync(path.join(process.env.JBX_SRCDIR, header), 'utf8').replace(/\/\*[^]*?\*\//g, '');
  return source.match(new RegExp(`enum ${name} {([^}]*)}`))[1].replace(/= \w+/g, '').match(/\w+/g);
}

export const MESSAGES = ['MSG_READY', ...names('common/protocol/messages.h', 'msg_type').slice(0, -1)];
export const LINK_EVENTS = names('common/protocol/messages.h', 'link_event');
const STATUSES = names('common/base/status.h', 'status');
const TOOLS = names('common/protocol/tools.h', 'tool');

export const u8 = (n) => Buffer.from([n]);
export const u32 = (n) => Buffer.from(n.toString(16).padStart(8, '0'), 'hex');
export const bytes = (data) => Buffer.concat([u32(Buffer.byteLength(data)), Buffer.from(data)]);
export const string = (text) => bytes(`${text}\0`);

export function call(tool, { path = '', destination = '', content = '' }) {
  return Buffer.concat([u8(TOOLS.indexOf(`TOOL_${tool.toUpperCase()}`)), u32(0), string(path), string(destination),
    string(''), string(''), Buffer.alloc(8 + 8 + 32), bytes(content)]);
}

// The far end of regress/standin/puppet.
export class Puppeteer {
  received = [];
  #lastId = 0;

  static async connect(host) {
    const dir = path.join(host.env.XDG_RUNTIME_DIR, 'jailbox');
    const self = new Puppeteer();
    let pending = Buffer.alloc(0);
    self.socket = net.connect(path.join(dir, fs.readdirSync(dir)[0])).on('error', () => {}).on('data', (data) => {
      pending = Buffer.concat([pending, data]);
      while (pending.length >= 12 && pending.length >= 12 + pending.readUInt32BE(8)) {
        const end = 12 + pending.readUInt32BE(8);
        const [type, id] = [MESSAGES[pending.readUInt32BE(0)], pending.readUInt32BE(4)];
        self.received.push({ type, id, body: pending.subarray(12, end) });
        pending = pending.subarray(end);
        if (type === 'MSG_END') self.socket.destroy();
      }
    });
    await once(self.socket, 'connect');
    return self;
  }

  send(type, body = Buffer.alloc(0), id = ++this.#lastId) {
    this.socket.write(Buffer.concat([u32(MESSAGES.indexOf(type)), u32(id), u32(body.length), body]));
    return id;
  }

  // The status of the result for `id`, and all its bytes as text.
  async result(id) {
    const { body } = await until(() => this.received.find((m) => m.type === 'MSG_RESULT' && m.id === id));
    return { status: STATUSES[body[0]], text: body.toString('latin1') };
  }

  call(tool, params) {
    return this.result(this.send('MSG_CALL', call(tool, params)));
  }
}
