import { Mailbox, type MailboxServices } from './mailbox.js';
import { replay } from './replay.js';

/** Records the end of a rig that this host has a claim on, but does not run, and frees what it took. Safe to repeat. */
export async function closeAbandoned(id: string, services: MailboxServices, why?: string): Promise<void> {
  const { claims, store } = services;
  const claim = why === undefined ? await claims.get(id) : undefined;
  // A hibernated rig needs no one to run it. It may be on its way from another host.
  if (claim?.memoryBytes === 0 && claim.lostBy === null && (await replay(store, id))?.state === 'hibernated') return;
  // The claim is taken over first, so that the last writer cannot append after the stream is read.
  const [lease] = await claims.takeOver(id);
  if (!lease) return;
  const rig = await replay(store, id);
  if (rig) {
    const mailbox = new Mailbox(rig, lease.epoch, services);
    const reason =
      lease.lostBy === null
        ? 'The store could not be reached while it was being opened.'
        : `Its host, ${lease.lostBy}, was lost: the database stopped hearing from it.`;
    await mailbox.send({ type: 'Fail', data: { reason: why ?? reason, console_tail: '' } });
    await mailbox.send({ type: 'FinishClose' });
  }
  await claims.release(id);
}
