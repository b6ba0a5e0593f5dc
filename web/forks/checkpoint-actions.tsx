import { ActionIcon, Button, Menu, Modal, Text } from '@mantine/core';
import { useDisclosure } from '@mantine/hooks';
import type { UseQueryResult } from '@tanstack/react-query';
import { Ellipsis, Play } from 'lucide-react';
import type { ReactNode } from 'react';
import { useLocation } from 'wouter';
import type { CheckpointInfo } from '../../src/client/index.js';
import { DEFAULT_KEEP } from '../../src/protocol/checkpoints.js';
import { rigLink } from '../data/links.js';
import { useRead, useSession } from '../data/session.js';
import { useChange } from '../data/use-change.js';
import { AddLine } from '../parts/add-line.js';
import { Confirm } from '../parts/buttons.js';
import { toast } from '../parts/toasts.js';
import { capitalised, fromNow } from '../parts/wording.js';

type Props = { checkpoint: CheckpointInfo };

export function useCheckpoints(): UseQueryResult<CheckpointInfo[]> {
  return useRead(['checkpoints'], (yard) => yard.checkpoints());
}

export function lifeOf({ expires_at, starting_point }: CheckpointInfo): string {
  if (!expires_at) return 'Goes when its rig closes';
  return `${starting_point ? 'Starting point' : 'Kept'}, expires ${fromNow(expires_at)}`;
}

export function OpenFromHere({ checkpoint: { id, name } }: Props): ReactNode {
  const { yard, mayChange } = useSession();
  const [, go] = useLocation();
  const open = useChange(async () => go(rigLink((await yard.checkpoint(id).open()).id)));
  return (
    mayChange && (
      <Button
        variant="light"
        flex="none"
        leftSection={<Play />}
        aria-label={`Open from here: ${name}`}
        loading={open.isPending}
        // The second click of a double one comes before the button is drawn as busy.
        onClick={({ detail }) => detail > 1 || open.mutate()}
      >
        Open from here
      </Button>
    )
  );
}

export function CheckpointMenu({ checkpoint }: Props): ReactNode {
  const { yard, mayChange, isAdmin } = useSession();
  const { id, name, expires_at, starting_point, engine, surface } = checkpoint;
  const handle = yard.checkpoint(id);
  const [keeping, { open, close }] = useDisclosure();
  const remove = useChange(() => handle.remove());
  const start = useChange(async () => {
    await handle.setStartingPoint(!starting_point);
    toast(`New ${capitalised(engine ?? surface)} rigs start from ${starting_point ? 'their image' : `"${name}"`}.`);
  });
  if (!mayChange) return null;
  return (
    <>
      <Confirm
        title={`Remove "${name}"?`}
        text="Rigs that were opened from it go on."
        verb="Remove"
        onConfirm={() => remove.mutate()}
      >
        {(ask) => (
          <Menu position="bottom-end" shadow="md">
            <Menu.Target>
              <ActionIcon variant="subtle" color="gray" aria-label={`More for ${name}`}>
                <Ellipsis />
              </ActionIcon>
            </Menu.Target>
            <Menu.Dropdown>
              <Menu.Item onClick={open}>{expires_at ? 'Change its expiry…' : 'Keep…'}</Menu.Item>
              {isAdmin && expires_at && (
                <Menu.Item onClick={() => start.mutate()}>
                  {starting_point ? 'Stop starting new rigs from it' : "Start the workspace's new rigs from it"}
                </Menu.Item>
              )}
              <Menu.Item onClick={ask}>Remove…</Menu.Item>
            </Menu.Dropdown>
          </Menu>
        )}
      </Confirm>
      <Modal opened={keeping} onClose={close} title={`Keep "${name}"`}>
        <Text size="sm" mb="sm">
          It outlasts its rig for this long from now. Members of the workspace can open it, with all that was in its
          memory and on its disk.
        </Text>
        <AddLine
          label="How long to keep it"
          placeholder="Such as 12h or 30d"
          verb="Keep"
          initial={DEFAULT_KEEP}
          submit={(expires_in) => handle.keep({ expires_in }).then(close)}
        />
      </Modal>
    </>
  );
}
