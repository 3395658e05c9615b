import { createRequire } from 'node:module';

/** Returns what moonsieve's own package.json says about it. */
export function readPackageInfo(): { version: string; description: string } {
  return createRequire(import.meta.url)('#package') as ReturnType<typeof readPackageInfo>;
}
