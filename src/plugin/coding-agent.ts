import type { ReportKind } from '../protocol/agents.js';

/** An API that an agent can get its models from. */
export interface ModelApi {
  url: string;
  /** The host's variable that names another address for it. */
  urlVariable?: string;
  /** The host's variables that may hold its key. In the rig, each holds a placeholder. */
  keyVariables: string[];
  /** A key that matches this is a subscription's login, which Rigyard does not pass on. */
  loginToken?: RegExp;
}

/** The person's own settings, instructions and skills, which are copied into the rig. */
export interface PersonalFiles {
  /** From the home folder, on the host and in the rig. */
  folder: string;
  /** The host's variable that names another folder. */
  folderVariable?: string;
  /** Files and folders in it that are copied as they are. */
  paths: string[];
  /** Files in it, in JSON or TOML, that are copied without credentials. */
  settings?: string[];
  /** More keys to leave out of those, such as what would run a program of the host's. */
  hostOnly?: string[];
}

/** What an agent's declaration is told of its rig. */
export interface AgentSurroundings {
  /** The project's folder. */
  project: string;
  /** The placeholders of its keys, and the host's values of its other variables. */
  env: Readonly<Record<string, string>>;
  /** Rigyard's MCP tools, over Streamable HTTP. */
  mcpUrl: string;
  /** Takes a POST of JSON with `prompt`, or with `tool_name` and `tool_input`. */
  reportUrl: (kind: ReportKind) => string;
  /** A shell command that sends its input there, prints nothing, and never fails. */
  reportCommand: (kind: ReportKind) => string;
}

/** A file's text, or an object to write as JSON or TOML, as the file's name says. */
export type AgentFile = string | Record<string, unknown>;

export interface AgentSetUp {
  /** They come before the person's own arguments. */
  args?: string[];
  env?: Record<string, string>;
  /** By absolute path. They are written at each start, as root. */
  files?: Record<string, AgentFile>;
  /** By path from the home folder. They are written only if they are missing. */
  firstFiles?: Record<string, AgentFile>;
}

/** A program that `rigyard agent NAME` runs inside a rig. */
export interface CodingAgent {
  name: string;
  /** Its package on npm, and the program that this installs. */
  package: string;
  program: string;
  /** False if it works without the install scripts of its dependencies. */
  installScripts?: boolean;
  /** A shell command that `user` runs after the install, while npm's registry can still be reached. */
  afterInstall?: string;
  apis: ModelApi[];
  /** If the host has no key for it, its rig may reach the first API and these hosts, so that the person can log in. */
  loginHosts?: string[];
  /** More variables of the host's that it gets. They must hold no secret. */
  variables?: string[];
  personal?: PersonalFiles;
  /** Turns off its prompts, and connects its hooks and MCP client. */
  setUp(rig: AgentSurroundings): AgentSetUp;
}
