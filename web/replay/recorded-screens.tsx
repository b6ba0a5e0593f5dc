import { type ReactNode, useEffect, useRef } from 'react';
import type { RecordedEntry } from '../../src/client/index.js';
import { draw, PictureFrame } from '../screens/picture-frame.js';
import { FONT_PX, fill, RESET, useXterm, type Xterm } from '../screens/use-xterm.js';

export type Printed = Extract<RecordedEntry, { kind: 'print' | 'redraw' }>;

const LEAST_FONT_PX = 9;

/** A terminal that had a size keeps it, in smaller letters if need be. */
function fit(xterm: Xterm, size: { cols: number; rows: number } | null): void {
  const { terminal, room } = xterm;
  if (!size) return fill(xterm);
  terminal.options.fontSize = FONT_PX;
  const { cols, rows } = room();
  terminal.options.fontSize = Math.max(
    LEAST_FONT_PX,
    Math.floor(FONT_PX * Math.min(1, cols / size.cols, rows / size.rows)),
  );
  terminal.resize(size.cols, size.rows);
}

/** Shows what these entries draw. When they only add to the last ones, it writes only the rest. */
export function RecordedTerminal({ label, entries }: { label: string; entries: readonly Printed[] }): ReactNode {
  const [xterm, attach] = useXterm(label, true);
  const drawn = useRef<readonly Printed[]>([]);
  const needed = entries.slice(
    Math.max(
      0,
      entries.findLastIndex(({ kind }) => kind === 'redraw'),
    ),
  );
  const [first] = needed;
  const size = first?.kind === 'redraw' ? first.size : null;
  useEffect(() => xterm?.onRoom(() => fit(xterm, size)), [xterm, size?.cols, size?.rows]);
  useEffect(() => {
    if (!xterm) return;
    const goesOn = drawn.current[0] === first && drawn.current.length <= needed.length;
    if (!goesOn) fit(xterm, size);
    const text = needed
      .slice(goesOn ? drawn.current.length : 0)
      .map((entry) => entry.text)
      .join('');
    xterm.terminal.write(goesOn ? text : RESET + text);
    drawn.current = needed;
  }, [xterm, first, needed.length]);
  return (
    <>
      <div className="screen-label">{label}</div>
      <div className="screen">
        <div ref={attach} className="terminal-box" role="group" aria-label={label} tabIndex={0} />
      </div>
    </>
  );
}

interface RecordedPictureProps {
  label: string;
  base64: string;
  clicks: [number, number][];
}

export function RecordedPicture({ label, base64, clicks }: RecordedPictureProps): ReactNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  const drawing = useRef(Promise.resolve());
  useEffect(() => {
    let wanted = true;
    drawing.current = drawing.current.then(() => (wanted ? draw(canvas.current, bytesOfBase64(base64)) : undefined));
    return () => void (wanted = false);
  }, [base64]);
  return (
    <div className="screen">
      <div className="picture-box">
        <PictureFrame canvas={canvas} label={label} clicks={clicks} />
      </div>
    </div>
  );
}

export const bytesOfBase64 = (base64: string): Uint8Array<ArrayBuffer> =>
  Uint8Array.from(atob(base64), (each) => each.charCodeAt(0));
