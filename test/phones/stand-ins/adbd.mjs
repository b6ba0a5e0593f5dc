// The device's end of adb's wire protocol: https://android.googlesource.com/platform/packages/modules/adb/+/main/docs/dev/protocol.md
import { randomBytes } from 'node:crypto';

const VERSION = 0x01000001;
const MAX_PAYLOAD = 256 * 1024;
const HEADER = 24;
const BANNER =
  'device::ro.product.name=sdk_gphone64;ro.product.model=sdk_gphone64;ro.product.device=emu64;features=shell_v2,cmd';
/** The kinds of packet within a stream of the shell protocol. */
const STDOUT = 1;
const STDERR = 2;
const EXIT = 3;

function shellPacket(kind, bytes) {
  const header = Buffer.from([kind, 0, 0, 0, 0]);
  header.writeUInt32LE(bytes.length, 1);
  return Buffer.concat([header, bytes]);
}

/** `device` has a `state` as `adb devices` prints it, `whenRunning(work)`, and `shell(line)`, which gives a process. */
export function serveAdb(socket, device) {
  const streams = new Map();
  let pending = Buffer.alloc(0);
  let lastId = 0;

  function send(command, first, second, payload = Buffer.alloc(0)) {
    const header = Buffer.alloc(HEADER);
    header.write(command);
    const magic = ~header.readUInt32LE() >>> 0;
    [first, second, payload.length, 0, magic].forEach((word, index) => header.writeUInt32LE(word, 4 + 4 * index));
    socket.write(Buffer.concat([header, payload]));
  }

  function open(remote, service) {
    const [, kind, line] = /^(shell,v2[^:]*|exec):(.+)$/s.exec(service) ?? [];
    if (!kind) return send('CLSE', 0, remote);
    const id = ++lastId;
    const child = device.shell(line);
    const raw = kind === 'exec';
    const queue = [];
    // Each write waits for the last one's OKAY.
    let mayWrite = true;
    const flush = () => {
      if (!mayWrite || queue.length === 0 || !streams.has(id)) return;
      const next = queue.shift();
      mayWrite = false;
      if (next) return send('WRTE', id, remote, next);
      streams.delete(id);
      send('CLSE', id, remote);
    };
    const put = (...pieces) => (queue.push(...pieces), flush());
    child.stdout.on('data', (bytes) => put(raw ? bytes : shellPacket(STDOUT, bytes)));
    child.stderr.on('data', (bytes) => put(raw ? bytes : shellPacket(STDERR, bytes)));
    child.on('close', (status) => put(...(raw ? [] : [shellPacket(EXIT, Buffer.from([status ?? 137]))]), null));
    child.stdin.on('error', () => {});
    if (!raw) child.stdin.end();
    streams.set(id, {
      OKAY: () => ((mayWrite = true), flush()),
      WRTE: (payload) => (raw && child.stdin.write(payload), send('OKAY', id, remote)),
      CLSE: () => (streams.delete(id), child.kill('SIGKILL')),
    });
    send('OKAY', id, remote);
  }

  function take(command, first, second, payload) {
    if (device.state === 'offline') return;
    // The host answers a token with a signature, and a second with its public key, which no one accepts.
    if (device.state === 'unauthorized')
      return command === 'AUTH' && first === 3 ? undefined : send('AUTH', 1, 0, randomBytes(20));
    if (command === 'CNXN') send('CNXN', VERSION, MAX_PAYLOAD, Buffer.from(BANNER));
    else if (command === 'OPEN') open(first, String(payload).replace(/\0$/, ''));
    else streams.get(second)?.[command](payload);
  }

  socket.setNoDelay().on('error', () => {});
  socket.on('close', () => streams.forEach((stream) => stream.CLSE()));
  socket.on('data', (bytes) => {
    pending = Buffer.concat([pending, bytes]);
    while (pending.length >= HEADER && pending.length >= HEADER + pending.readUInt32LE(12)) {
      const packet = pending.subarray(0, HEADER + pending.readUInt32LE(12));
      pending = pending.subarray(packet.length);
      const words = [packet.toString('latin1', 0, 4), packet.readUInt32LE(4), packet.readUInt32LE(8)];
      device.whenRunning(() => take(...words, packet.subarray(HEADER)));
    }
  });
}
