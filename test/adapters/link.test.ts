import { randomBytes } from 'node:crypto';
import { Duplex, PassThrough } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { encodeFrame, FRAME, MAX_PAYLOAD_BYTES } from '../../src/adapters/link/frames.js';
import { GuestEnd } from '../../src/adapters/link/guest-end.js';
import { connectLink } from '../../src/adapters/link/host-end.js';
import { WINDOW_BYTES } from '../../src/adapters/link/stream.js';
import { bytesOf, LinkError, sendAll } from '../../src/protocol/link.js';
import { damaged, seeded, UNHURRIED } from '../support/seeded.js';
import { settle } from '../support/stand-in-core.js';

/** A guest that echoes, on a port that outlasts its connections, as a serial port does. */
function echoGuest() {
  let socket: Duplex;
  const out = new PassThrough().on('data', (bytes) => socket.push(bytes));
  const end = new GuestEnd(out, (_service, stream) => {
    stream
      .readMessage()
      .then(() => sendAll(stream, bytesOf(stream)))
      .catch(() => {});
  });
  const write = (bytes, _encoding, done) => setImmediate(() => (end.receive(bytes), done()));
  const connect = () =>
    connectLink(
      (socket = new Duplex({ read() {}, write })),
      (_service, stream) => stream.close(),
      new AbortController().signal,
    );
  return { connect, end, out };
}

async function echo(link, bytes) {
  const stream = link.open('echo', {});
  const [back] = await Promise.all([buffer(bytesOf(stream)), sendAll(stream, [bytes])]);
  stream.close();
  return back.equals(bytes);
}

test('sizes around every boundary come back whole, on 300 streams at once', async () => {
  const link = await echoGuest().connect();
  const edges = [1, MAX_PAYLOAD_BYTES, WINDOW_BYTES / 2, WINDOW_BYTES].flatMap((size) => [size - 1, size, size + 1]);
  const sizes = [...edges, ...Array(288).fill(5000)];
  expect(await Promise.all(sizes.map((size) => echo(link, randomBytes(size))))).not.toContain(false);
});

test('a stream that no one reads holds back only itself', async () => {
  const link = await echoGuest().connect();
  let sent = false;
  const stalled = link.open('echo', {});
  const sending = sendAll(stalled, [Buffer.alloc(8 * WINDOW_BYTES)]).then(() => (sent = true));
  expect(await echo(link, randomBytes(16 * WINDOW_BYTES))).toBe(true);
  expect(sent).toBe(false);
  expect(await buffer(bytesOf(stalled))).toHaveLength(8 * WINDOW_BYTES);
  await sending;
});

test('a new connection works after the last left half a frame each way', async () => {
  const guest = echoGuest();
  (await guest.connect()).disconnect();
  const half = encodeFrame(FRAME.data, 1, 1, randomBytes(MAX_PAYLOAD_BYTES)).subarray(0, 100);
  guest.end.receive(half);
  const connecting = guest.connect();
  guest.out.write(half);
  expect(await echo(await connecting, randomBytes(1000))).toBe(true);
});

test.each([
  ['garbage', () => Buffer.alloc(100, 0xee), /no known type/],
  ['an endless frame', () => Buffer.from([FRAME.data, 1, 0, 0, 0, 1, 255, 255, 255, 255]), /size limit/],
  [
    'more than its window',
    () => Buffer.concat(Array(9).fill(encodeFrame(FRAME.data, 1, 1, Buffer.alloc(MAX_PAYLOAD_BYTES)))),
    /past its window/,
  ],
  ["the host's stream number", () => encodeFrame(FRAME.open, 7), /not its to use/],
])('a guest that sends %s loses its link', async (_what, bytes, why) => {
  const guest = echoGuest();
  const link = await guest.connect();
  const stream = link.open('echo', {});
  guest.out.write(bytes());
  expect(await link.down).toMatch(why);
  expect(stream.closed.aborted).toBe(true);
});

test('any frames, damaged or whole, leave the link up, or down with a reason of its own', UNHURRIED, async () => {
  const payload = fc.oneof(
    fc.uint8Array({ maxLength: 6 }),
    fc.json({ maxDepth: 2 }).map((text) => Buffer.from(text)),
    fc.constantFrom(Buffer.from('EPIPE why'), Buffer.of(0, 1, 0, 0), Buffer.alloc(MAX_PAYLOAD_BYTES, '[')),
  );
  const frame = fc
    .tuple(fc.constantFrom(...Object.values(FRAME)), fc.nat(4), fc.constantFrom(0, 1, 255), payload)
    .map((parts) => encodeFrame(...parts));
  const sent = fc.array(fc.oneof({ arbitrary: frame, weight: 9 }, frame.chain(damaged)), { maxLength: 20 });
  const property = fc.asyncProperty(sent, fc.nat(200), async (frames, cut) => {
    const guest = echoGuest();
    const link = await guest.connect();
    const readings = [buffer(bytesOf(link.open('echo', {}))), link.open('echo', {}).readMessage()].map((reading) =>
      reading.catch((error) => expect(error).toBeInstanceOf(LinkError)),
    );
    const bytes = Buffer.concat(frames);
    for (const piece of [bytes.subarray(0, cut), bytes.subarray(cut)]) guest.out.write(piece);
    await settle();
    link.disconnect();
    expect((await link.down) ?? 'The guest broke the link: it ').toMatch(/^The guest broke the link: it /);
    await Promise.all(readings);
  });
  await fc.assert(property, seeded(300));
});
