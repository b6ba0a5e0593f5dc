import type { IncomingMessage, ServerResponse } from 'node:http';
import type { z } from 'zod';
import type { Rigyard } from '../client/rigyard.js';
import type { TokenInfo } from '../protocol/principal.js';

/** The least that a caller must be. */
export type Role = 'viewer' | 'member' | 'admin' | 'owner';

export interface Call {
  caller: TokenInfo;
  /** The SDK, as that caller. */
  yard: Rigyard;
  /** Aborts if the caller hangs up. */
  signal: AbortSignal;
}

/** Takes and gives JSON, under `/v1/plugins/NAME`. */
export interface Route<Input extends z.ZodObject = z.ZodObject> {
  method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  /** Such as `/notes/:id`. */
  path: string;
  summary: string;
  /** Default: `viewer` for GET, and `member` otherwise. */
  role?: Role;
  /** The query of a GET or a DELETE, and otherwise the body. */
  input?: Input;
  /** Default: 1 MB. */
  bodyLimit?: number;
  handle(input: z.output<Input>, call: Call & { params: Record<string, string> }): unknown;
}

export function defineRoute<Input extends z.ZodObject>(route: Route<Input>): Route<Input> {
  return route;
}

/** A protocol of the plugin's own, at a path of the server's. Its callers show a token, as on any route. */
export interface Front {
  /** Such as `/mcp`. It gets GET, POST, PUT and DELETE. */
  path: string;
  summary: string;
  description?: string;
  bodyLimit?: number;
  /** `body` is the request's JSON. */
  serve(request: IncomingMessage, response: ServerResponse, call: Call & { body: unknown }): unknown;
}

/** For the console's palette. */
export interface SlashCommand {
  description: string;
  /** Default: `member`. */
  role?: Role;
  /** `text` is what was typed after its name, and `rig` the one that is shown. Gives what to tell the person. */
  run(text: string, call: Call & { rig: string | undefined }): string | Promise<string>;
}
