import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, test } from 'vitest';
import { HostServices } from '../../src/adapters/ports/host-services.js';
import { portRecordsOf } from '../../src/home/port-records.js';
import { scratch } from '../support/folders.js';
import { freePort } from '../support/outside.js';

const DAY_MS = 24 * 3_600_000;

test("the port of a host's service is remembered by the next server for a week, and that of a passing program is not", async () => {
  const records = portRecordsOf({ home: scratch(), cache: '' });
  let now = Date.now();
  const listening = async () => {
    const port = await freePort();
    const server = createServer().listen(port, '127.0.0.1');
    await once(server, 'listening');
    return { port, close: () => once(server.close(), 'close') };
  };
  const service = await listening();
  using first = new HostServices(records, () => now);
  expect(await first.allows(service.port)).toBe(false);
  now += 60_000;
  const passing = await listening();
  expect(await first.allows(passing.port)).toBe(false);
  await Promise.all([service.close(), passing.close()]);

  now += 6 * DAY_MS;
  using second = new HostServices(records, () => now);
  expect([await second.allows(service.port), await second.allows(passing.port)]).toEqual([false, true]);
  now += 2 * DAY_MS;
  using third = new HostServices(records, () => now);
  expect(await third.allows(service.port)).toBe(true);
});
