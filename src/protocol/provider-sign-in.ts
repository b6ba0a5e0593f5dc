import { z } from 'zod';
import { ROLES } from './principal.js';

/** Where in the console the provider sends the browser back to. */
export const RETURN_PAGE = 'signed-in';

const membership = z.object({ workspace: z.string(), role: z.enum(ROLES) });
export type Membership = z.infer<typeof membership>;

/** A sign-in must start at `origin`, since it ends there. */
export const providerOffer = z.object({ name: z.string(), origin: z.string() });
export type ProviderOffer = z.infer<typeof providerOffer>;

/** The browser's tab keeps `attempt` while it is at the provider. The provider's answer is refused without it. */
export const startedAttempt = z.object({ url: z.string(), attempt: z.string() });
export type StartedAttempt = z.infer<typeof startedAttempt>;

/** `workspaces` is how many the person may enter. */
export const admitted = z.object({ token: z.string(), expires_at: z.string(), workspaces: z.number() });
export type Admitted = z.infer<typeof admitted>;

/** For a person with several workspaces. */
export const workspaceChoice = z.object({ choice: z.string(), memberships: z.array(membership) });
export type WorkspaceChoice = z.infer<typeof workspaceChoice>;
