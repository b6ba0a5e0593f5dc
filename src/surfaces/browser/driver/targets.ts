import type { Target } from '../inputs.js';
import type { Need, Point } from '../page-api.js';
import { type Handle, type Place, refText } from './documents.js';
import { Fault } from '../fault.js';
import { MAX_FRAME_DEPTH, MAX_FRAMES } from '../limits.js';
import type { Reader } from './reader.js';
import { unlessGone, type Visit } from './visit.js';

const NAMED_MATCHES = 8;

/** What a selector matches, in all frames. */
export async function findAll(
  visit: Visit,
  selector: string,
  place: Place = visit.top,
  depth = 0,
): Promise<(Handle & { visible: boolean })[]> {
  const { doc, value } = await visit.ask(place, 'find', selector);
  const frames = depth < MAX_FRAME_DEPTH ? (await visit.call(doc, 'frames')).slice(0, MAX_FRAMES) : [];
  const inner = frames.map((ref) =>
    unlessGone(visit.inside({ doc, ref }).then((frame) => frame && findAll(visit, selector, frame, depth + 1))),
  );
  return [...value.map((each) => ({ doc, ...each })), ...(await Promise.all(inner)).flatMap((each = []) => each)];
}

async function findOne(visit: Visit, selector: string): Promise<Handle> {
  const all = await findAll(visit, selector);
  const visible = all.filter((each) => each.visible);
  const [first, ...others] = visible.length > 0 ? visible : all.slice(0, 1);
  if (!first) throw new Fault('no_match');
  if (others.length === 0) return first;
  const named = visible
    .slice(0, NAMED_MATCHES)
    .map(async (each) => `${await visit.call(each.doc, 'describe', each.ref)} [ref=${refText(each)}]`);
  throw new Fault('ambiguous', [`${visible.length} elements:`, ...(await Promise.all(named))].join('\n'));
}

/** A point of the reader's last still, as a point of the viewport. A part of the page that is out of view is scrolled in. */
async function pointOf(visit: Visit, { still }: Reader, [x = 0, y = 0]: number[]): Promise<Point> {
  const { viewport } = visit.session;
  if (still && (still.viewport.width !== viewport.width || still.viewport.height !== viewport.height))
    throw new Fault('stale_still');
  const { width, height } = still ?? viewport;
  if (x >= width || y >= height) throw new Fault('outside', `It is ${width}x${height}.`);
  const scaled = { x: x / (still?.scale ?? 1), y: y / (still?.scale ?? 1) };
  if (!still?.part) return scaled;
  const wanted = { x: still.part.x + scaled.x, y: still.part.y + scaled.y };
  for (let scrolled = false; ; scrolled = true) {
    const {
      doc,
      value: { view },
    } = await visit.ask(visit.top, 'state');
    if (doc !== still.part.doc) throw new Fault('stale_still');
    const point = { x: wanted.x - view.x, y: wanted.y - view.y };
    if (point.x >= 0 && point.y >= 0 && point.x < view.width && point.y < view.height) return point;
    if (scrolled) throw new Fault('stale_still');
    await visit.call(doc, 'scrollTo', { x: wanted.x - view.width / 2, y: wanted.y - view.height / 2 });
    await visit.call(doc, 'quiet', visit.paced(200));
  }
}

/** The element at a point of the viewport, and that point in the element's own frame. */
export async function elementAt(
  visit: Visit,
  point: Point,
  place: Place = visit.top,
): Promise<Handle & { local: Point }> {
  const {
    doc,
    value: { ref, inside },
  } = await visit.ask(place, 'at', point);
  const frame = inside && (await visit.inside({ doc, ref }));
  return frame ? elementAt(visit, inside, frame) : { doc, ref, local: point };
}

/** The element that keys go to, in whichever frame. */
export async function focusOf(
  visit: Visit,
  place: Place = visit.top,
  depth = 0,
): Promise<Handle & { isPlain: boolean }> {
  const { doc, value } = await visit.ask(place, 'focused');
  const frame = value.isFrame && depth < MAX_FRAME_DEPTH && (await visit.inside({ doc, ref: value.ref }));
  return frame ? focusOf(visit, frame, depth + 1) : { doc, ...value };
}

export const isGiven = ({ ref, selector, coordinate }: Target): boolean =>
  (ref ?? selector ?? coordinate) !== undefined;

/** The element of a target, as it is now. */
export async function elementOf(
  visit: Visit,
  reader: Reader,
  { ref, selector, coordinate = [] }: Target,
): Promise<Handle> {
  if (ref !== undefined) return visit.session.documents.handleOf(ref, visit.tab);
  return selector === undefined ? elementAt(visit, await pointOf(visit, reader, coordinate)) : findOne(visit, selector);
}

/** A point of a frame, in the viewport. */
export async function outward(visit: Visit, { owner }: Place, point: Point, need: Need): Promise<Point> {
  return owner
    ? outward(visit, owner.doc, await visit.call(owner.doc, 'outward', owner.ref, point, need), need)
    : point;
}

export interface Aimed extends Handle {
  point: Point;
  /** The same in the element's own frame, if a point was what was asked for. */
  local?: Point;
}

interface AimOptions {
  /** Whether it must not be disabled. */
  enabled?: boolean;
  /** Whether the pointer goes there, which can itself move or cover the target. */
  moves?: boolean;
  ms?: number;
}

/** Waits until a target is visible, still and not covered, and gives a point at which input reaches it. */
export function aimAt(
  visit: Visit,
  reader: Reader,
  target: Target,
  { enabled = false, moves = true, ms }: AimOptions = {},
): Promise<Aimed> {
  const move = (point: Point): Promise<unknown> =>
    visit.guard((page) => visit.session.devices.move(page, point).then(() => visit.engine.caughtUp?.()));
  return visit.retry(async (tries) => {
    if (target.coordinate) {
      const point = await pointOf(visit, reader, target.coordinate);
      if (moves) await move(point);
      return { ...(await elementAt(visit, point)), point };
    }
    const handle = await elementOf(visit, reader, target);
    const { doc, ref } = handle;
    const locate = async (scroll: number, still: boolean): Promise<Point> =>
      outward(
        visit,
        doc,
        await visit.call(doc, 'aim', ref, { scroll, enabled, still }),
        scroll > 0 ? 'reached' : 'open',
      );
    const point = await locate(tries, true);
    if (!moves) return { ...handle, point };
    await move(point);
    const after = await locate(0, false);
    if (Math.hypot(after.x - point.x, after.y - point.y) > 2)
      throw new Fault('moving', await visit.call(doc, 'describe', ref));
    return { ...handle, point };
  }, ms);
}
