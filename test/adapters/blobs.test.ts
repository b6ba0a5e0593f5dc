import { createHash, randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import pLimit from 'p-limit';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { Expiry } from '../../src/actors/host/expiry.js';
import { Retention } from '../../src/actors/recording/retention.js';
import { s3Blobs } from '../../src/adapters/blobs/s3-blobs.js';
import { systemClock } from '../../src/adapters/host/system-clock.js';
import { Outage } from '../../src/events/store/store.js';
import { openBlobs } from '../../src/main/blobs.js';
import { scratch, writeFiles } from '../support/folders.js';
import { collect, eventually, freshHome } from '../support/home.js';
import { freePort, httpServer } from '../support/outside.js';
import { startS3 } from '../support/s3.js';
import { parseSettings } from '../support/scope.js';

let s3;
beforeAll(async () => void (s3 = await startS3()));
afterAll(() => s3?.stop());

const hashOf = (content) => createHash('sha256').update(content).digest('hex');
const nameOf = (hash) => `${hash.slice(0, 2)}/${hash}`;
const hashesIn = async (blobs) => new Set((await collect(blobs.list())).map(({ hash }) => hash));
const tableOf = (lines) => parseSettings(`[blobs]\n${lines}`).blobs;
const onS3 = (table = {}, env = {}) =>
  openBlobs({ home: '' }, { bucket: s3.bucket, endpoint: s3.endpoint, ...table }, { ...s3.variables, ...env });

/** Each gives an empty store: `open` for a server, `write` and `read` for someone who goes around it. */
const STORES = {
  folder() {
    const home = scratch();
    return {
      open: () => openBlobs({ home }, {}),
      write: async (name, content) => writeFiles(join(home, 'blobs'), { [name]: content }),
      read: async (name) => readFileSync(join(home, 'blobs', name), 'utf8'),
    };
  },
  s3() {
    const prefix = `team é+${randomBytes(4).toString('hex')}/a&b`;
    const keyOf = (name) => (name.startsWith('../') ? `${prefix}/${name.slice(3)}` : `${prefix}/rigyard-blobs/${name}`);
    return {
      open: () => onS3({ prefix }),
      write: (name, content) => s3.client.putObject(s3.bucket, keyOf(name), content),
      read: async (name) => text(await s3.client.getObject(s3.bucket, keyOf(name))),
    };
  },
};

/** One whole sweep. A sweep is over when it sets the time of the next. */
function sweep(blobs, policy) {
  return new Promise((resolve, reject) => {
    const clock = { now: () => systemClock.now(), after: () => resolve() };
    const log = { error: ({ err }) => reject(err) };
    const expiry = new Expiry(systemClock, { load() {}, save() {} });
    void new Retention(blobs, { maxAgeMs: 1e9, maxBytes: 1e9, ...policy }, { clock, log, expiry }).sweeping.run();
  });
}

describe.each(Object.entries(STORES))('the blob contract: %s', (name, make) => {
  test('another server reads what one has put, until it is removed', async () => {
    const { open } = make();
    const one = await open();
    const other = await open();
    expect(one.shared).toBe(name === 's3');
    for (const content of [Buffer.alloc(0), new Uint8Array([0, 255, 1, 2]).subarray(1, 3), randomBytes(3 << 20)]) {
      const hash = await one.put(content);
      expect(hash).toBe(hashOf(content));
      expect((await other.get(hash)).equals(content)).toBe(true);
      const listed = await collect(other.list());
      expect(listed).toEqual([{ hash, bytes: content.length, storedAt: expect.closeTo(Date.now(), -6) }]);
      for (const blobs of [other, one]) await blobs.remove(hash, listed[0].storedAt);
      expect(await one.get(hash)).toBeUndefined();
    }
  });

  test('a blob that was changed is refused, and a name that is no hash is not looked up', async () => {
    const { open, write } = make();
    const blobs = await open();
    const hash = await blobs.put(Buffer.from('true'));
    await write(nameOf(hash), 'false');
    await expect(blobs.get(hash)).rejects.toThrow('is damaged');
    await expect(blobs.get('../secret')).rejects.toThrow('not the hash of a blob');
  });

  test('a blob that is put again is fresh, even to a sweep that has listed it', async () => {
    const blobs = await make().open();
    const content = Buffer.from('again');
    await blobs.put(content);
    async function* list() {
      const [old] = await collect(blobs.list());
      yield old;
      await eventually(async () => {
        await blobs.put(content);
        return (await collect(blobs.list()))[0].storedAt > old.storedAt;
      });
    }
    await sweep({ ...blobs, list }, { maxBytes: 1 });
    expect(await blobs.get(hashOf(content))).toEqual(content);
  });

  test('servers that sweep at once remove no more than one would', async () => {
    const { open } = make();
    const servers = [await open(), await open(), await open()];
    for (let n = 0; n < 20; n++) await servers[n % 3].put(randomBytes(100));
    const newest = (await collect(servers[0].list()))
      .sort((a, b) => a.storedAt - b.storedAt || a.hash.localeCompare(b.hash))
      .slice(-9);
    await Promise.all(servers.map((blobs) => sweep(blobs, { maxBytes: 1000 })));
    expect(await hashesIn(servers[0])).toEqual(new Set(newest.map(({ hash }) => hash)));
  });

  test('a sweep leaves what is not a blob', async () => {
    const { open, write, read } = make();
    const blobs = await open();
    const hash = await blobs.put(Buffer.from('ours'));
    const foreign = ['notes 100%.txt', hash, `${nameOf(hash)}.bak`, `old/${nameOf(hash)}`, `../${nameOf(hash)}`];
    for (const each of foreign) await write(each, 'theirs');
    await sweep(blobs, { maxBytes: 1 });
    expect(await blobs.get(hash)).toBeUndefined();
    expect(await Promise.all(foreign.map(read))).toEqual(foreign.map(() => 'theirs'));
  });
});

describe('S3', () => {
  /** A server that is no S3, on loopback. */
  const impostor = async (answer) => `http://127.0.0.1:${(await httpServer(answer)).port}`;
  const EMPTY = '<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>';

  test('a listing goes on past 1000 keys', async () => {
    const blobs = await STORES.s3().open();
    const limit = pLimit(16);
    const hashes = await Promise.all(
      Array.from({ length: 1003 }, (_, n) => limit(() => blobs.put(Buffer.from(`${n}`)))),
    );
    expect(await hashesIn(blobs)).toEqual(new Set(hashes));
  });

  test.each([
    [{ bucket: 'absent' }, {}, 'The bucket does not exist'],
    [{ bucket: 'absent', region: 'us-east-1' }, {}, 'The bucket does not exist'],
    [{}, { AWS_ACCESS_KEY_ID: 'hush-key' }, 'Check AWS_ACCESS_KEY_ID'],
    [{}, { AWS_SECRET_ACCESS_KEY: 'hush-secret' }, 'Check AWS_ACCESS_KEY_ID'],
    [{}, { AWS_SESSION_TOKEN: 'hush-token' }, 'Check AWS_ACCESS_KEY_ID'],
    [{}, { AWS_SECRET_ACCESS_KEY: ' ' }, 'AWS_SECRET_ACCESS_KEY is not set'],
    [{ endpoint: undefined }, { AWS_ENDPOINT_URL: 'ftp://127.0.0.1' }, 'AWS_ENDPOINT_URL: expected an address'],
  ])('with %j and %j it says "%s", and shows no credential', async (table, env, words) => {
    const error = await onS3(table, env).catch((thrown) => thrown);
    expect(error.message).toContain(words);
    expect(error).not.toBeInstanceOf(Outage);
    const shown = JSON.stringify([error.stack, error.cause, error]);
    for (const secret of ['hush', s3.variables.AWS_ACCESS_KEY_ID, s3.variables.AWS_SECRET_ACCESS_KEY])
      expect(shown).not.toContain(secret);
  });

  test('the endpoint may come from a variable, and spaces around a credential do not count', async () => {
    const env = { AWS_ENDPOINT_URL_S3: `${s3.endpoint}/`, AWS_ACCESS_KEY_ID: `${s3.variables.AWS_ACCESS_KEY_ID}\r\n` };
    expect(await hashesIn(await onS3({ endpoint: undefined, prefix: 'unused' }, env))).toEqual(new Set());
  });

  test('a web page, or TLS to a plain port, is told apart from an outage', async () => {
    const page = await impostor((_request, reply) => reply.end('<html><body>Console</body></html>'));
    for (const endpoint of [page, s3.endpoint.replace('http', 'https')])
      await expect(onS3({ endpoint })).rejects.toThrow('the reply is not that of S3');
  });

  test('a server that is down or overloaded is an outage, and one bad moment is not', async () => {
    await expect(onS3({ endpoint: `http://127.0.0.1:${await freePort()}` })).rejects.toThrow(Outage);
    const answer = vi
      .fn((_request, reply) => reply.writeHead(503).end())
      .mockImplementationOnce((request) => request.socket.destroy())
      .mockImplementationOnce((_request, reply) => reply.writeHead(500).end())
      .mockImplementationOnce((_request, reply) => reply.end(EMPTY));
    const blobs = await onS3({ endpoint: await impostor(answer), region: 'us-east-1' });
    await expect(blobs.put(Buffer.from('x'))).rejects.toThrow(Outage);
  });

  test.each([
    ['before its reply', () => {}],
    ['within its reply', (_request, reply) => reply.write('<ListBucket')],
  ])('a server that hangs %s is an outage', async (_when, answer) => {
    const endpoint = new URL(await impostor(answer));
    const credentials = { accessKey: 'a', secretKey: 'b' };
    const opening = s3Blobs({ endpoint, credentials, bucket: 'any', prefix: '', pathStyle: true, requestMs: 200 });
    await expect(opening).rejects.toThrow(Outage);
    await expect(opening).rejects.toThrow('no answer in 0.2 s');
  });

  test('a server records a rig in the bucket, and replays it from there', async () => {
    const settings = `[rigs]\nmemory_budget = "100GB"\nallowed_backends = ["qemu", "native"]\n${s3.settings}prefix = "/yard/"\n`;
    const home = await freshHome(settings, s3.variables).start();
    const rig = home.yard.rig((await home.yard.start({ surface: 'terminal', backend: 'native' })).id);
    await rig.answer((await eventually(async () => (await rig.info()).asks[0])).id, 'yes');
    await rig.exec('echo kept$((1+1))');
    await rig.close();
    const replay = async () =>
      Buffer.concat(await collect(await home.yard.exportReplay('asciicast', { rig: rig.id }))).toString();
    expect(await replay()).toContain('kept2');
    expect(existsSync(join(home.folder, 'blobs'))).toBe(false);

    await sweep(await onS3({ prefix: 'yard' }), { maxBytes: 1 });
    expect(await replay()).not.toContain('kept2');
    expect(home.log).not.toContain(s3.variables.AWS_SECRET_ACCESS_KEY);
  });
});

describe('[blobs]', () => {
  test.each([
    ['Bucket = " S3://My-Bucket/ "', { bucket: 'my-bucket' }],
    ['bucket = "arn:aws:s3:::a.b"\nprefix = " /Team//prod/ "', { bucket: 'a.b', prefix: 'Team/prod' }],
    ['bucket = "abc"\nregion = " EU-West-1"\npath-style = "No"', { region: 'eu-west-1', path_style: false }],
    ['bucket = "abc"\nendpoint = " S3.Example.test/ "', { endpoint: 'https://s3.example.test' }],
    ['bucket = "abc"\nendpoint = "minio:9000"', { endpoint: 'https://minio:9000' }],
    ['bucket = "abc"\nendpoint = "HTTP://[::1]:9000/"', { endpoint: 'http://[::1]:9000' }],
  ])('reads %j', (lines, table) => expect(tableOf(lines)).toMatchObject(table));

  test.each([
    ['endpoint = "s3.test"', 'blobs.bucket: required'],
    ['bucket = "s3://abc/team"', 'a folder in `prefix`'],
    ['bucket = "my_bucket"', '3 to 63 letters'],
    ['bucket = "abc"\nprefix = "a/../b"', 'folders within the bucket'],
    ['bucket = "abc"\nregion = "US East (Ohio)"', 'such as eu-west-1'],
    ['bucket = "abc"\nendpoint = "https://s3.test/abc"', 'no path'],
    ['bucket = "abc"\nendpoint = "s3://abc"', 'such as https://'],
    ['bucket = "abc"\nendpoint = "https://key:secret@s3.test"', 'no credentials in it'],
  ])('refuses %j', (lines, words) => expect(() => tableOf(lines)).toThrow(words));
});
