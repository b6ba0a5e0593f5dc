// What the built-in surfaces and plugins may use: the public API, and internal names that can change at any time.
export * from './public.js';

export { AbortScope, unlessAborted } from '../protocol/abort.js';
export type { ActionReply, ActionRequest, OutputChannel, Still } from '../protocol/action.js';
export { EGRESS_MEANINGS, meaningsOf } from '../protocol/asks.js';
export { splitRules } from '../protocol/egress.js';
export type { ClipboardCrossing } from '../protocol/clipboard.js';
export {
  asRigyardError,
  type ErrorCode,
  errnoOf,
  messageOf,
  parseInput,
  requireAvailable,
} from '../protocol/errors.js';
export { accountName, flag, keyword, label, oneOf, whole } from '../protocol/fields.js';
export { LIMITS } from '../protocol/limits.js';
export { type GuestText, modelText, UNCUT_GUEST_CHARS } from '../protocol/model-text.js';
export { COMMANDS_TRACK } from '../protocol/recording.js';
export { copiedProgramsOf, describeParent, isCalled } from '../protocol/checkpoints.js';
export { askRequest, tokenRequest } from '../protocol/requests.js';
export { DEFAULT_SLOT, ENCLOSURE_WARNINGS, whyGone } from '../protocol/rig.js';
export { parseRepository } from '../protocol/repository.js';
export { shellWord } from '../protocol/shell-word.js';
export { terminalFilter } from '../protocol/terminal-text.js';
export { formatDuration, formatSize } from '../protocol/units.js';
export { afterCut, beforeCut, cutBetweenWords, splitUnfinished } from '../protocol/words.js';
export {
  type ParsedAction,
  type ActionIo,
  type Neighbour,
  type Resumed,
  type RescueContext,
  textField,
} from './action.js';
export { asMeant, parseAction } from './action-input.js';
export type { Connection, Flags, LocalProject } from './commands.js';
export { type DeviceSession, type Device, type DeviceChoice, type DeviceStatus, foldName } from './device.js';
export { checked, type GuestStream, guestError } from './guest.js';
export type { Attempt } from './hook.js';
export { tryJson } from '../protocol/json.js';
export { type ProgramOptions, programOutput, runProgram } from './programs.js';
export { removeTree } from './remove-tree.js';
export type { RecordContext, Recording, RecordingFeed } from './recording.js';
export type { SetUpContext, ImageRecipe, RegistryNeeds, View } from './surface.js';
export type { RigRescues, WorkSaver } from './work.js';
