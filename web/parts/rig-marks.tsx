import { Badge, Tooltip } from '@mantine/core';
import {
  Bot,
  Cog,
  EyeOff,
  Globe,
  Monitor,
  ShieldAlert,
  ShieldCheck,
  ShieldOff,
  Smartphone,
  SquareTerminal,
  User,
} from 'lucide-react';
import type { ReactNode } from 'react';
import type { HistoryEvent, RigInfo } from '../../src/client/index.js';
import { personOf } from '../../src/protocol/principal.js';
import { isPhone } from '../../src/protocol/rig.js';
import { capitalised } from './wording.js';

export function SurfaceIcon({ surface }: { surface: string }): ReactNode {
  if (isPhone({ surface })) return <Smartphone />;
  return { terminal: <SquareTerminal />, browser: <Globe /> }[surface] ?? <Monitor />;
}

export function AuthorIcon({ by }: { by: HistoryEvent['by'] }): ReactNode {
  return { agent: <Bot />, person: <User />, system: <Cog /> }[by.kind];
}

const STATE_COLORS = {
  booting: 'orange',
  ready: 'teal',
  parked: 'blue',
  hibernating: 'violet',
  hibernated: 'violet',
  closing: 'gray',
  closed: 'gray',
  failed: 'red',
};

export function StateDot({ state = 'closed' }: { state?: RigInfo['state'] }): ReactNode {
  const background = `var(--mantine-color-${STATE_COLORS[state]}-5)`;
  return (
    <span className="dot" role="img" aria-label={state === 'closed' ? 'not running' : state} style={{ background }} />
  );
}

export function StateBadge({ state, word = state }: { state: RigInfo['state']; word?: string }): ReactNode {
  return (
    <Badge
      color="gray"
      leftSection={
        <span aria-hidden style={{ display: 'flex' }}>
          <StateDot state={state} />
        </span>
      }
    >
      {capitalised(word)}
    </Badge>
  );
}

const ENCLOSURES = {
  vm: [
    'Virtual machine',
    'teal',
    <ShieldCheck key="" />,
    'It has its own kernel and disk, and reaches only allowed hosts.',
  ],
  shared_kernel: [
    "Jail: shares the host's kernel",
    'orange',
    <ShieldAlert key="" />,
    'It has its own files and reaches only allowed hosts, but a flaw in the kernel would let it out.',
  ],
  none: ['Not enclosed', 'red', <ShieldOff key="" />, "It runs on the host, with the server's files and network."],
  phone: [
    "Not enclosed: the host's network",
    'red',
    <ShieldOff key="" />,
    'It reaches whatever the host does, and no egress rule applies.',
  ],
} as const;

export function PrivateBadge({ rig }: { rig: RigInfo }): ReactNode {
  if (!rig.private) return null;
  return (
    <Tooltip label={`Only ${personOf(rig.opened_by)}, their agents in this conversation, and admins can see it.`}>
      <Badge color="gray" leftSection={<EyeOff />} miw={36} style={{ flexShrink: 100 }}>
        Private
      </Badge>
    </Tooltip>
  );
}

export function EnclosureBadge({
  enclosure,
  surface,
  accelerator,
}: Pick<RigInfo, 'enclosure' | 'surface'> & { accelerator?: string | null }): ReactNode {
  const [name, color, icon, meaning] = ENCLOSURES[isPhone({ surface }) ? 'phone' : enclosure];
  return (
    <Tooltip label={`${name}. ${meaning}`}>
      <Badge color={color} leftSection={icon} miw={36} style={{ flexShrink: 100 }}>
        {accelerator === 'tcg' ? `${name}, emulated` : name}
      </Badge>
    </Tooltip>
  );
}
