const MB = 1024 ** 2;

/**
 * The memory with which a machine that asks for this much can boot from a kernel. QEMU's x86 loader moves an initrd out of
 * the firmware's way, unless it ends just at the kernel's limit of 2 GB. With exactly that much memory it stays at the top,
 * where it can overwrite the ACPI tables of SeaBIOS, and the guest then finds no devices.
 */
export function bootableMemory(bytes: number): number {
  return bytes === 2048 * MB ? 2050 * MB : bytes;
}
