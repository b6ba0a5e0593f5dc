import { randomBytes } from 'node:crypto';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { openKurrentStore } from '../../src/adapters/kurrent/event-store.js';
import { AppendConflict, Outage } from '../../src/events/store/store.js';
import { rigStream } from '../../src/events/streams.js';
import { at, event, eventStoreSuite } from '../support/event-store-suite.js';
import { collect, freshHome, ON_JAIL } from '../support/home.js';
import { StandInKurrent } from '../support/stand-in-kurrent.js';

const REAL_URL = process.env.RIGYARD_TEST_KURRENTDB_URL?.trim();

async function open(url, options = {}) {
  const store = await openKurrentStore(url, { epochOf: async () => undefined, ...options });
  onTestFinished(() => store.close());
  return store;
}

describe.skipIf(!REAL_URL)('the store contract: KurrentDB', () => {
  eventStoreSuite(() => {
    const category = `test${randomBytes(8).toString('hex')}`;
    return () => open(REAL_URL, { category });
  });
});

describe("KurrentDB's client, on a stand-in for the server", () => {
  const standIn = () => new StandInKurrent().start();

  eventStoreSuite(async () => {
    const { url } = await standIn();
    return () => open(url);
  });

  test('broken JSON is read as a damaged event', async () => {
    const server = await standIn();
    server.add('rigyard-s', 'One', Buffer.from('{broken'));
    expect(await (await open(server.url)).readAll(null, 10)).toMatchObject([{ type: 'EventDamaged', stream: 's' }]);
  });

  test('pages are full, and hold nothing of the system or of other programs', async () => {
    const server = await standIn();
    const store = await open(server.url);
    const written = [];
    for (const version of [0, 1, 2, 3, 4]) {
      written.push(...(await store.append('a', at(version), [event('X')])));
      for (const gone of ['b', 'c']) server.add(`rigyard-${gone}${version}`, '$streamDeleted');
      for (const stream of ['orders-1', '$$rigyard-a', '$stats']) server.add(stream, 'Other');
    }
    expect(await store.readAll(null, 3)).toEqual(written.slice(0, 3));
    expect(await store.readAll(written[0].cursor, 3)).toEqual(written.slice(1, 4));
    expect(await store.readAll(written[3].cursor, 3)).toEqual([written[4]]);
  });

  test('a position within a record is no cursor, and no outage', async () => {
    const store = await open((await standIn()).url);
    const [first, second] = await store.append('a', at(0), [event('X'), event('Y')]);
    const within = `${Number(first.cursor) + 1}`;
    await expect(store.readAll(within, 1)).rejects.toMatchObject({ code: 'invalid' });
    expect(await store.readAt([second.cursor, within, '0', '999999'])).toEqual([second]);
  });

  test('an append needs the claim that it names', async () => {
    const store = await open((await standIn()).url, { epochOf: async (rig) => ({ held: 2 })[rig] });
    for (const expected of [
      { ...at(0, 1), claim: 'held' },
      { ...at(0, 2), claim: 'released' },
    ])
      await expect(store.append('a', expected, [event('X')])).rejects.toThrow(AppendConflict);
    expect(await store.append('a', { ...at(0, 2), claim: 'held' }, [event('X')])).toHaveLength(1);
  });

  test('an append during which its claim is lost is not acknowledged', async () => {
    const epochs = [1, 2];
    const store = await open((await standIn()).url, { epochOf: async () => epochs.shift() });
    await expect(store.append('a', { ...at(0, 1), claim: 'held' }, [event('X')])).rejects.toThrow(AppendConflict);
  });

  test('a server that is down is an outage, and once it is back the store works and wakes its readers', async () => {
    const server = await standIn();
    const store = await open(server.url);
    await store.append('a', at(0), [event('X')]);
    const woken = vi.fn();
    store.onAppend(woken);
    await vi.waitUntil(() => woken.mock.calls.length > 0, 60_000);
    server.stop();
    for (const call of [() => store.head(), () => store.append('a', at(1), [event('Y')]), () => open(server.url)])
      await expect(call()).rejects.toThrow(Outage);

    await server.start();
    woken.mockClear();
    await (await open(server.url)).append('a', at(1), [event('Y')]);
    await vi.waitUntil(() => woken.mock.calls.length > 0, 60_000);
    expect(await store.append('a', at(2), [event('Z')])).toMatchObject([{ version: 3 }]);
  });

  test('a server that goes just before an append is an outage', async () => {
    const server = await standIn();
    const store = await open(server.url, { epochOf: async () => (server.stop(), 1) });
    await expect(store.append('a', { ...at(0), claim: 'r' }, [event('X')])).rejects.toThrow(Outage);
  });

  test('a server that hangs is an outage', async () => {
    const server = Object.assign(await standIn(), { mood: 'hang' });
    await expect(open(server.url, { callMs: 200 })).rejects.toThrow(
      new Outage(`KurrentDB at 127.0.0.1:${server.port} cannot be reached: no answer in 0.2 s.`),
    );
  });

  test('an address works as it is typed, and its password is sent but never shown', async () => {
    const server = await standIn();
    const url = ` ESDB://ada:hush@:%2F@127.0.0.1:${server.port}/?TLS=False `;
    expect(await (await open(url)).head()).toBeNull();
    expect(server.authorization).toBe(`Basic ${btoa('ada:hush@:/')}`);
    server.mood = 'deny';
    await expect(open(url)).rejects.toThrow(/^(?!.*hush).*refuses the user/);
  });

  test.each([
    ['http://127.0.0.1:PORT', 'such as kurrentdb://'],
    ['kurrentdb://ada:hush@', 'such as kurrentdb://'],
    ['kurrentdb://127.0.0.1:PORT', 'USER:PASSWORD@'],
    ['kurrentdb://ada:hush%@127.0.0.1:PORT', '%25'],
    ['kurrentdb://ada:hush@127.0.0.1:port', 'port number'],
    ['kurrentdb://ada:hush@127.0.0.1:PORT?tls=maybe', 'true or false'],
  ])('%s is refused with "%s"', async (url, words) => {
    const error = await open(url.replace('PORT', (await standIn()).port)).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: 'invalid', message: expect.stringContaining(words) });
    expect(error.message).not.toContain('hush');
  });

  test('a server keeps its events there, adopts its rig after a kill, and starts no more without the setting', async () => {
    const { url } = await standIn();
    const home = await freshHome(`${ON_JAIL}[store]\nevents = "${url}"\n`).start();
    const { id } = await home.yard.open({ surface: 'terminal', conversation: 'c' });
    await home.yard.rig(id).exec('echo kept >note');
    await home.stop('SIGKILL');

    await home.start();
    const rig = await home.yard.open({ surface: 'terminal', conversation: 'c' });
    expect([rig.id, (await rig.exec('cat note')).stdout]).toEqual([id, 'kept\n']);
    await rig.close();
    const told = (await collect(rig.history())).map(({ hash }) => hash);
    expect((await (await open(url)).readStream(rigStream(id), 0, 100)).map(({ hash }) => hash)).toEqual(told);
    await expect.poll(async () => (await collect(home.yard.audit())).map(({ hash }) => hash)).toContain(told.at(-1));
    await home.stop();
    expect(await home.cli(['audit', 'verify'])).toMatchObject({ status: 0 });

    home.configure(ON_JAIL);
    expect((await home.cli(['serve', '--port', '0'])).stderr).toContain('Set [store] events again');
  });

  test('without the optional package, it says how to get it', async () => {
    const { url } = await standIn();
    vi.doMock('@kurrent/kurrentdb-client', () => Promise.reject(new Error('Cannot find package')));
    onTestFinished(() => vi.doUnmock('@kurrent/kurrentdb-client'));
    await expect(open(url)).rejects.toThrow('npm install --include=optional');
  });
});
