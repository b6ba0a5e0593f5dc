import { Alert, Anchor, AppShell, Burger, Code, Group, NavLink, Text } from '@mantine/core';
import { useDisclosure } from '@mantine/hooks';
import { Gauge, History, MessagesSquare, ScrollText } from 'lucide-react';
import { type ReactNode, useEffect, useState } from 'react';
import { Link, useLocation, useSearchParams } from 'wouter';
import { NoAnswer } from '../../src/protocol/errors.js';
import { useFeed, useLiveRigs } from '../data/rigs.js';
import { useSession } from '../data/session.js';
import { StateDot } from '../parts/rig-marks.js';
import { AccountMenu } from './account-menu.js';
import { AsksBell } from './asks-bell.js';
import { Brand } from './brand.js';
import { useConversations } from './conversations.js';
import { Palette } from './palette.js';
import { type ShownRig, TellShownRig } from './shown-rig.js';

const LISTED = 20;

function Navigation(): ReactNode {
  const { isAdmin } = useSession();
  const [path] = useLocation();
  const [query] = useSearchParams();
  const pages = [
    ['/', 'Conversations', <MessagesSquare key="" />, path === '/'],
    ['/replays', 'Replays', <History key="" />, path.startsWith('/replay')],
    ['/admin', 'Admin', <Gauge key="" />, path.startsWith('/admin')],
    ['/audit', 'Audit log', <ScrollText key="" />, path === '/audit'],
  ] as const;
  const conversations = useConversations().slice(0, LISTED);
  const item = (href: string, label: string, icon: ReactNode, active: boolean): ReactNode => (
    <NavLink
      key={href}
      component={Link}
      href={href}
      label={label}
      active={active}
      aria-current={active ? 'page' : undefined}
      leftSection={icon}
      noWrap
      py={6}
      bdrs="md"
    />
  );
  return (
    <>
      {pages.slice(0, isAdmin ? undefined : 2).map(([href, label, icon, active]) => item(href, label, icon, active))}
      {conversations.length > 0 && (
        <Text c="dimmed" size="xs" fw={500} px="sm" mt="md" mb={4}>
          Recent
        </Text>
      )}
      {conversations.map(({ href, title, workspace, conversation, live }) => {
        const here =
          path === href ||
          (path === '/conversation' &&
            query.get('conversation') === conversation &&
            query.get('workspace') === workspace);
        return item(href, title, <StateDot state={live[0]?.state} />, here);
      })}
    </>
  );
}

export function Frame({ children }: { children: ReactNode }): ReactNode {
  const [opened, { toggle, close }] = useDisclosure();
  const [path] = useLocation();
  const [query] = useSearchParams();
  const { error } = useLiveRigs();
  const [rig, show] = useState<ShownRig>();
  useFeed();
  useEffect(close, [path, query, close]);
  return (
    <AppShell header={{ height: 48 }} navbar={{ width: 216, breakpoint: 'md', collapsed: { mobile: !opened } }}>
      <AppShell.Header>
        <Group h="100%" px="md" gap="xs" wrap="nowrap">
          <Anchor href="#main" className="skip-link" size="sm">
            Skip to the page
          </Anchor>
          <Burger opened={opened} onClick={toggle} hiddenFrom="md" size="sm" aria-label="Menu" aria-expanded={opened} />
          <Anchor component={Link} href="/" underline="never">
            <Brand />
          </Anchor>
          <div className="spacer" />
          {!error && <AsksBell />}
          <Palette rig={rig} />
          <AccountMenu />
        </Group>
      </AppShell.Header>
      <AppShell.Navbar
        p="xs"
        bg="var(--well)"
        aria-label="Pages"
        style={{ overflow: 'auto' }}
        visibleFrom={opened ? undefined : 'md'}
      >
        <Navigation />
      </AppShell.Navbar>
      <AppShell.Main id="main" tabIndex={-1} style={{ outline: 'none' }}>
        {error && !(error instanceof NoAnswer) && (
          <Alert color="red" radius={0} title="What this page shows may be out of date">
            {error.message}
          </Alert>
        )}
        {error instanceof NoAnswer && (
          <Alert color="red" radius={0} title="The server does not answer">
            This page goes on when it is back. A server that a command started comes back at another address: run{' '}
            <Code>rigyard console</Code>.
          </Alert>
        )}
        <TellShownRig value={show}>{children}</TellShownRig>
      </AppShell.Main>
    </AppShell>
  );
}
