import { readFileSync } from 'node:fs';
import { AbortScope, messageOf, unlessAborted } from '../../../plugin/guest-side.js';
import { poll } from '../../shared/poll.js';
import { Fault, isFault } from '../fault.js';
import type { FaultCode } from '../faults.js';
import { HELPER, type PageApi, type PageReply, type Point } from '../page-api.js';
import type { Doc, Handle, Place } from './documents.js';
import type { Engine, FrameId } from './engine.js';
import type { Session } from './session.js';
import type { Tab } from './tab.js';

/** A page that says nothing for this long has hung. */
const ANSWER_MS = 10_000;
const TARGET_MS = 5000;
const POLL_MS = 10;
/** What may mend by itself. `failed` is what an engine says while a document is being replaced. */
const PASSING: FaultCode[] = ['failed', 'no_match', 'hidden', 'moving', 'covered', 'disabled'];

type Result<Method extends keyof PageApi> = Awaited<ReturnType<PageApi[Method]>>;

let helperSource: string | undefined;

export const frameOf = ({ tab, frame }: Place): FrameId => ({ page: tab.page, frame });

/** One step's dealings with one tab. Whatever it waits for, it stops at a dialog, a crash, a hang or a cancel. */
export class Visit {
  /** Where the pointer has pressed, or let go of what it dragged. */
  readonly points: Point[] = [];

  constructor(
    readonly session: Session,
    readonly tab: Tab,
    readonly signal: AbortSignal,
  ) {}

  get engine(): Engine {
    return this.session.engine;
  }

  get top(): Place {
    return { tab: this.tab };
  }

  paced(ms: number): number {
    return ms * this.session.pace;
  }

  /** Waits for something that needs the page to answer. */
  async guard<T>(work: (page: string) => Promise<T>, ms = this.paced(ANSWER_MS)): Promise<T> {
    const silent = Symbol();
    using scope = new AbortScope(this.signal, this.tab.blocked).abortAfter(ms, () => silent);
    scope.signal.throwIfAborted();
    try {
      return await unlessAborted(work(this.tab.page), scope.signal);
    } catch (error) {
      if (error === silent) throw await this.giveUp();
      throw error instanceof Fault || this.signal.aborted ? error : new Fault('failed', messageOf(error));
    }
  }

  /** Tells whether it came to hold within the time. */
  until(holds: () => boolean | Promise<boolean>, ms: number, everyMs = POLL_MS): Promise<boolean> {
    const check = (): boolean | Promise<boolean> => {
      this.signal.throwIfAborted();
      this.tab.blocked.throwIfAborted();
      return holds();
    };
    return poll(check, ms, this.paced(everyMs));
  }

  /** Tries until it works, or its fault is one that waiting does not mend. */
  async retry<T>(attempt: (tries: number) => Promise<T>, ms = this.paced(TARGET_MS)): Promise<T> {
    const end = performance.now() + ms;
    let telling: Fault | undefined;
    for (let tries = 0; ; tries++) {
      try {
        return await attempt(tries);
      } catch (error) {
        if (!isFault(error, ...PASSING)) throw error;
        // Scrolling in search of a free spot can leave a covered element out of view.
        if (telling?.code !== 'covered' || error.code !== 'hidden') telling = error;
        if (performance.now() >= end) throw telling;
        await this.until(() => false, Math.min(100, tries * 20));
      }
    }
  }

  /** Calls the helper in whatever document a frame shows now. */
  async ask<Method extends keyof PageApi>(
    place: Place | Doc,
    method: Method,
    ...args: Parameters<PageApi[Method]>
  ): Promise<{ doc: Doc; value: Result<Method> }> {
    const expected = 'id' in place ? place.id : null;
    const call = `${HELPER}(...${JSON.stringify([expected, method, args])})`;
    helperSource ??= readFileSync(`${this.session.host.folder}/browser-page.js`, 'utf8');
    const run = (expression: string): Promise<string | undefined> =>
      this.guard(() => unlessAborted(this.engine.inHelper(frameOf(place), expression), this.tab.replaced));
    const text = await run(`typeof ${HELPER} === 'function' ? ${call} : ''`)
      .then((reply) => reply || run(`(() => { ${helperSource}; return ${call}; })()`))
      .catch((error: unknown) => {
        throw isFault(error, 'failed') && expected && place.frame ? new Fault('stale_ref') : error;
      });
    const reply: PageReply = JSON.parse(text || '{"fault": "failed", "detail": "The page gave no answer."}');
    if ('fault' in reply) throw new Fault(reply.fault, reply.detail);
    return { doc: this.session.documents.at(place, reply.doc), value: reply.value as Result<Method> };
  }

  async call<Method extends keyof PageApi>(
    place: Place | Doc,
    method: Method,
    ...args: Parameters<PageApi[Method]>
  ): Promise<Result<Method>> {
    return (await this.ask(place, method, ...args)).value;
  }

  /** The frame inside an element, if it has loaded one. */
  async inside(owner: Handle): Promise<Place | undefined> {
    const frame = await this.guard(() => this.engine.frameIn(frameOf(owner.doc), owner.ref));
    return frame === undefined ? undefined : { tab: this.tab, frame, owner };
  }

  /** A page also keeps silent while it waits for a site to answer. */
  async giveUp(): Promise<Fault> {
    if (this.tab.phase === 'asked') {
      this.tab.phase = 'idle';
      // If it cannot be stopped, the next step finds the page hung.
      this.engine.stop(this.tab.page).catch(() => {});
      return new Fault('no_answer');
    }
    this.session.lose(this.tab, 'hung');
    return new Fault('hung');
  }
}

/** A frame that comes or goes meanwhile is no reason to fail. */
export function unlessGone<T>(work: Promise<T>): Promise<T | undefined> {
  return work.catch((error: unknown) => {
    if (!isFault(error, 'failed', 'stale_ref')) throw error;
    return undefined;
  });
}
