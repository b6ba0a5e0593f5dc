// What the driver can ask of its helper, which runs in each frame, in a world apart from the page's own scripts.
import type { Box, Size } from '../shared/picture/measures.js';
import type { FaultCode } from './faults.js';

export const HELPER = '__rigyard';
export const CHOICE_CHARS = 200;

export interface Point {
  x: number;
  y: number;
}

/** A picture of a part of the document, or else of the viewport. `inView` is where the part is in the viewport, if it is. */
export interface Shot {
  part?: Box & { inView?: Point };
  scale: number;
  quality: number;
}

export interface Line {
  kind: 'group' | 'heading' | 'control' | 'link' | 'text' | 'frame';
  depth: number;
  text: string;
  /** The element's number in its document. */
  ref?: number;
  /** 2 in a dialog or an alert, 1 in the viewport. */
  near?: 1 | 2;
  href?: string;
}

/** `plain` is text alone. `detailed` is an outline in which text has refs and links have their addresses. */
export type Reading = 'outline' | 'detailed' | 'plain';

export interface PageState {
  parsed: boolean;
  /** The viewport, in the document. */
  view: Box;
  size: Size;
}

/** What is still to do, for a field to hold its text. */
export type FillPlan = 'insert' | 'insert_lines' | 'click' | 'nothing';

export interface Choice {
  label: string;
  selected: boolean;
  disabled: boolean;
}

/** What a frame must be at a point: anything, uncovered, or uncovered once it has been scrolled to. */
export type Need = 'any' | 'open' | 'reached';

export interface PageApi {
  state(): PageState;
  read(reading: Reading, root?: number): Line[];
  markup(root?: number): string;
  find(selector: string): { ref: number; visible: boolean }[];
  frames(): number[];
  describe(ref: number): string;
  /** The element at a point. If it is a frame, the same point inside it. */
  at(point: Point): { ref: number; inside?: Point };
  /** A point at which the element can be hit, once it has held still for a frame. */
  aim(ref: number, options: { scroll: number; enabled: boolean; still: boolean }): Promise<Point>;
  /** Where a point inside a frame's element is in this document. */
  outward(ref: number, point: Point, need: Need): Point;
  box(ref: number): Box;
  reveal(ref: number): void;
  scrollTo(point: Point): void;
  focus(ref: number): void;
  /** The element that keys go to. `isPlain` is true of a field that holds no secret. */
  focused(): { ref: number; isFrame: boolean; isPlain: boolean };
  beginFill(ref: number, text: string): { plan: FillPlan; isPlain: boolean };
  choose(ref: number, values: string[]): void;
  /** The rows of a drop-down list, if the last press has opened that element as one. `isUp` while a pop-up is. */
  openedList(ref: number): { options: Choice[]; isUp: boolean } | undefined;
  /** Takes one of those rows. */
  pick(index: number): void;
  /** The file input that the element is, labels or holds. */
  fileInput(ref: number): { ref: number; multiple: boolean } | undefined;
  guardDrop(): void;
  dropTaken(withinMs: number): Promise<boolean>;
  /** For a drop that is made by script: a file input to carry the files, and the drop on an element. */
  addCarrier(): number;
  dropCarried(carrier: number, ref: number, point: Point | null): Promise<void>;
  /** The same for a paste. Tells whether the page took it. If not, it hears nothing of a chord that follows. */
  pasteCarried(carrier: number, chordFollows: boolean): Promise<boolean>;
  /** Both are base64. */
  toPng(image: string): Promise<string>;
  /** Waits until the page has stopped changing. Tells what the last input should lead to, if it has not yet. */
  quiet(maxMs: number): Promise<'load' | 'tab' | undefined>;
}

/** `doc` tells one document from the next in the same frame. */
export type PageReply = { doc: string } & ({ value: unknown } | { fault: FaultCode; detail: string });
