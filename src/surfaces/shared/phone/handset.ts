import type { Box, Size } from '../picture/measures.js';
import type { Pair } from '../picture/scaling.js';

export const ORIENTATIONS = ['portrait', 'landscape', 'reverse_portrait', 'reverse_landscape'] as const;
export type Orientation = (typeof ORIENTATIONS)[number];

/** One finger, from down to up. */
export interface Stroke {
  from: Pair;
  to: Pair;
  /** Zero for a tap. */
  ms: number;
}

/** One node of an accessibility tree. */
export interface ScreenElement {
  role: string;
  name: string;
  /** What a field holds. Never a password. */
  value?: string;
  id?: string;
  states: string[];
  /** Whether it takes a touch itself. */
  active: boolean;
  box: Box;
  children: ScreenElement[];
}

/** Why a device cannot be reached, and how long that may last before it counts as gone. */
export interface Trouble {
  why: string;
  graceMs: number;
}

/** What differs between the platforms. Every position is a pixel of the upright screen. */
export interface Handset {
  readonly name: string;
  readonly notes: string[];
  /** How often to look for `trouble`. */
  readonly watchMs: number;
  /** Names as `keyName` spells them. */
  readonly keys: readonly string[];
  /** Absent if the platform cannot. */
  readonly freezer?: { freeze(): Promise<void>; thaw(): Promise<void> };
  trouble(frozen: boolean): Promise<Trouble | undefined>;
  /** A PNG. */
  picture(signal: AbortSignal): Promise<Buffer>;
  tree(signal: AbortSignal): Promise<ScreenElement[]>;
  touch(stroke: Stroke, signal: AbortSignal): Promise<void>;
  /** Types all of it, or refuses before it has typed any. */
  type(text: string, signal: AbortSignal): Promise<void>;
  press(key: string, signal: AbortSignal): Promise<void>;
  rotate(orientation: Orientation, signal: AbortSignal): Promise<void>;
}

export const sameSize = (a: Size, b: Size): boolean => a.width === b.width && a.height === b.height;

const ALIASES = new Map(
  Object.entries({
    return: 'enter',
    esc: 'escape',
    del: 'backspace',
    recents: 'app_switch',
    recent_apps: 'app_switch',
  }),
);

/** `Volume Up`, `KEYCODE_VOLUME_UP` and `volumeUp` are all `volume_up`. Android's DEL is a backspace. */
export function keyName(typed: string): string {
  const name = typed
    .trim()
    .replaceAll(/(?<=[a-z])(?=[A-Z])|[\s-]+/g, '_')
    .toLowerCase()
    .replace(/^(keycode_)?(dpad_|arrow_)?/, '');
  return ALIASES.get(name) ?? name;
}
