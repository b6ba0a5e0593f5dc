import type { RigInfo } from '../../src/client/index.js';

export type Kind = Pick<RigInfo, 'surface' | 'engine' | 'slot'>;

/** A shell on the host is a terminal rig in a slot of its own, which no tool uses unless it names it. */
export const HOST_SLOT = 'host';

const NAMES: Record<string, string> = { webkit: 'WebKit', ios: 'iOS' };

export const capitalised = (word: string): string => NAMES[word] ?? word.charAt(0).toUpperCase() + word.slice(1);

export function nameOf({ surface, engine, slot }: Kind): string {
  return capitalised(engine ?? surface) + (slot === 'default' ? '' : ` · ${slot}`);
}

export { counted } from '../../src/protocol/units.js';

const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' });
const DAY_AND_TIME = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium', hourCycle: 'h23' });
const RELATIVE = new Intl.RelativeTimeFormat('en', { style: 'short' });
const UNITS = { day: 86_400, hour: 3600, minute: 60 } as const;

export const timeOfDay = (at: string | number): string => TIME.format(new Date(at));
export const dayAndTime = (at: string | number): string => DAY_AND_TIME.format(new Date(at));

export function fromNow(at: string): string {
  const seconds = (Date.parse(at) - Date.now()) / 1000;
  const [unit, size] =
    Object.entries(UNITS).find(([, each]) => Math.abs(seconds) >= (each > UNITS.minute ? 2 * each : each)) ?? [];
  if (!size) return seconds > 0 ? 'within a minute' : 'just now';
  return RELATIVE.format(Math.round(seconds / size), unit as keyof typeof UNITS);
}

/** Such as 1:05, or 2:01:05. */
export function clockTime(ms: number): string {
  const seconds = Math.floor(ms / 1000);
  const hours = Math.floor(seconds / 3600);
  const minutes = Math.floor(seconds / 60) % 60;
  const two = (part: number): string => String(part).padStart(2, '0');
  return `${hours > 0 ? `${hours}:${two(minutes)}` : minutes}:${two(seconds % 60)}`;
}

export const wordsIn = (text: string): string[] => text.split(/[\s,]+/).filter(Boolean);
