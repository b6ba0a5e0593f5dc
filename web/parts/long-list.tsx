import { useVirtualizer } from '@tanstack/react-virtual';
import { type ReactNode, useEffect, useRef } from 'react';

const ROW_PX = 48;

interface Props<Item> {
  label: string;
  items: readonly Item[];
  keyOf: (item: Item) => string;
  /** The index of the item to keep in sight. */
  follow?: number;
  children: (item: Item, index: number) => ReactNode;
}

/** Draws only the rows that are in sight. */
export function LongList<Item>({ label, items, keyOf, follow, children }: Props<Item>): ReactNode {
  const box = useRef<HTMLDivElement>(null);
  const rows = useVirtualizer({
    count: items.length,
    getScrollElement: () => box.current,
    getItemKey: (index) => keyOf(items[index] as Item),
    estimateSize: () => ROW_PX,
    overscan: 12,
  });
  useEffect(() => {
    if (follow !== undefined && follow >= 0) rows.scrollToIndex(follow);
  }, [follow, rows]);
  return (
    <div ref={box} className="scrolls">
      <div role="list" aria-label={label} style={{ position: 'relative', height: rows.getTotalSize() }}>
        {rows.getVirtualItems().map(({ key, index, start }) => (
          <div
            key={key}
            ref={rows.measureElement}
            role="listitem"
            data-index={index}
            style={{ position: 'absolute', top: start, width: '100%' }}
          >
            {children(items[index] as Item, index)}
          </div>
        ))}
      </div>
    </div>
  );
}
