import { Text, TextInput, UnstyledButton } from '@mantine/core';
import { useDebouncedValue } from '@mantine/hooks';
import { useQuery } from '@tanstack/react-query';
import { Search, TextSearch } from 'lucide-react';
import { memo, type ReactNode, useMemo, useState } from 'react';
import { describeAuthor } from '../../src/protocol/principal.js';
import type { Line } from '../data/activity.js';
import { LongList } from '../parts/long-list.js';
import { ActivityLine } from '../parts/activity-line.js';
import { counted, nameOf, timeOfDay } from '../parts/wording.js';
import { type Reel, type Source, settledAt } from './reel.js';

const TYPING_MS = 250;

/** A place in output or in a result where the text was found. */
type Hit = Pick<Line, 'key' | 'rig' | 'at' | 'text'> & { source: string };

interface Props {
  source: Source;
  reel: Reel;
  /** The last line that has happened. */
  current: Line | undefined;
  seek: (time: number) => void;
  below: ((line: Line) => ReactNode) | undefined;
}

function useHits({ search }: Source, { tracks }: Reel, text: string): { hits: Hit[]; note: string | undefined } {
  const rigs = tracks.filter(({ rig }) => rig.can_replay).map(({ rig }) => rig.id);
  const { data, error, isFetching } = useQuery({
    queryKey: ['search', rigs, text],
    enabled: text !== '',
    meta: { onRequest: true },
    async queryFn({ signal }) {
      const hits: Hit[] = [];
      for (const rig of rigs) {
        for (const { at, source, line } of await search(rig, text, signal))
          hits.push({ key: `hit ${hits.length}`, rig, at: Date.parse(at), text: line, source });
      }
      return hits;
    },
  });
  return useMemo(
    () => ({ hits: data ?? [], note: isFetching ? 'Searching the output…' : error?.message }),
    [data, error, isFetching],
  );
}

export const Timeline = memo(({ source, reel, current, seek, below }: Props): ReactNode => {
  const [typed, setTyped] = useState('');
  const [text] = useDebouncedValue(typed.trim().toLowerCase(), TYPING_MS);
  const [expanded, expand] = useState<string>();
  const { hits, note } = useHits(source, reel, text);
  const items = useMemo((): (Line | Hit)[] => {
    const matches = (line: Line): boolean =>
      `${describeAuthor(line.event.by)} ${line.text}`.toLowerCase().includes(text);
    return text === '' ? reel.lines : [...reel.lines.filter(matches), ...hits].sort((a, b) => a.at - b.at);
  }, [reel, text, hits]);
  const rigs = new Map(reel.tracks.map(({ rig }) => [rig.id, rig]));

  const row = (item: Line | Hit): ReactNode => {
    const rig = rigs.get(item.rig);
    const where = rig && rigs.size > 1 ? nameOf(rig) : undefined;
    if ('event' in item) {
      const choose = (): void => {
        seek(settledAt(reel, item));
        expand(item.key === expanded ? undefined : item.key);
      };
      return (
        <>
          <ActivityLine
            line={item}
            where={where}
            current={item === current}
            expanded={item.key === expanded}
            read={rig?.can_replay ? source.read : undefined}
            onClick={choose}
          />
          {below?.(item)}
        </>
      );
    }
    return (
      <UnstyledButton className="row" onClick={() => seek(item.at)}>
        <TextSearch />
        <span>
          <span className="code">{item.text}</span>
          <Text component="span" display="block" c="dimmed" fz={11.5}>
            {[item.source === 'result' ? 'in a result' : 'in output', where, timeOfDay(item.at)]
              .filter(Boolean)
              .join(' · ')}
          </Text>
        </span>
      </UnstyledButton>
    );
  };
  return (
    <aside className="side" aria-label="Timeline">
      <div className="bar">
        <TextInput
          type="search"
          size="xs"
          flex={1}
          maxLength={200}
          leftSection={<Search />}
          aria-label="Search"
          placeholder="Search actions, people and output"
          value={typed}
          onChange={({ target }) => setTyped(target.value)}
        />
      </div>
      <Text role="status" c="dimmed" size="xs" px={12} py={text ? 6 : 0}>
        {text && (note ?? `Found in ${counted(items.length, 'place')}.`)}
      </Text>
      <LongList label="What happened" items={items} keyOf={({ key }) => key} follow={current && items.indexOf(current)}>
        {row}
      </LongList>
    </aside>
  );
});
