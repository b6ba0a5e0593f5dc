import type { ProtocolMapping } from 'devtools-protocol/types/protocol-mapping.js';

type Commands = ProtocolMapping.Commands;
export type Command = keyof Commands;
export type Params<Name extends Command> = Commands[Name]['paramsType'] extends []
  ? Record<string, never>
  : NonNullable<Commands[Name]['paramsType'][0]>;
export type Result<Name extends Command> = Commands[Name]['returnType'];
export type EventName = keyof ProtocolMapping.Events;
export type EventData<Name extends EventName> = ProtocolMapping.Events[Name][0];

/** An `Rpc` that speaks the Chrome DevTools Protocol. A session is the connection to one page. */
export interface Cdp {
  send<Name extends Command>(method: Name, params: Params<Name>, session?: string): Promise<Result<Name>>;
  post<Name extends Command>(method: Name, params: Params<Name>, session?: string): void;
  on<Name extends EventName>(method: Name, handler: (data: EventData<Name>, session: string) => unknown): void;
}
