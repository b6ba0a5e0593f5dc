/** Packs files as a tar that a guest reads as a disk. Not with the host's tar: that of macOS adds files of its own. */
export async function writeTarDisk(file: string, folder: string, names: string[]): Promise<void> {
  const { create } = await import('tar');
  await create({ file, cwd: folder, portable: true }, names);
}
