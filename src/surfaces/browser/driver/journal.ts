const KEPT = 2000;
const LINE_CHARS = 2000;

interface ConsoleEntry {
  /** It counts up through the rig's life. */
  number: number;
  tab: number;
  level: string;
  text: string;
}

interface Request {
  number: number;
  tab: number;
  method: string;
  url: string;
  outcome?: number | string;
  ended: boolean;
}

/** The last console messages and requests of all tabs. */
export class Journal {
  readonly console: ConsoleEntry[] = [];
  readonly requests: Request[] = [];
  private readonly open = new Map<string, Request>();
  last = 0;

  log(tab: number, level: string, text: string): void {
    // The browser asks for this by itself.
    if (/^Failed to load resource.*\/favicon\.ico\)?$/.test(text)) return;
    if (this.console.push({ number: ++this.last, tab, level, text: text.slice(0, LINE_CHARS) }) > KEPT)
      this.console.shift();
  }

  requested(tab: number, id: string, method: string, url: string): void {
    if (!/^(http|ws)/.test(url) || url.endsWith('/favicon.ico')) return;
    const request = { number: ++this.last, tab, method, url: url.slice(0, LINE_CHARS), ended: false };
    this.open.set(id, request);
    if (this.requests.push(request) > KEPT) this.requests.shift();
    if (this.open.size > KEPT) this.open.delete(this.open.keys().next().value ?? '');
  }

  answered(id: string, outcome: number | string | undefined, ended: boolean): void {
    const request = this.open.get(id);
    if (request) Object.assign(request, { outcome: request.outcome ?? outcome, ended });
    if (ended) this.open.delete(id);
  }

  /** The requests that a tab has made since that number. */
  since(tab: number, number: number): Request[] {
    return this.requests.filter((request) => request.number > number && request.tab === tab);
  }

  statusOf(tab: number, url: string, since = 0): number | undefined {
    const [address] = url.split('#');
    const outcome = this.since(tab, since).findLast((request) => request.url.split('#')[0] === address)?.outcome;
    return typeof outcome === 'number' ? outcome : undefined;
  }
}
