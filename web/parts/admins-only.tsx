import { Lock } from 'lucide-react';
import type { ReactNode } from 'react';
import { useSession } from '../data/session.js';
import { Page } from './page.js';
import { Empty } from './states.js';

export function AdminsOnly({ title, children }: { title: string; children: ReactNode }): ReactNode {
  if (useSession().isAdmin) return children;
  return (
    <Page title={title}>
      <Empty
        icon={<Lock />}
        title="This page is for admins"
        text="The history of each rig that you can see is under Replays."
      />
    </Page>
  );
}
