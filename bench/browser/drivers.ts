import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport, type StdioServerParameters } from '@modelcontextprotocol/client/stdio';

type Call = [tool: string, input: Record<string, unknown>];

/** How one MCP server is told each thing. */
export interface Dialect {
  open(url: string): Call;
  click(ref: string): Call;
  /** Fills a field, and presses Enter. */
  enter(ref: string, text: string): Call;
  waitFor(text: string): Call;
  /** The call that shows a control, or a text, that no reply has shown yet. */
  findControl(words: string): Call;
  findText(words: string): Call;
}

const use = (input: Record<string, unknown>): Call => ['browser_use', input];

export const RIGYARD: Dialect = {
  open: (url) => use({ action: 'navigate', url }),
  click: (ref) => use({ action: 'click', ref }),
  enter: (ref, text) => use({ action: 'fill', ref, text, submit: true }),
  waitFor: (text) => use({ action: 'wait_for', text }),
  findControl: (query) => use({ action: 'extract', query }),
  findText: (query) => use({ action: 'extract', kind: 'text', query }),
};

/** Its replies link to a snapshot and hold none, so it reads one only when it has to. */
export const PEER: Dialect = {
  open: (url) => ['browser_navigate', { url }],
  click: (target) => ['browser_click', { target }],
  enter: (target, text) => ['browser_type', { target, text, submit: true }],
  waitFor: (text) => ['browser_wait_for', { text }],
  findControl: () => ['browser_snapshot', {}],
  findText: () => ['browser_snapshot', {}],
};

/** The same, for a model that knows what to look for and never reads a snapshot. */
export const SEARCHING_PEER: Dialect = {
  ...PEER,
  findControl: (text) => ['browser_find', { text }],
  findText: (text) => ['browser_find', { text }],
};

export async function connect(server: StdioServerParameters): Promise<Client & AsyncDisposable> {
  const client = new Client({ name: 'bench', version: '1' });
  await client.connect(new StdioClientTransport(server));
  return Object.assign(client, { [Symbol.asyncDispose]: () => client.close() });
}

/** Stands in for a model. It knows only what replies have shown it, and counts all that it reads. */
export class Driver {
  chars = 0;
  readonly actionMs: number[] = [];
  private readonly client: Client;
  private readonly dialect: Dialect;
  /** What it has read of the page that is open, newest first, and what it has read since its last action. */
  private known: string[] = [];
  private fresh = '';

  constructor(client: Client, dialect: Dialect) {
    this.client = client;
    this.dialect = dialect;
  }

  open = (url: string): Promise<void> => this.act(this.dialect.open(url), true);
  waitFor = async (text: string): Promise<void> => this.read(this.dialect.waitFor(text));

  async click(role: string, name: string, { leaves = false } = {}): Promise<void> {
    await this.act(this.dialect.click(await this.refOf(role, name)), leaves);
  }

  async enter(name: string, text: string, { leaves = false } = {}): Promise<void> {
    await this.act(this.dialect.enter(await this.refOf('(textbox|searchbox)', name), text), leaves);
  }

  /** Fails unless the page now shows `outcome`, which it looks for by `words`. */
  async expect(words: string, outcome: RegExp): Promise<void> {
    if (!outcome.test(this.fresh)) await this.read(this.dialect.findText(words));
    if (!outcome.test(this.fresh)) throw new Error(`No reply shows ${outcome}:\n${this.fresh.slice(-2000)}`);
  }

  private async refOf(role: string, name: string): Promise<string> {
    const words = name.replaceAll(/[.*+?()[\]]/g, '\\$&');
    const mark = '\\[ref=(?<ref>\\w+)\\]';
    // The peer leaves a link unnamed if a line below it holds its text.
    const patterns = [`\\b${role} "${words}".*?${mark}`, `\\b${role} ${mark}.*\\n(.*/url.*\\n)?.*: ${words}\\n`];
    const find = (): string | undefined =>
      patterns.map((each) => new RegExp(each).exec(this.known.join('\n'))?.groups?.ref).find(Boolean);
    if (!find()) await this.read(this.dialect.findControl(name));
    const ref = find();
    if (!ref) throw new Error(`No reply shows the ${role} ${name}:\n${this.fresh.slice(-2000)}`);
    return ref;
  }

  private async act(call: Call, leaves = false): Promise<void> {
    this.fresh = '';
    if (leaves) this.known = [];
    const start = performance.now();
    await this.read(call);
    this.actionMs.push(performance.now() - start);
  }

  private async read([name, input]: Call): Promise<void> {
    const { content, isError } = await this.client.callTool({ name, arguments: input });
    const text = content.map((part) => (part.type === 'text' ? part.text : '')).join('');
    if (isError) throw new Error(`${name} ${JSON.stringify(input)} failed: ${text}`);
    this.chars += text.length;
    // The peer repeats its input as code, which says nothing of the page.
    const shown = text.replace(/### Ran Playwright code\n```js.*?```/s, '');
    this.known.unshift(shown);
    this.fresh += shown;
  }
}
