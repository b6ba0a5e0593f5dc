import type { ButtonProps } from '@mantine/core';
import type { ReactNode } from 'react';
import type { CheckpointInfo, Rewound } from '../../src/client/index.js';
import { useSession } from '../data/session.js';
import { ConfirmButton } from '../parts/buttons.js';
import { toast } from '../parts/toasts.js';

const MAX_NAMED = 5;

function tellNotUndone({ pushes, hosts }: Rewound['not_undone']): void {
  const all = [
    ...pushes.map(({ ref, repository }) => `pushed ${ref} to ${repository}`),
    ...hosts.map((host) => `reached ${host}`),
  ];
  const more = all.length > MAX_NAMED ? `, and ${all.length - MAX_NAMED} more` : '';
  if (all.length > 0) toast(`Not undone: the rig has ${all.slice(0, MAX_NAMED).join(', ')}${more}.`, 'yellow');
}

export function RewindButton({
  checkpoint: { rig, id, name },
  ...button
}: ButtonProps & { checkpoint: CheckpointInfo }): ReactNode {
  const { yard } = useSession();
  const rewind = async (): Promise<void> => {
    const { before, not_undone } = await yard.rig(rig).rewind(id);
    toast(`The rig is back at "${name}".${before ? ` To undo this, rewind to "${before.name}".` : ''}`);
    tellNotUndone(not_undone);
  };
  return (
    <ConfirmButton
      title={`Rewind to "${name}"?`}
      text="The machine's files and programs go back to how they were then, and running actions are cancelled. Unless steps are turned off, the machine is saved first, so that you can undo this. Pushes, and whatever the rig has sent out, stay."
      verb="Rewind"
      aria-label={`Rewind to ${name}`}
      run={rewind}
      {...button}
    />
  );
}
