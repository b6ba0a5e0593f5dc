/** Text, in Latin-1, and what takes its place. */
export type Swap = [from: string, to: string];

/** Replaces texts in a stream, wherever its pieces happen to be cut. */
export class Scrubber {
  private readonly swaps: Map<string, string>;
  private readonly longest: number;
  private held = '';

  constructor(swaps: readonly Swap[]) {
    // Where two match at one place, the longer wins.
    this.swaps = new Map(swaps.toSorted(([a], [b]) => b.length - a.length));
    this.longest = Math.max(0, ...swaps.map(([from]) => from.length));
  }

  /** Gives all that can go on. It holds back only an end that may be the start of a text, so that events are not delayed. */
  push(bytes: Buffer): Buffer {
    return this.release(this.held + bytes.toString('latin1'), false);
  }

  flush(): Buffer {
    return this.release(this.held, true);
  }

  whole(text: string): string {
    return new Scrubber([...this.swaps]).release(text, true).toString('latin1');
  }

  /** The first place from which the rest of the text could still grow into a match. */
  private openFrom(text: string, start: number): number {
    const sought = [...this.swaps.keys()];
    for (let at = Math.max(start, text.length - this.longest + 1); at < text.length; at++) {
      const rest = text.slice(at);
      if (sought.some((each) => each.length > rest.length && each.startsWith(rest))) return at;
    }
    return text.length;
  }

  private release(text: string, final: boolean): Buffer {
    const next = [...this.swaps].map(([from, to]) => ({ from, to, at: text.indexOf(from) }));
    let done = '';
    let position = 0;
    let open = -1;
    for (;;) {
      if (open < position) open = final ? text.length : this.openFrom(text, position);
      for (const each of next) if (each.at >= 0 && each.at < position) each.at = text.indexOf(each.from, position);
      const [match] = next.filter(({ at }) => at >= 0 && at < open).sort((a, b) => a.at - b.at);
      if (!match) break;
      done += text.slice(position, match.at) + match.to;
      position = match.at + match.from.length;
    }
    this.held = text.slice(open);
    return Buffer.from(done + text.slice(position, open), 'latin1');
  }
}
