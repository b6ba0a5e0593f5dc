import { toast } from '../parts/toasts.js';

export const IS_MAC = /Mac|iPhone|iPad/.test(navigator.platform);

export const LEAVE_HINT = 'Shift+Esc leaves';

/** A screen takes Tab, so the keyboard needs another way out of it. True if this key was that. */
export function leaves({ key, shiftKey, target }: KeyboardEvent): boolean {
  if (key !== 'Escape' || !shiftKey) return false;
  (target as Element).closest<HTMLElement>('.screen')?.focus();
  return true;
}

/** The letter of a chord. On a layout without Latin letters, that is the one in the same place. */
export function letterOf({ key, code }: KeyboardEvent): string {
  return /^[^ -~]$/u.test(key) && /^Key[A-Z]$/.test(code) ? code.slice(3).toLowerCase() : key;
}

/** In a terminal Ctrl+C and Ctrl+X belong to the shell, everywhere. */
export function chordOf(event: KeyboardEvent, place: 'terminal' | 'picture'): 'copy' | 'cut' | 'paste' | undefined {
  const { key, ctrlKey, metaKey, shiftKey, altKey } = event;
  if (altKey) return undefined;
  if (key === 'Insert' && ctrlKey !== shiftKey) return ctrlKey ? 'copy' : 'paste';
  if (!(IS_MAC ? metaKey : ctrlKey)) return undefined;
  const chord = ({ c: 'copy', x: 'cut', v: 'paste' } as const)[letterOf(event).toLowerCase()];
  if (place === 'picture' || chord === 'paste') return chord;
  return chord === 'copy' && (IS_MAC || shiftKey) ? chord : undefined;
}

export const TERMINAL_HINT = IS_MAC ? '⌘C copies · ⌘V pastes' : 'Ctrl+Shift+C copies · Ctrl+V pastes';

/** Says why typing does nothing. A chord, such as one that copies, needs no such word. */
export function tellLocked({ type, key, ctrlKey, metaKey }: KeyboardEvent, why: string): void {
  if (type === 'keydown' && !ctrlKey && !metaKey && /^(.|Enter)$/u.test(key)) toast(why, 'orange');
}
