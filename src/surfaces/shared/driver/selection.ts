import { fileURLToPath, pathToFileURL } from 'node:url';
import { eventMask, type Property, type XEvent } from 'x11';
import type { Clip } from './clips.js';
import { numbersIn, type XServer } from './x-server.js';

export const PNG = 'image/png';
export const URIS = 'text/uri-list';
const UTF8_TEXTS = ['UTF8_STRING', 'text/plain;charset=utf-8'];
const ATOM = 4;
const REPLACE = 0;
const APPEND = 2;
const NEW_VALUE = 0;
/** A new owner, or the end of the last one's window or program. */
const OWNER_CHANGES = 7;
/** A request to the X server holds less than 256 KB. */
const PART_BYTES = 128 * 1024;
const MAX_BYTES = 32 * 1024 ** 2;
/** An owner that is busy or hung never answers. */
const ANSWER_MS = 5000;

/** Contents by their kind, as X11 names it. */
export type Offers = Record<string, Buffer>;

export const uriList = (paths: readonly string[]): Buffer =>
  Buffer.from(paths.map((path) => `${pathToFileURL(path).href}\r\n`).join(''));

export function textOffers(text: string): Offers {
  const utf8 = Buffer.from(text);
  const latin1 = Buffer.from(text.replaceAll(/[\u0100-\u{10ffff}]/gu, '?'), 'latin1');
  return { ...Object.fromEntries(UTF8_TEXTS.map((kind) => [kind, utf8])), STRING: latin1 };
}

function pathsIn(list: string): string[] {
  return list.split(/\r?\n/).flatMap((line) => {
    try {
      return fileURLToPath(line);
    } catch {
      return []; // It is a comment, or the address of something that is no file.
    }
  });
}

/** One of the X server's selections, such as CLIPBOARD. */
export class Selection {
  /** Each copy claims the selection anew, even by the program that has it already. */
  claims = 0;
  readonly window: number;
  private offers = new Map<number, { type: number; format: number; data: Buffer }>();

  private constructor(
    private readonly x: XServer,
    private readonly atom: number,
    private readonly pace: () => number,
  ) {
    this.window = this.newWindow();
    x.client.on('event', (event) => {
      if (event.selection !== atom) return;
      if (event.subtype === 0 && event.owner !== 0) this.claims++;
      if (event.name === 'SelectionRequest') this.answer(event);
    });
    x.fixes.SelectSelectionInput(this.window, atom, OWNER_CHANGES);
  }

  static async named(x: XServer, name: string, pace: () => number): Promise<Selection> {
    return new Selection(x, await x.atom(name), pace);
  }

  /** Whether it has been claimed more often than that, or is within the time. */
  async isClaimedSince(claims: number, withinMs: number): Promise<boolean> {
    return this.claims > claims || (await this.x.next(() => this.claims > claims, withinMs)) !== undefined;
  }

  async offer(offers: Offers): Promise<void> {
    const { x, claims } = this;
    const entry = async ([kind, data]: [string, Buffer]) =>
      [await x.atom(kind), { type: await x.atom(kind), format: 8, data }] as const;
    const [targets, ...entries] = await Promise.all([x.atom('TARGETS'), ...Object.entries(offers).map(entry)]);
    const kinds = Buffer.from(Uint32Array.from([targets, ...entries.map(([atom]) => atom)]).buffer);
    this.offers = new Map(entries);
    this.offers.set(targets, { type: ATOM, format: 32, data: kinds });
    x.client.SetSelectionOwner(this.window, this.atom);
    if (!(await this.isClaimedSince(claims, ANSWER_MS * this.pace())))
      throw new Error('The clipboard could not be set.');
  }

  /** Resolves once a program has asked for the content of the offer, or after the time. */
  async fetched(withinMs: number): Promise<void> {
    const isFetch = ({ name, selection, target = 0 }: XEvent): boolean =>
      name === 'SelectionRequest' && selection === this.atom && this.offers.get(target)?.format === 8;
    await this.x.next(isFetch, withinMs);
  }

  async read({ withImage = true } = {}): Promise<Clip> {
    const kinds = numbersIn((await this.fetch(await this.x.atom('TARGETS'))) ?? Buffer.alloc(0));
    const first = async (...names: string[]): Promise<Buffer | undefined> => {
      const kind = (await Promise.all(names.map((name) => this.x.atom(name)))).find((atom) => kinds.includes(atom));
      return kind === undefined ? undefined : this.fetch(kind);
    };
    return {
      text: (await first(...UTF8_TEXTS, 'text/plain'))?.toString() ?? (await first('STRING'))?.toString('latin1') ?? '',
      png: withImage ? await first(PNG) : undefined,
      paths: pathsIn(String((await first(URIS)) ?? '')),
    };
  }

  private newWindow(): number {
    const { client, root } = this.x;
    const window = client.AllocID();
    client.CreateWindow(window, root, 0, 0, 1, 1);
    client.ChangeWindowAttributes(window, { eventMask: eventMask.PropertyChange });
    return window;
  }

  private answer({ requestor = 0, target = 0, property: given, selection, time }: XEvent): void {
    const { client } = this.x;
    const offer = this.offers.get(target);
    const property = offer ? given || target : 0;
    for (let at = 0; offer && (at === 0 || at < offer.data.length); at += PART_BYTES) {
      const part = offer.data.subarray(at, at + PART_BYTES);
      client.ChangeProperty(at === 0 ? REPLACE : APPEND, requestor, property, offer.type, offer.format, part);
    }
    client.SendEvent(requestor, 0, 0, { name: 'SelectionNotify', requestor, selection, time, target, property });
  }

  /** Each fetch has its own window, so that a late answer to one is not taken for another's. */
  private async fetch(target: number): Promise<Buffer | undefined> {
    const { x, atom } = this;
    const inParts = await x.atom('INCR');
    const window = this.newWindow();
    const withinMs = ANSWER_MS * this.pace();
    const take = (): Promise<Property> =>
      x.ask((done) => x.client.GetProperty(1, window, atom, 0, 0, MAX_BYTES / 4, done));
    let written = 0;
    const count = ({ wid, atom: name, state }: XEvent): void => {
      if (wid === window && name === atom && state === NEW_VALUE) written++;
    };
    x.client.on('event', count);
    try {
      x.client.ConvertSelection(window, atom, target, atom, 0);
      const answer = await x.next(
        ({ name, requestor }) => name === 'SelectionNotify' && requestor === window,
        withinMs,
      );
      if (!answer?.property) return undefined;
      written = 0;
      const whole = await take();
      if (whole.type !== inParts) return whole.bytesAfter > 0 ? undefined : whole.data;
      // Taking a part asks for the next, and an empty one is the last.
      const parts: Buffer[] = [];
      for (let size = 0; size <= MAX_BYTES; size += parts.at(-1)?.length ?? 0) {
        if (written === 0 && !(await x.next(() => written > 0, withinMs))) break;
        written = 0;
        const { data } = await take();
        if (data.length === 0) return Buffer.concat(parts);
        parts.push(data);
      }
      return undefined;
    } finally {
      x.client.off('event', count);
      x.client.DestroyWindow(window);
    }
  }
}
