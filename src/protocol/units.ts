const MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
/** Weeks are read, and written as days. */
const READ_MS: Record<string, number> = { ...MS, w: 7 * 86_400_000 };
const DURATION_PART =
  /(\d+(?:\.\d+)?|\.\d+)\s*(?:(ms)|(s)(?:ec(?:ond)?s?)?|(m)(?:in(?:ute)?s?)?|(h)(?:(?:ou)?rs?)?|(d)(?:ays?)?|(w)(?:(?:ee)?ks?)?)(?![a-z])\s*/gy;

/** Reads `15m`, `15 min` or `1h 30m` as milliseconds. A bare number is ambiguous, and gives undefined. */
export function parseDuration(text: string): number | undefined {
  const clean = text.trim().toLowerCase();
  let total = 0;
  let read = 0;
  for (const [whole, amount, ...units] of clean.matchAll(DURATION_PART)) {
    total += Number(amount) * (READ_MS[units.find(Boolean) ?? ''] ?? Number.NaN);
    read += whole.length;
  }
  return read > 0 && read === clean.length ? Math.round(total) : undefined;
}

/** Reads `1GB`, `1 GiB` or `512m` as bytes. Sizes are binary. A bare number gives undefined. */
export function parseSize(text: string): number | undefined {
  const match = /^(\d+(?:\.\d+)?|\.\d+)\s*(?:([kmgt])i?b?|b)$/.exec(text.trim().toLowerCase());
  if (!match) return undefined;
  return Math.round(Number(match[1]) * 1024 ** (match[2] ? 'kmgt'.indexOf(match[2]) + 1 : 0));
}

export function formatSize(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(2))}${['B', 'KB', 'MB', 'GB', 'TB'][power]}`;
}

export function formatDuration(ms: number): string {
  const [unit, size] = Object.entries(MS).findLast(([, each]) => ms >= each) ?? ['ms', 1];
  return `${Number((ms / size).toFixed(1))}${unit}`;
}

export function isoTime(ms: number): string {
  return new Date(ms).toISOString();
}

export const counted = (count: number, thing: string): string => `${count} ${thing}${count === 1 ? '' : 's'}`;
