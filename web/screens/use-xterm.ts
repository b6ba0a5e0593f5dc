import { FitAddon } from '@xterm/addon-fit';
import { Terminal } from '@xterm/xterm';
import { type RefCallback, useCallback, useState } from 'react';
import { MONOSPACE } from '../look/theme.js';
import { leaves } from './chords.js';

export const FONT_PX = 13;
/** It goes through the same queue as output, so nothing that was written before it survives. */
export const RESET = '\x1bc';

const THEME = {
  background: '#101317',
  foreground: '#dde1e6',
  cursor: '#4cc1ab',
  selectionBackground: '#2f5f73',
  red: '#ff8585',
  green: '#6fd08c',
  yellow: '#f0c674',
  blue: '#7cb3ff',
  magenta: '#d7a0f0',
  cyan: '#5fd0c5',
};

export interface Xterm {
  terminal: Terminal;
  box: HTMLElement;
  /** The size that would fill its box. */
  room: () => { cols: number; rows: number };
  /** Calls back now, and whenever its box changes size. Gives the function that stops that. */
  onRoom: (listener: () => void) => () => void;
}

const within = (least: number, value: number | undefined, most: number): number =>
  Math.min(most, Math.max(least, value || least));

/** The rig answers programs itself. An answer from here would count as this person's input, and come once for each watcher. */
function answerNothing({ parser }: Terminal): void {
  const questions = [
    { final: 'c' },
    { prefix: '>', final: 'c' },
    { prefix: '>', final: 'q' },
    { final: 'n' },
    { prefix: '?', final: 'n' },
  ];
  const modes = [
    { intermediates: '$', final: 'p' },
    { prefix: '?', intermediates: '$', final: 'p' },
  ];
  for (const question of [...questions, ...modes]) parser.registerCsiHandler(question, () => true);
  parser.registerDcsHandler({ intermediates: '$', final: 'q' }, () => true);
  for (const colour of [4, 10, 11, 12]) parser.registerOscHandler(colour, () => true);
}

/** A terminal emulator in the element that gets the ref. It follows no link, and never touches a clipboard. */
export function useXterm(label: string, readOnly: boolean): [Xterm | undefined, RefCallback<HTMLDivElement>] {
  const [xterm, setXterm] = useState<Xterm>();
  const attach = useCallback(
    (box: HTMLDivElement) => {
      const terminal = new Terminal({
        fontFamily: MONOSPACE,
        fontSize: FONT_PX,
        lineHeight: 1.15,
        theme: THEME,
        scrollback: 5000,
        minimumContrastRatio: 4.5,
        disableStdin: readOnly,
        cursorInactiveStyle: readOnly ? 'none' : 'outline',
        linkHandler: { activate: () => {} },
        logLevel: 'off',
      });
      const fit = new FitAddon();
      terminal.loadAddon(fit);
      terminal.open(box);
      answerNothing(terminal);
      terminal.textarea?.setAttribute('aria-label', label);
      // Its screen is the tab stop.
      terminal.textarea?.setAttribute('tabindex', '-1');
      // On Linux it would put each selection where a middle click pastes from.
      if (terminal.textarea) terminal.textarea.select = () => {};
      if (readOnly)
        terminal.attachCustomKeyEventHandler((event) => {
          leaves(event);
          return false;
        });
      setXterm({
        terminal,
        box,
        room() {
          const { cols, rows } = fit.proposeDimensions() ?? {};
          return { cols: within(20, cols, 500), rows: within(2, rows, 200) };
        },
        onRoom(listener) {
          const observer = new ResizeObserver(listener);
          observer.observe(box);
          return () => observer.disconnect();
        },
      });
      return () => terminal.dispose();
    },
    [label, readOnly],
  );
  return [xterm, attach];
}

export function fill({ terminal, room }: Xterm): void {
  const { cols, rows } = room();
  terminal.resize(cols, rows);
}
