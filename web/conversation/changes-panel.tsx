import { Button, Group, Stack, Text } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { RotateCw } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { Rig, RigInfo } from '../../src/client/index.js';
import { AbortScope } from '../../src/protocol/abort.js';
import { whyLocked } from '../data/rights.js';
import { useSession } from '../data/session.js';
import { IconButton } from '../parts/buttons.js';
import { Loaded } from '../parts/states.js';
import { counted } from '../parts/wording.js';
import { CarryBack, type WorkSource } from './carry-back.js';

const SHOWN_CHARS = 500_000;
const OPEN_FILES = 10;

interface FileDiff {
  path: string;
  lines: string[];
}

async function readDiff(rig: Rig, rescue: string | undefined): Promise<{ files: FileDiff[]; cut: boolean }> {
  using scope = new AbortScope();
  const decoder = new TextDecoder();
  let text = '';
  const onOutput = (_channel: string, bytes: Uint8Array): void => {
    if ((text += decoder.decode(bytes, { stream: true })).length > SHOWN_CHARS) scope.abort(new Error('It is cut.'));
  };
  await rig.stream({ action: 'diff', rescue }, { onOutput, signal: scope.signal }).catch((error: unknown) => {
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

export function Changes({ source, mayCarry }: { source: WorkSource; mayCarry: boolean }): ReactNode {
  const { yard } = useSession();
  // Each read is an action in the rig, so there is none but on request.
  const diff = useQuery({
    queryKey: ['diff', source.rescue ?? source.rig],
    queryFn: () => readDiff(yard.rig(source.rig), source.rescue),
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
          {mayCarry && <CarryBack source={source} />}
          {files.map((file, index) => (
            <File key={`${index} ${file.path}`} {...file} open={index < OPEN_FILES} />
          ))}
        </Stack>
      )}
    </Loaded>
  );
}

export function ChangesPanel({ rig }: { rig: RigInfo }): ReactNode {
  const { id, worktree, local_worktree, state } = rig;
  const session = useSession();
  const [isWanted, want] = useState(false);
  if (!isWanted && (state === 'hibernating' || state === 'hibernated'))
    return (
      <Stack p="sm" gap="xs" align="start">
        <Text size="sm">The changes are read in the machine, which is hibernated.</Text>
        <Button onClick={() => want(true)}>Wake it, and read them</Button>
      </Stack>
    );
  return <Changes source={{ rig: id, worktree, local_worktree }} mayCarry={!whyLocked(session, rig)} />;
}
