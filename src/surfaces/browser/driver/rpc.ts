interface Incoming {
  id?: number;
  method?: string;
  params?: unknown;
  sessionId?: string;
  result?: unknown;
  /** CDP gives an object, and BiDi a name with `message` beside it. */
  error?: string | { message: string };
  message?: string;
}

/** Commands and events as JSON, in the shape that CDP, WebDriver BiDi and the WebKit host share. */
export class Rpc {
  private readonly waiting = new Map<number, { resolve(value: never): void; reject(error: Error): void }>();
  private readonly handlers = new Map<string, (params: never, session: string) => unknown>();
  private lastId = 0;
  private ended = false;

  constructor(private readonly write: (text: string) => void) {}

  send<Result = unknown>(method: string, params: object = {}, sessionId?: string): Promise<Result> {
    return new Promise<Result>((resolve, reject) => {
      if (this.ended) throw new Error('The browser has ended.');
      this.waiting.set(++this.lastId, { resolve, reject });
      this.write(JSON.stringify({ id: this.lastId, method, params, sessionId }));
    });
  }

  /** For a command whose failure only means that its page has gone. */
  post(method: string, params: object = {}, sessionId?: string): void {
    this.send(method, params, sessionId).catch(() => {});
  }

  on<Params>(method: string, handler: (params: Params, session: string) => unknown): void {
    this.handlers.set(method, handler);
  }

  receive(text: string): void {
    const { id, method = '', params, sessionId = '', result, error, message }: Incoming = JSON.parse(text);
    if (id === undefined) return void this.handlers.get(method)?.(params as never, sessionId);
    const call = this.waiting.get(id);
    this.waiting.delete(id);
    if (error === undefined) call?.resolve(result as never);
    else
      call?.reject(new Error(typeof error === 'string' ? [error, message].filter(Boolean).join(': ') : error.message));
  }

  /** Reads messages that each end with that character. */
  readFrom(stream: NodeJS.ReadableStream, separator: string): void {
    let rest = '';
    stream.setEncoding('utf8').on('data', (chunk: string) => {
      const [first = '', ...others] = chunk.split(separator);
      const messages = [rest + first, ...others];
      rest = messages.pop() ?? '';
      for (const each of messages) this.receive(each);
    });
  }

  end(): void {
    this.ended = true;
    for (const call of this.waiting.values()) call.reject(new Error('The browser has ended.'));
    this.waiting.clear();
  }
}
