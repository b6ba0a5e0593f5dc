/** As much of the library as Rigyard uses. It has no types of its own. */
declare module 'cpio-stream' {
  import type { Readable } from 'node:stream';

  interface Pack extends Readable {
    entry(header: { name: string; type: 'file' | 'directory'; mode: number }, content: Buffer): void;
    finalize(): void;
  }
  const cpio: { pack(options: { format: 'newc' }): Pack };
  export default cpio;
}
