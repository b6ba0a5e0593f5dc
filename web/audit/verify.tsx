import { Alert, Button, Group, Modal, Stack, Text } from '@mantine/core';
import { useDisclosure } from '@mantine/hooks';
import { ShieldCheck } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { Verdict } from '../../src/client/index.js';
import { useSession } from '../data/session.js';
import { AddLine } from '../parts/add-line.js';
import { CopyIcon } from '../parts/buttons.js';
import { counted } from '../parts/wording.js';

export function Verify(): ReactNode {
  const { yard } = useSession();
  const [opened, { open, close }] = useDisclosure();
  const [verdict, setVerdict] = useState<Verdict & { withSeal: boolean }>();
  const verify = async (seal: string): Promise<void> => {
    setVerdict(undefined);
    setVerdict({ ...(await yard.verifyAudit(seal || undefined)), withSeal: seal !== '' });
  };
  return (
    <>
      <Button variant="default" leftSection={<ShieldCheck />} onClick={open}>
        Verify
      </Button>
      <Modal
        opened={opened}
        onClose={close}
        onExitTransitionEnd={() => setVerdict(undefined)}
        title="Verify the log"
        size="lg"
      >
        <Stack gap="sm">
          <Text size="sm">
            This finds an event that was changed, removed or reordered. Only a seal that you have kept elsewhere shows
            that the whole log was not rewritten.
          </Text>
          <AddLine
            label="An earlier seal"
            placeholder="An earlier seal, if you have one"
            verb="Verify"
            optional
            submit={verify}
          />
          {verdict?.fault && (
            <Alert color="red" title="The log is not whole">
              {verdict.fault.detail}
            </Alert>
          )}
          {verdict?.seal && (
            <Alert
              title={`The log is whole: ${counted(verdict.events, 'event')}${verdict.withSeal ? ', and it agrees with the seal' : ''}`}
            >
              Keep this seal where no one at this server can change it.
              <Group gap="xs" wrap="nowrap" mt={4}>
                <span className="code">{verdict.seal}</span>
                <CopyIcon text={verdict.seal} what="the seal" />
              </Group>
            </Alert>
          )}
        </Stack>
      </Modal>
    </>
  );
}
