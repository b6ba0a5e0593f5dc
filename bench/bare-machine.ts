import { choose } from '../src/actors/core.js';
import { backendsOf, imagesOf } from '../src/main/backends.js';
import { loadSetup } from '../src/plugin-host/loading/set-up.js';
import { imageOf } from '../src/plugin/surface.js';
import { type Link, sendAll } from '../src/protocol/link.js';
import { makeHome } from './home.js';

export const MB = 1024 ** 2;

export const megabytes = (count: number): Buffer[] => Array<Buffer>(count).fill(Buffer.alloc(MB, 'rigyard'));

/** A machine with no server between this process and its link. */
export async function bareMachine(name: string): Promise<{ link: Link } & AsyncDisposable> {
  const places = makeHome();
  const { settings } = await loadSetup(places);
  const backend = choose(backendsOf(imagesOf(places, settings), places, settings), 'backend', name);
  const surface = choose(settings.surfaces, 'surface', 'terminal');
  const spec = { ...surface, image: imageOf(surface), deadline: Date.now() + 600_000 };
  const { id, link } = await backend.start(spec, () => {}, new AbortController().signal);
  if (!link) throw new Error('The machine has no link.');
  return { link, [Symbol.asyncDispose]: () => backend.destroy(id).then(() => places[Symbol.dispose]()) };
}

/** Bytes that the agent drops, and bytes that it makes up. */
export async function rawTransfer(link: Link, inMb: number, outMb: number): Promise<void> {
  const stream = link.open('link.measure', { send_bytes: outMb * MB });
  await sendAll(stream, megabytes(inMb));
  for await (const _ of stream);
}

export async function bareSpawn(link: Link, argv: string[]): Promise<void> {
  const stream = link.open('exec', { argv });
  await stream.end();
  await stream.readMessage();
}
