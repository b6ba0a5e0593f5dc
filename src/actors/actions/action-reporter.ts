import type { ActionResult } from '../../plugin/action.js';
import { AbortScope } from '../../protocol/abort.js';
import type { ActionReply } from '../../protocol/action.js';
import { RigyardError } from '../../protocol/errors.js';
import { modelText, plainText } from '../../protocol/model-text.js';
import type { EgressWatch } from '../egress/network.js';
import type { Clock } from '../host/clock.js';
import type { StartedAction } from './action-call.js';
import type { InputGate } from './input-gate.js';
import { egressReport, lifetimeWarning, lossWarning, noticesFor } from './notices.js';

/** Puts an action's outcome into words, for its caller and for the recording. */
export class ActionReporter implements Disposable {
  private readonly rigEnd: AbortScope;
  /** If the recording is paused or resumed while the action runs, the reply must not fill the gap. */
  private recorderChanges: number;
  private notices: string[] = [];
  private loss: string | undefined;

  constructor(
    private readonly started: StartedAction,
    private readonly gate: InputGate,
    private readonly watch: EgressWatch | undefined,
    private readonly clock: Clock,
  ) {
    this.recorderChanges = started.live.recorder.changes;
    this.rigEnd = new AbortScope(started.live.ending);
    this.rigEnd.signal.addEventListener('abort', () => this.recordInputOnly('The rig ended while this ran.'));
  }

  /** After a reload the recorder starts again, which leaves no gap. */
  noteRecordingResumed(): void {
    this.recorderChanges = this.started.live.recorder.changes;
  }

  /** Call it before the outcome is stored, since that marks an agent as having been told. */
  collectNotices(): void {
    const { live, caller, options } = this.started;
    this.notices = noticesFor(live.rig, caller, options.watchUrl);
    this.loss = lossWarning(live.rig, caller);
  }

  reply<Fields extends object>({
    summary,
    fields,
    guestTexts = [],
    typed,
    typedInto,
  }: ActionResult<Fields>): ActionReply & Fields {
    const { refused = [], unreachable = [] } = this.watch ?? {};
    const network = egressReport(this.watch, this.started.caller);
    const warning = this.warning();
    const texts = [...guestTexts, network.text];
    this.record(plainText(summary, texts), typed, typedInto);
    return {
      ...fields,
      action_id: this.started.id,
      text: modelText([...(warning ? [warning] : []), ...this.notices, summary, ...network.lines], texts),
      ...(warning && { warning }),
      ...(refused.length > 0 && { refused }),
      ...(unreachable.length > 0 && { unreachable }),
    };
  }

  failure({ code, message, guestText, cause }: RigyardError): RigyardError {
    const network = egressReport(this.watch, this.started.caller);
    const said = [guestText, network.text.text && `network:\n${network.text.text}`].filter(Boolean).join('\n');
    const warning = this.warning();
    const detail = [message, ...(warning ? [warning] : []), ...this.notices, ...network.lines].join('\n');
    this.record(plainText(message, [{ label: 'error', text: said }]));
    return Object.assign(new RigyardError(code, detail, said || undefined), { cause });
  }

  /** For an action that ends with no result. The recording still keeps the input that it was given. */
  recordInputOnly(why: string): void {
    if (this.gate.bytes > 0) this.record(why);
  }

  [Symbol.dispose](): void {
    this.rigEnd[Symbol.dispose]();
  }

  private warning(): string | undefined {
    const { rig, rescuer } = this.started.live;
    return [this.loss, lifetimeWarning(rig, this.clock.now(), rescuer.mustSave)].filter(Boolean).join(' ') || undefined;
  }

  /** A recording keeps nothing that passes a clipboard, and nothing that a person types. */
  private record(text: string, typed?: string, into?: ActionResult['typedInto']): void {
    const { id, action, input, live, caller } = this.started;
    if ((input && action.clipboard?.(input).length) || live.recorder.changes !== this.recorderChanges) return;
    const sent = typed ?? (action.streamsArchive ? undefined : this.gate.text);
    live.recorder.tape.result(id, text, caller.kind === 'agent' ? sent : undefined, into);
  }
}
