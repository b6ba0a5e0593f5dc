// The process that does the server's work. Its parent passes it each connection.
import { EventEmitter, once } from 'node:events';
import type { Socket } from 'node:net';
import { asRigyardError, RigyardError } from '../../protocol/errors.js';
import { PluginMonitor } from '../../plugin-host/monitor.js';
import { findPlaces } from '../../home/places.js';
import { obtainSecrets } from '../../plugin-host/loading/secrets.js';
import { loadSetup } from '../../plugin-host/loading/set-up.js';
import { type RunningServer, type ServerOptions, startServer } from '../server.js';
import { serverLogger } from '../server-logger.js';
import { stopSignal } from '../stop-signal.js';
import { unsetAllocator } from './allocator.js';
import { closeListeners } from './close-listeners.js';
import type { ServeOrder, ToParent, ToWorker } from './messages.js';
import { awaitSuccessors, meetPredecessors } from './worker-links.js';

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
  const plugin = PluginMonitor.current();
  if (plugin) plugin.fault('work that nothing waited for', err);
  else log.error({ err }, 'A failure went unhandled');
});
process.on('uncaughtException', (err) => {
  const plugin = PluginMonitor.current();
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

/** Stays for the callers whose connections are here, and passes their actions to each worker that follows. */
async function relay(left: RunningServer, socket: string): Promise<void> {
  process.title = 'rigyard relay';
  closeListeners();
  await awaitSuccessors(socket, (link) => left.meetSuccessor(link));
  await tell({ type: 'relaying' });
  await left.relayed();
}

try {
  const setup = await loadSetup(places, {
    secrets: (plugin) => obtainSecrets(places, plugin),
    commandNames: async () => (await import('../../cli/program.js')).coreCommandNames(),
  });
  const { server: address, store, warnings } = setup.settings;
  const ending = Promise.race([once(told, 'stop'), once(told, 'leave')]) as Promise<[ToWorker]>;
  told.on(
    'describe',
    () => void tell({ type: 'described', plugins: setup.plugins.map(({ description }) => description) }),
  );
  // Without any login, which may well change.
  const stores = String([store.url, store.events].map((url) => url?.replace(/\/\/.*@/, '//').split('?')[0]));
  void tell({ type: 'checked', address, stores, warnings, findings: setup.findings });
  const [serveOrder] = (await once(told, 'serve')) as [ServeOrder];

  const predecessors = await meetPredecessors(serveOrder.predecessors ?? []);
  server = await startServer({ ...serveOrder, predecessors, places, setup, log, logged, replace });
  void tell({ type: 'accepting' });
  await server.open(serveOrder.first);
  void tell({ type: 'serving' });
  if (serveOrder.onDemand) void server.unneeded().then(() => tell({ type: 'unneeded' }));
  const [order] = await ending;
  if (order.type !== 'leave') await server.stop();
  else if ((await server.leave()) && order.socket) await relay(server, order.socket);
  process.exit(0);
} catch (error) {
  const { code, message } = asRigyardError(error);
  if (code === 'internal') log.error({ err: error }, 'The worker has failed');
  await tell({ type: 'failed', code, detail: message });
  process.exit(1);
}
