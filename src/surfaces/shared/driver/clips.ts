import { randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import type { ClipReply } from '../picture/clip-results.js';
import { COPIES, MAX_FILES, MAX_VALUE_CHARS } from '../picture/measures.js';

/** A larger image is pasted as a file. */
export const MAX_IMAGE_BYTES = 16 * 1024 ** 2;
const KEPT_COPIES = 4;

/** What a clipboard holds. */
export interface Clip {
  text: string;
  png?: Buffer;
  paths: string[];
}

export const textReply = (text: string): ClipReply => ({
  value: text.slice(0, MAX_VALUE_CHARS),
  truncated: text.length > MAX_VALUE_CHARS,
});

/** Each has a name of its own, since its caller fetches it later. */
function keepCopy(png: Buffer): string {
  mkdirSync(COPIES, { recursive: true });
  for (const name of readdirSync(COPIES).toSorted().slice(0, -KEPT_COPIES))
    rmSync(`${COPIES}/${name}`, { force: true });
  const name = `${Date.now()}-${randomUUID()}.png`;
  writeFileSync(`${COPIES}/${name}`, png);
  return name;
}

export function copyReply({ text, png, paths }: Clip, changed: boolean): ClipReply {
  return { ...textReply(text), copied: { changed, image: png && keepCopy(png), paths: paths.slice(0, MAX_FILES) } };
}

/** A caller's paths start at /workspace, or at `~`. */
export const absolute = (paths: string[]): string[] =>
  paths.map((path) => resolve('/workspace', path.replace(/^~(?=\/)/, '/root')));
