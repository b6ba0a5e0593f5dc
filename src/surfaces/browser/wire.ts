// What the server and the browser's driver in the guest say to each other.
import type { z } from 'zod';
import type { INPUTS } from './inputs.js';
import type { stepReply } from './replies.js';

export const ENGINES = ['chromium', 'firefox', 'webkit'] as const;
export type EngineName = (typeof ENGINES)[number];

/** Not the wrapper on the `PATH`, which adds flags and keys for Google's services. Alpine has it here too. */
export const CHROMIUM = '/usr/lib/chromium/chromium';
export const DOWNLOADS = '/downloads';

export type StepName = keyof typeof INPUTS;
export type Inputs = { [Name in StepName]: z.output<(typeof INPUTS)[Name]> };
export type StepReply = z.input<typeof stepReply>;

/** `warm` readies a template, and `begin` a rig. */
export type StartRequest = { op: 'warm' | 'begin'; engine: EngineName; pace: number };

export interface StepRequest<Name extends StepName = StepName> {
  op: 'step';
  action: Name;
  input: Inputs[Name];
  /** Whose last look at the page "what changed" starts from. */
  reader: string;
  /** False for a step of a batch that is not its last. */
  reports: boolean;
  mayMutate: boolean;
}

export type DriverRequest = StartRequest | StepRequest | { op: 'view' | 'record' };
