import { serveTasks } from '../src/sandbox/serve.ts';

await serveTasks(
  new URL('watchdog.js', import.meta.url),
  async () => (await import('../src/engine/child/perform.ts')).perform,
);
