/** What the script in a frame says to the host. */
export type FrameMessage =
  | { type: 'heard'; event: string }
  | { type: 'waiting'; frame: string }
  | { type: 'gone'; frame: string }
  | { type: 'done'; frame: string; call: number; value?: string; error?: string };
