import type { Service } from './service.js';

const ZEROS_BYTES = 256 * 1024;

export const measureLink: Service<'link.measure'> = async ({ send_bytes }, stream) => {
  for await (const _ of stream);
  const zeros = Buffer.alloc(ZEROS_BYTES);
  for (let left = send_bytes; left > 0; left -= zeros.length) await stream.send(zeros.subarray(0, left));
  return {};
};
