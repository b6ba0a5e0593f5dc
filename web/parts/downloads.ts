const KEPT_MS = 60_000;

/** Its type is never a guest's choice: opened from here, a page or a drawing would run in the console's origin. */
export async function blobOf(bytes: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): Promise<Blob> {
  const parts: BlobPart[] = [];
  for await (const part of bytes) parts.push(part as Uint8Array<ArrayBuffer>);
  return new Blob(parts, { type: 'application/octet-stream' });
}

export async function download(name: string, bytes: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): Promise<void> {
  const href = URL.createObjectURL(await blobOf(bytes));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
}

export async function* bytesIn(file: Blob): AsyncGenerator<Uint8Array> {
  const reader = file.stream().getReader();
  for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
}
