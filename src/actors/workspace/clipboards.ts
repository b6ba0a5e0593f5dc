import type { z } from 'zod';
import {
  allowsCrossing,
  type ClipboardChoices,
  type ClipboardCrossing,
  type clipboardRequest,
} from '../../protocol/clipboard.js';
import { RigyardError } from '../../protocol/errors.js';
import type { Principal } from '../../protocol/principal.js';
import { requireRight } from '../../protocol/rights.js';
import type { Guard } from '../actions/action-call.js';
import type { Clock } from '../host/clock.js';
import { clipboardOf } from './evolve.js';
import type { Workspaces } from './workspaces.js';

const REFUSALS: Record<ClipboardCrossing, string> = {
  copy: 'You have not allowed copying out of rigs. Allow it in the console, or with `rigyard clipboard --copy 10m`.',
  paste:
    'You have turned off pasting into rigs. Turn it on in the console, or with `rigyard clipboard --paste always`.',
};

/** Each person's choices of what may cross between their clipboard and rigs. */
export class Clipboards {
  constructor(
    private readonly workspaces: Workspaces,
    private readonly clock: Clock,
  ) {}

  async of(caller: Principal): Promise<ClipboardChoices> {
    requireRight(caller, 'use_clipboard');
    const choices = clipboardOf(await this.workspaces.get(caller.workspace), caller.name);
    return allowsCrossing(choices, 'copy', this.clock.now()) ? choices : { ...choices, copy_until: null };
  }

  async choose(caller: Principal, request: z.output<typeof clipboardRequest>): Promise<ClipboardChoices> {
    requireRight(caller, 'use_clipboard');
    await this.workspaces.send(caller, caller.workspace, { type: 'ChooseClipboard', person: caller.name, ...request });
    return this.of(caller);
  }

  /** An agent has no clipboard of its own, so nothing that it does crosses. */
  readonly guard: Guard = async (_live, caller, call) => {
    const crossings = call?.action.clipboard?.(call.input) ?? [];
    if (caller.kind !== 'person' || crossings.length === 0) return undefined;
    const choices = await this.of(caller);
    const barred = crossings.find((crossing) => !allowsCrossing(choices, crossing, this.clock.now()));
    return barred && new RigyardError('forbidden', REFUSALS[barred]);
  };
}
