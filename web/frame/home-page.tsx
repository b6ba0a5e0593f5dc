import { Badge, Button, Code, Group, Modal, Paper, SimpleGrid, Stack, Text, Title } from '@mantine/core';
import { useDisclosure } from '@mantine/hooks';
import { Hand, MessagesSquare, Plus } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import { describeAuthor } from '../../src/protocol/principal.js';
import { label } from '../../src/protocol/fields.js';
import { parseInput } from '../../src/protocol/errors.js';
import { conversationLink } from '../data/links.js';
import { useOpenedRigs } from '../data/rigs.js';
import { useSession } from '../data/session.js';
import { AddLine } from '../parts/add-line.js';
import { CopyIcon } from '../parts/buttons.js';
import { Page } from '../parts/page.js';
import { StateDot } from '../parts/rig-marks.js';
import { Empty, Loaded } from '../parts/states.js';
import { counted, fromNow, nameOf } from '../parts/wording.js';
import { SavedWork } from '../rescues/saved-work.js';
import { type Listed, useConversations } from './conversations.js';

const CONNECT = 'claude mcp add rigyard -- /path/to/rigyard/scripts/rigyard mcp';

function Card({ href, title, live, opened_by, opened_at }: Listed): ReactNode {
  const asks = live.flatMap((rig) => rig.asks).length;
  const holder = live.find((rig) => rig.controller)?.controller?.name;
  return (
    <Paper component={Link} href={href} withBorder p="md" c="inherit" miw={0}>
      <Title order={2} lineClamp={1} style={{ overflowWrap: 'anywhere' }}>
        {title}
      </Title>
      <Text c="dimmed" size="xs" truncate>
        {describeAuthor(opened_by)} · {fromNow(opened_at)}
      </Text>
      <Group gap={6} mt="sm">
        {live.map((rig) => (
          <Badge key={rig.id} color="gray" leftSection={<StateDot state={rig.state} />}>
            {nameOf(rig)}
          </Badge>
        ))}
        {live.length === 0 && <Badge color="gray">No machine is running</Badge>}
        {holder && <Badge leftSection={<Hand />}>{holder} has control</Badge>}
        {asks > 0 && <Badge color="orange">{counted(asks, 'ask')} waiting</Badge>}
      </Group>
    </Paper>
  );
}

export function HomePage(): ReactNode {
  const { me, mayChange } = useSession();
  const conversations = useConversations();
  const [naming, { open, close }] = useDisclosure();
  const [, go] = useLocation();
  const begin = async (name: string): Promise<void> =>
    go(conversationLink({ workspace: me.workspace, conversation: parseInput(label, name) }));
  const beginning = mayChange && (
    <Button leftSection={<Plus />} onClick={open}>
      New conversation
    </Button>
  );
  return (
    <Page title="Conversations" text="Each has the machines that an agent and you share." aside={beginning}>
      <SavedWork />
      <Loaded query={useOpenedRigs()}>
        {() =>
          conversations.length > 0 ? (
            <SimpleGrid cols={{ base: 1, sm: 2, lg: 3 }}>
              {conversations.map((each) => (
                <Card key={each.href} {...each} />
              ))}
            </SimpleGrid>
          ) : (
            <Empty
              icon={<MessagesSquare />}
              color="teal"
              title="No conversations yet"
              text="Give an agent Rigyard from a project's folder. Its conversation shows here with its first action."
            >
              <Group gap={4} wrap="nowrap">
                <Code p="xs">{CONNECT}</Code>
                <CopyIcon text={CONNECT} what="the command" />
              </Group>
            </Empty>
          )
        }
      </Loaded>
      <Modal opened={naming} onClose={close} title="New conversation">
        <Stack gap="sm">
          <Text size="sm">
            An agent joins it with <Code>rigyard mcp --conversation NAME</Code>.
          </Text>
          <AddLine label="Name" placeholder="Its name" verb="Create" initial={me.conversation ?? ''} submit={begin} />
        </Stack>
      </Modal>
    </Page>
  );
}
