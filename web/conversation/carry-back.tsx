import { Alert, Button, Code, Group, List, Text } from '@mantine/core';
import { Download, FolderInput, GitMerge } from 'lucide-react';
import type { ReactNode } from 'react';
import type { RigInfo } from '../../src/client/index.js';
import { summaryOf } from '../../src/protocol/summary.js';
import { useSession } from '../data/session.js';
import { useChange } from '../data/use-change.js';
import { Confirm } from '../parts/buttons.js';
import { download } from '../parts/downloads.js';
import { Hint } from '../parts/hint.js';

/** The work of a live rig, or one of a rig's rescues. */
export interface WorkSource extends Pick<RigInfo, 'worktree' | 'local_worktree'> {
  rig: string;
  rescue?: string;
}

const SHOWN_NOTES = 50;

export function CarryBack({ source }: { source: WorkSource }): ReactNode {
  const { yard } = useSession();
  const { rig, rescue, worktree, local_worktree } = source;
  const carry = useChange(async (action: 'carry_back' | 'apply_work') => {
    const diff: Uint8Array[] = [];
    const reply = await yard.rig(rig).stream({ action, rescue }, { onOutput: (_channel, bytes) => diff.push(bytes) });
    return {
      ...reply,
      diff,
      title: action === 'apply_work' ? 'Applied' : worktree ? 'Carried back' : 'The diff is ready',
    };
  });
  const command = `rigyard carry-back ${rescue ?? rig}`;
  if (local_worktree) {
    return (
      <Hint small>
        Its folder is on another host. There, run <Code>{command}</Code>.
      </Hint>
    );
  }
  const { data } = carry;
  const notes = data ? [...data.conflict_notes, ...data.left_behind] : [];
  const isBusy = (action: string): boolean => carry.isPending && carry.variables === action;
  return (
    <>
      <Group gap="xs" flex="none">
        <Button
          leftSection={<FolderInput />}
          loading={isBusy('carry_back')}
          disabled={isBusy('apply_work')}
          onClick={() => carry.mutate('carry_back')}
        >
          {worktree ? 'Carry back' : 'Make a diff'}
        </Button>
        {worktree && (
          <Confirm
            title="Apply to your files?"
            text={`The rig's changes are merged into the files of ${worktree}. Your own edits stay, and where both changed the same lines, both versions are kept. No branch moves.`}
            verb="Apply the changes"
            color="teal"
            onConfirm={() => carry.mutate('apply_work')}
          >
            {(ask) => (
              <Button
                variant="default"
                leftSection={<GitMerge />}
                loading={isBusy('apply_work')}
                disabled={isBusy('carry_back')}
                onClick={ask}
              >
                Apply to files
              </Button>
            )}
          </Confirm>
        )}
      </Group>
      {!worktree && (
        <Hint small>
          It has no folder on the host. To put its work into one, run <Code>{command} DIR --apply</Code>.
        </Hint>
      )}
      {data && (
        <Alert title={data.title} color={data.conflicts.length > 0 ? 'orange' : undefined} flex="none" role="status">
          <Text size="xs" style={{ whiteSpace: 'pre-wrap', overflowWrap: 'anywhere' }}>
            {summaryOf(data.text)}
          </Text>
          {notes.length > 0 && (
            <List size="xs" mt={4} style={{ overflowWrap: 'anywhere' }}>
              {notes.slice(0, SHOWN_NOTES).map(({ path, why }, index) => (
                <List.Item key={index}>
                  <span className="code">{path}</span>: {why}
                </List.Item>
              ))}
              {notes.length > SHOWN_NOTES && <List.Item>and {notes.length - SHOWN_NOTES} more</List.Item>}
            </List>
          )}
          {data.diff.length > 0 && (
            <Button
              mt="xs"
              variant="default"
              leftSection={<Download />}
              onClick={() => void download(`${rescue ?? rig}.diff`, data.diff)}
            >
              Save the diff
            </Button>
          )}
        </Alert>
      )}
    </>
  );
}
