import { folderBlobs } from '../adapters/blobs/folder-blobs.js';
import type { BlobStore } from '../events/store.js';
import { inHome, type Places } from './places.js';
import type { Settings } from './settings.js';

/** `shared` says that every server reads the same ones. */
export async function openBlobs(places: Places, _table: Settings['blobs']): Promise<BlobStore & { shared: boolean }> {
  return { ...folderBlobs(inHome(places, 'blobs')), shared: false };
}
