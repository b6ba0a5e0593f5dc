import { rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { atHostSpeed } from '../../adapters/host/host-speed.js';
import { inHome, type Places } from '../../home/places.js';
import { requireWritableHome } from '../../home/writable-home.js';
import { asRigyardError, invalid, messageOf, parseInput, RigyardError } from '../../protocol/errors.js';
import { whole } from '../../protocol/fields.js';
import { describeFinding } from '../../protocol/plugins.js';
import { Listener } from '../listener.js';
import { stopSignal } from '../stop-signal.js';
import { lockHome } from './home-lock.js';
import type { ServeOrder } from './messages.js';
import { privateSocket } from './private-socket.js';
import { appendToLog, warningLine } from './server-log.js';
import { WorkerProcess } from './worker-process.js';

const LEAVE_MS = 20_000;
/** At a stop, replaced workers get this long to pass on their last replies. */
const LAST_REPLIES_MS = 2000;
/** With this many crashes in this time, a relaunch would not help. */
const CRASHES = 5;
const CRASH_WINDOW_MS = 60_000;

interface ServeOptions {
  host?: string;
  port?: string;
  rebuild?: boolean;
  onDemand?: boolean;
  warn(message: string): void;
  ready(url: string): void;
}

/** Keeps one worker behind the socket. */
class Parent implements AsyncDisposable {
  readonly listener = new Listener();
  private readonly workers = new Set<WorkerProcess>();
  /** The replaced workers that still have callers, with the sockets at which they wait for their successors. */
  private readonly relays = new Map<WorkerProcess, string>();
  private crashes: number[] = [];

  constructor(
    private readonly places: Places,
    private readonly echoes: boolean,
  ) {}

  launch(): WorkerProcess {
    const worker = new WorkerProcess(this.places, (bytes) => this.log(bytes));
    this.workers.add(worker);
    void worker.ended.then(() => this.workers.delete(worker));
    return worker;
  }

  async activate(worker: WorkerProcess, serveOrder: ServeOrder): Promise<void> {
    worker.send({ ...serveOrder, predecessors: [...this.relays.values()] });
    await worker.receive('accepting');
    this.listener.passTo((socket) => worker.pass(socket));
    await worker.receive('serving');
  }

  /** Until the worker is replaced or has stopped. Gives its successor, which has passed its check. */
  async supervise(worker: WorkerProcess, stopped: Promise<unknown>): Promise<WorkerProcess | undefined> {
    for (;;) {
      const asked = worker.receive('reload', 'unneeded').then(({ type }) => type, messageOf);
      const cause = await Promise.race([stopped.then(() => 'unneeded'), asked]);
      if (cause === 'unneeded') return this.stop(worker);
      if (cause !== 'reload') return this.relaunch(worker, cause);
      const successor = await this.replace(worker, stopped);
      if (successor) return successor;
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.listener[Symbol.dispose]();
    await Promise.all([...this.workers].map((worker) => worker.kill()));
  }

  private log(text: string | Buffer): void {
    appendToLog(this.places, text);
    if (this.echoes) process.stderr.write(text);
  }

  private async stop(worker: WorkerProcess): Promise<undefined> {
    rmSync(inHome(this.places, 'server'), { force: true });
    this.listener[Symbol.dispose]();
    worker.send({ type: 'stop' });
    const how = await worker.ended;
    const relayed = Promise.all([...this.relays.keys()].map(({ ended }) => ended));
    await Promise.race([relayed, sleep(LAST_REPLIES_MS, undefined, { ref: false })]);
    if (how !== 'status 0')
      throw new RigyardError('unavailable', `The server's worker ended with ${how} as it stopped.`);
  }

  private async relaunch(crashed: WorkerProcess, why: string): Promise<WorkerProcess> {
    this.listener.passTo(undefined);
    await crashed.kill();
    this.crashes = [...this.crashes.filter((at) => at > Date.now() - CRASH_WINDOW_MS), Date.now()];
    if (this.crashes.length >= CRASHES)
      throw new RigyardError('unavailable', `${why} It keeps ending: see ${inHome(this.places, 'log')}.`);
    this.log(warningLine(`${why} It is launched again.`));
    const worker = this.launch();
    await worker.checked();
    return worker;
  }

  /** The old worker serves on until a new one has passed its check, and the old one has approved it. */
  private async replace(worker: WorkerProcess, stopped: Promise<unknown>): Promise<WorkerProcess | undefined> {
    const successor = this.launch();
    try {
      const stopping = stopped.then(() => Promise.reject(new RigyardError('unavailable', 'The server is stopping.')));
      const { findings, stores } = await Promise.race([successor.checked(), stopping]);
      if (stores !== worker.stores)
        throw invalid(
          '[store] names another database, which has none of the live rigs. To change the database, restart the server.',
        );
      if (findings.length > 0) throw new RigyardError('invalid', findings.map(describeFinding).join('\n'));
      successor.send({ type: 'describe' });
      worker.send({ type: 'successor', plugins: (await successor.receive('described')).plugins });
      if ((await worker.receive('approved', 'declined')).type === 'declined') return successor.kill();
    } catch (error) {
      const detail = `The new set-up fails its check, so the old one goes on.\n${messageOf(error)}`;
      worker.send({ type: 'failed', code: asRigyardError(error).code, detail });
      return successor.kill();
    }
    await this.retire(worker);
    return successor;
  }

  /** Resolves once the worker has given up the rigs and the store. It then ends, or stays to relay for its callers. */
  private async retire(worker: WorkerProcess): Promise<void> {
    this.listener.passTo(undefined);
    const socket = privateSocket();
    void worker.ended.then(() => {
      this.relays.delete(worker);
      socket?.remove();
    });
    worker.send({ type: 'leave', socket: socket?.path });
    const late = setTimeout(() => void worker.kill(), atHostSpeed(LEAVE_MS));
    await worker.receive('relaying').then(
      () => socket && this.relays.set(worker, socket.path),
      () => worker.ended,
    );
    clearTimeout(late);
  }
}

/** Holds the lock, the socket and the pid, until a signal stops it or, if it is on demand, until nothing needs it. */
export async function serve(places: Places, options: ServeOptions): Promise<void> {
  const { onDemand = false, rebuild } = options;
  const port = parseInput(whole(0, 65_535).optional(), options.port, ['port']);
  // The lock is given up last.
  let lock: Disposable | undefined;
  using _unlock = { [Symbol.dispose]: () => lock?.[Symbol.dispose]() };
  await using parent = new Parent(places, !onDemand);
  requireWritableHome(places);
  let worker: WorkerProcess | undefined = parent.launch();
  const { address, warnings, findings } = await worker.checked();
  for (const warning of [...findings.map(describeFinding), ...warnings]) {
    options.warn(warning);
    appendToLog(places, warningLine(warning));
  }

  lock = await lockHome(places, onDemand);
  rmSync(inHome(places, 'server'), { force: true });
  using _unpublish = { [Symbol.dispose]: () => rmSync(inHome(places, 'server'), { force: true }) };
  const stopped = stopSignal();
  // No one asked for a server, so it is out of the network's reach.
  const where = onDemand
    ? { host: '127.0.0.1', port: 0 }
    : { host: options.host ?? address.host, port: port ?? address.port };
  const { url } = await parent.listener.listen(where);
  const serveOrder = { type: 'serve', listener: { host: where.host, url, pid: process.pid }, onDemand } as const;
  await parent.activate(worker, { ...serveOrder, rebuild, first: true });
  options.ready(url);
  while ((worker = await parent.supervise(worker, stopped)))
    await parent.activate(worker, { ...serveOrder, first: false });
}
