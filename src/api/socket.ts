import type { FastifyRequest } from 'fastify';
import type { WebSocket } from 'ws';
import { unlessAborted } from '../protocol/abort.js';
import { errnoOf, invalid, RigyardError } from '../protocol/errors.js';
import { fromJson, toJson } from '../protocol/json.js';
import type { Sessions } from '../service/access/sessions.js';
import { problemOf } from './problems.js';

/** Writing is the only way to learn that a caller has gone while its input is held back. */
const PING_MS = 5000;
/** A socket that ends in an error closes with this plus the error's HTTP status. */
const ERROR_CLOSE_BASE = 4000;

export type Message = Buffer | Record<string, unknown>;

function parseText(text: string): Record<string, unknown> {
  try {
    const value = fromJson(text);
    if (typeof value === 'object' && value !== null) return { ...value };
  } catch (error) {
    if (error instanceof RigyardError) throw error;
  }
  throw invalid('A text frame must hold a JSON object. Send bytes in binary frames.');
}

/** One caller's WebSocket. Each direction goes at the pace of its reader. */
export class CallerSocket {
  private readonly controller = new AbortController();
  /** Aborts when the caller leaves, or its token ends. */
  readonly signal: AbortSignal = this.controller.signal;
  private readonly inbox: { bytes: Buffer; binary: boolean }[] = [];
  private arrived = (): void => {};

  private constructor(
    private readonly socket: WebSocket,
    private readonly request: FastifyRequest,
  ) {
    socket.on('message', (bytes: Buffer, binary) => {
      if (this.signal.aborted) return;
      if (this.inbox.push({ bytes, binary }) > 1) socket.pause();
      this.arrived();
    });
    socket.once('close', () => this.controller.abort(new RigyardError('cancelled', 'The caller hung up.')));
  }

  /** Runs a socket's work, and closes the socket after it. */
  static async serve(
    socket: WebSocket,
    request: FastifyRequest,
    sessions: Sessions,
    work: (socket: CallerSocket) => Promise<void>,
  ): Promise<void> {
    const caller = new CallerSocket(socket, request);
    const pings = setInterval(() => socket.bufferedAmount === 0 && socket.ping(), PING_MS);
    const follows = request.routeOptions.config.atReload === 'follows';
    // After a reload, the server that has the action watches the token.
    using watch = sessions.watch(request.session, (error): void =>
      follows && errnoOf(error) === 'reloading' ? watch[Symbol.dispose]() : caller.close(error),
    );
    await work(caller).then(
      () => caller.close(),
      (error: unknown) => caller.close(error),
    );
    clearInterval(pings);
  }

  async receive(): Promise<Message> {
    for (;;) {
      this.signal.throwIfAborted();
      const frame = this.inbox.shift();
      if (this.inbox.length === 0) this.socket.resume();
      if (frame) return frame.binary ? frame.bytes : parseText(frame.bytes.toString());
      await unlessAborted(new Promise<void>((resolve) => (this.arrived = resolve)), this.signal);
    }
  }

  /** Resolves once the frame has left. */
  send(message: Buffer | object, signal: AbortSignal = this.signal): Promise<void> {
    const frame = Buffer.isBuffer(message) ? message : toJson(message);
    // A write fails only when the socket is closing, and that aborts the signal.
    return unlessAborted(new Promise((resolve) => this.socket.send(frame, (error) => error || resolve())), signal);
  }

  errorFrame(error: unknown): object {
    return { type: 'error', ...problemOf(error, this.request.log) };
  }

  private close(error?: unknown): void {
    if (this.signal.aborted) return;
    this.controller.abort(error ?? new RigyardError('cancelled', 'The socket has closed.'));
    // The caller's own close frame has to be read.
    this.socket.resume();
    if (error === undefined) return this.socket.close(1000);
    const problem = problemOf(error, this.request.log);
    this.socket.send(toJson({ type: 'error', ...problem }));
    this.socket.close(ERROR_CLOSE_BASE + problem.status, problem.code);
  }
}
