import type { Readable } from 'node:stream';
import type { Availability, ReportStage } from '../../actors/host/machine.js';
import { requireAvailable } from '../../protocol/errors.js';

export const BUILDER_CHOICES = ['auto', 'host', 'vm'] as const;
export type BuilderChoice = (typeof BUILDER_CHOICES)[number];

export type ImageKind = 'kit' | 'root';
/** The size that a guest sees. The files are sparse. */
export const DISK_MB: Record<ImageKind, number> = { kit: 512, root: 32 * 1024 };

/** One run of `assets/image/build.sh`. */
export interface Bootstrap {
  kind: ImageKind;
  /** For mmdebstrap, all but `--mode`. */
  options: readonly string[];
  /** Lines of a `sources.list`. The first is Debian's main archive. */
  sources: readonly string[];
  out: string;
  /** Hears each line that the build prints. */
  log: (line: string) => void;
}

/** What a builder can be asked for: an image of Debian's packages, or a disk with the files of a tar. */
export type Work = 'bootstrap' | 'disk';

/** A place where the scripts of `assets/image` run. */
export interface Builder {
  check(work: Work): Promise<Availability>;
  /** Gives whether the script succeeded. */
  bootstrap(job: Bootstrap, report: ReportStage): Promise<boolean>;
  /** Writes the ext4 file `disk` in that folder. */
  writeDisk(tar: Readable, out: string, report: ReportStage): Promise<void>;
}

/** Gives each piece of work to the first of these that can do it. If none can, the last one says why. */
export function firstAble(first: Builder, ...others: Builder[]): Builder {
  const choose = async (work: Work): Promise<{ builder: Builder; status: Availability }> => {
    let chosen = { builder: first, status: await first.check(work) };
    for (const builder of others) if (!chosen.status.available) chosen = { builder, status: await builder.check(work) };
    return chosen;
  };
  const able = async (work: Work): Promise<Builder> => {
    const { builder, status } = await choose(work);
    requireAvailable(status);
    return builder;
  };
  return {
    check: async (work) => (await choose(work)).status,
    bootstrap: async (job, report) => (await able('bootstrap')).bootstrap(job, report),
    writeDisk: async (tar, out, report) => (await able('disk')).writeDisk(tar, out, report),
  };
}
