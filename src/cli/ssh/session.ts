import type { PseudoTtyInfo, ServerChannel, Session } from 'ssh2';
import type { Rig } from '../../client/rig.js';
import type { Terminal } from '../../client/terminal.js';
import { messageOf } from '../../protocol/errors.js';
import { fitSize, TOLD } from '../attach.js';
import { adviceFor, noticesOf } from '../command-notices.js';
import { OWN_FAILURE, statusOfSignal } from '../session.js';
import { SshChannel } from './channel.js';
import { PLAIN_SHELL } from './config.js';

/** Clients send their locale unasked, and the rig does not have it. */
const LOCALE = /^(LANG|LANGUAGE|LC_\w+)$/;
const NOT_FOUND = 127;

/** One command, shell or file transfer. Each is an action or a terminal like any other, and so passes the chokepoint. */
export class SshSession {
  /** Resolves once it has left nothing in the rig. */
  running = Promise.resolve();
  private readonly env: Record<string, string> = {};
  private size: { cols: number; rows: number } | undefined;
  private hasTerminal = false;
  private terminal: Terminal | undefined;

  constructor(
    private readonly rig: Rig,
    private readonly user: string | undefined,
    session: Session,
    private readonly signal: AbortSignal,
  ) {
    // `accept` is missing where the client wants no reply.
    session.on('env', (accept, _reject, { key, val }) => {
      if (!LOCALE.test(key)) this.env[key] = val;
      accept?.();
    });
    session.on('pty', (accept, _reject, { term, cols, rows }: PseudoTtyInfo & { term?: string }) => {
      this.hasTerminal = true;
      this.size = fitSize(cols, rows);
      // The image knows few terminals, and most of the others can do what xterm does.
      if (term && /^(dumb|vt\d+|linux|(screen|tmux)(-256color)?)$/.test(term)) this.env.TERM = term;
      accept?.();
    });
    session.on('window-change', (accept, _reject, { cols, rows }) => {
      this.size = fitSize(cols, rows) ?? this.size;
      if (this.size) void this.terminal?.resize(this.size.cols, this.size.rows);
      accept?.();
    });
    session.on('shell', (accept) => this.serve(accept(), (channel) => this.run(channel)));
    session.on('exec', (accept, _reject, { command }) => this.serve(accept(), (each) => this.run(each, command)));
    session.on('subsystem', (accept, reject, { name }) =>
      name === 'sftp' ? this.serve(accept(), (channel) => this.transfer(channel)) : reject?.(),
    );
  }

  private serve(accepted: ServerChannel, work: (channel: SshChannel) => Promise<number>): void {
    const channel = new SshChannel(accepted, this.signal);
    this.running = work(channel)
      .catch((error: unknown) => channel.remark(messageOf(error)).then(() => OWN_FAILURE))
      .then((status) => channel.end(status));
  }

  private async run(channel: SshChannel, command?: string): Promise<number> {
    const { rig, env, user, signal } = this;
    if (this.hasTerminal) return this.runOnTerminal(channel, command);
    const result = await rig.stream(
      { action: 'exec', command: command || PLAIN_SHELL, env, user },
      {
        input: channel.input,
        onOutput: (name, bytes) => channel.write(name, bytes),
        onProgress: (text) => void channel.remark(text),
        signal,
      },
    );
    for (const notice of noticesOf(result, adviceFor(rig))) await channel.remark(notice);
    return result.exit_code ?? statusOfSignal(result.signal);
  }

  /** As with any SSH server, the terminal ends with its channel. */
  private async runOnTerminal(channel: SshChannel, command?: string): Promise<number> {
    const { rig, env, user, signal } = this;
    const start = { command: command || undefined, env, user, ...this.size, await_viewer: true };
    const { pty } = await rig.act({ action: 'pty_start', ...start });
    try {
      using terminal = await rig.terminal({ pty, existing: true, ...this.size });
      this.terminal = terminal;
      signal.throwIfAborted();
      signal.addEventListener('abort', () => terminal[Symbol.dispose]());
      const type = async (): Promise<void> => {
        for await (const bytes of channel.input) await terminal.write(bytes);
      };
      type().catch(() => terminal[Symbol.dispose]());
      let status = OWN_FAILURE;
      let refusal = '';
      for await (const event of terminal) {
        if (event.type === 'output') await channel.write('stdout', event.bytes);
        else if (event.type === 'exit') status = event.exit_code ?? statusOfSignal(event.signal);
        else if (event.type === 'refused' && TOLD.includes(event.error.code) && event.error.message !== refusal)
          await channel.remark((refusal = event.error.message));
      }
      return status;
    } finally {
      // The rig may be gone, or someone else may have control.
      if (signal.aborted) await Promise.allSettled([rig.act({ action: 'pty_close', pty })]);
    }
  }

  private async transfer(channel: SshChannel): Promise<number> {
    const { rig, user, signal } = this;
    const { exit_code, signal: killedBy } = await rig.stream(
      { action: 'sftp', user },
      {
        input: channel.input,
        // The other is the server's log, which is for the recording.
        onOutput: (name, bytes) => name === 'stdout' && channel.write(name, bytes),
        onProgress: (text) => void channel.remark(text),
        signal,
      },
    );
    if (exit_code === NOT_FOUND)
      await channel.remark("The rig's image has no sftp-server. Install openssh-sftp-server, or use `rigyard cp`.");
    return exit_code ?? statusOfSignal(killedBy);
  }
}
