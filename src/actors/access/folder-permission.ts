import { forbidden, RigyardError } from '../../protocol/errors.js';
import { authorOf, describeAuthor, personOf, type Principal, sameAuthor } from '../../protocol/principal.js';
import { openAsk } from '../asks/asking.js';
import { approvalQuestion } from '../asks/decide.js';
import type { Mailbox } from '../rig/mailbox.js';
import type { Rig } from '../rig/rig.js';

/**
 * For a caller that lacks the grant of a rig's host folder. Throws unless the person who brought the folder has said yes
 * to that caller, in this rig. If they have not been asked, and the rig has a mailbox, it asks them.
 */
export async function requireFolderPermission(
  caller: Principal,
  rig: Rig,
  mailbox: Mailbox | undefined,
): Promise<void> {
  const person = personOf(rig.spec.folder_lent_by ?? rig.openedBy);
  if (caller.kind === 'person' && caller.name === person) return;
  const by = authorOf(caller);
  const answer = rig.asks.findLast(({ topic, asked_by }) => topic === 'folder' && sameAuthor(asked_by, by))?.answer;
  if (answer === 'yes') return;

  const refusal = (next: string): RigyardError =>
    forbidden(`Your token has no grant for this rig's folder on the host. ${next}`);
  if (answer) throw refusal(`You asked ${person} for permission to use it, and they declined.`);
  if (!mailbox) throw refusal(`${person} can carry the work back, or you can name a folder of your own.`);
  const text = `May ${describeAuthor(by)} read ${rig.spec.worktree} through this rig, and carry work back to it as refs?`;
  const { ask } = await openAsk(mailbox, by, approvalQuestion('folder', text, person));
  throw refusal(
    `Nothing was done: ${ask.id} waits for ${person} to give you permission, in the console or with \`rigyard asks\`. Then make the same call again.`,
  );
}
