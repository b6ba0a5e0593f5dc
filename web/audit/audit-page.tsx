import { Anchor, Button, Group, Text } from '@mantine/core';
import { Download, Play } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, useSearchParams } from 'wouter';
import type { AuditEvent } from '../../src/client/index.js';
import { describeEvent } from '../../src/events/describe.js';
import { describeAuthor } from '../../src/protocol/principal.js';
import { replayLink } from '../data/links.js';
import { useSession } from '../data/session.js';
import { useChange } from '../data/use-change.js';
import { AdminsOnly } from '../parts/admins-only.js';
import { download } from '../parts/downloads.js';
import { type Columns, Grid, Page } from '../parts/page.js';
import { Paged } from '../parts/paged.js';
import { AuthorIcon } from '../parts/rig-marks.js';
import { dayAndTime } from '../parts/wording.js';
import { Filters, filterIn } from './filters.js';
import { Verify } from './verify.js';

const PAGE_EVENTS = 100;

const COLUMNS: Columns<AuditEvent> = {
  When: ({ at }) => <span style={{ whiteSpace: 'nowrap' }}>{dayAndTime(at)}</span>,
  Who: ({ by }) => (
    <Group gap={6} wrap="nowrap" w="max-content" maw={230}>
      <AuthorIcon by={by} />
      {describeAuthor(by)}
    </Group>
  ),
  What: (event) => (
    <div style={{ overflowWrap: 'anywhere' }}>
      {describeEvent(event)}{' '}
      <Text span c="dimmed" size="xs">
        {event.type}
      </Text>
    </div>
  ),
  Conversation: ({ conversation }) => conversation,
  Replay: ({ rig, at }) =>
    rig && (
      <Anchor
        component={Link}
        href={replayLink({ rig }, at)}
        inherit
        display="flex"
        style={{ alignItems: 'center', gap: 4 }}
        mih={24}
      >
        <Play />
        <span className="code" style={{ whiteSpace: 'nowrap' }}>
          {rig}
        </span>
      </Anchor>
    ),
};

function Log(): ReactNode {
  const { yard } = useSession();
  const [query] = useSearchParams();
  const filter = filterIn(query);
  const save = useChange(async (format: 'csv' | 'jsonl') =>
    download(`audit.${format}`, await yard.exportAudit(format, filter)),
  );
  const read = (after: string | undefined) =>
    yard
      .auditPage({ ...filter, order: 'newest', after, limit: PAGE_EVENTS })
      .then(({ events, next }) => ({ items: events, next }));
  const buttons = (['csv', 'jsonl'] as const).map((format) => (
    <Button
      key={format}
      variant="default"
      leftSection={<Download />}
      loading={save.isPending && save.variables === format}
      onClick={() => save.mutate(format)}
    >
      {format.toUpperCase()}
    </Button>
  ));
  return (
    <Page title="Audit log" text="Who did what, newest first." aside={[<Verify key="verify" />, ...buttons]}>
      <Filters />
      <Paged queryKey={['audit', filter]} read={read}>
        {(events) => (
          <Grid
            label="Events"
            rows={events}
            keyOf={({ cursor }) => cursor}
            columns={COLUMNS}
            minWidth={900}
            whenEmpty="No event matches these filters."
          />
        )}
      </Paged>
    </Page>
  );
}

export function AuditPage(): ReactNode {
  return (
    <AdminsOnly title="Audit log">
      <Log />
    </AdminsOnly>
  );
}
