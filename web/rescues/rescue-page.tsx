import { Alert, Button } from '@mantine/core';
import { History, LifeBuoy, Trash2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import type { RescueInfo } from '../../src/client/index.js';
import { formatSize } from '../../src/protocol/units.js';
import { Changes } from '../conversation/changes-panel.js';
import { replayLink } from '../data/links.js';
import { useRescues } from '../data/rescues.js';
import { useSession } from '../data/session.js';
import { ConfirmButton } from '../parts/buttons.js';
import { Page, Section } from '../parts/page.js';
import { Empty, Loaded } from '../parts/states.js';
import { counted, fromNow } from '../parts/wording.js';
import { OCCASIONS } from './saved-work.js';

function Rescue({ rescue }: { rescue: RescueInfo }): ReactNode {
  const { yard, mayChange } = useSession();
  const [, go] = useLocation();
  const { id, rig, reason, saved_at, expires_at, bytes, lacking, carried, worktree, local_worktree } = rescue;
  const remove = async (): Promise<void> => {
    await yard.rig(rig).rescue(id).remove();
    go('/');
  };
  const aside = (
    <>
      <Button component={Link} href={replayLink({ rig })} variant="default" leftSection={<History />}>
        Replay
      </Button>
      {mayChange && (
        <ConfirmButton
          title="Remove this saved work?"
          text={
            carried
              ? 'It has been carried back, and the host keeps that.'
              : 'It has not been carried back, and will be gone for good.'
          }
          verb="Remove the work"
          leftSection={<Trash2 />}
          run={remove}
        >
          Remove
        </ConfirmButton>
      )}
    </>
  );
  const facts = `Saved ${OCCASIONS[reason].toLowerCase()}, ${fromNow(saved_at)}. It takes ${formatSize(bytes)}, and is kept until ${new Date(expires_at).toLocaleDateString(undefined, { dateStyle: 'long' })}.`;
  return (
    <Page title={`Saved work of ${rig}`} text={`${facts}${carried ? ' It has been carried back.' : ''}`} aside={aside}>
      {lacking > 0 && (
        <Alert color="orange">
          {counted(lacking, 'part')} of the work could not be saved. A carry-back names each.
        </Alert>
      )}
      <Section title="Changes" text={worktree ?? local_worktree}>
        <Changes source={{ rig, rescue: id, worktree, local_worktree }} mayCarry={mayChange} />
      </Section>
    </Page>
  );
}

export function RescuePage({ id }: { id: string }): ReactNode {
  return (
    <Loaded query={useRescues()}>
      {(all) => {
        const rescue = all.find((each) => each.id === id);
        if (rescue) return <Rescue rescue={rescue} />;
        return (
          <Page title="Saved work">
            <Empty
              icon={<LifeBuoy />}
              title="This work is not here"
              text="It has expired or was removed, or it is someone else's."
            />
          </Page>
        );
      }}
    </Loaded>
  );
}
