import { loadPrecompiled, locateBundle } from '../src/sandbox/precompiled.ts';
import { serveTasks } from '../src/sandbox/serve.ts';
import type * as tasks from './sandbox-tasks.ts';

void serveTasks(locateBundle('watchdog'), () => (loadPrecompiled('sandbox-tasks').exports as typeof tasks).perform);
