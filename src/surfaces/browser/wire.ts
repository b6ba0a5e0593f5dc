// What the server and the browser's driver in the guest say to each other.
import type { z } from 'zod';
import type { INPUTS } from './inputs.js';
import type { stepReply } from './replies.js';
import type { viewMessage } from './view-messages.js';

export const ENGINES = ['chromium', 'firefox', 'webkit'] as const;
export type EngineName = (typeof ENGINES)[number];

export interface Size {
  width: number;
  height: number;
}

export const USUAL_VIEWPORT: Size = { width: 1280, height: 800 };
export const MAX_VIEWPORT: Size = { width: 2560, height: 1600 };
export const MIN_VIEWPORT: Size = { width: 200, height: 200 };
export const STILL = { width: 1280, height: 800, fullPageHeight: 8000, base64Chars: 999_999 };
/** Of an evaluated value, or the clipboard. */
export const MAX_VALUE_CHARS = 200_000;
/** Not the wrapper on the `PATH`, which adds flags and keys for Google's services. Alpine has it here too. */
export const CHROMIUM = '/usr/lib/chromium/chromium';
export const DOWNLOADS = '/downloads';
/** Where an image that was copied waits to be fetched. */
export const COPIES = '/var/tmp/rigyard-copies';
export const MAX_FILES = 20;
export const MAX_FIELDS = 100;
/** Of one picture of a recording. */
export const MAX_RECORDED_BYTES = 512 * 1024;
export const SOUND = { rate: 48_000, channels: 2 };
/** The channels of a view's stream. A picture is its bytes, then a message that says that it is whole. */
export const [PICTURE_CHANNEL, SOUND_CHANNEL] = [1, 2];

export type StepName = keyof typeof INPUTS;
export type Inputs = { [Name in StepName]: z.output<(typeof INPUTS)[Name]> };
export type StepReply = z.input<typeof stepReply>;
export type ViewMessage = z.output<typeof viewMessage>;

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

/** How many times longer than usual the driver waits for a browser that is emulated. */
export const EMULATED_PACE = 4;
