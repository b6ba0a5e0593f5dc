// What the driver can ask of its code inside Firefox's own window, and of its WebKit host.
import type { Shot } from './page-api.js';

/** Each is a call of the driver's listener, by name. */
export type ShellEvent =
  | [name: 'opened' | 'closed' | 'crashed', page: string]
  | [name: 'progress', page: string, phase: 'asked' | 'arriving' | 'idle', failure?: string];

interface Shell {
  close(page: string): void;
  activate(page: string): void;
  describe(page: string): { url: string; title: string };
  navigate(page: string, url: string): void;
  traverse(page: string, delta: number): boolean;
  reload(page: string): void;
  stop(page: string): void;
  insertText(page: string, text: string): void;
  resize(size: { width: number; height: number }): void;
  capture(page: string, shot: Shot): Promise<string>;
}

export interface FirefoxApi extends Shell {
  pidOf(page: string): number;
  renew(certificates: string[]): void;
}

export type WebKitEvent =
  | ShellEvent
  | [name: 'dialog', page: string, dialog: { type: string; message: string }]
  | [name: 'request', page: string, id: string, method: string, url: string]
  | [name: 'response', id: string, outcome: number | string, ended: boolean]
  | [name: 'chooser', page: string, multiple: boolean]
  | [name: 'heard', event: string];

export interface WebKitApi extends Shell {
  /** Resolves once its blank page has loaded. */
  open(): Promise<string>;
  kill(page: string): void;
  answer(page: string, accept: boolean, text: string | null): void;
  /** In the helper's world of the top frame or of another, or else in the page's own. */
  evaluate(page: string, frame: string | null, inHelper: boolean, expression: string): Promise<string>;
  /** Answers the file chooser that is open. */
  choose(page: string, paths: string[]): void;
}

/** The message with which a document asks a frame of its own for that frame's id. */
export const FRAME_QUESTION = '__rigyard_frame';
/** The one with which files are handed down to an input in a frame. */
export const FILE_COURIER = '__rigyard_files';

/** The kinds of event that pages tell of, so that the driver knows when its input has arrived. */
export const HEARD_EVENTS = ['pointermove', 'pointerup', 'keyup', 'wheel', 'dragend', 'compositionend'] as const;
export type Heard = (typeof HEARD_EVENTS)[number];
