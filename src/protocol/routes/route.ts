import { z } from 'zod';
import { label } from '../fields.js';
import type { Right } from '../rights.js';

/** One row of the route table. Its key is the method and the path, such as `GET /v1/rigs/:id`. */
export interface Route {
  /**
   * The least that a caller needs: a right, any valid `token`, or `nothing`. The service checks a right, since every
   * front shares it, and the roles test holds the service to this value.
   */
  needs: Right | 'token' | 'nothing';
  /** A route without one is left out of OpenAPI and of the manual. */
  summary?: string;
  description?: string;
  /** Schemas for the parameters of the path. One that is not listed is any text. */
  params?: z.ZodRawShape;
  query?: z.ZodType;
  /** With `bytes`, the handler reads the body as a stream. */
  body?: z.ZodType | 'bytes';
  bodyLimitBytes?: number;
  /** Without this, the reply is not JSON. */
  reply?: z.ZodType;
  websocket?: true;
  /** It is a health check, which answers under any Host, and while the server starts. */
  probe?: true;
  /**
   * How a request that has begun outlasts a reload: it `follows` its action to the next server, or is a `plugin`'s,
   * whose own calls reach that server. Without this, it has to end before the reload does.
   */
  atReload?: 'follows' | 'plugin';
  /** Its group in OpenAPI. `tagged` sets it. */
  tag?: string;
}

export type RouteTable = Record<`${'GET' | 'POST' | 'PUT' | 'DELETE'} /${string}`, Route>;

export function tagged<Table extends RouteTable>(tag: string, table: Table): Table {
  for (const route of Object.values(table)) route.tag = tag;
  return table;
}

/** The names of the parameters in a route's path. */
export type ParamName<Path> = Path extends `${string}/:${infer Rest}`
  ? Rest extends `${infer Name}/${infer Tail}`
    ? Name | ParamName<`/${Tail}`>
    : Rest
  : never;

type SchemaOf<Row, Part extends keyof Route> = Extract<Row[Part & keyof Row], z.ZodType>;
/** A part of a request as the caller sends it. */
export type Sent<Row, Part extends 'query' | 'body'> = z.input<SchemaOf<Row, Part>>;
/** A part of a request or a reply as its receiver gets it. */
export type Received<Row, Part extends 'query' | 'body' | 'reply'> = z.output<SchemaOf<Row, Part>>;

export const inWorkspace = z.strictObject({ workspace: label.optional().describe("Default: the caller's") });

/** A query's `true` or `false`, which is off by default. */
export const toggle = (description: string) => z.stringbool().default(false).describe(description);
