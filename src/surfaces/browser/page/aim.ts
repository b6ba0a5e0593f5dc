import type { Box } from '../../shared/picture/measures.js';
import { Fault } from '../fault.js';
import type { PageApi, Point } from '../page-api.js';
import { describe, isDisabled } from './naming.js';
import { elementOf, refOf } from './refs.js';
import { nextFrame } from './settling.js';
import { boxesOf, elementAt, holds, isFrame } from './tree.js';

/** Where to try within a box, as shares of its width and height. */
const SPOTS = [
  [0.5, 0.5],
  [0.2, 0.5],
  [0.8, 0.5],
  [0.5, 0.2],
  [0.5, 0.8],
] as const;
/** A sticky header may cover one of these and not the next. */
const SCROLL_BLOCKS = ['center', 'end', 'start'] as const;

/** What a person would point at: the element, or a label that stands in for it. */
function facesOf(element: Element): Element[] {
  const labels = element instanceof HTMLInputElement ? [...(element.labels ?? [])] : [];
  return [element, ...labels].filter((face) => boxesOf(face).length > 0);
}

/** A longer animation is an ornament, with pauses in which its element can be hit. */
const GLIDE_MS = 3000;

/** On a busy machine, two frames of an animation can look alike. */
function isGliding(element: Element): boolean {
  return element.getAnimations().some(({ playState, effect }) => {
    if (
      playState !== 'running' ||
      !(effect instanceof KeyframeEffect) ||
      Number(effect.getComputedTiming().endTime) > GLIDE_MS
    )
      return false;
    return effect
      .getKeyframes()
      .some((frame) => Object.keys(frame).some((name) => /^(left|top|right|bottom|margin|trans)/.test(name)));
  });
}

function spotsIn({ left, top, right, bottom }: DOMRect): Point[] {
  const x = Math.max(0, left);
  const y = Math.max(0, top);
  const width = Math.min(innerWidth, right) - x;
  const height = Math.min(innerHeight, bottom) - y;
  if (width <= 0 || height <= 0) return [];
  return SPOTS.map(([across, down]) => ({ x: Math.floor(x + width * across), y: Math.floor(y + height * down) }));
}

function coveredFault(target: Element, cover: Element | null): Fault {
  // What shows through is the target's own surroundings: it is scrolled or clipped away, or takes no pointer.
  if (
    !cover ||
    (holds(cover, target) && !['::before', '::after'].some((part) => getComputedStyle(cover, part).content !== 'none'))
  ) {
    return new Fault('hidden', `${describe(target)} is out of view, or takes no pointer events`);
  }
  return new Fault('covered', `${describe(target)} is covered by ${describe(cover)}`);
}

/** A frame's document, as it is drawn in this one. */
function innerBox(frame: Element): Point & { scale: number } {
  const { x, y, width } = frame.getBoundingClientRect();
  const scale = frame instanceof HTMLElement && frame.offsetWidth > 0 ? width / frame.offsetWidth : 1;
  const { paddingLeft, paddingTop } = getComputedStyle(frame);
  return {
    x: x + (frame.clientLeft + Number.parseFloat(paddingLeft)) * scale,
    y: y + (frame.clientTop + Number.parseFloat(paddingTop)) * scale,
    scale,
  };
}

export const aiming: Pick<PageApi, 'aim' | 'at' | 'outward' | 'box' | 'reveal'> = {
  async aim(ref, { scroll, enabled, still }) {
    const element = elementOf(ref);
    const faces = facesOf(element);
    const [face] = faces;
    if (!face) throw new Fault('hidden', describe(element));
    if (enabled && isDisabled(element)) throw new Fault('disabled', describe(element));
    if (scroll > 0)
      face.scrollIntoView({ block: SCROLL_BLOCKS[(scroll - 1) % 3], inline: 'center', behavior: 'instant' });
    if (still) {
      const where = (): Promise<string> => nextFrame().then(() => JSON.stringify(face.getBoundingClientRect()));
      if (isGliding(face) || (await where()) !== (await where())) throw new Fault('moving', describe(element));
    }
    const spots = faces.flatMap(boxesOf).flatMap(spotsIn);
    const open = spots.find(({ x, y }) => faces.some((each) => holds(each, elementAt(x, y))));
    if (open) return open;
    throw coveredFault(elementOf(ref), spots[0] ? elementAt(spots[0].x, spots[0].y) : null);
  },

  at({ x, y }) {
    const element = elementAt(x, y) ?? document.documentElement;
    if (!isFrame(element)) return { ref: refOf(element) };
    const inner = innerBox(element);
    return { ref: refOf(element), inside: { x: (x - inner.x) / inner.scale, y: (y - inner.y) / inner.scale } };
  },

  outward(ref, point, need) {
    const frame = elementOf(ref);
    const here = (): Point => {
      const inner = innerBox(frame);
      return { x: inner.x + point.x * inner.scale, y: inner.y + point.y * inner.scale };
    };
    const found = (): Element | null => elementAt(here().x, here().y);
    // WebKit lets no frame of another site scroll the page around it.
    if (need === 'reached' && found() !== frame) {
      frame.scrollIntoView({ block: 'center', inline: 'center', behavior: 'instant' });
      if (!found()) scrollBy({ left: here().x - innerWidth / 2, top: here().y - innerHeight / 2, behavior: 'instant' });
    }
    if (need !== 'any' && found() !== frame) throw coveredFault(frame, found());
    return here();
  },

  box(ref): Box {
    const element = elementOf(ref);
    const { x, y, width, height } = element.getBoundingClientRect();
    if (width === 0 || height === 0 || boxesOf(element).length === 0) throw new Fault('hidden', describe(element));
    return { x, y, width, height };
  },

  reveal: (ref) => elementOf(ref).scrollIntoView({ block: 'nearest', inline: 'nearest', behavior: 'instant' }),
};
