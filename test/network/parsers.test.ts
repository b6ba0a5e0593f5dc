import { Duplex, PassThrough } from 'node:stream';
import { connect } from 'node:tls';
import dns from 'dns-packet';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Names } from '../../guest/names.js';
import { Tally } from '../../src/actors/rig/tally.js';
import { parsePush, rejectedRefs, rejection } from '../../src/adapters/forges/receive-pack.js';
import { isAddressedTo } from '../../src/adapters/gate/addressing.js';
import { Scrubber } from '../../src/adapters/gate/scrubber.js';
import { sniff } from '../../src/adapters/gate/sniff.js';
import { textReply } from '../../src/adapters/relay/exchange.js';
import { serveHttp } from '../../src/adapters/relay/serve-http.js';
import { damaged, seeded } from '../support/seeded.js';

const check = <T>(property: fc.IProperty<T>, runs = 2000) => fc.assert(property, seeded(runs));

const anyBytes = fc.uint8Array({ maxLength: 200 }).map((bytes) => Buffer.from(bytes));

function realHello(servername) {
  return new Promise((resolve) => {
    const client = connect({
      servername,
      socket: new Duplex({ read() {}, write: (bytes) => resolve(Buffer.from(bytes)) }),
    });
    client.on('error', () => {});
  });
}

describe('the first bytes of a connection', async () => {
  const hello = await realHello('a.test');

  test('give the name in a hello, however it is cut into records, and not before it is whole', async () => {
    expect(sniff(await realHello(undefined))).toEqual({ kind: 'tls', name: undefined });
    check(
      fc.property(fc.integer({ min: 1, max: 400 }), fc.nat(), (size, cut) => {
        const records = [];
        for (let start = 5; start < hello.length; start += size) {
          const part = hello.subarray(start, start + size);
          records.push(Buffer.of(22, 3, 1, part.length >> 8, part.length & 255), part);
        }
        const bytes = Buffer.concat(records);
        expect(sniff(bytes)).toEqual({ kind: 'tls', name: 'a.test' });
        expect(sniff(bytes.subarray(0, 2 + (cut % (bytes.length - 2))))).toEqual({ kind: 'incomplete' });
      }),
      300,
    );
  });

  test('never give a name that is not in them, whatever the damage', () =>
    check(
      fc.property(fc.oneof(damaged(hello), anyBytes), (bytes) => bytes.includes(sniff(bytes).name ?? '', 0, 'latin1')),
    ));

  test.each([
    ['GET / HTTP/1.1\r\n', 'http'],
    ['\r\nfoo\t/x  http/1.0\n', 'http'],
    ['PRI * HTTP/2.0\r\n', 'http'],
    ['GET /lo', 'incomplete'],
    ['ping', 'unsure'],
    ['GET key\r\n', 'other'],
    ['SSH-2.0-OpenSSH\r\n', 'other'],
    ['\0\0\0\x08', 'other'],
  ])('%j is %s', (text, kind) => expect(sniff(Buffer.from(text)).kind).toBe(kind));

  test('are decided by 64 KB', () => {
    for (const start of ['', 'GET /', 'a ', '\x16\x03\x01\xff\xff\x01\xff']) {
      for (const fill of [' ', 'a'])
        expect(['http', 'tls', 'other']).toContain(sniff(Buffer.from(start + fill.repeat(65_536), 'latin1')).kind);
    }
  });
});

describe('HTTP', () => {
  test.each([
    ['/', ['A.test.:8080'], true],
    ['http://a.test/x', ['a.test'], true],
    ['/', ['b.test'], false],
    ['/', ['a.test', 'b.test'], false],
    ['/', ['b.test@a.test'], false],
    ['/', ['a.test:80@b.test'], false],
    ['http://b.test/', ['a.test'], false],
    ['http://a.test@b.test/', ['a.test'], false],
  ])('%s with Host %j', (url, hosts, allowed) =>
    expect(isAddressedTo({ url, headers: hosts.map((host) => ['Host', host]) }, 'a.test')).toBe(allowed),
  );

  test('a damaged conversation always ends, and its body is never taken for a request', async () => {
    const inner = 'GET /smuggled HTTP/1.1\r\nHost: b.test\r\n\r\n';
    const requests = Buffer.from(
      `POST /one HTTP/1.1\r\nHost: a.test\r\nContent-Length: ${inner.length}\r\n\r\n${inner}GET /two HTTP/1.1\r\nHost: a.test\r\n\r\n`,
    );
    const play = async (bytes) => {
      const passed = [];
      const client = Duplex.from({ readable: new PassThrough().end(bytes), writable: new PassThrough().resume() });
      serveHttp(client, async (request) => {
        if (isAddressedTo(request, 'a.test')) passed.push(request);
        for await (const _ of request.body);
        return { ...textReply(200, ''), headers: [] };
      });
      await new Promise((resolve) => client.once('close', resolve));
      return passed;
    };
    expect((await play(requests)).map(({ url }) => url)).toEqual(['/one', '/two']);
    await fc.assert(
      fc.asyncProperty(damaged(requests), async (bytes) =>
        (await play(bytes)).every(({ headers }) => !headers.some((pair) => /^host,b.test$/i.test(pair.join()))),
      ),
      { seed: 1, numRuns: 500 },
    );
  });
});

