import type { OpenedRig, RigInfo } from '../../src/client/index.js';
import { conversationLink, rigLink } from '../data/links.js';
import { useLiveRigs, useOpenedRigs } from '../data/rigs.js';
import { useSession } from '../data/session.js';
import { nameOf } from '../parts/wording.js';

/** A conversation, or a live rig that has none. */
export interface Listed extends Pick<OpenedRig, 'workspace' | 'conversation' | 'opened_by' | 'opened_at'> {
  href: string;
  title: string;
  live: RigInfo[];
}

/** Those with a live rig first, then by their newest rig. */
export function useConversations(): Listed[] {
  const { me } = useSession();
  const { data: live = [] } = useLiveRigs();
  const { data: opened = [] } = useOpenedRigs();
  const listed = new Map<string, Listed>();
  for (const rig of [...live.toReversed(), ...opened.filter(({ conversation }) => conversation !== null)]) {
    const { id, workspace, conversation, opened_by, opened_at } = rig;
    const href = conversation === null ? rigLink(id) : conversationLink({ workspace, conversation });
    const name = conversation ?? `${nameOf(rig)} ${id.slice(4, 10)}`;
    const title = workspace === me.workspace ? name : `${name} (${workspace})`;
    if (!listed.has(href)) listed.set(href, { href, title, workspace, conversation, opened_by, opened_at, live: [] });
    if ('state' in rig) listed.get(href)?.live.unshift(rig);
  }
  return [...listed.values()];
}
