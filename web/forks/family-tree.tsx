import { Anchor, Group, Text } from '@mantine/core';
import type { UseQueryResult } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { OpenedRig } from '../../src/client/index.js';
import { describeAuthor } from '../../src/protocol/principal.js';
import { rigLink } from '../data/links.js';
import { useLiveRigs } from '../data/rigs.js';
import { useRead } from '../data/session.js';
import { StateDot } from '../parts/rig-marks.js';
import { Loaded } from '../parts/states.js';
import { nameOf, timeOfDay } from '../parts/wording.js';

/** Deeper ones are not indented further. */
const MAX_INDENTS = 6;

export function useFamily(id: string): UseQueryResult<OpenedRig[]> {
  return useRead(['opened', 'family', id], (yard) => yard.rig(id).family());
}

function Member({ rig, current }: { rig: OpenedRig; current: boolean }): ReactNode {
  const state = useLiveRigs().data?.find(({ id }) => id === rig.id)?.state;
  const { parent, opened_by, opened_at } = rig;
  const how = parent && (parent.checkpoint === null ? 'forked' : `from "${parent.checkpoint}"`);
  return (
    <Group gap="xs" wrap="nowrap" align="baseline" py={3}>
      <StateDot state={state} />
      <div style={{ minWidth: 0, overflowWrap: 'anywhere' }}>
        <Anchor component={Link} href={rigLink(rig.id)} size="sm" fw={current ? 700 : undefined} aria-current={current}>
          {nameOf(rig)}
        </Anchor>
        <Text c="dimmed" fz={11.5}>
          {[how, describeAuthor(opened_by), timeOfDay(opened_at)].filter(Boolean).join(' · ')}
        </Text>
      </div>
    </Group>
  );
}

interface BranchProps {
  rigs: readonly OpenedRig[];
  family: readonly OpenedRig[];
  current: string;
  depth: number;
}

function Branches({ rigs, family, current, depth }: BranchProps): ReactNode {
  if (rigs.length === 0) return null;
  return (
    <ul
      className="family"
      data-indented={(depth > 0 && depth <= MAX_INDENTS) || undefined}
      aria-label={depth === 0 ? 'Family tree' : undefined}
    >
      {rigs.map((rig) => (
        <li key={rig.id}>
          <Member rig={rig} current={rig.id === current} />
          <Branches
            rigs={family.filter(({ parent }) => parent?.rig === rig.id)}
            family={family}
            current={current}
            depth={depth + 1}
          />
        </li>
      ))}
    </ul>
  );
}

/** A rig whose parent this person cannot see stands at the top. */
export function FamilyTree({ id }: { id: string }): ReactNode {
  return (
    <Loaded query={useFamily(id)}>
      {(family) => {
        const tops = family.filter(({ parent }) => !family.some((each) => each.id === parent?.rig));
        return <Branches rigs={tops} family={family} current={id} depth={0} />;
      }}
    </Loaded>
  );
}
