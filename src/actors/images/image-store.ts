import type { ImageRecipe } from '../../plugin/surface.js';
import type { ImageReference } from '../../protocol/image-reference.js';
import type { AddedImage, BuiltImage, PinnedImage, Pruned } from '../../protocol/images.js';
import type { Enclosure } from '../../protocol/rig.js';
import type { BootImage, ReportStage } from '../host/machine.js';

export interface Login {
  username: string;
  password: string;
}

/** Installs Debian packages in a rig of the image as it is, and writes what changed there as a layer. */
export type Complete = (
  packages: readonly string[],
  write: (bytes: Buffer) => Promise<void>,
  report: ReportStage,
) => Promise<void>;

export interface FitOptions {
  /** The registry's login, in case the image has to be pulled again. */
  login: Login | undefined;
  /** Whether the rig gets a project, which needs an empty folder. */
  hasProject: boolean;
  /**
   * How to add missing tools. Without it, the image is taken as it is. What a jail adds is for jails only, since a jail
   * keeps no file owners.
   */
  completion?: { enclosure: Enclosure; complete: Complete };
}

/** The files of images. It knows nothing of workspaces. */
export interface ImageStore {
  /** Asks the registry even for what is there already, since another workspace may have pulled that. */
  pull(reference: ImageReference, login: Login | undefined, report: ReportStage): Promise<AddedImage>;
  /** Throws unless the registry takes it. */
  checkLogin(registry: string, login: Login): Promise<void>;
  /** Checks and keeps a qcow2 disk. */
  receiveDisk(bytes: AsyncIterable<Uint8Array>, report: ReportStage): Promise<AddedImage>;
  /** What a rig of that recipe boots, with this image in place of its own. */
  fit(recipe: ImageRecipe, image: PinnedImage, fitting: FitOptions, report: ReportStage): Promise<BootImage>;
  built(): Promise<BuiltImage[]>;
  /** Takes a digest, or the id of a built image. What a running machine needs stays. */
  remove(id: string): Promise<void>;
  /** Removes all that serves neither the settings' recipes nor one of these digests. */
  prune(keep: ReadonlySet<string>): Promise<Pruned>;
  /** Ends the pulls that run. */
  stop(): void;
}
