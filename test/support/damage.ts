import { closeSync, openSync, readSync, statSync, utimesSync, writeSync } from 'node:fs';

export function flip(path, at = 0, length = 16) {
  const fd = openSync(path, 'r+');
  const bytes = Buffer.alloc(length);
  readSync(fd, bytes, 0, length, at);
  writeSync(
    fd,
    bytes.map((byte) => ~byte),
    0,
    length,
    at,
  );
  closeSync(fd);
}

/** As a disk does it, which leaves the file's time alone. */
export function rot(path, at = 0) {
  const { atimeMs, mtimeMs } = statSync(path);
  flip(path, at);
  utimesSync(path, atimeMs / 1000, mtimeMs / 1000);
}
