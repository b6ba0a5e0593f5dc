import type { z } from 'zod';
import {
  allowsCrossing,
  type ClipboardChoices,
  type ClipboardCrossing,
  COPY_GRANT_MS,
  type clipboardRequest,
  USUAL_CLIPBOARD,
} from '../../protocol/clipboard.js';
import { RigyardError } from '../../protocol/errors.js';
import type { Principal } from '../../protocol/principal.js';
import { requireRight } from '../../protocol/rights.js';
import { isoTime } from '../../protocol/units.js';
import type { Clock } from '../host/machine.js';
import type { Workspace, Workspaces } from './workspaces.js';

const REFUSALS: Record<ClipboardCrossing, string> = {
  copy: 'You have not allowed copying out of rigs. Allow it in the console, or with `rigyard clipboard --copy 10m`.',
  paste:
    'You have turned off pasting into rigs. Turn it on in the console, or with `rigyard clipboard --paste always`.',
};

function choicesIn({ clipboards }: Workspace, person: string): ClipboardChoices {
  return clipboards.find((each) => each.person === person)?.choices ?? USUAL_CLIPBOARD;
}

/** Each person's choices of what may cross between their clipboard and rigs. */
export class Clipboards {
  private readonly workspaces: Workspaces;
  private readonly clock: Clock;

  constructor(workspaces: Workspaces, clock: Clock) {
    this.workspaces = workspaces;
    this.clock = clock;
  }

  async of(caller: Principal): Promise<ClipboardChoices> {
    requireRight(caller, 'use_clipboard');
    const choices = choicesIn(await this.workspaces.get(caller.workspace), caller.name);
    return allowsCrossing(choices, 'copy', this.clock.now()) ? choices : { ...choices, copy_until: null };
  }

  async choose(caller: Principal, { paste, copy }: z.output<typeof clipboardRequest>): Promise<ClipboardChoices> {
    requireRight(caller, 'use_clipboard');
    const copying =
      copy === '10m'
        ? ({ copy: 'ask', copy_until: isoTime(this.clock.now() + COPY_GRANT_MS) } as const)
        : copy && { copy, copy_until: null };
    await this.workspaces.change(caller, caller.workspace, (workspace) => ({
      type: 'ClipboardChosen',
      data: { ...choicesIn(workspace, caller.name), ...(paste && { paste }), ...copying },
    }));
    return this.of(caller);
  }

  /** An agent has no clipboard of its own, so nothing that it does crosses. */
  async refusal(caller: Principal, crossings: readonly ClipboardCrossing[]): Promise<RigyardError | undefined> {
    if (caller.kind !== 'person' || crossings.length === 0) return undefined;
    const choices = await this.of(caller);
    const barred = crossings.find((crossing) => !allowsCrossing(choices, crossing, this.clock.now()));
    return barred && new RigyardError('forbidden', REFUSALS[barred]);
  }
}
