import { Autocomplete, Button, Group, NativeSelect, SimpleGrid } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import { useSearchParams } from 'wouter';
import type { AuditFilter } from '../../src/client/index.js';
import { EVENT_TYPES } from '../../src/events/all-types.js';
import { auditFilter } from '../../src/protocol/history.js';
import { isoTime, parseDuration } from '../../src/protocol/units.js';
import { useOpenedRigs } from '../data/rigs.js';
import { useNames } from '../data/tokens.js';
import { Form } from '../parts/form.js';
import { capitalised } from '../parts/wording.js';

const SUGGESTED = 8;

/** Each filter, with a hint of what it takes. */
const FILTERS = {
  person: 'With their agents',
  agent: '',
  conversation: '',
  rig: 'rig_…',
  type: '',
  host: 'example.com',
  commit: 'Its first digits',
  since: '2h, or 2030-01-31',
  until: '2030-01-31 17:00',
} satisfies Partial<Record<keyof AuditFilter, string>>;

/** The page shows times in this browser's zone, so one that names none is in that. */
function zoned(text: string, ofBareDay: string): string {
  if (parseDuration(text) !== undefined || !/\d{4}/.test(text)) return text;
  const time = Date.parse(/^[\d-]{10}$/.test(text) ? `${text}T${ofBareDay}` : text);
  return Number.isNaN(time) ? text : isoTime(time);
}

export function filterIn(query: URLSearchParams): AuditFilter {
  const filter: AuditFilter = Object.fromEntries([...query].filter(([name]) => Object.hasOwn(FILTERS, name)));
  const { since, until } = filter;
  return { ...filter, since: since && zoned(since, '00:00'), until: until && zoned(until, '23:59:59.999') };
}

/** The one name that starts so, in any letter case, and otherwise the text as it is. */
function completed(text: string, names: readonly string[] = []): string {
  const starting = names.filter((name) =>
    [name, name.replace(/^rig_/, '')].some((each) => each.toLowerCase().startsWith(text.toLowerCase())),
  );
  return starting.length === 1 ? (starting[0] ?? text) : text;
}

export function Filters(): ReactNode {
  const [query, setQuery] = useSearchParams();
  const [errors, setErrors] = useState<Record<string, string>>({});
  const { data: rigs = [] } = useOpenedRigs();
  const suggestions: Record<string, string[] | undefined> = {
    ...useNames(),
    conversation: [...new Set(rigs.flatMap(({ conversation }) => conversation ?? []))],
    rig: rigs.map(({ id }) => id),
  };
  const apply = (form?: HTMLFormElement): void => {
    const wanted = new URLSearchParams();
    for (const [name, value] of new FormData(form)) {
      const text = (value as string).trim();
      // Only an id is completed: the start of one person's name may be the whole of another's.
      if (text) wanted.set(name, name === 'rig' ? completed(text, suggestions.rig) : text);
    }
    const issues = auditFilter.safeParse(filterIn(wanted)).error?.issues ?? [];
    setErrors(Object.fromEntries(issues.map(({ path, message }) => [path[0], message])));
    if (issues.length === 0) setQuery(wanted);
  };
  const [clears, setClears] = useState(0);
  const clear = (): void => {
    apply();
    setClears(clears + 1);
  };
  return (
    <Form aria-label="Filters" onSubmit={apply}>
      <SimpleGrid cols={{ base: 2, sm: 5 }} spacing="xs" verticalSpacing="xs">
        {Object.entries(FILTERS).map(([name, placeholder]) => {
          const shared = {
            name,
            label: capitalised(name),
            size: 'xs',
            defaultValue: query.get(name) ?? '',
            error: errors[name],
          };
          const key = `${clears} ${name} ${shared.defaultValue}`;
          if (name === 'type')
            return <NativeSelect key={key} {...shared} data={[{ value: '', label: 'Any' }, ...EVENT_TYPES]} />;
          return (
            <Autocomplete key={key} {...shared} placeholder={placeholder} data={suggestions[name]} limit={SUGGESTED} />
          );
        })}
        <Group gap="xs" align="start" mt={24} grow>
          <Button type="submit">Filter</Button>
          <Button variant="default" onClick={clear}>
            Clear
          </Button>
        </Group>
      </SimpleGrid>
    </Form>
  );
}
