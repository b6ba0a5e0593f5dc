import type { Rigyard } from '../../client/index.js';
import { AbortScope, RigyardError, unlessAborted } from '../../plugin/index.js';

/** An MCP client waits about a minute, and the boot needs some of that. */
const TIMEOUT_MS = 10_000;

/** The image that the launcher named, for a caller that must answer before a long pull has ended. */
export class GrantedImage {
  private granting: Promise<void> | undefined;
  private stage = 'starting';

  constructor(
    private readonly image: string,
    private readonly connect: () => Promise<Rigyard>,
  ) {}

  /** After a failure, the next call tries again. */
  start(): Promise<void> {
    return (this.granting ??= this.connect()
      .then((yard) => yard.images().ensure(this.image, { onStage: (stage) => (this.stage = stage) }))
      .catch((error: unknown) => {
        this.granting = undefined;
        throw error;
      }));
  }

  async wait(): Promise<void> {
    const late = (): Error =>
      new RigyardError('unavailable', `The rig's image is on its way (${this.stage}). Call again.`);
    using scope = new AbortScope().abortAfter(TIMEOUT_MS, late);
    await unlessAborted(this.start(), scope.signal);
  }
}
