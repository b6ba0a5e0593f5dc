import { createHash } from 'node:crypto';
import type { Box } from '../picture/measures.js';
import type { ScreenElement } from './handset.js';

const MAX_TEXT_CHARS = 300;

interface Listed extends Omit<ScreenElement, 'children' | 'active'> {
  ref: string;
  depth: number;
}

type Line = Omit<Listed, 'ref'>;

export const takesRoom = ({ width, height }: Box): boolean => width > 0 && height > 0;

function shortened(text: string): string {
  const flat = text.replaceAll(/\s+/g, ' ').trim();
  return flat.length > MAX_TEXT_CHARS ? `${flat.slice(0, MAX_TEXT_CHARS).toWellFormed()}…` : flat;
}

/** The names of what a row or button is made of, unless that takes touches itself. */
function labelsIn(elements: readonly ScreenElement[]): string[] {
  return elements.flatMap(({ active, name, children }) => (active ? [] : [name, ...labelsIn(children)]));
}

/** Mere layout is left out, and so is text that the element around it has said. */
function linesOf(elements: readonly ScreenElement[], depth: number, said: readonly string[]): Line[] {
  return elements.flatMap(({ children, active, ...element }) => {
    const scrolls = element.states.includes('scrollable');
    const borrowed = active && !scrolls && !element.name ? labelsIn(children).filter(Boolean) : [];
    const name = shortened(element.name || borrowed.join(' · '));
    const listed = takesRoom(element.box) && (active || (name !== '' && !said.includes(element.name)));
    if (!listed) return linesOf(children, depth, said);
    const line = { ...element, name, value: element.value && shortened(element.value), depth };
    return [line, ...linesOf(children, depth + 1, name.endsWith('…') ? [] : [element.name, ...borrowed])];
  });
}

/**
 * A ref follows from what its element is, so it lasts as long as that does, wherever it moves. Of look-alikes, such as
 * each row's Delete, it also follows from the place and the line before: after a scroll it is stale, not another row's.
 */
export function listElements(tree: readonly ScreenElement[]): Listed[] {
  const lines = linesOf(tree, 0, []);
  const gist = ({ role, name, id }: Line): string => JSON.stringify([role, name, id]);
  const counts = new Map<string, number>();
  for (const line of lines) counts.set(gist(line), (counts.get(gist(line)) ?? 0) + 1);
  return lines.map((line, index) => {
    const place = counts.get(gist(line)) === 1 ? '' : JSON.stringify([line.box, lines[index - 1]?.name]);
    const hash = createHash('sha256').update(gist(line) + place);
    return { ...line, ref: `e${hash.digest().readUInt32BE().toString(36).slice(-5)}` };
  });
}

export function outlineOf(listed: readonly Listed[]): string {
  const lineOf = ({ depth, role, name, value, id, states, ref }: Listed): string => {
    const parts = [
      role,
      name && JSON.stringify(name),
      value && `value=${JSON.stringify(value)}`,
      id && `#${shortened(id)}`,
    ];
    return `${' '.repeat(depth)}- ${[...parts, ...states].filter(Boolean).join(' ')} [ref=${ref}]`;
  };
  return listed.map(lineOf).join('\n');
}
