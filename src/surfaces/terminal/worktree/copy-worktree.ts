import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { checked, sendBody } from '../../../plugin/guest.js';
import type { FurnishContext } from '../../../plugin/surface.js';
import { RigyardError } from '../../../protocol/errors.js';
import { GUEST_BUSYBOX } from '../../../protocol/guest-services.js';
import { exitReply } from '../command.js';
import { WORKDIR } from '../image.js';
import { Survey } from './survey.js';
import { tarOf } from './tar-of.js';

const NAMED = 8;

function listOf(paths: readonly string[]): string {
  const named = paths.slice(0, NAMED).map((path) => JSON.stringify(path.slice(0, 80)));
  return named.join(', ') + (paths.length > NAMED ? ` and ${paths.length - NAMED} more` : '');
}

function notesOf({ leftOut, committedSecrets, hadCredentials, insideRepository }: Survey): string[] {
  const lists: [string, string[]][] = [
    ['Left out of the worktree, as secrets', leftOut.secret],
    ["Committed, and so still in git's history", committedSecrets],
    ['Left out of the worktree, as ignored by git', leftOut.ignored],
    ['Left out of the worktree, as unreadable or not files', leftOut.uncopyable],
    ["Left out of the worktree, as Rigyard's own", leftOut.private],
  ];
  return [
    ...lists.flatMap(([what, paths]) => (paths.length > 0 ? [`${what}: ${listOf(paths)}.`] : [])),
    ...(hadCredentials ? ["Left out of the worktree: the credentials in git's config."] : []),
    ...(insideRepository ? ['The worktree is only a part of a git repository, so it has no history.'] : []),
  ];
}

async function unpack(archive: AsyncIterable<Buffer>, { guest, signal }: FurnishContext): Promise<void> {
  using stream = guest.open('exec', { argv: [GUEST_BUSYBOX, 'tar', '-x', '-f', '-', '-C', WORKDIR] }, signal);
  const read = async (): Promise<void> => {
    let said = '';
    for await (const item of stream) {
      if (item.channel !== 'message') said = (said + item.bytes.toString()).slice(-500);
      else if (checked(exitReply, item.value).exit_code === 0) return;
    }
    throw new RigyardError('action_failed', `The worktree could not be unpacked in the rig: ${said}`);
  };
  await Promise.all([sendBody(stream, archive), read()]);
}

/** Copies a host folder into the guest, and says what it left out. It writes nothing in that folder. */
export async function copyWorktree(folder: string, context: FurnishContext): Promise<string[]> {
  const { report, signal, privateFolders } = context;
  report('copying the worktree');
  const scratch = await mkdtemp(join(tmpdir(), 'rigyard-worktree-'));
  try {
    const survey = new Survey({ scratch, signal, privateFolders: [...privateFolders, scratch] });
    await survey.addTree(folder);
    await unpack(tarOf(survey.entries), context);
    return notesOf(survey);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
