// What the server and the desktop's driver in the guest say to each other.
import type { z } from 'zod';
import type { INPUTS } from './inputs.js';
import type { stepReply, tilesHead, viewState } from './replies.js';

/** Not :0, which an imported disk's own display manager may take. */
export const DISPLAY = ':1';
export const DROPS = '/root/Drops';

export type StepName = keyof typeof INPUTS;
export type Inputs = { [Name in StepName]: z.output<(typeof INPUTS)[Name]> };
export type StepReply = z.input<typeof stepReply>;
export type TilesHead = z.infer<typeof tilesHead>;
export type DesktopState = z.infer<typeof viewState>;

/** `warm` readies a template, and `begin` a rig. */
export type StartRequest = { op: 'warm' | 'begin'; pace: number };

export interface StepRequest<Name extends StepName = StepName> {
  op: 'step';
  action: Name;
  input: Inputs[Name];
  /** Whose last screenshot the coordinates are in. */
  reader: string;
  /** Whether to answer only once the screen has stopped changing. */
  settles: boolean;
}

export type DriverRequest =
  | StartRequest
  | StepRequest
  /** The tiles that have changed since that version. With a reader, they make that reader's screenshot. */
  | { op: 'tiles'; since: number; reader?: string }
  /** Answered once there may be such tiles. */
  | { op: 'change'; since: number }
  | { op: 'save'; name: string }
  | { op: 'view' };
