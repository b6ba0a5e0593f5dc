import { Alert, Button, Code, Group, Stack, Text } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { Download, FolderInput, GitCompare, RotateCw } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Rig, RigInfo } from '../../src/client/index.js';
import { AbortScope } from '../../src/protocol/abort.js';
import { whyLocked } from '../data/rights.js';
import { useSession } from '../data/session.js';
import { useChange } from '../data/use-change.js';
import { IconButton } from '../parts/buttons.js';
import { download } from '../parts/downloads.js';
import { Empty, Loaded } from '../parts/states.js';
import { counted } from '../parts/wording.js';

const SHOWN_CHARS = 500_000;
const OPEN_FILES = 10;

interface FileDiff {
  path: string;
  lines: string[];
}

async function readDiff(rig: Rig): Promise<{ files: FileDiff[]; cut: boolean }> {
  using scope = new AbortScope();
  const decoder = new TextDecoder();
  let text = '';
  const onOutput = (_channel: string, bytes: Uint8Array): void => {
    if ((text += decoder.decode(bytes, { stream: true })).length > SHOWN_CHARS) scope.abort(new Error('It is cut.'));
  };
  await rig.stream({ action: 'diff' }, { onOutput, signal: scope.signal }).catch((error: unknown) => {
    if (!scope.signal.aborted) throw error;
  });
  const files = text
    .split(/(?:^|\n)diff --git /)
    .slice(1)
    .map((part): FileDiff => {
      const [heading = '', ...lines] = part.trimEnd().split('\n');
      const start = lines.findIndex((line) => line.startsWith('@@'));
      return {
        path: heading.replace(/^.* "?b\//, '').replace(/"$/, ''),
        lines: start < 0 ? lines.slice(0, 3) : lines.slice(start),
      };
    });
  return { files, cut: scope.signal.aborted };
}

function File({ path, lines, open }: FileDiff & { open: boolean }): ReactNode {
  const count = (sign: string): number => lines.filter((line) => line.startsWith(sign)).length;
  return (
    <details open={open}>
      <summary style={{ cursor: 'pointer', padding: '4px 0' }}>
        <span className="code">{path}</span>{' '}
        <Text span c="dimmed" size="xs">
          +{count('+')} −{count('-')}
        </Text>
      </summary>
      <div className="output">
        {lines.map((line, index) => (
          <div key={index} className={{ '+': 'diff-added', '-': 'diff-removed' }[line.charAt(0)]}>
            {line || ' '}
          </div>
        ))}
      </div>
    </details>
  );
}

function CarryBack({ rig }: { rig: RigInfo }): ReactNode {
  const session = useSession();
  const carry = useChange(async () => {
    const diff: Uint8Array[] = [];
    const { text, conflicts } = await session.yard
      .rig(rig.id)
      .stream({ action: 'carry_back' }, { onOutput: (_channel, bytes) => diff.push(bytes) });
    // The server's own words come before the first fence.
    return { summary: text.split(/^<untrusted-/m)[0], conflicts, diff };
  });
  if (rig.local_worktree) {
    return (
      <Text size="xs" c="dimmed">
        Its folder is on another host. There, run <Code>rigyard carry-back {rig.id}</Code>.
      </Text>
    );
  }
  if (!rig.worktree || whyLocked(session, rig)) return null;
  const { data } = carry;
  return (
    <>
      <Button leftSection={<FolderInput />} flex="none" loading={carry.isPending} onClick={() => carry.mutate()}>
        Carry back
      </Button>
      {data && (
        <Alert title="Carried back" flex="none" role="status">
          <Text size="xs" style={{ whiteSpace: 'pre-wrap', overflowWrap: 'anywhere' }}>
            {[data.summary, ...data.conflicts].join('\n').trim()}
          </Text>
          {data.diff.length > 0 && (
            <Button
              mt="xs"
              variant="default"
              leftSection={<Download />}
              onClick={() => void download(`${rig.id}.diff`, data.diff)}
            >
              Save the diff
            </Button>
          )}
        </Alert>
      )}
    </>
  );
}

function Changes({ rig }: { rig: RigInfo }): ReactNode {
  const { yard } = useSession();
  // Each read is an action in the rig, so there is none but on request.
  const diff = useQuery({
    queryKey: ['diff', rig.id],
    queryFn: () => readDiff(yard.rig(rig.id)),
    refetchOnWindowFocus: false,
    meta: { onRequest: true },
  });
  return (
    <Loaded query={diff}>
      {({ files, cut }) => (
        <Stack className="scrolls" p="sm" gap="xs">
          <Group justify="space-between" wrap="nowrap">
            <Text size="sm">
              {files.length > 0 ? `${counted(files.length, 'file')} changed` : 'Nothing has changed.'}
              {cut && ', and more than can be shown'}
            </Text>
            <IconButton label="Read the changes again" loading={diff.isFetching} onClick={() => void diff.refetch()}>
              <RotateCw />
            </IconButton>
          </Group>
          <CarryBack rig={rig} />
          {files.map((file, index) => (
            <File key={`${index} ${file.path}`} {...file} open={index < OPEN_FILES} />
          ))}
        </Stack>
      )}
    </Loaded>
  );
}

export function ChangesPanel({ rig }: { rig: RigInfo }): ReactNode {
  if (rig.worktree ?? rig.local_worktree ?? rig.repository) return <Changes rig={rig} />;
  return (
    <Empty
      icon={<GitCompare />}
      title="No project"
      text="This rig was opened without a folder or a repository, so there is nothing to compare."
    />
  );
}
