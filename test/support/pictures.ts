import { decode } from 'jpeg-js';

/** A JPEG's size, and which of red, green and blue are lit at a point. */
export function picture(jpeg: Buffer | string) {
  const { width, height, data } = decode(typeof jpeg === 'string' ? Buffer.from(jpeg, 'base64') : jpeg);
  const colour = (x, y) =>
    [0, 1, 2]
      .map((channel) => (data[(Math.floor(y) * width + Math.floor(x)) * 4 + channel] > 127 ? 'f' : '0'))
      .join('');
  return { width, height, colour };
}
