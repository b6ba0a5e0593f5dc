import { z } from 'zod';

const packageName = z
  .string()
  .trim()
  .toLowerCase()
  .regex(/^[a-z0-9][a-z0-9+.-]{1,99}$/, 'expected the name of one Debian package');

/** The setting with which an admin adds to a surface's image. */
export const debianPackages = z.array(packageName).max(500).default([]);
