import { useEffect, useEffectEvent, useState } from 'react';
import { pastIdle, type Reel } from './reel.js';

const TICK_MS = 50;

export interface Playhead {
  time: number;
  playing: boolean;
  speed: number;
  skipsIdle: boolean;
  seek: (time: number) => void;
  toggle: () => void;
  setSpeed: (speed: number) => void;
  setSkipsIdle: (skips: boolean) => void;
}

export function usePlayhead(reel: Reel, first: number | undefined): Playhead {
  // A rig's first moment shows nothing. Playing from the end starts over.
  const [wanted, seek] = useState(first ?? reel.end);
  const [playing, setPlaying] = useState(false);
  const [speed, setSpeed] = useState(1);
  const [skipsIdle, setSkipsIdle] = useState(true);
  const time = Math.max(reel.start, Math.min(reel.end, wanted));
  const advance = useEffectEvent((ms: number) => {
    const next = time + ms * speed;
    seek(skipsIdle ? pastIdle(reel, next) : next);
    if (next >= reel.end) setPlaying(false);
  });
  useEffect(() => {
    if (!playing) return undefined;
    let last = performance.now();
    const timer = setInterval(() => {
      const now = performance.now();
      advance(now - last);
      last = now;
    }, TICK_MS);
    return () => clearInterval(timer);
  }, [playing]);
  const toggle = (): void => {
    if (time >= reel.end) seek(reel.start);
    setPlaying(!playing);
  };
  return { time, playing, speed, skipsIdle, seek, toggle, setSpeed, setSkipsIdle };
}
