import { Anchor, Button, Popover, Stack } from '@mantine/core';
import { Bell } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { AskCard } from '../conversation/ask-card.js';
import { rigLink } from '../data/links.js';
import { useLiveRigs } from '../data/rigs.js';
import { counted, nameOf } from '../parts/wording.js';

/** The asks of all rigs, whichever page is open. */
export function AsksBell(): ReactNode {
  const { data: rigs = [] } = useLiveRigs();
  const asks = rigs.flatMap((rig) => rig.asks.map((ask) => ({ rig, ask })));
  return (
    <div aria-live="polite">
      {asks.length > 0 && (
        <Popover position="bottom-end" width={350} shadow="md" trapFocus returnFocus>
          <Popover.Target>
            <Button variant="light" color="orange" leftSection={<Bell />}>
              {counted(asks.length, 'ask')}
            </Button>
          </Popover.Target>
          <Popover.Dropdown p="xs" mah="80dvh" style={{ overflow: 'auto' }}>
            <Stack gap="xs">
              {asks.map(({ rig, ask }) => (
                <AskCard key={ask.id} ask={ask}>
                  <Anchor component={Link} href={rigLink(rig.id)} size="xs">
                    {[rig.conversation, nameOf(rig)].filter(Boolean).join(' · ')}
                  </Anchor>
                </AskCard>
              ))}
            </Stack>
          </Popover.Dropdown>
        </Popover>
      )}
    </div>
  );
}
