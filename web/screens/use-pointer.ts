import {
  type ComponentProps,
  type MouseEvent,
  type PointerEvent,
  type RefObject,
  useEffect,
  useEffectEvent,
  useRef,
} from 'react';
import type { PictureInput } from '../../src/client/index.js';
import type { Keyboard } from './keyboard.js';

const BUTTONS = ['left', 'middle', 'right'] as const;
const LINE_PX = 16;
const MAX_DELTA_PX = 10_000;
/** A press this soon after the last, and this near it, is its second. A finger that moves further scrolls. */
const DOUBLE_MS = 500;
const NEAR_PX = 8;

export type Point = { x: number; y: number };
type Placed = Pick<MouseEvent, 'clientX' | 'clientY'>;

interface Parts {
  canvas: RefObject<HTMLCanvasElement | null>;
  field: RefObject<HTMLTextAreaElement | null>;
  keyboard: Keyboard;
  /** Undefined while this person may not give input. */
  send: ((input: PictureInput) => void) | undefined;
}

/** The pixel of the picture under a place in the window. */
export function pixelAt(canvas: HTMLCanvasElement | null, { clientX, clientY }: Placed): Point {
  if (!canvas) return { x: 0, y: 0 };
  const { left, top, width, height } = canvas.getBoundingClientRect();
  const within = (share: number, size: number): number => Math.max(0, Math.min(size - 1, Math.round(share * size)));
  return { x: within((clientX - left) / width, canvas.width), y: within((clientY - top) / height, canvas.height) };
}

function isOutside(canvas: HTMLCanvasElement | null, { clientX, clientY }: Placed): boolean {
  const box = canvas?.getBoundingClientRect();
  return !!box && (clientX < box.left || clientX > box.right || clientY < box.top || clientY > box.bottom);
}

/** The pointer reaches a rig only once its picture has been clicked, so that merely watching disturbs no agent. */
export function usePointer({ canvas, field, keyboard, send }: Parts): ComponentProps<'div'> {
  const press = useRef({ x: 0, y: 0, at: 0, count: 0, scrolls: false });
  const engaged = (): boolean => document.activeElement === field.current;
  const isNear = ({ x, y }: Point): boolean => Math.hypot(x - press.current.x, y - press.current.y) <= NEAR_PX;
  const button = (type: 'pointer_down' | 'pointer_up', event: PointerEvent): void => {
    const { count } = press.current;
    const outside = isOutside(canvas.current, event);
    send?.({ type, ...pixelAt(canvas.current, event), button: BUTTONS[event.button], count, outside });
  };
  const focus = ({ nativeEvent }: PointerEvent): void => {
    // An input method opens its window where the field is.
    Object.assign(field.current?.style ?? {}, { left: `${nativeEvent.offsetX}px`, top: `${nativeEvent.offsetY}px` });
    field.current?.focus({ preventScroll: true });
  };

  const wheel = useEffectEvent((event: WheelEvent): void => {
    if (!send) return;
    event.preventDefault();
    const px = (delta: number): number =>
      Math.max(-MAX_DELTA_PX, Math.min(MAX_DELTA_PX, delta * (event.deltaMode === 0 ? 1 : LINE_PX)));
    send({ type: 'wheel', ...pixelAt(canvas.current, event), delta_x: px(event.deltaX), delta_y: px(event.deltaY) });
  });
  // React's own listener is passive, and so could not keep the console from scrolling.
  useEffect(() => {
    const listening = new AbortController();
    canvas.current?.addEventListener('wheel', (event) => wheel(event), { passive: false, signal: listening.signal });
    return () => listening.abort();
  }, [canvas]);

  return {
    style: { touchAction: send ? 'pinch-zoom' : 'auto', cursor: send ? 'default' : 'not-allowed' },
    onContextMenu: (event) => event.preventDefault(),
    onMouseDown: (event) => event.preventDefault(),
    onPointerDown(event) {
      if (!BUTTONS[event.button]) return;
      const point = pixelAt(canvas.current, event);
      const again = event.timeStamp - press.current.at < DOUBLE_MS && isNear(point);
      press.current = {
        ...point,
        at: event.timeStamp,
        count: again ? (press.current.count % 3) + 1 : 1,
        scrolls: false,
      };
      if (event.pointerType === 'touch') return;
      focus(event);
      event.currentTarget.setPointerCapture(event.pointerId);
      if (send) keyboard.follow(event);
      button('pointer_down', event);
    },
    onPointerMove(event) {
      const point = pixelAt(canvas.current, event);
      if (event.pointerType !== 'touch') return engaged() ? send?.({ type: 'pointer_move', ...point }) : undefined;
      if (!press.current.scrolls && isNear(point)) return;
      send?.({ type: 'wheel', ...point, delta_x: press.current.x - point.x, delta_y: press.current.y - point.y });
      press.current = { ...press.current, ...point, scrolls: true };
    },
    onPointerUp(event) {
      if (press.current.scrolls || !BUTTONS[event.button]) return;
      if (event.pointerType === 'touch') button('pointer_down', event);
      button('pointer_up', event);
    },
  };
}
