import type { ViewMessage } from '../../shared/picture/view-messages.js';
import type { Pair } from '../../shared/picture/scaling.js';
import type { Desktop } from './desktop.js';
import { BUTTONS, WHEEL } from './input-devices.js';
import { ESCAPE, keysymOfKey, SHIFT } from './keysyms.js';

const MAX_QUEUED = 1000;
/** Of a viewer's scrolling, for one notch of the wheel. */
const NOTCH_PIXELS = 100;
const MODIFIERS = ['Shift', 'Control', 'Alt', 'Meta'].map(keysymOfKey);

type Input = Exclude<ViewMessage, { type: 'sound' | 'choose' }>;
type Of<Type extends Input['type']> = Input & { type: Type };

/** One viewer's input, in its order. */
export class ViewerInput {
  draggedOut = 0;
  changed = (): void => {};
  private readonly inputs: Input[] = [];
  /** An action lets go of the modifiers that the person holds, so they are pressed again. */
  private readonly modifiers = new Set<number>();
  private readonly scrolled = { x: 0, y: 0 };
  private hasLeft = false;

  constructor(private readonly current: () => Promise<Desktop>) {}

  queue(input: Input): void {
    const { inputs } = this;
    const replaces = (input.type === 'pointer_move' || input.type === 'resize') && inputs.at(-1)?.type === input.type;
    // A drag starts only from a second move, so the first that waits is kept.
    if (replaces && inputs.length > 1 && (input.type === 'resize' || inputs.at(-2)?.type === input.type)) inputs.pop();
    if (inputs.length >= MAX_QUEUED && (input.type !== 'release' || inputs.at(-1)?.type === 'release')) return;
    if (inputs.push(input) === 1) void this.drain();
  }

  leave(): void {
    this.hasLeft = true;
    this.queue({ type: 'release' });
  }

  private async drain(): Promise<void> {
    for (let [input] = this.inputs; input; [input] = this.inputs) {
      // Input to a desktop that has crashed is lost, as it would be on a real screen.
      await this.current()
        .then((desktop) => desktop.inTurn(() => this.perform(desktop, input)))
        .catch(() => {});
      this.inputs.shift();
    }
  }

  private async perform(desktop: Desktop, input: Input): Promise<void> {
    const { devices, windows } = desktop;
    if (input.type === 'resize') return desktop.resize(input);
    // Anyone may send this, and it must not reach what another holds.
    if (input.type === 'release') {
      this.modifiers.clear();
      return devices.isHeldBy(this) ? devices.release() : undefined;
    }
    if (!devices.isHeldBy(this)) {
      devices.takeOver(this);
      for (const keysym of this.modifiers) await devices.keyDown(keysym);
    }
    if (input.type === 'pointer_down' || input.type === 'key_down') desktop.session.use();
    if ('x' in input) return this.point(desktop, input);
    if (input.type !== 'text') return this.key(desktop, input);
    await devices.type(input.text, async () => {
      await windows.caughtUp();
      if (this.hasLeft) throw new Error('The viewer has left.');
    });
  }

  private async key({ devices }: Desktop, { type, key }: Of<'key_down' | 'key_up'>): Promise<void> {
    const commands = [...this.modifiers].some((each) => each !== SHIFT);
    const keysym = keysymOfKey(key) ?? 0;
    if (MODIFIERS.includes(keysym)) this.modifiers[type === 'key_down' ? 'add' : 'delete'](keysym);
    // Caps Lock must not add Shift to a shortcut.
    const plain = /^[A-Z]$/.test(key) ? (keysymOfKey(key.toLowerCase()) ?? 0) : keysym;
    if (type === 'key_down') return devices.keyDown(commands ? plain : keysym, !commands);
    devices.keyUp(keysym);
    devices.keyUp(plain);
  }

  private async point(desktop: Desktop, input: Extract<Input, { x: number }>): Promise<void> {
    const { devices } = desktop;
    const point: Pair = [Math.round(input.x), Math.round(input.y)];
    devices.move(point);
    if (input.type === 'wheel') return this.turn(desktop, input);
    if (input.type === 'pointer_move') return;
    if (input.type === 'pointer_down') {
      desktop.notePress(point);
      return devices.buttonDown(BUTTONS[input.button]);
    }
    if (input.outside) await this.dragOut(desktop);
    devices.buttonUp(BUTTONS[input.button]);
  }

  private async turn({ devices }: Desktop, { delta_x, delta_y }: Of<'wheel'>): Promise<void> {
    const axes = [
      ['x', delta_x, WHEEL.left, WHEEL.right],
      ['y', delta_y, WHEEL.up, WHEEL.down],
    ] as const;
    for (const [axis, delta, back, forth] of axes) {
      const notches = Math.round((this.scrolled[axis] += delta) / NOTCH_PIXELS);
      this.scrolled[axis] -= notches * NOTCH_PIXELS;
      await devices.click(notches < 0 ? back : forth, Math.abs(notches));
    }
  }

  /** Keeps what is being dragged, and calls the drag off, so that it is not dropped at the screen's edge. */
  private async dragOut(desktop: Desktop): Promise<void> {
    await desktop.windows.caughtUp();
    await desktop.windows.caughtUp();
    if (!desktop.isDragging) return;
    desktop.draggedOut = await desktop.selections.drag.read();
    await desktop.devices.holding([ESCAPE]);
    await desktop.windows.caughtUp();
    this.draggedOut++;
    this.changed();
  }
}
