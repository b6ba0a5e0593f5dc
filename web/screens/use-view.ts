import { useEffect, useEffectEvent, useRef, useState } from 'react';
import { hasCode } from '../data/query-client.js';

const RETRY_MS = 1000;

export interface View<Stream> {
  /** Undefined while it is not connected. */
  stream: () => Stream | undefined;
  /** Why it is not connected, or `ended` if the other end has closed it. */
  trouble: unknown;
  reopen: () => void;
}

/** Holds a view open while it is wanted, and opens it again when the connection has broken. */
export function useView<Item, Stream extends AsyncIterable<Item> & Disposable>(
  wanted: boolean,
  open: () => Promise<Stream & AsyncIterable<Item>>,
  take: (item: Item) => unknown,
): View<Stream> {
  const current = useRef<Stream>(undefined);
  const [trouble, setTrouble] = useState<unknown>();
  const [attempt, setAttempt] = useState(0);
  const onOpen = useEffectEvent(open);
  const onItem = useEffectEvent(take);
  const reopen = (): void => setAttempt((count) => count + 1);

  useEffect(() => {
    if (!wanted) return undefined;
    let left = false;
    let leave = (): void => {};
    const read = async (): Promise<void> => {
      using stream = await onOpen();
      if (left) return;
      leave = () => stream[Symbol.dispose]();
      current.current = stream;
      setTrouble(undefined);
      for await (const item of stream) if (!left) await onItem(item);
    };
    const ended = (why: unknown): void => {
      if (left) return;
      current.current = undefined;
      setTrouble(why);
      if (hasCode(why, 'unavailable', 'reloading')) setTimeout(() => left || reopen(), RETRY_MS);
    };
    read().then(() => ended('ended'), ended);
    return () => {
      left = true;
      current.current = undefined;
      leave();
    };
  }, [wanted, attempt]);

  return { stream: () => current.current, trouble, reopen };
}
