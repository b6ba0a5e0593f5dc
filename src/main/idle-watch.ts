import type { EventEmitter } from 'node:events';
import type { Server } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { atHostSpeed } from '../adapters/host/host-speed.js';
import { waitWhile } from './wait-while.js';

/** Long enough for the next command of a script to find the server. */
const LINGER_MS = 2000;
/** The command that started the server may be slow to call it. */
const FIRST_CALL_MS = 30_000;
/** A browser may be slow to start, or to reload. Once it has, the console holds a socket. */
const CONSOLE_MS = 5 * 60_000;
const LAST_REPLIES_MS = 1000;

/** Knows whether anything needs the server: a rig, a pull, a request or an open WebSocket. */
export class IdleWatch {
  private readonly open = { requests: 0, sockets: 0 };
  private consoleUntil = 0;
  private neededUntil = performance.now() + atHostSpeed(FIRST_CALL_MS);

  constructor(
    server: Server,
    private readonly hasWork: () => boolean,
  ) {
    server.on('request', ({ url = '' }, response) => {
      if (/^\/(console\/|v1\/sign-in)/.test(url)) this.consoleUntil = performance.now() + CONSOLE_MS;
      this.count('requests', response);
    });
    server.on('upgrade', (_request, socket) => this.count('sockets', socket));
  }

  async ended(): Promise<void> {
    do {
      await sleep(LINGER_MS / 4);
      if (this.open.requests + this.open.sockets > 0 || this.hasWork()) this.linger();
    } while (performance.now() < Math.max(this.neededUntil, this.consoleUntil));
  }

  /** Waits briefly for open requests to be answered, and while `othersWait` says that other callers do. */
  answered(othersWait: () => boolean): Promise<void> {
    return waitWhile(() => this.open.requests > 0 || othersWait(), LAST_REPLIES_MS);
  }

  private count(kind: 'requests' | 'sockets', call: EventEmitter): void {
    this.open[kind]++;
    call.once('close', () => {
      this.open[kind]--;
      this.linger();
    });
  }

  private linger(): void {
    this.neededUntil = performance.now() + atHostSpeed(LINGER_MS);
  }
}
