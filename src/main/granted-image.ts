import type { Rigyard } from '../client/rigyard.js';
import { AbortScope, unlessAborted } from '../protocol/abort.js';
import { parseInput, RigyardError } from '../protocol/errors.js';
import { imageReference } from '../protocol/image-reference.js';
import { imageNamed } from '../protocol/images.js';

/** An MCP client waits about a minute, and the boot needs some of that. */
const PATIENCE_MS = 10_000;

/** An admin who names an image that the workspace lacks means to have it. Anyone else is refused when the rig opens. */
export async function grantImage(
  yard: Rigyard,
  image: string,
  following: { signal?: AbortSignal; onStage: (stage: string) => void },
): Promise<void> {
  const [{ images }, { kind, role }] = await Promise.all([yard.images().list(), yard.me()]);
  if (imageNamed(images, image)) return;
  parseInput(imageReference, image, ['--image']);
  if (kind === 'person' && (role === 'owner' || role === 'admin')) await yard.images().pull(image, following);
}

/** The same, for a caller that must answer before a long pull has ended. */
export class GrantedImage {
  private readonly image: string;
  private readonly connect: () => Promise<Rigyard>;
  private granting: Promise<void> | undefined;
  private stage = 'starting';

  constructor(image: string, connect: () => Promise<Rigyard>) {
    this.image = image;
    this.connect = connect;
  }

  /** After a failure, the next call tries again. */
  start(): Promise<void> {
    return (this.granting ??= this.connect()
      .then((yard) => grantImage(yard, this.image, { onStage: (stage) => (this.stage = stage) }))
      .catch((error: unknown) => {
        this.granting = undefined;
        throw error;
      }));
  }

  async wait(): Promise<void> {
    const late = (): Error =>
      new RigyardError('unavailable', `The rig's image is on its way (${this.stage}). Call again.`);
    using scope = new AbortScope().abortAfter(PATIENCE_MS, late);
    await unlessAborted(this.start(), scope.signal);
  }
}
