import type { ActionName, AskRequest, ForkRequest, OpenRequest, Rig, RigInfo, Rigyard } from '../../client/index.js';
import type { ActionReply, ActionRequest } from '../../plugin/index.js';

type Reply = Pick<ActionReply, 'text' | 'image'>;

/** What the tools need of a server, as one caller. */
export interface Yard extends ReturnType<typeof throughSdk> {
  /** The conversation of a call, given its `conversation` argument. */
  conversation(argument: string | undefined): Promise<string>;
  /** Gives the action's name, or throws what is wrong with the request. */
  check(surface: string, request: Record<string, unknown>): Promise<string>;
  /** Whether a person's own credential stands behind this client. Only then can its user's reply answer an ask. */
  hasPerson(): Promise<boolean>;
  /** The person sees an ask without being told of it, so its answer is worth waiting for. */
  showsAsks?: boolean;
}

/** The calls that go straight to the SDK. `as` runs each with the caller's client. */
export function throughSdk(as: <T>(work: (yard: Rigyard) => Promise<T>) => Promise<T>) {
  const onRig = <T>(id: string, work: (rig: Rig) => Promise<T>): Promise<T> => as((yard) => work(yard.rig(id)));
  return {
    open: (request: OpenRequest & { conversation: string }) => as((yard) => yard.start(request)),
    changed: ({ id, version }: RigInfo, signal: AbortSignal) => onRig(id, (rig) => rig.changed(version, { signal })),
    // The server checks the request.
    act: (id: string, request: ActionRequest, signal: AbortSignal) =>
      onRig<Reply>(id, (rig) => rig.act(request as { action: ActionName }, { signal })),
    ask: (id: string, request: AskRequest) => onRig(id, (rig) => rig.ask(request)),
    /** With a signal, waits a while for the answer. */
    askInfo: (id: string, ask: string, signal?: AbortSignal) =>
      onRig(id, (rig) => rig.askInfo(ask, { wait: signal !== undefined, signal })),
    answer: (id: string, ask: string, answer: string | string[]) => onRig(id, (rig) => rig.answer(ask, answer)),
    fork: (id: string, request: ForkRequest, signal: AbortSignal) => onRig(id, (rig) => rig.fork(request, { signal })),
    checkpoint: (id: string, name: string | undefined, signal: AbortSignal) =>
      onRig(id, (rig) => rig.checkpoint(name, { signal })),
    rewind: (id: string, name: string | undefined, signal: AbortSignal) =>
      onRig(id, (rig) => rig.rewind(name, { signal })),
    undo: (id: string, signal: AbortSignal) => onRig(id, (rig) => rig.undo({ signal })),
    promote: (id: string, signal: AbortSignal) => onRig(id, (rig) => rig.promote({ close_others: true }, { signal })),
    checkpoints: () => as((yard) => yard.checkpoints()),
    openCheckpoint: (checkpoint: string, signal: AbortSignal) =>
      as(async (yard) => (await yard.checkpoint(checkpoint).open({}, { signal })).info()),
    removeCheckpoint: (checkpoint: string) => as((yard) => yard.checkpoint(checkpoint).remove()),
    list: () => as((yard) => yard.rigs()),
    rescues: () => as((yard) => yard.rescues()),
    close: (id: string, discard?: boolean) => onRig(id, (rig) => rig.close({ discard })),
  };
}
