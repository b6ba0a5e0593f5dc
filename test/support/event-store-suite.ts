import { expect, test } from 'vitest';
import { AppendConflict, eventsOf } from '../../src/events/store/store.js';
import { checkLog } from '../../src/projections/log-check.js';
import { SYSTEM } from '../../src/protocol/principal.js';
import { collect } from './home.js';

export const event = (type, data = {}) => ({
  type,
  data,
  at: '2030-01-01T00:00:00.000Z',
  by: SYSTEM,
  workspace: 'w',
  conversation: null,
});
export const at = (version, epoch = 1) => ({ version, epoch });

/** What every store of events must do. `make` gives a function that opens one and the same empty store. */
export function eventStoreSuite(make) {
  const one = async () => (await make())();

  test('what was acknowledged is read back by another connection, in order', async () => {
    const open = await make();
    const store = await open();
    expect([await store.head(), await store.readLast('a')]).toEqual([null, undefined]);
    const written = [
      ...(await store.append('a', at(0), [event('One', { text: '日本 🙂\0\ud800' }), event('Two')])),
      ...(await store.append('b', at(0), [event('Three')])),
    ];
    const other = await open();
    expect(await other.readAll(null, 10)).toEqual(written);
    expect(await other.readAll('0', 10)).toEqual(written);
    expect(await other.readAll(written[0].cursor, 1)).toEqual([written[1]]);
    expect(await other.readStream('a', 1, 10)).toEqual([written[1]]);
    expect(await other.readStream('no\0ne', 0, 10)).toEqual([]);
    expect(await other.readLast('a')).toEqual(written[1]);
    expect(await other.readAt([written[2].cursor, written[0].cursor])).toEqual([written[2], written[0]]);
    expect(await other.head()).toBe(written[2].cursor);
  });

  test('an event of the wrong shape is read as damaged, in its place, and the stream goes on', async () => {
    const store = await one();
    const [bad] = await store.append('rig:a', at(0), [event('RigParked', { reason: 7 })]);
    const [next] = await store.append('rig:a', at(1), [event('RigWoken')]);
    const damaged = {
      type: 'EventDamaged',
      data: { was: 'RigParked' },
      stream: 'rig:a',
      version: 1,
      cursor: bad.cursor,
    };
    expect(await store.readAll(null, 10)).toMatchObject([damaged, next]);
    expect(await store.readStream('rig:a', 0, 10)).toMatchObject([damaged, next]);
    expect(await store.readAt([bad.cursor])).toMatchObject([damaged]);
  });

  test('of writers that race for one version, one wins, and other streams are unharmed', async () => {
    const open = await make();
    const stores = [await open(), await open()];
    const results = await Promise.allSettled(
      ['a', 'a', 'a', 'b'].map((name, n) => stores[n % 2].append(name, at(0), [event('X', { n }), event('Y')])),
    );
    expect(results.filter(({ reason }) => reason instanceof AppendConflict)).toHaveLength(2);
    expect(await stores[0].readAll(null, 10)).toHaveLength(4);
  });

  test('of two that append the very same event, only one is told that it did', async () => {
    const open = await make();
    const first = await open();
    const second = await open();
    await first.append('a', at(0), [event('X')]);
    await expect(second.append('a', at(0), [event('X')])).rejects.toThrow(AppendConflict);
  });

  test('a version that the stream has not reached is a conflict', async () => {
    await expect((await one()).append('a', at(3), [event('X')])).rejects.toThrow(AppendConflict);
  });

  test('an earlier owner cannot append after a later one', async () => {
    const store = await one();
    await store.append('a', at(0, 2), [event('X')]);
    await expect(store.append('a', at(1, 1), [event('Y')])).rejects.toThrow(AppendConflict);
  });

  test('writers that take turns on a stream make one chain, longer than a page', async () => {
    const open = await make();
    const stores = [await open(), await open()];
    const many = Array.from({ length: 300 }, (_, n) => event('X', { n }));
    for (const turn of [0, 1, 2, 3]) await stores[turn % 2].append('a', at(turn * 300), many);
    expect(await collect(eventsOf(stores[0], 'a'))).toHaveLength(1200);
    expect(await checkLog(stores[1])).toMatchObject({ events: 1200, fault: null });
  });

  test('an append wakes those who listen', async () => {
    const store = await one();
    const woken = new Promise((resolve) => store.onAppend(resolve)).then(() => store.readAll(null, 10));
    await store.append('a', at(0), [event('X')]);
    expect(await woken).toHaveLength(1);
  });

  test('a cursor that it cannot have given is invalid', async () => {
    await expect((await one()).readAll("1' OR 1", 1)).rejects.toMatchObject({ code: 'invalid' });
  });
}
