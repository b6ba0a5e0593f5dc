import { execFileSync } from 'node:child_process';
import { tmpdir } from 'node:os';
import type { Rig } from '../../client/rig.js';
import { printable, remark } from '../output.js';
import { withProgress } from '../progress.js';
import { readLine } from '../prompt.js';

const SHOWN_FILES = 20;
const MAX_DIFF_BYTES = 20 * 1024 * 1024;

interface Changes {
  diff: Buffer;
  isCut: boolean;
}

async function changesOf(rig: Rig, signal: AbortSignal): Promise<Changes> {
  const parts: Uint8Array[] = [];
  let size = 0;
  const onOutput = (_channel: string, bytes: Uint8Array): unknown =>
    (size += bytes.length) <= MAX_DIFF_BYTES && parts.push(bytes);
  await withProgress('looking for changes', () => rig.stream({ action: 'diff' }, { onOutput, signal }));
  return { diff: Buffer.concat(parts), isCut: size > MAX_DIFF_BYTES };
}

function summaryOf({ diff, isCut }: Changes): string {
  if (isCut) return ' more than can be listed here';
  // Inside a repository, git would leave out the paths that are not under the current folder.
  const options = {
    input: diff,
    cwd: tmpdir(),
    env: { ...process.env, GIT_DIR: '/dev/null' },
    maxBuffer: MAX_DIFF_BYTES,
  };
  const lines = execFileSync('git', ['apply', '--stat', '--whitespace=nowarn', '-'], options)
    .toString()
    .trimEnd()
    .split('\n');
  return (lines.length > SHOWN_FILES + 1 ? [...lines.slice(0, SHOWN_FILES), ' ...', lines.at(-1)] : lines).join('\n');
}

/** Shows what the rig has changed in its project. Gives whether the person wants that in their folder now. */
export async function reviewChanges(
  rig: Rig,
  { folder, mayAsk, signal }: { folder: string | undefined; mayAsk: boolean; signal: AbortSignal },
): Promise<boolean> {
  const changes = await changesOf(rig, signal);
  if (changes.diff.length === 0 && !changes.isCut) {
    remark('The rig has no changes that your folder lacks.');
    return false;
  }
  remark(`Changed in the rig:\n${summaryOf(changes)}`);
  while (mayAsk && folder !== undefined) {
    const line = await readLine(`Apply this to ${printable(folder)}? yes / no / diff: `, { signal });
    const typed = (line ?? 'no').trim().toLowerCase();
    if (/^y(es)?$/.test(typed)) return true;
    if (/^no?$/.test(typed)) break;
    if (/^d(iff)?$/.test(typed)) process.stderr.write(printable(changes.diff.toString().replaceAll('\t', '    ')));
  }
  remark(`To take the work later, run: rigyard carry-back ${rig.id}${folder === undefined ? '' : ' --apply'}`);
  return false;
}
