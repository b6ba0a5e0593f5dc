import { z } from 'zod';
import { label } from './fields.js';
import type { ROLES } from './principal.js';

/** Where in the console the provider sends the browser back to. */
export const RETURN_PAGE = 'signed-in';

export interface Membership {
  workspace: string;
  role: (typeof ROLES)[number];
}

export interface ProviderOffer {
  name: string;
  /** A sign-in must start at this origin, since it ends there. */
  origin: string;
}

export interface StartedAttempt {
  url: string;
  /** The tab keeps this until it is back. No answer is good without it. */
  attempt: string;
}

export interface Admitted {
  token: string;
  expires_at: string;
  /** How many the person may enter. */
  workspaces: number;
}

/** For a person with several workspaces. */
export interface WorkspaceChoice {
  choice: string;
  memberships: Membership[];
}

export const finishRequest = z.strictObject({ attempt: z.string().max(100), answer: z.string().max(16_384) });
export const chooseRequest = z.strictObject({ choice: z.string().max(100), workspace: label });
