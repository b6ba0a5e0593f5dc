import { Container, Group, Paper, Stack, Table, Text, Title, VisuallyHidden } from '@mantine/core';
import type { UseQueryResult } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Hint } from './hint.js';
import { Loaded } from './states.js';
import { useTitle } from './use-title.js';

interface Headed {
  title: string;
  text?: ReactNode;
  /** Controls beside the title. */
  aside?: ReactNode;
  children: ReactNode;
}

function Heading({ title, text, aside, order }: Omit<Headed, 'children'> & { order: 1 | 2 }): ReactNode {
  return (
    <Group justify="space-between" align="start" gap="xs">
      <div style={{ flex: '1 1 240px' }}>
        <Title order={order}>{title}</Title>
        {text && <Hint>{text}</Hint>}
      </div>
      <Group gap="xs">{aside}</Group>
    </Group>
  );
}

export function Page({ children, ...heading }: Headed): ReactNode {
  useTitle(heading.title);
  return (
    <Container size="xl" py="lg">
      <Stack gap="lg">
        <Heading {...heading} order={1} />
        {children}
      </Stack>
    </Container>
  );
}

export function Section({ children, ...heading }: Headed): ReactNode {
  return (
    <Paper component="section" aria-label={heading.title} withBorder p="md" miw={0}>
      <Stack gap="sm">
        <Heading {...heading} order={2} />
        {children}
      </Stack>
    </Paper>
  );
}

/** By heading. The heading `Actions` is not shown. */
export type Columns<Row> = Record<string, (row: Row) => ReactNode>;

interface GridProps<Row> {
  label: string;
  rows: readonly Row[];
  keyOf: (row: Row) => string;
  columns: Columns<Row>;
  whenEmpty: string;
  minWidth?: number;
}

export function Grid<Row>({ label, rows, keyOf, columns, whenEmpty, minWidth = 720 }: GridProps<Row>): ReactNode {
  if (rows.length === 0) {
    return (
      <Text c="dimmed" size="sm" ta="center" py="md">
        {whenEmpty}
      </Text>
    );
  }
  return (
    <Table.ScrollContainer
      className="grid"
      minWidth={minWidth}
      type="native"
      tabIndex={0}
      role="group"
      aria-label={label}
      pos="relative"
    >
      <Table highlightOnHover fz={13}>
        <Table.Thead>
          <Table.Tr>
            {Object.keys(columns).map((name) => (
              <Table.Th key={name} c="dimmed" fw={500}>
                {name === 'Actions' ? <VisuallyHidden>{name}</VisuallyHidden> : name}
              </Table.Th>
            ))}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {rows.map((row) => (
            <Table.Tr key={keyOf(row)}>
              {Object.entries(columns).map(([name, cell]) => (
                <Table.Td
                  key={name}
                  data-heading={name === 'Actions' ? '' : name}
                  ta={name === 'Actions' ? 'right' : undefined}
                >
                  {cell(row) ?? '–'}
                </Table.Td>
              ))}
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
    </Table.ScrollContainer>
  );
}

/** A grid of the rows that a query reads. */
export function LoadedGrid<Row>({
  query,
  ...grid
}: Omit<GridProps<Row>, 'rows'> & { query: UseQueryResult<Row[]> }): ReactNode {
  return <Loaded query={query}>{(rows) => <Grid rows={rows} {...grid} />}</Loaded>;
}