describe('DNS', () => {
  const query = (name, type = 'A') => dns.encode({ id: 7, type: 'query', questions: [{ name, type }] });

  test('each name has one made-up address, and nothing else is answered', () => {
    const names = new Names();
    const answers = (...asked) => dns.decode(names.answer(query(...asked))).answers.map(({ data }) => data);
    expect([answers('a.test'), answers('A.Test'), answers('b.test')]).toEqual([
      ['198.18.0.2'],
      ['198.18.0.2'],
      ['198.18.0.3'],
    ]);
    expect(names.nameAt('198.18.0.3')).toBe('b.test');
    expect([answers('a.test', 'TXT'), answers('a.test', 'AAAA'), answers('x.localhost')]).toEqual([
      [],
      [],
      ['127.0.0.1'],
    ]);
  });

  test('a damaged query gets a sound reply or none', () => {
    const names = new Names();
    check(
      fc.property(fc.oneof(damaged(query('some.a.test')), anyBytes), (bytes) => {
        const reply = names.answer(bytes);
        if (reply) expect([reply.readUInt16BE(0), reply[2] >> 7]).toEqual([bytes.readUInt16BE(0), 1]);
      }),
    );
  });
});

test('a secret is replaced wherever a stream is cut, and an event is not held back', () => {
  const swaps = [
    ['abab', '<1>'],
    ['ababcc', '<2>'],
    ['bca', '<3>'],
  ];
  check(
    fc.property(fc.array(fc.stringMatching(/^[abc]{0,5}$/)), (pieces) => {
      const scrubber = new Scrubber(swaps);
      const output = [...pieces.map((piece) => scrubber.push(Buffer.from(piece))), scrubber.flush()].join('');
      expect(output).toBe(pieces.join('').replaceAll(/ababcc|abab|bca/g, (found) => Object.fromEntries(swaps)[found]));
    }),
  );
  expect(String(new Scrubber(swaps).push(Buffer.from('data: ab\n\n')))).toBe('data: ab\n\n');
});

test("a push's commands are read whole or refused", () => {
  const line = `${'0'.repeat(40)} ${'a'.repeat(40)} refs/heads/main\0 report-status side-band-64k`;
  const bytes = Buffer.from(`${(line.length + 4).toString(16).padStart(4, '0')}${line}0000PACK`);
  const push = parsePush(bytes);
  expect(push.updates).toEqual([{ ref: 'refs/heads/main', old_commit: '0'.repeat(40), new_commit: 'a'.repeat(40) }]);
  expect([...rejectedRefs(push, rejection(push, 'no'))]).toEqual(['refs/heads/main']);
  check(
    fc.property(damaged(bytes), (each) => {
      let read;
      try {
        read = parsePush(each);
      } catch (error) {
        return error.constructor === Error;
      }
      return !read || read.updates.length === 1 || each.toString('latin1').startsWith('0000');
    }),
  );
});

test('a flood of made-up paths is bounded, and leaves room for hosts', () => {
  const tally = new Tally();
  const place = { host: 'a.test', port: 80, count: 1 };
  for (let index = 0; index < 5000; index++)
    tally.add({ type: 'EgressRequested', data: { ...place, method: 'GET', path: `/${index}`, status: 200 } }, 10_000);
  tally.add({ type: 'EgressAllowed', data: place }, 10_000);
  const { events } = tally.peek();
  expect([events.length, events.at(-2).data.count, events.at(-1).data]).toEqual([502, 4500, place]);
});

test('a flood of made-up names is bounded, and no connection goes uncounted', () => {
  const tally = new Tally();
  for (let index = 0; index < 5000; index++)
    tally.add({ type: 'EgressAllowed', data: { host: `h${index}.test`, port: 80, count: 1 } }, 10_000);
  const sums = tally.peek();
  const { events } = sums;
  expect([events.length, events.reduce((sum, { data }) => sum + data.count, 0)]).toEqual([101, 5000]);
  tally.add(events[0], 10_000);
  sums.stored();
  expect(tally.peek().events.map(({ data }) => data)).toEqual([{ host: 'h0.test', port: 80, count: 1 }]);
});
