// What all surfaces with a screen hold to, on the server and in the guest.
export interface Size {
  width: number;
  height: number;
}

export interface Box extends Size {
  x: number;
  y: number;
}

export const USUAL_VIEWPORT: Size = { width: 1280, height: 800 };
export const MAX_VIEWPORT: Size = { width: 2560, height: 1600 };
export const MIN_VIEWPORT: Size = { width: 200, height: 200 };
export const STILL = { width: 1280, height: 800, fullPageHeight: 8000, base64Chars: 999_999 };
/** Of an evaluated value, or the clipboard. */
export const MAX_VALUE_CHARS = 200_000;
/** Where an image that was copied waits to be fetched. */
export const COPIES = '/var/tmp/rigyard-copies';
export const MAX_FILES = 20;
export const MAX_CHOICES = 1000;
/** Of one picture of a recording. */
export const MAX_RECORDED_BYTES = 512 * 1024;
export const SOUND = { rate: 48_000, channels: 2 };
/** The channels of a view's stream. A picture is its bytes, then a message that says that it is whole. */
export const PICTURE_CHANNEL = 1;
export const SOUND_CHANNEL = 2;
/** How many times longer than usual a driver waits for a program that is emulated. */
export const EMULATED_PACE = 4;
