import { RigyardError } from '../../../plugin/index.js';
import type { Box, Size } from '../picture/measures.js';
import { type Pair, rescale, stillSizeOf } from '../picture/scaling.js';
import { readerOf } from '../reader.js';
import type { PhoneContext } from './action.js';
import { type Handset, sameSize } from './handset.js';
import { listElements, takesRoom } from './outline.js';

type Context = PhoneContext<Handset>;

const TOWARDS = { up: [0, -1], down: [0, 1], left: [-1, 0], right: [1, 0] } as const;
/** Of its area, to each side of the middle. Nearer an edge, a swipe is the system's. */
const REACH = 0.25;

export function within({ x, y, width, height }: Box, screen: Size): Box {
  const left = Math.max(0, x);
  const top = Math.max(0, y);
  const right = Math.min(screen.width, x + width);
  const bottom = Math.min(screen.height, y + height);
  return { x: left, y: top, width: right - left, height: bottom - top };
}

export const middleOf = ({ x, y, width, height }: Box): Pair => [Math.floor(x + width / 2), Math.floor(y + height / 2)];

/** The screen's pixel for one of the caller's last still. */
export function pixelAt(field: string, point: readonly number[], screen: Size, context: Context): Pair {
  if (!sameSize(context.phone.seen.get(readerOf(context)) ?? screen, screen)) {
    const detail = `${field}: it is stale, since the screen has turned or changed its size. Take a new screenshot.`;
    throw new RigyardError('action_failed', detail);
  }
  const still = stillSizeOf(screen);
  const [x = 0, y = 0] = point;
  if (x >= still.width || y >= still.height)
    throw new RigyardError(
      'invalid',
      `${field}: it is outside the screenshot, which is ${still.width}x${still.height}.`,
    );
  return rescale(point, still, screen);
}

/** Where the element is now. */
export async function boxOf(ref: string, screen: Size, { phone, signal }: Context): Promise<Box> {
  if (!/^(e[a-z\d]{1,5}|#.+)$/.test(ref))
    throw new RigyardError('invalid', 'ref: expected one that ui_dump gave, such as e1x9k2, or an #id that it showed.');
  const boxes = listElements(await phone.tree(signal))
    .filter((element) => [element.ref, `#${element.id?.toLowerCase() ?? ''}`].includes(ref))
    .map(({ box }) => within(box, screen))
    .filter(takesRoom);
  if (boxes[0] && boxes.length === 1) return boxes[0];
  if (boxes[0]) throw new RigyardError('invalid', `ref: ${boxes.length} elements have it. Give the ref of one.`);
  throw new RigyardError('action_failed', 'ref: it is stale: the screen has no such element now. Take a new ui_dump.');
}

export function across(box: Box, direction: keyof typeof TOWARDS): [from: Pair, to: Pair] {
  const [x, y] = middleOf(box);
  const [right, down] = TOWARDS[direction];
  const dx = Math.round(right * REACH * box.width);
  const dy = Math.round(down * REACH * box.height);
  return [
    [x - dx, y - dy],
    [x + dx, y + dy],
  ];
}
