import { z } from 'zod';
import { loginInfo } from '../protocol/credentials.js';

const push = z.object({
  repository: z.string(),
  ref: z.string(),
  old_commit: z.string(),
  new_commit: z.string(),
  /** What the gate added, and on whose behalf. Null if it added nothing. */
  credential: z.object({ kind: z.enum(['login', 'github_app', 'gitlab_project']), person: z.string() }).nullable(),
});

/** A push has events for each ref that it moves. */
export const RIG_GIT_EVENTS = {
  InputAdmitted: z
    .object({})
    .describe('Someone who did not open the rig typed in it for the first time, so pushes now need approval'),
  GitPushStarted: push.describe('A push is about to be sent to the forge'),
  GitPushed: push.describe('The forge accepted the push'),
  GitPushRefused: push
    .extend({ reason: z.enum(['opened_by_agent', 'not_approved', 'forge']) })
    .describe('Rigyard or the forge refused the push'),
};

export const WORKSPACE_GIT_EVENTS = {
  ForgeLoggedIn: loginInfo.describe('A person stored a token for that forge'),
  ForgeLoggedOut: loginInfo.omit({ username: true }).describe('A person removed their token for that forge'),
};
