import { rename, rm } from 'node:fs/promises';

/** Has `write` fill a temporary file, and renames that to `path`. A failure thus leaves an older file as it was. */
export async function writeAtomically<T>(path: string, temporary: string, write: () => Promise<T>): Promise<T> {
  try {
    const result = await write();
    await rename(temporary, path);
    return result;
  } finally {
    await rm(temporary, { force: true });
  }
}
