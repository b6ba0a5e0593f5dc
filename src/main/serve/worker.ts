// The process that does the server's work. Its parent passes it each connection.
import { EventEmitter, once } from 'node:events';
import type { Socket } from 'node:net';
import { asRigyardError, RigyardError } from '../../protocol/errors.js';
import { Ledger } from '../../service/plugins/ledger.js';
import { findPlaces } from '../places.js';
import { obtainSecrets } from '../plugins/secrets.js';
import { loadSetup } from '../plugins/set-up.js';
import { type RunningServer, type ServerOptions, startServer } from '../server.js';
import { serverLogger } from '../server-logger.js';
import { stopSignal } from '../stop-signal.js';
import { unsetAllocator } from './allocator.js';
import type { Duty, ToParent, ToWorker } from './messages.js';

const places = findPlaces();
const { log, logged } = serverLogger();
const told = new EventEmitter();
const tell = (message: ToParent): Promise<unknown> => new Promise((resolve) => process.send?.(message, resolve));
let server: RunningServer | undefined;
let replacing = false;

process.title = 'rigyard worker';
unsetAllocator();
// A service manager may signal both processes. The parent decides.
void stopSignal();
process.on('message', (message: ToWorker, socket: Socket | undefined) => {
  if (message.type === 'connection') {
    void tell({ type: 'taken', number: message.number });
    if (socket) server?.accept(socket);
  } else told.emit(message.type === 'failed' ? 'successor' : message.type, message);
});
// The machines would outlive a crash, but every running action would be lost.
process.on('unhandledRejection', (err) => {
  const plugin = Ledger.current();
  if (plugin) plugin.fault('work that nothing waited for', err);
  else log.error({ err }, 'A failure went unhandled');
});
process.on('uncaughtException', (err) => {
  const plugin = Ledger.current();
  if (plugin?.log) return plugin.fault('a callback', err);
  log.fatal({ err }, 'The worker has crashed');
  process.exit(1);
});

const replace: ServerOptions['replace'] = async (approve) => {
  if (replacing) throw new RigyardError('reloading', 'A reload is under way.');
  replacing = true;
  const reply = once(told, 'successor');
  void tell({ type: 'reload' });
  const [next] = (await reply) as [ToWorker & { type: 'successor' | 'failed' }];
  try {
    if (next.type === 'failed') throw new RigyardError(next.code, next.detail);
    await approve(next.plugins);
    void tell({ type: 'approved' });
  } catch (error) {
    replacing = false;
    if (next.type !== 'failed') void tell({ type: 'declined' });
    throw error;
  }
};

try {
  const setup = await loadSetup(places, {
    secrets: (plugin) => obtainSecrets(places, plugin),
    commandNames: async () => (await import('../../cli/program.js')).kernelNames(),
  });
  const { server: address, store, warnings } = setup.settings;
  const ending = Promise.race((['stop', 'leave'] as const).map((how) => once(told, how).then(() => how)));
  told.on(
    'describe',
    () => void tell({ type: 'described', plugins: setup.plugins.map(({ description }) => description) }),
  );
  // Without any login, which may well change.
  const stores = String([store.url, store.events].map((url) => url?.replace(/\/\/.*@/, '//').split('?')[0]));
  void tell({ type: 'checked', address, stores, warnings, findings: setup.findings });
  const [duty] = (await once(told, 'serve')) as [Duty];

  server = await startServer({ ...duty, places, setup, log, logged, replace });
  void tell({ type: 'accepting' });
  await server.open(duty.first);
  void tell({ type: 'serving' });
  if (duty.onDemand) void server.unneeded().then(() => tell({ type: 'unneeded' }));
  await server[await ending]();
  process.exit(0);
} catch (error) {
  const { code, message } = asRigyardError(error);
  if (code === 'internal') log.error({ err: error }, 'The worker has failed');
  await tell({ type: 'failed', code, detail: message });
  process.exit(1);
}
