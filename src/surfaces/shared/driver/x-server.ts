import type { Readable } from 'node:stream';
import { type Callback, type Client, createClient, type Damage, type Display } from 'x11';
import type { Fixes, Property, XEvent, XTest } from 'x11';
import { promisify } from 'node:util';
import { AbortScope, type DriverHost, unlessAborted } from '../../../plugin/guest-side.js';
import { MAX_VIEWPORT } from '../picture/measures.js';
import { firstMatch } from './programs.js';

/** Keys do not repeat by themselves, since under load a key's release can come late. */
const FLAGS = [
  '-screen',
  '0',
  `${MAX_VIEWPORT.width}x${MAX_VIEWPORT.height}x24`,
  '-dpi',
  '96',
  '-nolisten',
  'tcp',
  '-noreset',
  '-r',
  '-s',
  '0',
  '-extension',
  'GLX',
  '-displayfd',
  '1',
];
const MAX_PROPERTY_BYTES = 64 * 1024;

/** An X server that draws into memory, and the driver's connection to it. */
export class XServer {
  readonly client: Client;
  readonly root: number;
  readonly firstKeycode: number;
  readonly test: XTest;
  readonly damage: Damage;
  readonly fixes: Fixes;
  private readonly keycodeCount: number;
  private readonly atoms = new Map<string, Promise<number>>();

  private constructor(
    display: Display,
    [test, damage, fixes]: [XTest, Damage, Fixes],
    /** Aborts when the server has exited. */
    readonly ended: AbortSignal,
  ) {
    this.client = display.client;
    this.root = display.screen[0]?.root ?? 0;
    this.firstKeycode = display.min_keycode;
    this.keycodeCount = display.max_keycode - display.min_keycode + 1;
    this.test = test;
    this.damage = damage;
    this.fixes = fixes;
  }

  static async start(host: DriverHost, name: string): Promise<XServer> {
    const child = host.spawn('Xvfb', [name, ...FLAGS], { stdio: ['ignore', 'pipe', 'ignore'] });
    const ender = new AbortController();
    child.once('exit', () => ender.abort(new Error('The X server has ended.')));
    await firstMatch(child, child.stdout as Readable, /\d/);
    const display = await promisify((done: Callback<Display>) => createClient({ display: name, shm: false }, done))();
    const { client } = display;
    // A request about a window that has just closed is refused, which does no harm.
    client.on('error', () => {});
    client.setMaxListeners(0);
    // The package shares this cache between connections, and a new server numbers its atoms anew.
    client.atoms = {};
    const extension = <T>(id: string): Promise<T> => promisify((done: Callback<T>) => client.require(id, done))();
    const extensions = Promise.all([extension<XTest>('xtest'), extension<Damage>('damage'), extension<Fixes>('fixes')]);
    return new XServer(display, await extensions, ender.signal);
  }

  ask<T>(request: (done: Callback<T>) => unknown): Promise<T> {
    return unlessAborted(promisify(request)(), this.ended);
  }

  atom(name: string): Promise<number> {
    const atom = this.atoms.get(name) ?? this.ask<number>((done) => this.client.InternAtom(false, name, done));
    this.atoms.set(name, atom);
    return atom;
  }

  /** The symbols of each key, from `firstKeycode` on. */
  keymap(): Promise<number[][]> {
    return this.ask((done) => this.client.GetKeyboardMapping(this.firstKeycode, this.keycodeCount, done));
  }

  /** Empty if the window has none of that name, or has closed. */
  async property(window: number, name: string): Promise<Buffer> {
    const atom = await this.atom(name);
    return this.ask<Property>((done) =>
      this.client.GetProperty(0, window, atom, 0, 0, MAX_PROPERTY_BYTES / 4, done),
    ).then(
      ({ data }) => data,
      () => Buffer.alloc(0),
    );
  }

  /** The next event that passes the test, if one comes in time. */
  async next(isWanted: (event: XEvent) => boolean, withinMs: number): Promise<XEvent | undefined> {
    using scope = new AbortScope(this.ended).abortAfter(withinMs, () => undefined);
    let listener = (_event: XEvent): void => {};
    const coming = new Promise<XEvent>(
      (resolve) => (listener = (event) => (isWanted(event) ? resolve(event) : undefined)),
    );
    this.client.on('event', listener);
    const event = await unlessAborted(coming, scope.signal).catch(() => undefined);
    this.client.off('event', listener);
    return event;
  }
}

/** A property of 32-bit items. */
export function numbersIn(data: Buffer): number[] {
  return Array.from({ length: data.length >> 2 }, (_, index) => data.readUInt32LE(4 * index));
}
