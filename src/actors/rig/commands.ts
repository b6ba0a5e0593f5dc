import { actionDeciders } from '../actions/decide.js';
import { agentDeciders } from '../agents/decide.js';
import { askDeciders } from '../asks/decide.js';
import { rigCapacityDeciders } from '../capacity/decide.js';
import { type CommandOf, deciderOf } from '../commands.js';
import { rigEgressDeciders } from '../egress/decide.js';
import { rigGitDeciders } from '../git/decide.js';
import { lastingDeciders } from '../lasting/decide.js';
import { portDeciders } from '../ports/decide.js';
import { recordingDeciders } from '../recording/decide.js';
import { rigRescueDeciders } from '../rescues/decide.js';
import { rigSnapshotDeciders } from '../snapshots/decide.js';
import { stepDeciders } from '../snapshots/decide-steps.js';
import { controlDeciders } from './control.js';
import { lifecycleDeciders } from './decide.js';
import type { Decision } from './decision.js';
import type { Rig } from './rig.js';

const DECIDERS = {
  ...lifecycleDeciders,
  ...controlDeciders,
  ...actionDeciders,
  ...agentDeciders,
  ...askDeciders,
  ...rigCapacityDeciders,
  ...rigEgressDeciders,
  ...rigGitDeciders,
  ...lastingDeciders,
  ...portDeciders,
  ...recordingDeciders,
  ...rigRescueDeciders,
  ...rigSnapshotDeciders,
  ...stepDeciders,
};

/** All that a rig's mailbox takes. */
export type RigCommand = CommandOf<typeof DECIDERS>;

export const decide = deciderOf<Rig, Decision, typeof DECIDERS>(DECIDERS);
