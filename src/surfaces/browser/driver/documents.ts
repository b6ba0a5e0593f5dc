import { Fault } from '../fault.js';
import type { Tab } from './tab.js';

const KEPT = 5000;
const LETTERS = 'abcdefghjkmnpqrstuvwxyz';

/** A frame, and the element that holds it unless it is the top one. */
export interface Place {
  tab: Tab;
  frame?: string;
  owner?: Handle;
}

/** One document that a frame has shown. Its refs start with `prefix`. */
export interface Doc extends Place {
  id: string;
  prefix: string;
}

export interface Handle {
  doc: Doc;
  ref: number;
}

export const refText = ({ doc, ref }: Handle): string => `${doc.prefix}${ref}`;

function lettersOf(number: number): string {
  const rest = Math.floor(number / LETTERS.length);
  return (rest > 0 ? lettersOf(rest) : '') + LETTERS.charAt(number % LETTERS.length);
}

/** Gives each document a prefix of its own, so that a ref can never come to mean another element. */
export class Documents {
  private readonly byId = new Map<string, Doc>();
  private readonly byPrefix = new Map<string, Doc>();
  /** It starts anywhere, so that a ref from another rig is most likely unknown here. */
  private next = LETTERS.length + (Date.now() % (LETTERS.length * (LETTERS.length - 4)));

  at({ tab, frame, owner }: Place, id: string): Doc {
    const doc = this.byId.get(id) ?? { tab, id, prefix: lettersOf(this.next++) };
    this.byId.set(id, Object.assign(doc, { frame, owner }));
    this.byPrefix.set(doc.prefix, doc);
    const [oldest] = this.byId.values();
    if (oldest && this.byId.size > KEPT) {
      this.byId.delete(oldest.id);
      this.byPrefix.delete(oldest.prefix);
    }
    return doc;
  }

  handleOf(text: string, tab: Tab): Handle {
    const doc = this.byPrefix.get(text.replace(/\d+$/, ''));
    if (doc?.tab !== tab) throw new Fault('stale_ref');
    return { doc, ref: Number(text.slice(doc.prefix.length)) };
  }
}
