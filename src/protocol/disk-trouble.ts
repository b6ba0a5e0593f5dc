export type DiskTrouble = 'full' | 'read-only';

/** The codes of Node and of SQLite. */
const CODES: [RegExp, DiskTrouble][] = [
  [/^(ENOSPC|EDQUOT|SQLITE_FULL|SQLITE_IOERR_SHMSIZE)$/, 'full'],
  [/^(EROFS|SQLITE_READONLY)/, 'read-only'],
];

export function diskTroubleOf(code: string | undefined): DiskTrouble | undefined {
  return CODES.find(([codes]) => codes.test(code ?? ''))?.[1];
}

/** The cause and the fix. `path` is anything on that disk. */
export function describeDiskTrouble(trouble: DiskTrouble, path?: string): string {
  const disk = `The server's disk is ${trouble}${path ? `, at ${path}` : ''}.`;
  return `${disk} ${trouble === 'full' ? 'Free some space there: close rigs, or run `rigyard prune`.' : 'Make it writable.'}`;
}
