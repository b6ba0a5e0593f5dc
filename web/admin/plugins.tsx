import { Alert, Badge, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import type { PluginDescription, PluginList } from '../../src/client/index.js';
import { describeFinding } from '../../src/protocol/plugins.js';
import { usePlugins } from '../data/plugins.js';
import { Hint } from '../parts/hint.js';
import { type Columns, Grid, Section } from '../parts/page.js';
import { Loaded } from '../parts/states.js';
import { counted, fromNow } from '../parts/wording.js';
import { roughSize } from './memory-chart.js';

const POLL_MS = 5000;

type Row = PluginDescription & Partial<PluginList['health'][number]>;

const seconds = (ms = 0): string => (ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`);

const COLUMNS: Columns<Row> = {
  Plugin: ({ name, description, source, policy }) => (
    <div style={{ overflowWrap: 'anywhere' }}>
      <b>{name}</b> {policy && <Badge color="gray">Policy</Badge>}
      <Hint small>
        {description} · {source}
      </Hint>
    </div>
  ),
  Calls: ({ calls }) => calls,
  Time: ({ busy_ms }) => <span style={{ whiteSpace: 'nowrap' }}>{seconds(busy_ms)}</span>,
  Keeps: ({ keeps, kept_bytes = 0 }) =>
    keeps.length > 0
      ? `${roughSize(kept_bytes)}: ${keeps.map(({ lifetime, what }) => `${what} (${lifetime.replace('_', ' ')})`).join(', ')}`
      : undefined,
  Faults: ({ faults = [] }) =>
    faults.length > 0
      ? faults.map(({ message, count, at }) => (
          <Text key={message} inherit c="var(--mantine-color-error)" style={{ overflowWrap: 'anywhere' }}>
            {message} ({counted(count, 'time')}, last {fromNow(at)})
          </Text>
        ))
      : undefined,
};

export function Plugins(): ReactNode {
  return (
    <Section title="Plugins" text="Since the last start or reload. A call's time includes what it waits for.">
      <Loaded query={usePlugins(POLL_MS)}>
        {({ plugins, health, findings }) => (
          <>
            {findings.map(describeFinding).map((message) => (
              <Alert key={message} color="red" style={{ overflowWrap: 'anywhere' }}>
                {message}
              </Alert>
            ))}
            <Grid
              label="Table of plugins"
              rows={plugins.map((plugin): Row => ({ ...plugin, ...health.find(({ name }) => name === plugin.name) }))}
              keyOf={({ name }) => name}
              columns={COLUMNS}
              whenEmpty="None is loaded."
            />
          </>
        )}
      </Loaded>
    </Section>
  );
}
