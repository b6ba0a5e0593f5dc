import { Button, Group, Modal, Text } from '@mantine/core';
import { createContext, type ReactNode, use, useState } from 'react';
import { useSession } from '../data/session.js';
import { toast, toastError } from '../parts/toasts.js';

type Grant = '10m' | 'always' | undefined;

/** The server enforces each person's choices. These ask it first, so that a refusal can be put as a question. */
interface Crossing {
  mayCopy: () => Promise<boolean>;
  mayPaste: () => Promise<boolean>;
}

const CrossingContext = createContext<Crossing | undefined>(undefined);

export function useCrossing(): Crossing {
  const crossing = use(CrossingContext);
  if (!crossing) throw new Error('No one is there to ask.');
  return crossing;
}

export function CrossingProvider({ children }: { children: ReactNode }): ReactNode {
  const { yard } = useSession();
  const [asking, setAsking] = useState<{ answer: (grant: Grant) => void }>();
  const answer = (grant: Grant): void => {
    setAsking(undefined);
    asking?.answer(grant);
  };
  const crossing: Crossing = {
    async mayCopy() {
      const { copy, copy_until } = await yard.clipboard();
      if (copy === 'never') toast('Nothing was copied out: you have turned that off, under your name.', 'orange');
      if (copy !== 'ask' || copy_until !== null) return copy !== 'never';
      const grant = await new Promise<Grant>((resolve) => setAsking({ answer: resolve }));
      if (grant) await yard.setClipboard({ copy: grant }).catch(toastError);
      return grant !== undefined;
    },
    async mayPaste() {
      const allowed = (await yard.clipboard()).paste === 'always';
      if (!allowed) toast('Nothing of yours was pasted: you have turned that off, under your name.', 'orange');
      return allowed;
    },
  };
  return (
    <CrossingContext value={crossing}>
      {children}
      <Modal opened={asking !== undefined} onClose={() => answer(undefined)} title="Copy out of rigs?">
        <Text size="sm">
          What you copy goes to your own clipboard. It comes from a machine that you may not trust, so look at it before
          you paste it into a terminal.
        </Text>
        <Group justify="end" mt="lg" gap="xs">
          <Button variant="subtle" color="gray" onClick={() => answer(undefined)}>
            Not now
          </Button>
          <Button variant="default" onClick={() => answer('always')}>
            Always
          </Button>
          <Button data-autofocus onClick={() => answer('10m')}>
            For 10 minutes
          </Button>
        </Group>
      </Modal>
    </CrossingContext>
  );
}
