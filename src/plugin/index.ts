// `rigyard/plugin`. Each export is a promise: a test lists them.
import '../protocol/dispose-symbols.js';

export { z } from 'zod';
export { AbortScope, unlessAborted } from '../protocol/abort.js';
export type { ActionReply, ActionRequest, OutputChannel, Still } from '../protocol/action.js';
export type { ClipboardCrossing } from '../protocol/clipboard.js';
export {
  asRigyardError,
  type ErrorCode,
  errnoOf,
  messageOf,
  parseInput,
  RigyardError,
  requireAvailable,
} from '../protocol/errors.js';
export { duration, flag, keyword, label, oneOf, size, whole } from '../protocol/fields.js';
export { LIMITS } from '../protocol/limits.js';
export { type GuestText, modelText, UNCUT_GUEST_CHARS } from '../protocol/model-text.js';
export { COMMANDS_TRACK } from '../protocol/recording.js';
export { isCalled } from '../protocol/checkpoints.js';
export { askRequest, tokenRequest } from '../protocol/requests.js';
export { DEFAULT_SLOT } from '../protocol/rig.js';
export { parseRepository } from '../protocol/repository.js';
export { shellWord } from '../protocol/shell-word.js';
export { terminalFilter } from '../protocol/terminal-text.js';
export { formatDuration, formatSize } from '../protocol/units.js';
export { WORDING } from '../protocol/wording.js';
export {
  type Action,
  type ActionContext,
  type ActionIo,
  type ActionResult,
  defineAction,
  type Neighbour,
  type Resumed,
  type RescueContext,
  textField,
} from './action.js';
export { asMeant, type ParsedAction, parseAction } from './action-input.js';
export type { Availability, MachinePlan, PluginBackend } from './backend.js';
export type { Cli, CliCommand, CliOption, Connection, Flags, LocalProject } from './commands.js';
export {
  type DeviceSession,
  type Device,
  type DeviceChoice,
  type DeviceDriver,
  type DeviceStatus,
  foldName,
} from './device.js';
export { checked, type Guest, type GuestStream, guestError, sendBody } from './guest.js';
export type { Attempt, Hook, Ruling } from './hook.js';
export { definePlugin, type Plugin, type Provided } from './plugin.js';
export { type ProgramOptions, programOutput, runProgram } from './programs.js';
export type { RecordContext, Recording, RecordingFeed } from './recording.js';
export { type Call, defineRoute, type Front, type Route, type SlashCommand } from './routes.js';
export type { Projection, Services } from './services.js';
export {
  defineSurface,
  type SetUpContext,
  type ImageRecipe,
  type RegistryNeeds,
  type Surface,
  type View,
  type ViewDefinition,
} from './surface.js';
export type { RigRescues, WorkSaver } from './work.js';
