import type { ChildProcess } from 'node:child_process';
import type { Readable } from 'node:stream';
import type { DriverHost, LinkStream } from '../../../plugin/guest-side.js';
import { SOUND, SOUND_CHANNEL } from '../picture/measures.js';
import { firstMatch } from './programs.js';

const SOCKET = '/run/sound';
export const SOUND_ENV = { PULSE_SERVER: `unix:${SOCKET}` };
const FORMAT = { format: 's16le', rate: SOUND.rate, channels: SOUND.channels };
/** 50 ms of it. */
const PIECE_BYTES = (SOUND.rate * SOUND.channels * 2) / 20;
const MAX_QUEUED_PIECES = 10;
const SILENCE = Buffer.alloc(PIECE_BYTES);

/** A sound server whose one output goes nowhere, and sleeps while nothing plays. */
export async function startSoundServer(host: DriverHost): Promise<void> {
  const modules = [
    `module-null-sink ${Object.entries(FORMAT)
      .map((pair) => pair.join('='))
      .join(' ')}`,
    'module-suspend-on-idle timeout=1',
    `module-native-protocol-unix auth-anonymous=1 socket=${SOCKET}`,
  ];
  const flags = [
    '-n',
    '--exit-idle-time=-1',
    '--use-pid-file=no',
    '--realtime=no',
    '--high-priority=no',
    '--log-level=info',
  ];
  const child = host.spawn('pulseaudio', [...flags, ...modules.map((each) => `--load=${each}`)], {
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  await firstMatch(child, child.stderr as Readable, /Daemon startup complete/);
}

/** Records what plays, while anyone listens. Silence is not sent. */
export class Sound {
  private readonly listeners = new Set<(piece: Buffer) => void>();
  private recorder: ChildProcess | undefined;

  constructor(private readonly host: DriverHost) {}

  set(listener: (piece: Buffer) => void, on: boolean): void {
    this.listeners[on ? 'add' : 'delete'](listener);
    if (this.listeners.size > 0) this.recorder ??= this.record();
    else {
      this.recorder?.kill();
      this.recorder = undefined;
    }
  }

  private record(): ChildProcess {
    const flags = Object.entries({ ...FORMAT, device: '@DEFAULT_MONITOR@', 'latency-msec': 50 }).map(
      (pair) => `--${pair.join('=')}`,
    );
    const recorder = this.host.spawn('parec', flags, { env: SOUND_ENV, stdio: ['ignore', 'pipe', 'ignore'] });
    const output = recorder.stdout as Readable;
    output.on('readable', () => {
      for (let piece: Buffer | null; (piece = output.read(PIECE_BYTES)); ) {
        if (piece.length === PIECE_BYTES && !piece.equals(SILENCE))
          for (const listener of this.listeners) listener(piece);
      }
    });
    return recorder;
  }
}

/** A listener that sends to a viewer. Sound that the viewer has no time for is dropped, or it would come ever later. */
export function soundSenderFor(stream: LinkStream): (piece: Buffer) => void {
  let queued = 0;
  return (piece) => {
    if (queued >= MAX_QUEUED_PIECES) return;
    queued++;
    stream.send(piece, SOUND_CHANNEL).then(
      () => queued--,
      () => {},
    );
  };
}
