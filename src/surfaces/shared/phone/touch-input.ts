import { parseInput } from '../../../plugin/index.js';
import type { Size } from '../picture/measures.js';
import type { Pair } from '../picture/scaling.js';
import type { ViewMessage } from '../picture/view-messages.js';
import { keyName, type Stroke } from './handset.js';
import type { Phone } from './phone.js';
import { typedText } from './screen-actions.js';

/** Of the screen's longer side: a press that moves less is a tap. */
const SLOP = 0.01;
const LONG_PRESS_MS = 500;
const LEAST_SWIPE_MS = 100;
const MOST_MS = 5000;
/** Slow enough not to fling. */
const SCROLL = { ms: 300, gatherMs: 80, gain: 2 };

function inside([x, y]: Pair, { width, height }: Size): Pair {
  return [Math.min(width - 1, Math.max(0, Math.round(x))), Math.min(height - 1, Math.max(0, Math.round(y)))];
}

/** Turns a viewer's pointer and keys into a phone's input. A gesture is sent when it has ended, so nothing is ever left down. */
export class TouchInput {
  private down: { at: Pair; time: number } | undefined;
  private readonly held = new Set<string>();
  private wheel: { at: Pair; by: Pair } | undefined;
  private scrolling = false;

  constructor(
    private readonly phone: Phone,
    private readonly signal: AbortSignal,
  ) {}

  /** `screen` is the size of the picture that the viewer has. */
  async take(message: ViewMessage, screen: Size): Promise<void> {
    const { phone, signal } = this;
    const { handset } = phone;
    const slop = SLOP * Math.max(screen.width, screen.height);
    switch (message.type) {
      case 'pointer_down':
        if (message.button === 'left') this.down = { at: [message.x, message.y], time: performance.now() };
        return;
      case 'pointer_up': {
        if (!this.down || message.button !== 'left') return;
        const from = inside(this.down.at, screen);
        const to = inside([message.x, message.y], screen);
        const ms = Math.min(MOST_MS, Math.round(performance.now() - this.down.time));
        this.down = undefined;
        const moved = Math.hypot(to[0] - from[0], to[1] - from[1]) > slop;
        return this.touch(
          moved ? { from, to, ms: Math.max(LEAST_SWIPE_MS, ms) } : { from, to: from, ms: ms < LONG_PRESS_MS ? 0 : ms },
        );
      }
      case 'wheel': {
        const { at = [message.x, message.y], by = [0, 0] } = this.wheel ?? {};
        this.wheel = { at, by: [by[0] - SCROLL.gain * message.delta_x, by[1] - SCROLL.gain * message.delta_y] };
        return this.scrollSoon(screen, 3 * slop);
      }
      case 'key_down': {
        if (/^(Control|Alt|Meta)$/i.test(message.key)) this.held.add(message.key);
        if (this.held.size > 0) return;
        if (/^.$/u.test(message.key)) return this.take({ type: 'text', text: message.key }, screen);
        // A keyboard's Home and End move the caret.
        const key = keyName(message.key).replace(/^(home|end)$/, 'move_$1');
        return handset.keys.includes(key) ? phone.give(signal, () => handset.press(key, signal)) : undefined;
      }
      case 'key_up':
        return void this.held.delete(message.key);
      case 'text':
        return phone.give(signal, () => handset.type(parseInput(typedText, message.text, ['text']), signal));
      case 'release':
        this.held.clear();
        this.down = undefined;
        return;
      default:
    }
  }

  private touch(stroke: Stroke): Promise<void> {
    return this.phone.give(this.signal, () => this.phone.handset.touch(stroke, this.signal));
  }

  /** A wheel turns far more often than a phone takes a swipe, so its turns are summed. Too short a swipe would be a tap. */
  private scrollSoon(screen: Size, least: number): void {
    if (this.scrolling) return;
    this.scrolling = true;
    const scroll = async (): Promise<void> => {
      while (this.wheel && Math.hypot(...this.wheel.by) >= least) {
        const { at, by } = this.wheel;
        this.wheel = undefined;
        const from = inside(at, screen);
        const to = inside([at[0] + by[0], at[1] + by[1]], screen);
        if (Math.hypot(to[0] - from[0], to[1] - from[1]) >= least) await this.touch({ from, to, ms: SCROLL.ms });
      }
    };
    // A phone that takes no input says so at the next tap.
    setTimeout(() => void Promise.allSettled([scroll()]).then(() => (this.scrolling = false)), SCROLL.gatherMs);
  }
}
