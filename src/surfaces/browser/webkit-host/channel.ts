import Gio from 'gi://Gio';
import GioUnix from 'gi://GioUnix';
import GLib from 'gi://GLib';
import type { WebKitApi, WebKitEvent } from '../shell-api.js';

/** Not standard output, on which WebKit prints the pages' consoles. */
const output = new GioUnix.OutputStream({ fd: 3 });
const input = new Gio.DataInputStream({ base_stream: new GioUnix.InputStream({ fd: 0 }) });

function write(message: object): void {
  output.write_all(new TextEncoder().encode(`${JSON.stringify(message)}\n`), null);
}

export function tell(...params: WebKitEvent): void {
  write({ method: 'event', params });
}

/** Work that GIO does in the background, as a promise. */
export function finished<T>(begin: (done: GDone) => void, finish: (result: unknown) => T): Promise<T> {
  return new Promise((resolve) => begin((_source, result) => resolve(result))).then(finish);
}

/** Serves the driver's calls, one on each line, until it goes. */
export async function serve(api: WebKitApi): Promise<void> {
  for (;;) {
    const [line] = await finished(
      (done) => input.read_line_async(GLib.PRIORITY_DEFAULT, null, done),
      (result) => input.read_line_finish_utf8(result),
    );
    if (line === null) return;
    const { id, method, params }: { id: number; method: keyof WebKitApi; params: unknown[] } = JSON.parse(line);
    new Promise((resolve) => resolve(Reflect.apply(api[method], api, params))).then(
      (result) => write({ id, result }),
      (error: Error) => write({ id, error: error.message }),
    );
  }
}
