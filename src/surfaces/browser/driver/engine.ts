import type { Clip } from '../../shared/driver/clips.js';
import type { Key } from '../../shared/picture/keys.js';
import type { Size } from '../../shared/picture/measures.js';
import type { DriverHost } from '../../../plugin/guest-side.js';
import type { Point, Shot } from '../page-api.js';
import type { News } from '../replies.js';

export type Button = 'left' | 'middle' | 'right';
export type Dialog = NonNullable<News['dialog']>;

export type PointerInput = Point &
  ({ type: 'move' } | { type: 'down' | 'up'; button: Button; count: number } | { type: 'wheel'; by: Point });

/** What is held down once the input has happened. */
export interface Held {
  modifiers: string[];
  buttons: Button[];
}

/** A frame of a page, by the engine's own ids. Without `frame`, the top one. */
export interface FrameId {
  page: string;
  frame?: string;
}

export interface Chooser {
  multiple: boolean;
  give(paths: string[]): Promise<unknown>;
}

/** The rig's own clipboard. */
export interface Clipboard {
  read(): Promise<Clip>;
  readText(): Promise<string>;
  writeText(text: string): Promise<void>;
  writeImage(png: Buffer): Promise<void>;
  writeFiles?(paths: string[]): Promise<void>;
  /** It counts up with each write by anyone, also of what it held already. */
  writes(): Promise<number>;
}

/** What an engine reports. */
export interface EngineListener {
  opened(page: string): void;
  closed(page: string): void;
  crashed(page: string): void;
  /** Of the top frame. `asked` lasts until the site has answered, and `arriving` until all is loaded. */
  progress(page: string, phase: 'asked' | 'arriving' | 'idle', failure?: string): void;
  dialog(page: string, dialog: Dialog | undefined): void;
  chooser(page: string, chooser: Chooser): void;
  /** Without a page, if the engine does not tell. */
  console(page: string | undefined, level: string, text: string): void;
  request(page: string, id: string, method: string, url: string): void;
  /** A status, or why there was none. A request has `ended` once its body has come. */
  response(id: string, outcome: number | string | undefined, ended: boolean): void;
  exited(): void;
}

/** The little that differs between browsers. Positions are CSS pixels of the viewport. */
export interface Engine {
  /** Resolves after `opened`. */
  newPage(): Promise<string>;
  closePage(page: string): Promise<unknown>;
  /** Ends the process of a page that does not answer. */
  kill(page: string): Promise<unknown>;
  activate(page: string): Promise<unknown>;
  describe(page: string): Promise<{ url: string; title: string }>;
  /** These only start the work, and `progress` tells how it goes. `traverse` gives false at the end of the history. */
  navigate(page: string, url: string): Promise<unknown>;
  traverse(page: string, delta: 1 | -1): Promise<boolean>;
  reload(page: string): Promise<unknown>;
  stop(page: string): Promise<unknown>;
  answer(page: string, accept: boolean, text: string | undefined): Promise<unknown>;

  /** Evaluates, in the helper's world or the page's own, an expression whose value or promise is text. */
  inHelper(frame: FrameId, expression: string): Promise<string | undefined>;
  inPage(page: string, expression: string): Promise<string | undefined>;
  /** The frame that an element of the helper's holds. */
  frameIn(frame: FrameId, ref: number): Promise<string | undefined>;
  setFiles(frame: FrameId, ref: number, paths: string[]): Promise<unknown>;

  pointer(page: string, input: PointerInput, held: Held): Promise<unknown>;
  key(page: string, type: 'down' | 'up', key: Key, held: Held): Promise<unknown>;
  insertText(page: string, text: string): Promise<unknown>;
  /** For an engine whose input resolves before the page has had it. */
  caughtUp?(): Promise<void>;
  /** For an engine that leaves a `<select>`'s pop-up open, where it takes the keys. */
  closePopUp?(page: string): Promise<unknown>;
  /** Absent where a page gets no files from a real drop. */
  drop?(page: string, point: Point, paths: string[]): Promise<unknown>;
  readonly clipboard: Clipboard;
  /** What a real paste gives a page as files: whether an image, and how many others. */
  readonly pastedFiles: { image: boolean; most: number };

  /** For all pages, and those to come. */
  setViewport(size: Size): Promise<unknown>;
  /** The longest document of which it can picture more than the viewport. */
  readonly maxCapturedPixels?: number;
  /** A JPEG in base64. */
  capture(page: string, shot: Shot): Promise<string>;
  /** Calls back when the picture has changed, with the way to get it if the engine has it at hand. */
  watch(page: string, changed: (take?: () => string) => void): () => void;
  /** Whether a watch starts by offering the picture, which then need not be captured. */
  readonly offersPictures?: boolean;

  /** Ends a blank page's process before a template is saved, for an engine that starts another when it is needed. */
  suspend?(page: string): Promise<unknown>;
  /** Ends the processes that hold state from before the template was saved, and trusts those CAs. */
  renew(certificates: string[]): Promise<unknown>;
}

export interface Launch {
  host: DriverHost;
  listener: EngineListener;
  /** Multiplies each wait. */
  pace(): number;
}
