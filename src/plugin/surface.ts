import type { z } from 'zod';
import type { GuestRequests } from '../protocol/guest-services.js';
import type { Action } from './action.js';
import type { DeviceDriver } from './device.js';
import type { Guest } from './guest.js';
import type { RecordContext, RecordingFeed } from './recording.js';
import type { WorkSaver } from './work.js';

/** A Debian image to build. */
export interface ImageRecipe {
  name: string;
  packages: readonly string[];
  /** What commands and terminals start with. These two do not change the disk. */
  env: Record<string, string>;
  workdir: string;
  /** Commands that run before a template is saved, so that it holds their files in memory. */
  warmUp: string[][];
  /** A request to the surface's driver in the guest, which is made before a template is saved. */
  warmDriver?: GuestRequests['driver'];
  /** What an admin may put in its place. */
  custom?: RegistryNeeds | { source: 'disk' };
}

/** What an image from a registry must hold. Each is a program on its `PATH`, or an absolute path. */
export interface RegistryNeeds {
  source: 'registry';
  /** A Debian or Ubuntu image that lacks one gets these packages. */
  wanted: Record<string, readonly string[]>;
  /** Any other that lacks one of these is refused. */
  required: readonly string[];
}

/** A live connection to a rig. Buffers travel as binary frames, objects as JSON. */
export interface View {
  output: AsyncIterable<Buffer | object>;
  input(message: Buffer | object): Promise<void>;
}

export interface ViewDefinition<Params extends z.ZodObject = z.ZodObject> {
  /** What travels on its WebSocket. */
  description: string;
  params: Params;
  /** How much input a JSON message counts for in the log. Zero for a resize; undefined for one that anyone may send. */
  inputSize?(message: object): number | undefined;
  /** Output that clears what it has shown, for when it starts again after a rewind. */
  blank?: Buffer;
  /** Without `mayMutate`, opening must change nothing. The view ends when the signal aborts. */
  open(params: z.output<Params>, context: { guest: Guest; signal: AbortSignal; mayMutate: boolean }): Promise<View>;
}

export interface SetUpContext {
  guest: Guest;
  engine: string | null;
  /** Whether its processor is emulated, and so some ten to fifty times slower. */
  emulated: boolean;
  worktree: string | null;
  repository: { url: string; ref: string | null } | null;
  /** Set for a saved machine, which may hold a project: this very folder, or some other. */
  heldProject: 'same' | 'other' | undefined;
  /** The server's own folders, which hold its keys. Nothing in them may reach a guest. */
  privateFolders: readonly string[];
  /** The paths of the worktree that a person wants copied, even if they look secret or git ignores them. */
  include: readonly string[];
  report: (stage: string) => void;
  signal: AbortSignal;
}

export interface Surface<
  Actions extends Record<string, Action> = Record<string, Action>,
  Settings extends z.ZodObject = z.ZodObject,
> {
  name: string;
  /** A shorthand stands, in the list of actions, for fields that many of them take. The description explains it. */
  tool: { name: string; description: string; shorthands?: Record<string, string[]> };
  /** Those that differ from `DEFAULT_LIMITS`. */
  limits: Partial<typeof DEFAULT_LIMITS>;
  /** Its own keys in its table of `settings.toml`. */
  settings: Settings;
  /** The kinds of it that an opener chooses from. The first is the default. */
  engines?: readonly string[];
  /** A surface has either an image, which any backend can boot, or devices of its own. */
  image?(settings: z.output<Settings>, engine: string | null): ImageRecipe;
  /** `folder` is the surface's own, in the home. */
  devices?(settings: z.output<Settings>, folder: string): DeviceDriver;
  /** The fields of a request to open that its tool takes too, with their meanings. */
  choosers?: { device?: string; own_instance?: string };
  /** The surface whose rig, in the same conversation, lends this one its ports and files. */
  neighbour?: string;
  /** Its guest connects out between actions too, so a reply also names what was refused since the last. */
  reportsLateRefusals?: boolean;
  /** The addresses of the git repositories that a host folder belongs to. A surface without this holds no project. */
  repositoriesOf?(worktree: string): Promise<string[]>;
  /**
   * Readies a fresh machine for its rig. Gives what its user should know. It is called again, with no project, for a machine
   * that has kept its files but lost its programs.
   */
  setUp?(context: SetUpContext): Promise<string[]>;
  /** A surface without this has no work to rescue. */
  work?: WorkSaver;
  /** Starts recording. A surface without this has only its actions in a replay. */
  record?(context: RecordContext): RecordingFeed;
  actions: Actions;
  views: Record<string, ViewDefinition>;
}

export const DEFAULT_LIMITS = { memory: '1GB', cpus: 2, idle: '15m', lifetime: '2h' };

export function defineSurface<Actions extends Record<string, Action>, Settings extends z.ZodObject>(
  surface: Surface<Actions, Settings>,
): Surface<Actions, Settings> {
  return surface;
}

/** A surface with its settings applied. */
export interface ConfiguredSurface {
  definition: Surface;
  /** By engine, or under null if it has none. */
  images: ReadonlyMap<string | null, ImageRecipe>;
  devices?: { driver(folder: string): DeviceDriver; allowsAgents: boolean };
  memoryBytes: number;
  cpus: number;
  idleMs: number;
  lifetimeMs: number;
}

export function imageOf({ definition, images }: ConfiguredSurface, engine: string | null = null): ImageRecipe {
  const image = images.get(engine);
  if (!image) throw new Error(`The ${definition.name} surface has no engine ${engine}.`);
  return image;
}
