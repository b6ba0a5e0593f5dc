// Preloaded from the package's folder, so that the product takes this machine for an Arm host.

// This addon chooses its binary by `process.arch`, and has to get this machine's.
require('sharp');
Object.defineProperty(process, 'arch', { value: 'arm64' });
