import { type Browser, browserOf } from './browser.js';
import { Files } from './files.js';
import { Jobs } from './jobs.js';
import { Rig } from './rig.js';

/** A rig of any surface. The server refuses what its own surface lacks. */
export class AnyRig extends Rig {
  /** On a terminal or a desktop. A browser has only `readText`, `readBytes` and `write`. */
  get files(): Files {
    return new Files(this);
  }

  /** On a terminal or a desktop. */
  get jobs(): Jobs {
    return new Jobs(this);
  }

  /** On a browser. */
  get browser(): Browser {
    return browserOf(this);
  }
}

interface Parts {
  terminal: Pick<AnyRig, 'files' | 'jobs'>;
  computer: Pick<AnyRig, 'files' | 'jobs'>;
  browser: Pick<AnyRig, 'browser'> & { readonly files: Pick<Files, 'readText' | 'readBytes' | 'write'> };
  android: unknown;
  ios: unknown;
}

/** A rig with only the parts that its surface has, such as `RigOf<'terminal'>`. */
export type RigOf<Surface extends string> = Surface extends keyof Parts ? Rig & Parts[Surface] : AnyRig;
