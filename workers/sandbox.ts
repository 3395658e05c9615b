import { serve } from '../src/sandbox/serve.ts';

await serve(
  new URL('watchdog.js', import.meta.url),
  async () => (await import('../src/engine/child/perform.ts')).perform,
);
