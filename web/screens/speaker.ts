const RATE = 48_000;
const CHANNELS = 2;
/** Sound starts this far ahead, so that an uneven stream has no gaps; and is dropped when it is further behind. */
const LEAD_S = 0.08;
const MAX_LAG_S = 0.5;

/** Plays a rig's sound as it arrives. */
export class Speaker {
  private readonly context = new AudioContext({ sampleRate: RATE });
  private nextAt = 0;

  play(pcm: Uint8Array): void {
    const { context } = this;
    const samples = new DataView(pcm.buffer, pcm.byteOffset, pcm.byteLength);
    const frames = Math.floor(pcm.length / 2 / CHANNELS);
    if (frames === 0 || this.nextAt > context.currentTime + MAX_LAG_S) return;
    const buffer = context.createBuffer(CHANNELS, frames, RATE);
    for (let channel = 0; channel < CHANNELS; channel++) {
      const sample = (_: unknown, frame: number): number =>
        samples.getInt16(2 * (frame * CHANNELS + channel), true) / 32_768;
      buffer.copyToChannel(Float32Array.from({ length: frames }, sample), channel);
    }
    if (this.nextAt < context.currentTime) this.nextAt = context.currentTime + LEAD_S;
    const source = new AudioBufferSourceNode(context, { buffer });
    source.connect(context.destination);
    source.start(this.nextAt);
    this.nextAt += buffer.duration;
  }

  close(): void {
    void this.context.close();
  }
}
