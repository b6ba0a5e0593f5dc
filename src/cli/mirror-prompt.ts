import { findPlaces } from '../home/places.js';
import { errnoOf, messageOf } from '../protocol/errors.js';
import { remark } from './output.js';
import { hasTerminal, readLine } from './prompt.js';

const QUESTION = `Rigyard builds its images from Debian's packages, and this host names no mirror of Debian.
Debian's web site lists the mirrors of each country. Any will do, since every package is verified against Debian's keys.
`;

interface MirrorPrompt {
  /** Whether the work is this host's, and its person may be asked. */
  mayAsk: () => boolean | Promise<boolean>;
  signal: AbortSignal;
}

/** Does work that may have to build an image. If that finds no mirror, the person is asked for one, and it is done again. */
export async function withMirrorPrompt<T>({ mayAsk, signal }: MirrorPrompt, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!hasTerminal()) throw error;
    const { lacksMirror, storeMirror } = await import('../maintenance/mirror-setup.js');
    if (!lacksMirror(error) || !(await mayAsk())) throw error;
    process.stderr.write(QUESTION);
    for (;;) {
      const typed = await readLine("The mirror's address, or nothing to stop: ", { signal });
      if (!typed?.trim()) throw error;
      try {
        await storeMirror(findPlaces(), typed, signal);
        break;
      } catch (refusal) {
        if (errnoOf(refusal) !== 'invalid') throw refusal;
        remark(messageOf(refusal));
      }
    }
    return work();
  }
}
