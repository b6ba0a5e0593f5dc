import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { GuestEnd } from '../../src/adapters/link/guest-end.js';
import { LINK_SOCKET, handshake } from '../../src/adapters/machines/handshake.js';
import { Keeper } from '../../src/adapters/machines/keeper.js';
import { scratch } from '../support/folders.js';

test('a machine that sends nothing to an adopting server is connected to again', async () => {
  const keeper = await Keeper.create(scratch());
  let connections = 0;
  const server = createServer((socket) => {
    const end = new GuestEnd(socket, (_service, stream) => void stream.sendMessage({}));
    const answers = ++connections > 1;
    socket.on('error', () => {}).on('data', (bytes) => answers && end.receive(bytes));
  }).listen(join(keeper.socketFolder, LINK_SOCKET));
  onTestFinished(() => (server.close(), keeper.destroy()));
  await once(server, 'listening');
  (await handshake(keeper, { env: {}, workdir: '/' }, 60_000, new AbortController().signal)).disconnect();
  expect(connections).toBeGreaterThan(1);
});
