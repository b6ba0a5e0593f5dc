import { LIMITS } from '../../../plugin/index.js';

const NEWLINE = 0x0a;

/** Some lines of a file of any size, and whether it goes on after them. */
export async function readLines(
  source: AsyncIterable<Buffer>,
  firstLine: number,
  maxLines: number,
): Promise<{ bytes: Buffer; more: boolean }> {
  const parts: Buffer[] = [];
  let line = 1;
  let room: number = LIMITS.textFieldBytes;
  for await (const chunk of source) {
    let position = 0;
    const advanceTo = (target: number): number => {
      while (line < target && position < chunk.length) {
        const newline = chunk.indexOf(NEWLINE, position);
        position = newline < 0 ? chunk.length : newline + 1;
        if (newline >= 0) line++;
      }
      return position;
    };
    const start = advanceTo(firstLine);
    const end = Math.min(advanceTo(firstLine + maxLines), start + room);
    if (end > start) parts.push(chunk.subarray(start, end));
    room -= end - start;
    if (end < chunk.length) return { bytes: Buffer.concat(parts), more: true };
  }
  return { bytes: Buffer.concat(parts), more: false };
}

export function countLines(text: string): number {
  return text.split('\n').length - (text === '' || text.endsWith('\n') ? 1 : 0);
}
