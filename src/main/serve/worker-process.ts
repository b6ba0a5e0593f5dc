import type { ChildProcess } from 'node:child_process';
import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { atHostSpeed } from '../../adapters/host/host-speed.js';
import { spawnGroup } from '../../adapters/host/process-group.js';
import { packageFile } from '../../adapters/host/package-files.js';
import { RigyardError } from '../../protocol/errors.js';
import { formatDuration } from '../../protocol/units.js';
import type { Places } from '../../home/places.js';
import { ALLOCATOR } from './allocator.js';
import type { Checked, ToParent, ToWorker } from './messages.js';

const CHECK_MS = 60_000;
const LAST_OUTPUT_MS = 200;

type MessageOf<Type> = ToParent & { type: Type };

/** A worker, as its parent sees it. It is killed when the parent dies. */
export class WorkerProcess {
  /** Resolves with how it ended. */
  readonly ended: Promise<string>;
  /** Known once it has passed its check. */
  stores: string | undefined;
  private readonly child: ChildProcess;
  private readonly inbox: ToParent[] = [];
  private readonly listeners = new Set<() => void>();
  /** Connections that it has been sent and has not taken, oldest first. */
  private readonly passing = new Map<number, Socket>();
  private passed = 0;
  private end: string | undefined;

  constructor({ home, cache }: Places, output: (bytes: Buffer) => void) {
    const argv = [process.execPath, ...process.execArgv, packageFile('dist/worker/worker.js')];
    const env = { ...ALLOCATOR, ...process.env, RIGYARD_HOME: home, RIGYARD_CACHE: cache };
    const child = (this.child = spawnGroup(argv, ['ignore', 'pipe', 'pipe'], { env, ipc: true }));
    for (const stream of [child.stdout, child.stderr]) stream?.on('data', output);
    child.on('message', (message: ToParent) =>
      message.type === 'taken' ? this.closePassed(message.number) : this.enqueue(message),
    );
    const closed = new Promise((resolve) => child.once('close', resolve));
    this.ended = new Promise<string>((resolve) => {
      child.on('error', (error) => child.pid === undefined && resolve(error.message));
      child.once('exit', (status, signal) => resolve(signal ?? `status ${status}`));
    }).then(async (how) => {
      await Promise.race([closed, sleep(LAST_OUTPUT_MS)]);
      this.end = how;
      this.closePassed(this.passed);
      this.enqueue();
      return how;
    });
  }

  /** A message to a worker that has ended is dropped. */
  send(message: ToWorker): void {
    this.child.send(message, () => {});
  }

  /** Left to itself, Node never closes a socket that was on its way when the worker died, and its caller waits for ever. */
  pass(socket: Socket): void {
    const number = ++this.passed;
    this.passing.set(number, socket);
    const message: ToWorker = { type: 'connection', number };
    this.child.send(message, socket, { keepOpen: true }, (error) => error && this.closePassed(number));
  }

  /** Its next message of those types. Rejects if it fails or ends first. */
  receive<Type extends ToParent['type']>(...types: Type[]): Promise<MessageOf<Type>> {
    return new Promise((resolve, reject) => {
      const look = (): void => {
        const index = this.inbox.findIndex(({ type }) => type === 'failed' || types.some((each) => each === type));
        const message = this.inbox[index];
        if (!message && this.end === undefined) return;
        this.listeners.delete(look);
        if (!message) reject(new RigyardError('unavailable', `The server's worker ended with ${this.end}.`));
        else if (message.type === 'failed') reject(new RigyardError(message.code, message.detail));
        else resolve(this.inbox.splice(index, 1)[0] as MessageOf<Type>);
      };
      this.listeners.add(look);
      look();
    });
  }

  async checked(): Promise<Checked> {
    const limitMs = atHostSpeed(CHECK_MS);
    const late = setTimeout(() => {
      const detail = `The plugins did not load within ${formatDuration(limitMs)}.`;
      this.enqueue({ type: 'failed', code: 'unavailable', detail });
    }, limitMs);
    const checked = await this.receive('checked').finally(() => clearTimeout(late));
    this.stores = checked.stores;
    return checked;
  }

  async kill(): Promise<undefined> {
    this.child.kill('SIGKILL');
    await this.ended;
  }

  /** Closes the parent's own descriptors of the connections up to that one. */
  private closePassed(last: number): void {
    for (const [number, socket] of this.passing) {
      if (number > last) return;
      this.passing.delete(number);
      socket.destroy();
    }
  }

  private enqueue(...messages: ToParent[]): void {
    this.inbox.push(...messages);
    for (const look of this.listeners) look();
  }
}
